version: 1
name: videocore-iv
title: VideoCore IV (Raspberry Pi, VC4CL)
type: gpu
vendor: other
device_names: [VideoCore IV]
max_work_group_size: 12
max_work_item_sizes: [12, 12, 12]
non_uniform_work_groups: false
local_mem_type: global
address_bits: 32
kernel_size_floor: 12
macros: [__OPENCL_VERSION__=120, __EMBEDDED_PROFILE__]
undefined_macros: [cl_khr_fp64, cl_khr_fp16, cl_khr_int64_base_atomics, cl_khr_subgroups]
evidence: source
notes: >-
  The local memory size is reported as the whole GPU memory.
sources:
  - https://github.com/doe300/VC4CL/blob/b5a6097f49e9627572a6d7ffeb3b447e07933cc9/src/Device.cpp
  - https://github.com/doe300/VC4CL/blob/b5a6097f49e9627572a6d7ffeb3b447e07933cc9/src/vc4cl_config.h
  - https://github.com/doe300/VC4CL/issues/101

version: 1
name: pocl-cpu
title: PoCL 3.1 on x86-64
type: cpu
vendor: other
device_names: [pthread-]
max_work_group_size: 4096
max_work_item_sizes: [4096, 4096, 4096]
non_uniform_work_groups: false
accepts_null_with_required_size: false
local_mem_size: 524288
local_mem_type: global
address_bits: 64
kernel_size_floor: 4096
macros: [__OPENCL_VERSION__=300, cl_khr_fp64, cl_khr_int64_base_atomics]
undefined_macros: [cl_khr_fp16, cl_khr_subgroups]
evidence: measured
notes: >-
  The size of local memory follows the processor's cache; `clwglint devices --probe` gives yours.
sources:
  - clinfo with Debian's PoCL 3.1
  - https://github.com/ROCm/ROCm/issues/1495

version: 1
name: adreno-304
title: Adreno 304
type: gpu
vendor: qualcomm
max_work_item_sizes: [256, 256, 256]
non_uniform_work_groups: false
local_mem_size: 8192
local_mem_type: local
address_bits: 32
macros: [__OPENCL_VERSION__=110, __EMBEDDED_PROFILE__, cl_khr_fp16]
undefined_macros: [cl_khr_fp64, cl_khr_int64_base_atomics, cl_khr_subgroups]
evidence: dump
notes: >-
  The listing omits the total work-group size.
sources:
  - https://github.com/digital-dream-labs/vector/blob/7a2761097f4d8a545d6db91b0a97bd632d8336f8/docs/vision/Debayering.md

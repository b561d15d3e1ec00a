version: 1
name: adreno-650
title: Adreno 650
type: gpu
vendor: qualcomm
max_work_group_size: 1024
max_work_item_sizes: [1024, 1024, 1024]
sub_group_sizes: [64, 128]
local_mem_size: 32768
local_mem_type: local
address_bits: 64
macros:
  - __OPENCL_VERSION__=200
  - cl_khr_fp16
  - cl_khr_subgroups
  - cl_qcom_reqd_sub_group_size
  - cl_qcom_subgroup_shuffle
undefined_macros: [cl_khr_fp64, cl_khr_int64_base_atomics]
evidence: dump
sources:
  - https://github.com/xmrig/xmrig/issues/2383

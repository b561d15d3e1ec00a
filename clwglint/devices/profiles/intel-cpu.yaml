version: 1
name: intel-cpu
title: Core i7-6700HQ (Intel CPU runtime 1.2.0.117)
type: cpu
vendor: intel
max_work_group_size: 8192
max_work_item_sizes: [8192, 8192, 8192]
non_uniform_work_groups: false
local_mem_size: 32768
local_mem_type: global
address_bits: 64
macros: [__OPENCL_VERSION__=120, cl_khr_fp64]
undefined_macros: [cl_khr_fp16, cl_khr_int64_base_atomics, cl_khr_subgroups]
evidence: dump
sources:
  - https://github.com/jyhmiinlin/pynufft/blob/b9be25c9631e4c69f776001a05a0167c67ad355e/doc/source/installation/OpenCL.rst

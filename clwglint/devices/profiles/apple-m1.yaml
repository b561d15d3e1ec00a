version: 1
name: apple-m1
title: Apple M1 Max GPU
type: gpu
vendor: apple
max_work_group_size: 256
max_work_item_sizes: [256, 256, 256]
non_uniform_work_groups: false
local_mem_size: 32768
local_mem_type: local
address_bits: 64
macros: [__OPENCL_VERSION__=120]
undefined_macros: [cl_khr_fp64, cl_khr_fp16, cl_khr_int64_base_atomics, cl_khr_subgroups]
evidence: unlinked
sources:
  - clinfo listing pasted into a public source file on GitHub
  - https://github.com/diku-dk/futhark/issues/1708

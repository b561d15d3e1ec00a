version: 1
name: nvidia-fermi
title: GeForce GTX 560M (compute capability 2.1, driver 390.154)
type: gpu
vendor: nvidia
max_work_group_size: 1024
max_work_item_sizes: [1024, 1024, 64]
sub_group_sizes: [32]
non_uniform_work_groups: false
local_mem_size: 49152
local_mem_type: local
address_bits: 64
macros: [__OPENCL_VERSION__=110, cl_khr_fp64]
undefined_macros: [cl_khr_fp16, cl_khr_int64_base_atomics, cl_khr_subgroups]
evidence: unlinked
sources:
  - clinfo listing in a public bug report about OpenCL on Linux Mint 20.3

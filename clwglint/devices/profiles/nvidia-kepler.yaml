version: 1
name: nvidia-kepler
title: GeForce GTX TITAN (compute capability 3.5, driver 470.74)
type: gpu
vendor: nvidia
max_work_group_size: 1024
max_work_item_sizes: [1024, 1024, 64]
sub_group_sizes: [32]
non_uniform_work_groups: false
local_mem_size: 49152
local_mem_type: local
address_bits: 64
kernel_size_floor: 256
register_steps: {64: 1024, 72: 896, 80: 768, 96: 640, 128: 512, 168: 384, 255: 256}
macros: [__OPENCL_VERSION__=300, cl_khr_fp64, cl_khr_int64_base_atomics]
undefined_macros: [cl_khr_fp16, cl_khr_subgroups]
evidence: dump
sources:
  - https://github.com/ROCm/ROCm/issues/1495
  - cuda_occupancy.h in the PyPI package nvidia-cuda-runtime-cu12 12.9.79 (the register steps are derived from it)

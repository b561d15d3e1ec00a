version: 1
name: nvidia-h100
title: H100 and H200 (driver 580.178.04)
type: gpu
vendor: nvidia
device_names: [H100, H200]
max_work_group_size: 1024
max_work_item_sizes: [1024, 1024, 64]
sub_group_sizes: [32]
non_uniform_work_groups: false
accepts_null_with_required_size: false
local_mem_size: 49152
local_mem_type: local
local_mem_per_unit: 233472
local_mem_reserved: 1
address_bits: 64
kernel_size_floor: 256
runs_above_kernel_limit: true
register_steps: {64: 1024, 72: 896, 80: 768, 96: 640, 128: 512, 168: 384, 255: 256}
macros:
  - __OPENCL_VERSION__=300
  - __NV_CL_C_VERSION=300
  - cl_khr_fp64
  - cl_khr_int64_base_atomics
  - cl_nv_pragma_unroll
undefined_macros: [cl_khr_fp16, cl_khr_subgroups]
evidence: measured
notes: >-
  The driver gives 256 as CL_KERNEL_WORK_GROUP_SIZE for every kernel, yet light kernels run at 1024.
  It holds __local arguments to the stated size, but has run declared arrays of 64 KiB.
sources:
  - queries and launches through PyOpenCL (the macros on an H200 only)
  - cuda_occupancy.h in the PyPI package nvidia-cuda-runtime-cu12 12.9.79 (the register steps are derived from it)

version: 1
name: amd-rdna1
title: Radeon RX 5500 XT (gfx1012; ROCm)
type: gpu
vendor: amd
device_names: [gfx101]
max_work_group_size: 256
max_required_size: 1024
max_work_item_sizes: [1024, 1024, 1024]
sub_group_sizes: [32]
accepts_null_with_required_size: true
local_mem_size: 65536
local_mem_type: local
address_bits: 64
kernel_size_floor: 256
macros:
  - __OPENCL_VERSION__=200
  - __AMDGCN__
  - cl_khr_fp64
  - cl_khr_fp16
  - cl_khr_int64_base_atomics
  - cl_khr_subgroups
evidence: dump
sources:
  - https://github.com/ROCm/ROCm/issues/1416
  - https://github.com/ROCm/legacy-rocm-build/issues/330

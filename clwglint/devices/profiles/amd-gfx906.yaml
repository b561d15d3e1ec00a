version: 1
name: amd-gfx906
title: gfx906 (Vega 20, GCN 5; ROCm)
type: gpu
vendor: amd
device_names: [gfx906]
max_work_group_size: 256
max_required_size: 1024
max_work_item_sizes: [1024, 1024, 1024]
sub_group_sizes: [64]
accepts_null_with_required_size: true
local_mem_size: 65536
local_mem_type: local
local_mem_per_unit: 65536
address_bits: 64
kernel_size_floor: 256
macros: [__AMDGCN__, __gfx906__, cl_khr_fp64, cl_khr_fp16, cl_khr_int64_base_atomics, cl_khr_subgroups]
evidence: dump
sources:
  - https://github.com/ROCm/ROCm/issues/1495
  - https://github.com/ROCm/legacy-rocm-build/issues/330

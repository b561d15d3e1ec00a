version: 1
name: amd-rdna2-3
title: RDNA 2 and 3 (gfx1030, gfx1100)
type: gpu
vendor: amd
device_names: [gfx103, gfx110]
max_work_group_size: 256
max_required_size: 1024
max_work_item_sizes: [1024, 1024, 1024]
sub_group_sizes: [32]
accepts_null_with_required_size: true
local_mem_size: 65536
kernel_size_floor: 256
macros: [__OPENCL_VERSION__=200, __AMDGCN__, cl_khr_subgroups]
evidence: source
sources:
  - https://github.com/ROCm/clr/tree/f9f995c6d0aecec28debd3db0f41df0c15ec003d/rocclr/device
  - https://github.com/janhq/jan/issues/1608
  - clang 19.1.7 output for both targets (local memory limit, wavefront)
  - https://github.com/ROCm/legacy-rocm-build/issues/330

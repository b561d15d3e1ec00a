version: 1
name: amd-tahiti
title: Radeon HD 7970 (GCN 1)
type: gpu
vendor: amd
device_names: [Tahiti]
max_work_group_size: 256
sub_group_sizes: [64]
local_mem_size: 32768
local_mem_type: local
local_mem_per_unit: 65536
macros: [__AMD__, __GPU__, __Tahiti__]
evidence: partial
sources:
  - https://community.khronos.org/t/cl-device-max-work-group-size-and-cl-kernel-work-group-size/4935
  - https://github.com/fireice-uk/xmr-stak/issues/741
  - https://github.com/fireice-uk/xmr-stak-amd/issues/59
  - https://techqa.club/v/q/do-optimized-kernels-running-on-amd-gcn-opencl-only-work-with-1024-bytes-at-a-time-46436540  # a GCN compute unit

version: 1
name: amd-evergreen
title: Radeon HD 5770 (Juniper) / HD 5870 (Cypress)
type: gpu
vendor: amd
device_names: [Juniper, Cypress]
max_work_group_size: 256
sub_group_sizes: [64]
non_uniform_work_groups: false
local_mem_size: 32768
local_mem_type: local
barrier_limit:
  size: 64  # one wavefront
  certainty: reported
  needs_branches: true
  compiler_says:
    - "W000: Barrier caused limited groupsize"
    - "W001: Dangerous Barrier Opt Detected"
macros: [__GPU__]
undefined_macros: [cl_khr_subgroups]
evidence: partial
notes: >-
  The barrier limit is that of the old AMDIL compiler. Smaller Evergreen chips have narrower
  wavefronts.
sources:
  - a forum report (Mobility HD 5870; group sizes)
  - https://github.com/aras-p/glsl-optimizer/blob/2f921101c0826dc52a2c69f85c3da0f7f6e8212a/src/gallium/drivers/radeon/AMDILDevice.h
  - https://github.com/aras-p/glsl-optimizer/blob/2f921101c0826dc52a2c69f85c3da0f7f6e8212a/src/gallium/drivers/radeon/AMDILEvergreenDevice.cpp
  - https://github.com/aras-p/glsl-optimizer/blob/a75c6163e605f35b14f26930dd9227e4f337ec9e/src/gallium/drivers/radeon/AMDILBarrierDetect.cpp

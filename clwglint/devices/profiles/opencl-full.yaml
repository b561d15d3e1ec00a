version: 1
name: opencl-full
title: The least that the full profile guarantees
type: specification
vendor: other
max_work_group_size: 1
max_work_item_sizes: [1, 1, 1]
non_uniform_work_groups: false
local_mem_size: 32768
kernel_size_floor: 1
evidence: documented
notes: >-
  The specification promises groups of one item only, so every larger local size is refused here.
  To check local memory alone, add --ignore illegal-group-size.
sources:
  - https://github.com/KhronosGroup/OpenCL-Docs/blob/1fb076bc/api/opencl_platform_layer.asciidoc

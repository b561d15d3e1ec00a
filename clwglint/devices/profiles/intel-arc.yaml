version: 1
name: intel-arc
title: Intel Arc A750 / A770 (Xe-HPG)
type: gpu
vendor: intel
device_names: [Arc(TM) A]
max_work_group_size: 1024
max_work_item_sizes: [1024, 1024, 1024]
sub_group_sizes: [8, 16, 32]
non_uniform_work_groups: true
accepts_null_with_required_size: true
local_mem_size: 65536
local_mem_type: local
kernel_size_floor: 512
macros:
  - __OPENCL_VERSION__=300
  - cl_khr_fp16
  - cl_khr_subgroups
  - cl_intel_subgroups_char
  - cl_intel_subgroups_long
undefined_macros: [cl_khr_fp64]
evidence: partial
notes: >-
  A kernel that is given the large register file is held to half the maximum.
sources:
  - https://github.com/openvinotoolkit/openvino/issues/20012
  - https://github.com/intel/compute-runtime/issues/618
  - https://github.com/intel/compute-runtime/tree/e37c60bf2ad415d6f60af8b89b849a30a67d8ac1

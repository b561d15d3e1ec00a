version: 1
name: intel-xe-lp
title: Intel Iris Xe
type: gpu
vendor: intel
device_names: [Iris(R) Xe]
max_work_group_size: 512
max_work_item_sizes: [512, 512, 512]
sub_group_sizes: [8, 16, 32]
non_uniform_work_groups: true
accepts_null_with_required_size: true
local_mem_size: 65536
local_mem_type: local
kernel_size_floor: 512
macros: [__OPENCL_VERSION__=300, cl_khr_subgroups, cl_intel_subgroups_char, cl_intel_subgroups_long]
evidence: partial
sources:
  - https://github.com/ggml-org/llama.cpp/issues/5467
  - https://github.com/diku-dk/futhark/issues/1901
  - https://github.com/intel/compute-runtime/tree/e37c60bf2ad415d6f60af8b89b849a30a67d8ac1

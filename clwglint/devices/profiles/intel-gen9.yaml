version: 1
name: intel-gen9
title: Intel Gen9 graphics (NEO driver)
type: gpu
vendor: intel
max_work_group_size: 256
max_work_item_sizes: [256, 256, 256]
sub_group_sizes: [8, 16, 32]
accepts_null_with_required_size: true
local_mem_size: 65536
local_mem_type: local
local_mem_per_unit: 65536
macros: [__OPENCL_VERSION__=200, cl_khr_fp64, cl_khr_fp16, cl_khr_subgroups]
evidence: partial
notes: >-
  Apple's driver for the UHD 630 has neither fp64 nor fp16.
sources:
  - https://github.com/OCL-dev/ocl-icd/issues/20
  - https://github.com/intel/compute-runtime/issues/62
  - https://github.com/intel/compute-runtime/issues/198
  - https://github.com/intel/compute-runtime/issues/428
  - https://github.com/xmrig/xmrig/issues/1394
  - https://intel.com/content/www/us/en/docs/opencl-sdk/developer-guide-processor-graphics/2019-4/work-group-size-recommendations-summary.html

version: 1
name: adreno-750
title: Adreno 750
type: gpu
vendor: qualcomm
max_work_group_size: 1024
sub_group_sizes: [64, 128]
local_mem_size: 32768
address_bits: 64
macros:
  - __OPENCL_VERSION__=300
  - cl_khr_fp16
  - cl_khr_subgroups
  - cl_qcom_dot_product8
  - cl_qcom_reqd_sub_group_size
  - cl_qcom_subgroup_shuffle
undefined_macros: [cl_khr_fp64]
evidence: partial
sources:
  - https://github.com/galloty/genefer22/issues/12
  - https://github.com/Oblomov/clinfo/issues/92
  - https://github.com/ggml-org/ggml/blob/d99724f2b141fed9e1a9f402213506c081433465/src/ggml-opencl/kernels/rms_norm.cl

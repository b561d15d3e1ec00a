version: 1
name: apple-cpu
title: Core i7-8750H under Apple's runtime (macOS 10.15)
type: cpu
vendor: apple
max_work_group_size: 1024
max_work_item_sizes: [1024, 1, 1]
non_uniform_work_groups: false
local_mem_size: 32768
local_mem_type: global
address_bits: 64
reported_limits:
  - {size: 128}
barrier_limit: {size: 1, certainty: reported}
macros: [__OPENCL_VERSION__=120, cl_khr_fp64, cl_khr_int64_base_atomics]
undefined_macros: [cl_khr_fp16, cl_khr_subgroups]
evidence: dump
notes: >-
  Users report a real limit of 128, and of 1 with a barrier. Some saw 1 without naming a barrier.
sources:
  - https://github.com/xmrig/xmrig/issues/1394
  - https://github.com/KernelTuner/kernel_tuner/pull/38
  - https://github.com/diku-dk/futhark/issues/1708

version: 1
name: mali-midgard
title: Mali-T628 / Mali-T860
type: gpu
vendor: arm
device_names: [Mali-T6, Mali-T7, Mali-T8]
max_work_group_size: 256
max_work_item_sizes: [256, 256, 256]
local_mem_size: 32768
local_mem_type: global
kernel_size_floor: 64
register_steps: {16: 256, 32: 128, 64: 64}
macros:
  - __OPENCL_VERSION__=120
  - cl_khr_fp64
  - cl_khr_fp16
  - cl_khr_int64_base_atomics
  - cl_arm_non_uniform_work_group_size
undefined_macros: [cl_khr_subgroups]
evidence: partial
notes: >-
  A kernel gets 4, 8 or 16 registers of four words each. The driver lists
  cl_arm_non_uniform_work_group_size.
sources:
  - https://github.com/plaidml/plaidml/issues/227
  - https://github.com/plaidml/plaidml/issues/182
  - https://github.com/plaidml/plaidml/issues/39
  - https://github.com/sailfishos-mirror/mesa/blob/0fcdeafd4940f1dedac6bd0b098ce3725b87f4da/src/panfrost/lib/pan_props.c

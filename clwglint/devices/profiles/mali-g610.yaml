version: 1
name: mali-g610
title: Mali-G610 (Valhall, RK3588; this driver calls it Mali-LODX)
type: gpu
vendor: arm
device_names: [Mali-G610, Mali-LODX]
max_work_group_size: 1024
max_work_item_sizes: [1024, 1024, 1024]
sub_group_sizes: [16]
local_mem_size: 32768
local_mem_type: global
address_bits: 64
kernel_size_floor: 512
register_steps: {32: 1024, 64: 512}
macros:
  - __OPENCL_VERSION__=200
  - cl_khr_fp16
  - cl_khr_int64_base_atomics
  - cl_khr_subgroups
  - cl_arm_non_uniform_work_group_size
  - cl_arm_scheduling_controls
undefined_macros: [cl_khr_fp64]
evidence: dump
notes: >-
  A kernel gets 32 or 64 registers. That 64 halve the group is derived from Mesa's driver for this
  family.
sources:
  - https://github.com/clouetb/clouetb.github.io
  - https://github.com/sailfishos-mirror/mesa/blob/0fcdeafd4940f1dedac6bd0b098ce3725b87f4da/src/panfrost/lib/pan_props.c

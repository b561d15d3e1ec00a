version: 1
name: mali-g52
title: Mali-G52 (Bifrost)
type: gpu
vendor: arm
device_names: [Mali-G52]
max_work_group_size: 384
max_work_item_sizes: [384, 384, 384]
kernel_size_floor: 384
macros: [__OPENCL_VERSION__=200, cl_khr_fp16, cl_khr_int64_base_atomics]
undefined_macros: [cl_khr_fp64]
evidence: partial
sources:
  - https://github.com/CNugteren/CLBlast/issues/375
  - https://github.com/ARM-software/ComputeLibrary/issues/953
  - https://github.com/sailfishos-mirror/mesa/blob/0fcdeafd4940f1dedac6bd0b098ce3725b87f4da/src/panfrost/lib/pan_props.c

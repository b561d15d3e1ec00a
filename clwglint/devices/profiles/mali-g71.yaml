version: 1
name: mali-g71
title: Mali-G71 (Bifrost)
type: gpu
vendor: arm
device_names: [Mali-G71]
max_work_group_size: 384
max_work_item_sizes: [256, 256, 256]
kernel_size_floor: 384
macros: [__OPENCL_VERSION__=200]
evidence: partial
notes: >-
  Each dimension stops below the total, so 384x1x1 is illegal.
sources:
  - https://github.com/96boards-hikey/linux/pull/59
  - https://github.com/sailfishos-mirror/mesa/blob/0fcdeafd4940f1dedac6bd0b098ce3725b87f4da/src/panfrost/lib/pan_props.c

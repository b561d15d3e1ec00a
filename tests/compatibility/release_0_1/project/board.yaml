version: 1
name: board
title: A small board
type: gpu
max_work_group_size: 128
max_work_item_sizes: [128, 128, 64]
non_uniform_work_groups: false
local_mem_size: 16384
local_mem_type: local
address_bits: 32
macros: [ON_THE_BOARD=1]
undefined_macros: [cl_khr_fp64]

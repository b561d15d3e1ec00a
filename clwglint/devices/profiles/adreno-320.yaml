version: 1
name: adreno-320
title: Adreno 320 (Nexus 7)
type: gpu
vendor: qualcomm
device_names: [Adreno(TM) 320, Adreno (TM) 320]
max_work_group_size: 256
reported_limits:
  - {size: 128}
  - {size: 64, when: [local-memory, several-image-reads]}
  - {size: 32, when: [local-memory, atomics]}
undefined_macros: [cl_khr_subgroups]
evidence: anecdote
notes: >-
  The per-kernel limits come from one user, who posted no kernels, so they are no rule of the driver.
  adreno-304 is the nearest full listing.
sources:
  - a forum report (Adreno 320, error -54)
  - https://github.com/clMathLibraries/clBLAS/issues/136

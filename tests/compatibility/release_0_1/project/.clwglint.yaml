version: 1
std: CL1.2
defines: {T: float}
include-dirs: [include]
include: [include/prelude.h]
build-options: -cl-mad-enable -DFROM_OPTIONS
devices: [board.yaml]
exclude: [vendor/, "*.generated.cl"]
select: [barrier-divergence, local-race, illegal-group-size, local-arg-size, missing-definition, unused-suppression]
ignore: [bank-conflict]
levels: {local-race: warning}
fail-on: error
baseline: baseline.json
local-size: 64
global-size: [256]

kernels:
  wide: [{local-size: [16, 8], global-size: [32, 32]}, {local-size: 256}]
  bounded: {args: {n: 256}}
  scratch: {local-args: {tile: 16}}

overrides:
  - paths: [kernels/variants.cl]
    builds: [-DHALF=0, -DHALF=1]
  - paths: ["warp*.cl"]
    lock-step: 64

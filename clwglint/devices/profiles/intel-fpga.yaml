version: 1
name: intel-fpga
title: Intel FPGA SDK for OpenCL, with its defaults
type: accelerator
vendor: intel
barrier_limit: {size: 256, certainty: exact, lifted_by_attribute: true}
macros: [INTELFPGA_CL, cl_intel_channels]
evidence: documented
notes: The hardware is built for each kernel, so the other limits depend on the board.
sources:
  - https://intel.com/content/www/us/en/docs/programmable/683521/21-4/specifying-a-maximum-work-group-size.html

# clwglint runs its own workers, and links host programs to the kernel files of the same run,
# so each hook takes all of its files in one call.
- id: clwglint
  name: clwglint
  description: Find work-group bugs in OpenCL C kernels.
  entry: clwglint check
  language: python
  files: '\.(cl|ocl|opencl|clh)$'
  require_serial: true

- id: clwglint-host
  name: clwglint (host programs)
  description: Find faulty launches and embedded kernels in C, C++ and Python programs that use OpenCL.
  entry: clwglint check
  language: python
  files: '\.(c|cc|cpp|cxx|h|hh|hpp|py)$'
  require_serial: true

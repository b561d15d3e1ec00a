"""The fix that rounds a host's global size up."""

import pytest
from patches import fix
from projects import write

GUARDED = "__kernel void k(__global int *a, int n) { int g = get_global_id(0); if (g < n) a[g] = 1; }"
HOSTS = {
    "main.c": """#include <CL/cl.h>
void run(cl_context context, cl_command_queue queue, cl_mem buffer) {
  const char *source = "SOURCE";
  cl_program program = clCreateProgramWithSource(context, 1, &source, 0, 0);
  clBuildProgram(program, 0, 0, "", 0, 0);
  cl_kernel kernel = clCreateKernel(program, "k", 0);
  int n = 1000;
  size_t local = 64, global[] = {SIZE};
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  clSetKernelArg(kernel, 1, sizeof n, &n);
  clEnqueueNDRangeKernel(queue, kernel, 1, 0, global, &local, 0, 0, 0);
}
""",
    "main.py": """import pyopencl as cl, numpy as np
n = 1000
cl.Program(context, "SOURCE").build().k(queue, (SIZE,), (64,), buffer, np.int32(n))
""",
}


@pytest.mark.parametrize(
    ("name", "kernel", "before", "after"),
    [
        ("main.c", GUARDED, "n", "(n + 63) / 64 * 64"),
        ("main.c", GUARDED, "n / local * local", "(n + local - 1) / local * local"),
        ("main.py", GUARDED, "1000", "1024"),
        ("main.py", GUARDED, "n // 64 * 64", "(n + 64 - 1) // 64 * 64"),
        ("main.py", GUARDED.replace("if (g < n) ", ""), "n", "n"),  # the spare items would overrun
    ],
)
def test_the_global_size_is_rounded_up_where_the_kernel_allows(tmp_path, name, kernel, before, after):
    host = HOSTS[name].replace("SOURCE", kernel)
    write(tmp_path, {name: host.replace("SIZE", before)})
    assert fix(tmp_path).exit_code == 1
    assert fix(tmp_path, "--unsafe-fixes").exit_code == int(before == after)
    assert (tmp_path / name).read_text() == host.replace("SIZE", after)

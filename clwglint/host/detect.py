"""Tells host programs that use OpenCL from other source files, at the cost of a substring search."""

from __future__ import annotations

import os
import re

HOST_SUFFIXES = frozenset({".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".py"})
KERNEL_SUFFIXES = (".cl", ".ocl", ".opencl")
_KHRONOS_HEADER = re.compile(r"(?:cl2?|opencl|cl_\w+)\.h(?:pp)?")

_SIGNS = (
    b"clEnqueue",
    b"clCreateProgramWith",
    b"clCreateKernel",
    b"enqueueNDRangeKernel",
    b"EnqueueArgs",
    b"cl::Program",
    b"cl::Kernel",
    b"pyopencl",
    b"CL/cl",
    b"CL/opencl",
    b"OpenCL/opencl",
    b"OpenCL/cl",
    b"__kernel ",
    b"get_global_id",
    b"get_local_id",
)


def uses_opencl(data: bytes) -> bool:
    """Whether a file may call OpenCL or hold a kernel."""
    return any(sign in data for sign in _SIGNS)


def is_python(path: str) -> bool:
    return path.lower().endswith(".py")


def is_khronos_header(path: str, text: str) -> bool:
    """Whether this is a project's copy of one of the API's own headers. What they declare is built in."""
    return bool(_KHRONOS_HEADER.fullmatch(os.path.basename(path))) and "The Khronos Group" in text[:500]

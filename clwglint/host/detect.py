"""Tells kernel code and host programs that use OpenCL from other source files, without parsing them."""

from __future__ import annotations

import os
import re
from contextlib import suppress

from clwglint.source import MAX_FILE_BYTES, NOTEBOOK_SUFFIX

HOST_SUFFIXES = frozenset({".c", ".cc", ".cpp", ".cxx", ".h", ".hh", ".hpp", ".py", NOTEBOOK_SUFFIX})
KERNEL_SUFFIXES = (".cl", ".ocl", ".opencl")
KERNEL_HEADER_SUFFIX = ".clh"
TEMPLATE_SUFFIXES = (".mako", ".j2", ".jinja", ".jinja2", ".tmpl", ".tpl", ".template", ".in")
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
    b"%%cl_kernel",
    b"CL/cl",
    b"CL/opencl",
    b"OpenCL/opencl",
    b"OpenCL/cl",
    b"__kernel ",
    b"get_global_id",
    b"get_local_id",
    b"get_group_id",
    b"CLK_LOCAL_MEM_FENCE",
    b"CLK_GLOBAL_MEM_FENCE",
)

# These are compiled on first use, since most runs meet no header.
_COMMENT_OR_LITERAL = rb"""(?sx)
    //[^\n]* | /\*.*?(?:\*/|\Z)
  | R"([^\s()\\"]{0,16})\( .*? (?:\)\1"|\Z)
  | "(?:\\.|[^"\\\n])*"? | '(?:\\.[^'\n]{0,8}|[^'\\\n])'
"""
_DIRECTIVE = rb"(?m)^[ \t]*#.*"
_DEFINITION = rb"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)(?:\([^()\n]*\))?(.*)"
_INCLUDE = rb'(?m)^[ \t]*#[ \t]*include[ \t]*"([^"\n\0]+)"'
_HOST_CALL = rb"\bcl(?:Build|Compile|Create|Enqueue|Finish|Get|Release|Set)\w*\s*\(|\bcl::"
# Plain `kernel` is also a common name, so it counts only beside `void`, or before an attribute or a macro.
_KEYWORD = (
    rb"\b__kernel(?:_exec)?\b|\bkernel(?=\s+(?:void\b|__attribute__|[A-Z_]\w*\s*(?:\(|void\b)))"
    rb"|\bvoid\s+kernel\s+\w"
)
_LIKELY_MACRO = rb"\b[A-Z_]*KERNEL[A-Z_]*(?=\s+(?:void\b|__attribute__))"
# The head of a kernel in a portability layer's own words, such as `KERNEL void sum(GLOBAL float *a)`.
_PORTABLE_HEAD = (
    rb"\b(?!WITHIN)(?:[A-Z_]{0,40}(?:KERNEL|ENTRY)[A-Z_]{0,40})\s+void\s+\w+\s*"
    rb"\([^;{}]{0,400}?(?:GLOBAL|\b_*global\b)"
)
_PLACEHOLDER_HEAD = rb"\$\{kernel_\w+\}\s*\{"  # the host writes the whole head
_MOST_INCLUDES = 32


def uses_opencl(data: bytes) -> bool:
    """Whether a file may call OpenCL or hold a kernel."""
    if any(sign in data for sign in _SIGNS):
        return True
    return (b"KERNEL" in data or b"ENTRY" in data) and re.search(_PORTABLE_HEAD, data) is not None


def is_kernel_code(path: str, data: bytes) -> bool:
    """Whether a C file or header defines a kernel itself, and not in a string or a macro's argument."""
    if is_python(path):
        return False
    code, is_kernel_header = _code(data), path.lower().endswith(KERNEL_HEADER_SUFFIX)
    if not is_kernel_header and re.search(_HOST_CALL, code):
        return False
    body = _outside_parentheses(re.sub(_DIRECTIVE, b"", code))
    if re.search(_KEYWORD, body) or (is_kernel_header and re.search(_LIKELY_MACRO, body)):
        return True
    if re.search(_PORTABLE_HEAD, code) and re.search(rb"(?:KERNEL|ENTRY)\w*\s+void\s+\w+\s*\(\)\s*\{", body):
        return True
    macros = _kernel_macros(b"\n".join([*map(_code, _included_texts(path, data)), code]))
    return not macros.isdisjoint(re.findall(rb"\w+", body))


def _code(data: bytes) -> bytes:
    """The text without its byte-order mark, comments and literals, and with continued lines joined."""
    joined = re.sub(rb"\\\r?\n", b"", data.removeprefix(b"\xef\xbb\xbf"))
    return re.sub(_COMMENT_OR_LITERAL, b" ", joined)


def _outside_parentheses(code: bytes) -> bytes:
    """The code with every pair of parentheses emptied."""
    kept, depth = [], 0
    for part in re.split(rb"([()])", code):
        depth = max(depth - (part == b")"), 0)
        if not depth:
            kept.append(part)
        depth += part == b"("
    return b"".join(kept)


def _kernel_macros(code: bytes) -> set[bytes]:
    """The macros that stand for the keyword `kernel`, or begin a kernel, directly or through others."""
    users: dict[bytes, list[bytes]] = {}
    pending = []
    for name, replacement in re.findall(_DEFINITION, code):
        body = _outside_parentheses(replacement)
        if body.strip() == b"kernel" or re.search(_KEYWORD, body):
            pending.append(name)
        for word in re.findall(rb"\w+", body):
            users.setdefault(word, []).append(name)
    for name in pending:
        pending += users.pop(name, [])
    return set(pending)


def _included_texts(path: str, data: bytes) -> list[bytes]:
    """The first few headers that a file includes by a path relative to itself, and theirs in turn."""
    files, seen = [(path, data)], {os.path.normpath(path)}
    for includer, text in files:
        for name in re.findall(_INCLUDE, text.removeprefix(b"\xef\xbb\xbf")):
            header = os.path.normpath(os.path.join(os.path.dirname(includer), os.fsdecode(name)))
            if header not in seen and len(files) <= _MOST_INCLUDES and os.path.isfile(header):
                seen.add(header)
                with suppress(OSError), open(header, "rb") as file:
                    files.append((header, file.read(MAX_FILE_BYTES)))
    return [text for _, text in files[1:]]


def is_kernel_template(path: str, data: bytes) -> bool:
    """Whether a file with a template's suffix is one of a kernel, as `sum.cl.j2` or `sum.mako` may be."""
    inner = os.path.splitext(os.path.splitext(path)[0])[1].lower()
    if inner in KERNEL_SUFFIXES:
        return True
    if inner not in ("", ".c", KERNEL_HEADER_SUFFIX):
        return False
    return bool(re.search(_PLACEHOLDER_HEAD, data)) or (uses_opencl(data) and is_kernel_code(path, data))


def is_python(path: str) -> bool:
    return path.lower().endswith((".py", NOTEBOOK_SUFFIX))


def is_khronos_header(path: str, text: str) -> bool:
    """Whether this is a project's copy of one of the API's own headers. What they declare is built in."""
    return bool(_KHRONOS_HEADER.fullmatch(os.path.basename(path))) and "The Khronos Group" in text[:500]

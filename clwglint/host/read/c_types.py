"""The arithmetic types of a 64-bit host, OpenCL's among them."""

from __future__ import annotations

import re
from functools import cache
from typing import NamedTuple

from clwglint.host.read.syntax import CType
from clwglint.ir.types import SCALARS, Vector

_OPENCL_TYPE = re.compile(r"cl_([a-z]+)(2|3|4|8|16)?")
_FIXED_WIDTH = re.compile(r"u?int(8|16|32|64)(?:_t)?")


class Arithmetic(NamedTuple):
    size: int
    is_float: bool = False
    is_vector: bool = False


@cache
def arithmetic_type(name: str) -> Arithmetic | None:
    """The size and kind of the type with this name, if it is an arithmetic one."""
    name = name.removeprefix("std::")
    if match := _FIXED_WIDTH.fullmatch(name):
        return Arithmetic(int(match[1]) // 8)
    if (match := _OPENCL_TYPE.fullmatch(name)) and (scalar := SCALARS.get(match[1])):
        size = Vector(scalar, int(match[2])).size if match[2] else scalar.size
        return Arithmetic(4 if match[1] == "bool" else size, scalar.is_float, bool(match[2]))
    if name in ("size_type", "ssize_t"):
        return Arithmetic(8)
    words = [word for word in name.split() if word not in ("signed", "unsigned", "int")]
    scalar = SCALARS.get(words[0] if words else "int") if name else None
    return Arithmetic(scalar.size, scalar.is_float) if scalar else None


def scalar_type(declared: CType) -> Arithmetic | None:
    """The size and kind of a declared type, unless it is a pointer, an array, a vector or a class."""
    found = None if declared.pointers or declared.lengths else arithmetic_type(declared.name)
    return None if found and found.is_vector else found


def is_size_type(declared: CType) -> bool | None:
    """Whether the runtime can read a value of this type as a `size_t`. None if the type is not known."""
    found = scalar_type(declared)
    return found and found.size == 8 and not found.is_float

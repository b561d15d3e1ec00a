"""Reads the numbers in a launch's arguments, and keeps only those that can matter to a check."""

from __future__ import annotations

import math
import re
import struct
import sys
from collections.abc import Iterator

from clwglint.analysis.structure.accesses import Accesses
from clwglint.analysis.structure.outline import Outline
from clwglint.analysis.structure.slicing import Depth, Slice, Slicer
from clwglint.ir.nodes import BuiltinCall, Function
from clwglint.ir.types import Scalar, Struct, Type, Vector, numbers_in
from clwglint.recording.log import LoggedLaunch
from clwglint.recording.model import Parameter, RecordedLaunch

_FLOAT_FORMATS = {2: "e", 4: "f", 8: "d"}
_LIKE_AN_ADDRESS = range(1 << 40, 1 << 57)


def parameters_of(kernel: Function) -> list[Parameter]:
    def spelt(type_: Type) -> str:
        return f"{type_} ({type_.size} bytes)" if isinstance(type_, Struct) else str(type_)

    return [Parameter(spelt(parameter.type), parameter.name) for parameter in kernel.parameters]


class ArgumentReader:
    """The other numbers may be secrets or random seeds, and would make each recording differ."""

    def __init__(self, kernel: Function) -> None:
        self._kernel = kernel
        self._steering = _steering_inputs(kernel)

    def with_numbers(self, logged: LoggedLaunch) -> RecordedLaunch:
        arguments = list(logged.launch.arguments)
        for at, (parameter, data) in enumerate(zip(self._kernel.parameters, logged.data, strict=False)):
            if len(data) == parameter.type.size and parameter.type.exact:
                numbers = self._numbers(parameter.name, parameter.type, data)
                arguments[at] = arguments[at]._replace(numbers=tuple(sorted(numbers)))
        return logged.launch._replace(arguments=tuple(arguments))

    def _numbers(self, name: str, type_: Type, data: bytes) -> Iterator[tuple[str, int | float]]:
        if not isinstance(type_, Scalar | Vector | Struct):
            return
        for part, offset, part_type in numbers_in(name, type_):
            wholes = {part, *(part[: mark.start()] for mark in re.finditer(r"[.\[]", part))}
            if isinstance(part_type, Scalar) and not wholes.isdisjoint(self._steering):
                number = _number(data[offset : offset + part_type.size], part_type)
                if math.isfinite(number) and not (isinstance(number, int) and number in _LIKE_AN_ADDRESS):
                    yield part.removeprefix(name), number


def _number(data: bytes, type_: Scalar) -> int | float:
    if type_.is_float:
        return float(struct.unpack(_FLOAT_FORMATS[type_.size], data)[0])
    return int.from_bytes(data, sys.byteorder, signed=type_.signed)


def _steering_inputs(kernel: Function) -> set[str]:
    """The arguments and fields that decide an address, or whether an access or a barrier runs."""
    outline = Outline(kernel)
    slicer = Slicer(accesses := Accesses(outline))
    part = Slice(slicer, Depth.RUN)
    part.need_runs(call for call in outline.of(BuiltinCall) if call.builtin.converges is not None)
    for site in accesses.sites:
        part.keep_everywhere(site.node)
        part.need_site(site)
    part.close()
    return part.inputs

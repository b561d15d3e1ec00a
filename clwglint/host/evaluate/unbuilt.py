"""Adds the kernels that stand in a host's strings, but were not seen to go into a program."""

from __future__ import annotations

import re
from collections.abc import Iterable

from clwglint.host import text
from clwglint.host.evaluate.statements import Statements
from clwglint.host.models import formatting, opencl
from clwglint.host.read import syntax
from clwglint.host.read.assembly import Piece, assemblies
from clwglint.host.state.paths import OutOfStepsError
from clwglint.host.state.values import Scope, Unknown
from clwglint.host.text import Text
from clwglint.ir.program import CHECK_BUILT_SOURCE, Gap

_LONGEST_NAME = 60
_KERNEL_HEAD = re.compile(
    r"\b__kernel\s+void\s+[^\s(]+\s*\(|\b(?:kernel|KERNEL)\s+void\s+[^\s(]+\s*\([^(){};]*(?:global|GLOBAL)"
)
# Signs of a string that is still to be formatted: a body that opens with `{{`, or `%s` for an operand.
_DOUBLED_BRACE = re.compile(r"\)\s*\{\{\s")
_PERCENT_OPERAND = re.compile(r"(?:[(\[,;=*]|global|local|void)\s*%[sd]")
_QUOTED = re.compile(r'"[^"\n]*"')


def add_unbuilt_kernels(machine: Statements, functions: Iterable[syntax.Function]) -> None:
    """Add a program for each such kernel: first those made of pieces, then those in one string."""
    for pieces in assemblies(machine.unit, functions):
        _add(machine, pieces)
    for node in machine.unit.kernel_strings:
        _add(machine, [node])


def _add(machine: Statements, pieces: list[Piece]) -> None:
    try:
        _add_text(machine, text.join([_as_text(machine, piece) for piece in pieces]))
    except OutOfStepsError:
        first = next(piece for piece in pieces if isinstance(piece, syntax.Expr))
        _give_up(machine, first.at[0], "the host program is too long to put it together")


def _add_text(machine: Statements, written: Text) -> None:
    start = text.KERNEL_START.search(written.value)
    if start is None or written.places[start.start()] in machine.built_places:
        return
    written = _filled_with_holes(machine, _completed(machine, written, written.places[start.start()]))
    if written.holds_kernel:
        record = opencl.embedded_program(machine, written)
        record.whole = False
        machine.program.programs.append(record)
    elif head := _KERNEL_HEAD.search(written.value):
        machine.built_places.update(written.places)
        if not written.value.rstrip().endswith(";"):  # or it is only declared
            _give_up(machine, written.places[head.start()], "its pieces could not be put together")


def _completed(machine: Statements, written: Text, start: int) -> Text:
    """A global string that finishes this kernel, as `HEAD + BODY` does; else the text as it is."""
    for value in machine.globals.slots.values() if written.ends_in_kernel else ():
        if isinstance(value, Text) and start in value.places and not value.ends_in_kernel:
            return value
    return written


def _filled_with_holes(machine: Statements, written: Text) -> Text:
    """The text as `format` or `%` would leave it, if it seems meant for one of them."""
    code = _QUOTED.sub("", written.value)
    if _DOUBLED_BRACE.search(code):
        return formatting.braces(machine, written, (), {})
    return formatting.percent(machine, written, (), {}) if _PERCENT_OPERAND.search(code) else written


def _as_text(machine: Statements, piece: Piece) -> Text:
    if isinstance(piece, Text):
        return piece
    if isinstance(piece, syntax.Constant) and isinstance(piece.value, Text):
        return piece.value
    with machine.inner_scope(Scope(None)):
        value = machine.evaluate(piece)
    machine.alive = True
    if isinstance(value, Unknown):
        return text.hole(piece.at[0], machine.unit.spelling(piece.at)[:_LONGEST_NAME])
    return machine.as_text(value, piece.at[0])


def _give_up(machine: Statements, place: int, why: str) -> None:
    span = machine.unit.locate((place, place + 1))
    machine.program.gaps.append(Gap(span, f"this kernel was not checked: {why}", CHECK_BUILT_SOURCE, True))

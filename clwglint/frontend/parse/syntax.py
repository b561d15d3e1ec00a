"""The nodes that OpenCL C, and reading past errors, add to pycparser's tree."""

from __future__ import annotations

from typing import NamedTuple

from clwglint.frontend.libraries import c_ast
from clwglint.source import Span


class VectorLiteral(NamedTuple):
    """`(T)(a, b)`, which casts a comma expression if T turns out to be a scalar."""

    to_type: c_ast.Typename
    parts: list[c_ast.Node]
    coord: Span


class BlockLiteral(NamedTuple):
    coord: Span


class Assembly(NamedTuple):
    outputs: list[c_ast.Node]
    inputs: list[c_ast.Node]
    coord: Span


class CaseLabel(NamedTuple):
    """It stands before its statements and does not hold them. `default` has no `low`."""

    low: c_ast.Node | None
    high: c_ast.Node | None
    coord: Span


class Lost(NamedTuple):
    """A statement that could not be read."""

    coord: Span


def builtin_call(name: str, argument: int, span: Span) -> c_ast.FuncCall:
    """The call that an undefined macro is taken to stand for."""
    return c_ast.FuncCall(c_ast.ID(name, span), [c_ast.Constant("NUMBER", str(argument), span)], span)

"""Tells whether a `-D` option that is out of sight could change which launches suit a kernel."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.ir.conversions import element_of
from clwglint.ir.nodes import Assign, Call, Expr, Function, Index, IntLiteral, Node
from clwglint.ir.program import Program
from clwglint.source import Span


def is_steered_by_defaults(program: Program, kernel: Function) -> bool:
    """Whether a macro that the source defines only if the host does not may stand for a size.

    That is so if it is used in the kernel's attributes or `__local` arrays, or as an integer that may
    decide an index or a branch. A default that is only data, such as a scale factor, leaves a launch as
    right or wrong as it was.
    """
    defaults = [macro for macro in program.tested_macros if macro.name in macro.defines]
    deciding = program.macros_deciding(kernel, sizes_only=True) if defaults else []
    if any(_is_size(use, program, kernel) for m in defaults if m.name in deciding for use in m.uses):
        return True
    uses = {(use.source, use.start) for macro in defaults for use in macro.uses}
    return bool(uses) and any(
        (literal.span.source, literal.span.start) in uses
        for function in program.used_by(kernel)
        for literal in _steering_integers(function.body)
    )


def _is_size(use: Span, program: Program, kernel: Function) -> bool:
    """Whether a macro is used in an attribute, an array's length or a constant, and not as a type."""
    around = [span for span in program.size_spans if _holds(span, use)]
    return (
        len(set(around)) > 1  # a length, inside a declaration
        or any(_holds(attribute.span, use) for attribute in kernel.attributes.values())
        or any(_holds(span, constant.span) for span in around for constant in program.constants)
    )


def _holds(outer: Span, inner: Span) -> bool:
    return outer.source is inner.source and outer.start <= inner.start < outer.end


def _steering_integers(body: Node) -> Iterator[IntLiteral]:
    """The integer constants, but for those that only go into a float or a value stored to memory."""
    pending = [(body, False)]
    while pending:
        node, is_data = pending.pop()
        if isinstance(node, IntLiteral) and not is_data:
            yield node
        elif isinstance(node, Assign) and isinstance(node.target, Index):
            pending += (node.target, False), (node.value, True)
        else:
            is_data = (is_data or _is_float(node)) and not isinstance(node, Index | Call)
            pending += ((child, is_data) for child in node.children())


def _is_float(node: Node) -> bool:
    scalar = element_of(node.type) if isinstance(node, Expr) else None
    return scalar is not None and scalar.is_float

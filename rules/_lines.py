"""How a finding refers to code: by its line, by its text, and at each place only once."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import PurePath

from clwglint.findings import Location
from clwglint.ir.nodes import Cast, Node, VarRef
from clwglint.source import Span

_LONGEST_QUOTE = 48


def line_of(span: Span, seen_from: Location) -> str:
    """`line 12`, or `line 12 of sort.h` if that is not the file of the finding."""
    at = span.at()
    return f"line {at.line}" + ("" if at.path == seen_from.path else f" of {PurePath(at.path).name}")


def quote(node: Node, otherwise: str) -> str:
    """The code as written, if that is short and is not just the macro that produced it."""
    while isinstance(node, Cast) and node.implicit:
        node = node.operand
    if isinstance(node, VarRef):
        return f"`{node.variable.name}`"
    text = node.span.text
    from_macro = node.span.macro not in (None, text)
    return otherwise if from_macro or not text or len(text) > _LONGEST_QUOTE else f"`{text}`"


def distinct(locations: Iterable[Location], *shown: Location) -> list[Location]:
    """The first label for each place, without those already shown. A macro puts many in one place."""
    places = {(each.path, each.line, each.column, each.end_column): each for each in shown}
    for each in locations:
        places.setdefault((each.path, each.line, each.column, each.end_column), each)
    return [each for each in places.values() if each not in shown]

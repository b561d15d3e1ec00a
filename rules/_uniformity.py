"""Wording that the rules on divergence share: how a varying value gets to where it matters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Location
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.nodes import BuiltinCall, Call, Cast, Declare, Node, VarRef
from clwglint.source import Span

if TYPE_CHECKING:
    from clwglint.analysis.uniformity.causes import Cause

_LONGEST_QUOTE = 48
_STEPS = {
    "STORED": "so {name} differs",
    "LOADED": "so each item reads its own value here",
    "CHOSEN": "so this condition differs, and it decides {name}",
    "PASSED": "passed to {function}()",
    "RETURNED": "returned by {function}()",
}


def quote(node: Node, otherwise: str) -> str:
    """The code as written, if that is short and is not just the macro that produced it."""
    while isinstance(node, Cast) and node.implicit:
        node = node.operand
    if isinstance(node, VarRef):
        return f"`{node.variable.name}`"
    text = node.span.text
    from_macro = node.span.macro not in (None, text)
    return otherwise if from_macro or not text or len(text) > _LONGEST_QUOTE else f"`{text}`"


def members(call: BuiltinCall) -> str:
    """Those who must all make the call."""
    return "sub-group" if "sub_group" in call.builtin.name else "group"


def _source_label(call: Node) -> str:
    assert isinstance(call, BuiltinCall)
    name = call.builtin.name
    if call.builtin.kind is Kind.ATOMIC:
        return f"{name}() gives each work-item its own result"
    between = "sub-groups" if call.builtin.result is Scope.SUB_GROUP else "work-items"
    return f"{name}() differs between {between}"


def chain(cause: Cause) -> Iterator[Location]:
    """The steps from the source of a varying value."""
    source, *steps = cause.chain()
    yield source.node.span.at(_source_label(source.node))
    for each in steps:
        node = each.node
        span: Span = node.variable.span if isinstance(node, Declare) else node.span
        function = node.function.name if isinstance(node, Call) else ""
        name = f"`{each.name}`" if each.name else "the value"
        yield span.at(_STEPS[each.step.name].format(name=name, function=function))


def calls(path: Iterable[Call]) -> Iterator[Location]:
    return (call.span.at(f"through this call of {call.function.name}()") for call in path)


def distinct(locations: Iterable[Location], *shown: Location) -> list[Location]:
    """The first label for each place, without those already shown. A macro puts many in one place."""
    places = {(each.path, each.line, each.column, each.end_column): each for each in shown}
    for each in locations:
        places.setdefault((each.path, each.line, each.column, each.end_column), each)
    return [each for each in places.values() if each not in shown]

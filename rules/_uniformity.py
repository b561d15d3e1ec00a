"""Wording that the rules on divergence share: how a varying value gets to where it matters."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Location
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.nodes import BuiltinCall, Call, Declare, Node
from clwglint.source import Span

if TYPE_CHECKING:
    from clwglint.analysis.uniformity.causes import Cause


_STEPS = {
    "STORED": "so {name} differs",
    "LOADED": "so each item reads its own value here",
    "CHOSEN": "so this condition differs, and it decides {name}",
    "PASSED": "passed to {function}()",
    "RETURNED": "returned by {function}()",
}


def members(call: BuiltinCall) -> str:
    """ "group" or "sub-group": those who must all make the call."""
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
    """The place of each call on the way to a helper."""
    return (call.span.at(f"through this call of {call.function.name}()") for call in path)

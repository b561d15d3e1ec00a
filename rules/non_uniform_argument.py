"""An argument that must be the same for the whole group, but differs between work-items."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.ir.builtins import Kind
from clwglint.ir.nodes import BuiltinCall
from clwglint.plugin import KernelContext, Rule

from ._lines import distinct, quote
from ._uniformity import calls, chain, members

if TYPE_CHECKING:
    from clwglint.analysis.uniformity.facts import VaryingArgument

_COPY = (
    "the group makes one copy together: work out its arguments from get_group_id(), not from an item's own id"
)
_FLAGS = (
    "pass the same flags in every item; to fence both spaces, use CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
)
_BLOCK = "pass the address of the sub-group's first element; the built-in adds each item's own offset"
_HELP = {
    Kind.ASYNC_COPY: _COPY,
    Kind.WAIT: "have every item wait for the same events",
    Kind.BARRIER: _FLAGS,
    Kind.FENCE: _FLAGS,
    Kind.BLOCK_READ: _BLOCK,
    Kind.BLOCK_WRITE: _BLOCK,
}


class NonUniformArgument(Rule):
    name = "non-uniform-argument"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        if not any(call.builtin.uniform_arguments for call in kernel.builtin_calls):
            return
        if not kernel.uniformity.varying_arguments:
            return
        by_call: dict[BuiltinCall, list[VaryingArgument]] = {}
        for found in kernel.uniformity.as_likely_meant.varying_arguments:
            by_call.setdefault(found.site.call, []).append(found)
        for call, (first, *others) in by_call.items():
            argument = call.arguments[first.position]
            what = quote(argument, f"argument {first.position + 1}")
            location = argument.span.at("differs between work-items")
            also = (call.arguments[each.position].span.at("so does this") for each in others)
            whole = call.span.at(f"the whole {members(call)} must pass the same")
            yield self.finding(
                f"{what} differs between work-items, but {call.builtin.name}() needs the same value "
                f"from the whole {members(call)}",
                location,
                related=distinct(
                    [*also, *calls(first.site.path), *([whole] if whole.line != location.line else [])],
                    location,
                ),
                flow=[*distinct(chain(first.cause), location), location],
                help=_help(call),
            )


def _help(call: BuiltinCall) -> str:
    if "broadcast" not in call.builtin.name:
        return _HELP.get(call.builtin.kind, f"compute it from values that the whole {members(call)} shares")
    instead = "sub_group_shuffle()" if "sub_group" in call.builtin.name else "local memory and a barrier"
    return f"a broadcast has one source; for each item to read a different one, use {instead}"

"""Many work-items updating one global address, or a few, with atomics."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.affine.ids import SIZE_OF_ID, Ids
from clwglint.analysis.barriers.waits import find_waits, only_reads
from clwglint.analysis.structure.outline import Outline
from clwglint.findings import Finding
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.types import Pointer, Space
from clwglint.plugin import KernelContext, Rule

from ._uniformity import distinct

_FEW = 32
_MOST_DATA_TESTS = 2  # what passes more tests than this is a rare event
_COUNTING = ("add", "sub", "inc", "dec")


class AtomicContention(Rule):
    name = "atomic-contention"
    level = "note"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        atomics = [call for call in kernel.calls(Kind.ATOMIC) if _updates_global_memory(call)]
        if not atomics or not _runs_many_items(kernel):
            return
        if any(kernel.outline.of(kind) for kind in (ir.UnknownCall, ir.Unread)):
            return  # unseen code may spread the addresses
        ids, outline = Ids(kernel), kernel.outline
        locks = {wait.poll for wait in find_waits(kernel)}
        hot = []
        for call in atomics:
            addresses = _address_count(kernel, ids, call.arguments[0])
            if addresses and call not in locks and _is_crowded(kernel, call):
                hot.append((call, addresses, _repeats(outline, call)))
        if not hot:
            return
        call, addresses, repeats = max(hot, key=lambda each: each[2])
        location = call.span.at("the device serves these one at a time")
        others = [each.span.at("also contended") for each, _, _ in hot]
        others += [each.span.at("through this call") for each in outline.callers[outline.function_of(call)]]
        where = "one global address" if addresses == 1 else f"at most {addresses} global addresses"
        yield self.finding(
            f"many work-items update {where} with {call.builtin.name}(){', in a loop' if repeats else ''}",
            location,
            related=distinct(others, location),
            help=_help(outline, call, addresses, repeats),
        )


def _updates_global_memory(call: ir.BuiltinCall) -> bool:
    if not call.arguments or only_reads(call) or call.builtin.operation in ("store", "init", "xchg"):
        return False
    pointer = call.arguments[0].type
    return type(pointer) is Pointer and pointer.space is Space.GLOBAL


def _runs_many_items(kernel: KernelContext) -> bool:
    if kernel.local_size == (1, 1, 1):
        return False
    names = {call.builtin.name for call in kernel.calls(Kind.WORK_ITEM)}
    return bool(kernel.local_size) or any(name in SIZE_OF_ID or "linear" in name for name in names)


def _address_count(kernel: KernelContext, ids: Ids, pointer: ir.Expr) -> int | None:
    """How many places the items of a group share, if they are few."""
    if kernel.uniformity.scope(pointer) >= Scope.GROUP:
        return 1
    match ids.resolve(pointer):
        case ir.AddressOf(place=ir.Index(base=base, index=index)) if (
            kernel.uniformity.scope(base) >= Scope.GROUP
        ):
            count = _value_count(ids, ids.resolve(index))
            return count if count and 0 < count <= _FEW else None
    return None


def _value_count(ids: Ids, index: ir.Expr) -> int | None:
    match index:
        case ir.Binary(op="%"):
            return ids.constant(index.right)
        case ir.Binary(op="&"):
            mask = ids.constant(index.right) or ids.constant(index.left)
            return 1 << mask.bit_count() if mask and mask > 0 else None
        case ir.Binary(op=">>") if (shift := ids.constant(index.right)) is not None:
            return 1 << max(8 * index.type.size - shift, 0) if 0 <= shift < 64 else None
        case ir.Binary(op="<" | "<=" | ">" | ">=" | "==" | "!="):
            return 2
        case ir.Conditional() if None not in (ids.constant(index.then), ids.constant(index.otherwise)):
            return 2
        case ir.BuiltinCall(arguments=(_, *_, last)) if index.builtin.name in ("min", "clamp"):
            top = ids.constant(last)
            return None if top is None else top + 1
    return None


def _is_crowded(kernel: KernelContext, call: ir.BuiltinCall) -> bool:
    """Not where an id picks the item, or the data picks a few: to raise a flag, or by many tests."""
    guards = kernel.uniformity.guards(call)
    if any(
        each.split.name == "PICK" or (each.split.name == "PREFIX" and (each.limit or 0) <= _FEW)
        for each in guards
    ):
        return False
    counts = call.builtin.operation in (*_COUNTING, "cmpxchg", "compare_exchange")
    return sum(each.split.name == "DATA" for each in guards) <= (_MOST_DATA_TESTS if counts else 0)


def _repeats(outline: Outline, call: ir.BuiltinCall) -> bool:
    return any(type(above) is ir.Loop for above in outline.enclosing([call]))


def _help(outline: Outline, call: ir.BuiltinCall, addresses: int, repeats: bool) -> str:
    if addresses > 1:
        return "count in a __local copy of the cells, and after a barrier add each to global memory once"
    if call.builtin.operation in _COUNTING and type(outline.parent[call]) is not ir.Evaluate:
        return "hand out slots from a __local counter, and let one item reserve the whole range"
    private = "accumulate in a private variable, " if repeats else ""
    return f"{private}combine the group's values in local memory, and let one item make the global update"

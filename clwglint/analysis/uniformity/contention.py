"""Finds the atomics with which many work-items update one global address, or a few."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.affine.ids import SIZE_OF_ID, Ids
from clwglint.analysis.barriers.waits import find_waits, only_reads
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.uniformity import Uniformity
from clwglint.analysis.uniformity.causes import Split
from clwglint.analysis.uniformity.facts import ContendedAtomic
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.types import Pointer, Space

_FEW = 32
_MOST_DATA_TESTS = 2  # what passes more tests than this is a rare event
_COUNTING = ("add", "sub", "inc", "dec")


def find_contended_atomics(kernel: LaunchedKernel, uniformity: Uniformity) -> Iterator[ContendedAtomic]:
    """The updates that most items of a group make to the same few places, apart from locks."""
    atomics = [call for call in kernel.calls(Kind.ATOMIC) if _updates_global_memory(call)]
    if not atomics or not _runs_many_items(kernel):
        return
    outline = kernel.outline
    if any(outline.of(kind) for kind in (ir.UnknownCall, ir.Unread)):
        return  # unseen code may spread the addresses
    locks = {wait.poll for wait in kernel.once(find_waits)}
    for call in atomics:
        addresses = _address_count(uniformity, kernel.once(Ids), call.arguments[0])
        if addresses and call not in locks and _is_crowded(uniformity, call):
            repeats = any(type(above) is ir.Loop for above in outline.enclosing([call]))
            is_used = type(outline.parent[call]) is not ir.Evaluate
            yield ContendedAtomic(call, addresses, repeats, is_used and call.builtin.operation in _COUNTING)


def _updates_global_memory(call: ir.BuiltinCall) -> bool:
    if not call.arguments or only_reads(call) or call.builtin.operation in ("store", "init", "xchg"):
        return False
    pointer = call.arguments[0].type
    return type(pointer) is Pointer and pointer.space is Space.GLOBAL


def _runs_many_items(kernel: LaunchedKernel) -> bool:
    if kernel.local_size == (1, 1, 1):
        return False
    names = {call.builtin.name for call in kernel.calls(Kind.WORK_ITEM)}
    return bool(kernel.local_size) or any(name in SIZE_OF_ID or "linear" in name for name in names)


def _address_count(uniformity: Uniformity, ids: Ids, pointer: ir.Expr) -> int | None:
    """How many places the items of a group share, if they are few."""
    if uniformity.scope(pointer) >= Scope.GROUP:
        return 1
    match ids.resolve(pointer):
        case ir.AddressOf(place=ir.Index(base=base, index=index)) if uniformity.scope(base) >= Scope.GROUP:
            count = _value_count(ids, ids.resolve(index))
            return count if count and 0 < count <= _FEW else None
    return None


def _value_count(ids: Ids, index: ir.Expr) -> int | None:
    """How many values an index can take, if its outermost operator bounds them."""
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


def _is_crowded(uniformity: Uniformity, call: ir.BuiltinCall) -> bool:
    """Whether many items get to a call: not if an id picks them, or data does to raise a flag."""
    guards = uniformity.guards(call)
    if any(
        each.split is Split.PICK or (each.split is Split.PREFIX and (each.limit or 0) <= _FEW)
        for each in guards
    ):
        return False
    counts = call.builtin.operation in (*_COUNTING, "cmpxchg", "compare_exchange")
    return sum(each.split is Split.DATA for each in guards) <= (_MOST_DATA_TESTS if counts else 0)

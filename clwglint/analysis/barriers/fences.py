"""Finds the barriers whose global fence cannot order anything.

Unlike tracing, this must hold for every launch, so two buffers may be one unless `restrict` says otherwise.
"""

from __future__ import annotations

from typing import NamedTuple

from clwglint.analysis.affine.own_elements import is_shared_out
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Storage
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import GLOBAL_FENCE, Kind
from clwglint.ir.types import Space


class _Use(NamedTuple):
    buffer: Storage
    writes: bool


def needless_global_fences(kernel: LaunchedKernel) -> list[ir.BuiltinCall]:
    """The kernel's own barriers with a global fence across which no two accesses can conflict."""
    barriers = [call for call in kernel.calls(Kind.BARRIER) if _fences_global_memory(call)]
    if any("barrier" in problem.reading for problem in kernel.program.problems):
        barriers = [call for call in barriers if not call.span.macro]  # its flags may be our own guess
    outline = kernel.outline
    if not barriers or kernel.accesses.has_wild_store or kernel.accesses.escaped:
        return []
    if any(isinstance(node, ir.UnknownCall | ir.Unread | ir.Goto) for node in outline.nodes):
        return []
    earliest: dict[_Use, int] = {}
    latest: dict[_Use, int] = {}
    for site in kernel.accesses.sites:
        start, end = _reach(kernel, site.operation)
        for use in (_Use(storage, site.writes) for storage in site.storages if storage.space is Space.GLOBAL):
            earliest[use], latest[use] = min(start, earliest.get(use, start)), max(end, latest.get(use, end))
    # A helper's barrier may be needed by another kernel.
    own = [call for call in barriers if outline.function_of(call) is kernel.function]
    return [
        call
        for call in own
        if not any(
            _may_conflict(kernel, before, after)
            for before in earliest
            for after in latest
            if earliest[before] <= outline.position[call] <= latest[after]
        )
    ]


def _fences_global_memory(call: ir.BuiltinCall) -> bool:
    flags = call.arguments[0] if call.arguments else None
    return type(flags) is ir.IntLiteral and bool(flags.value & GLOBAL_FENCE)


def _reach(kernel: LaunchedKernel, node: ir.Node) -> tuple[int, int]:
    """The stretch of the kernel's body in which a node may run."""
    outline = kernel.outline
    outermost = [[top, *outline.loops_around(top)][-1] for top in outline.in_kernel(node)]
    return min(outline.position[top] for top in outermost), max(outline.end(top) for top in outermost)


def _may_conflict(kernel: LaunchedKernel, first: _Use, second: _Use) -> bool:
    """Whether two items may touch the same bytes through these uses, one of them writing."""
    if not (first.writes or second.writes):
        return False
    are_apart = any("restrict" in use.buffer.variable.qualifiers for use in (first, second))
    return not (is_shared_out(kernel, first.buffer) if first.buffer is second.buffer else are_apart)

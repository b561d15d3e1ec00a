"""Finds the kernels that index by a dimension which their launch lacks, or that ignore one which it has."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.host.checks.kernel_accesses import item_accesses, last_item
from clwglint.host.facts import MissingDimension, UnusedDimension
from clwglint.host.numbers import GROUP_LIMITS, ZERO
from clwglint.host.records import HostLaunch, HostProgram
from clwglint.ir.builtins import Kind
from clwglint.ir.nodes import BuiltinCall, IntLiteral, Loop, UnknownCall, UnknownName, Unread
from clwglint.ir.walk import walk

_MOST_PIECES = 4  # launches that are compared


def find_missing_dimensions(
    program: HostProgram, kernels: Mapping[HostLaunch, LaunchedKernel]
) -> Iterator[MissingDimension]:
    """For each launch, a use of an id in a dimension that it lacks, unless the kernel suits any number."""
    for launch, kernel in kernels.items():
        if call := _missing_dimension(program, launch, kernel):
            yield MissingDimension(launch, call)


def find_unused_dimensions(
    program: HostProgram, kernels: Mapping[HostLaunch, LaunchedKernel]
) -> Iterator[UnusedDimension]:
    """For each launch, a dimension whose items all do the same, while the end of the data gets none."""
    for launch, kernel in kernels.items():
        asked = {
            _dimension(call) for call in kernel.calls(Kind.WORK_ITEM) if call.builtin.name.endswith("_id")
        }
        unused = [d for d, size in enumerate(launch.globals) if d not in asked and size.constant != 1]
        is_plain = not any(map(kernel.outline.of, (UnknownCall, UnknownName, Unread, Loop)))
        if not (unused and asked and None not in asked and is_plain) or kernel.calls(Kind.ATOMIC):
            continue
        if _reaches_the_end(launch, kernel) is False and not _runs_in_pieces(program, launch, kernel):
            yield UnusedDimension(launch, unused[0])


def _missing_dimension(
    program: HostProgram, launch: HostLaunch, kernel: LaunchedKernel
) -> BuiltinCall | None:
    """The first use of an id in a dimension that the launch lacks, unless that seems to be meant."""
    queries = kernel.calls(Kind.WORK_ITEM)
    work_dim = launch.work_dim
    if not work_dim or any(call.builtin.name == "get_work_dim" for call in queries):
        return None
    missing = [
        call for call in queries if call.builtin.name.endswith("_id") and (_dimension(call) or 0) >= work_dim
    ]
    if not missing:
        return None
    flattens = any(
        call.builtin.name.endswith(("_size", "_groups")) and _dimension(call) == 0 for call in queries
    )
    is_row = any(size.same(scalar) for size in launch.globals for scalar in launch.scalars)
    has_side_of_one = any(scalar.constant == 1 for scalar in launch.scalars)
    is_piece = flattens and _runs_in_pieces(program, launch, kernel)
    covers = None if is_piece else _reaches_the_end(launch, kernel)
    if covers is None:
        has_more = (launch.global_size.length or 0) > work_dim
        is_meant = has_side_of_one or (flattens and not has_more)
    else:
        is_meant = covers and (flattens or is_row or has_side_of_one)
    return None if is_meant else missing[0]


def _runs_in_pieces(program: HostProgram, launch: HostLaunch, kernel: LaunchedKernel) -> bool:
    """Whether another launch of the kernel starts elsewhere in the data, so that none need cover it all."""

    def starts(each: HostLaunch) -> list[object]:
        accesses = item_accesses(kernel.function, each, [ZERO] * 3)
        return [access.offset and access.offset.per_world for access in accesses]

    others = (other for other in program.launches if other.kernel_name == launch.kernel_name)
    own = starts(launch)
    return any(starts(other) != own for other in itertools.islice(others, _MOST_PIECES))


def _dimension(call: BuiltinCall) -> int | None:
    """The dimension that a work-item function is asked about, if it is written as a literal."""
    literals = [node for argument in call.arguments for node in walk(argument)]
    return literals[-1].value if len(literals) in (1, 2) and isinstance(literals[-1], IntLiteral) else None


def _reaches_the_end(launch: HostLaunch, kernel: LaunchedKernel) -> bool | None:
    """Whether the launch gets to the end of a buffer. None if no buffer's size can be compared."""
    verdicts = []
    for access in item_accesses(kernel.function, launch, last_item(launch)):
        size, end = launch.buffer_size(access.position), access.end
        if size and end and end.symbols - {*end.limits(*GROUP_LIMITS)} <= size.symbols:
            reaches = all(end[world] >= size[world] for world in launch.worlds(size, end))
            verdicts.append((access.writes, reaches))
    written = [verdict for writes, verdict in verdicts if writes]
    return any(written or [verdict for _, verdict in verdicts]) if verdicts else None

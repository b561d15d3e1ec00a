"""The work-items that are followed, and what each knows of itself."""

from __future__ import annotations

from clwglint.analysis.contract.values import GUESSED_ID, IDS, UNKNOWN, Number
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir.types import Pointer
from clwglint.launch import Shape, as_shape

_MOST_COUNTS = 4


def items_to_follow(kernel: LaunchedKernel) -> list[Shape]:
    """The first and the last item, their neighbours, and those on both sides of each likely guard.

    Each is given by its global id, not counting the offset.
    """
    sides = as_shape(kernel.launch.global_size or kernel.local_size or (2,))
    if min(sides) < 1:
        return []

    def near(*ids: int) -> Shape:
        return as_shape([max(min(at, side - 1), 0) for at, side in zip(ids, sides, strict=True)])

    x, y, z = sides
    places = [near(0, 0, 0), near(x, y, z), near(1, 0, 0)]
    if kernel.launch.global_size and (counts := _counts(kernel)):
        edges = [max((count for count in counts if count <= side), default=side) for side in sides]
        places += [near(x, 0, 0), near(0, y, 0), near(1, 1, 1)]
        places += [near(*(edge - back for edge in edges)) for back in (0, 1, 2)]
        inner = sorted(count for count in counts if count < max(sides))[-_MOST_COUNTS:]
        # In a loop over the whole launch, these items get to the end of the data.
        inner += [count % x for count in sorted(counts)[-_MOST_COUNTS:] if count > x and y == z == 1]
        places += [near(at, at, at) for count in inner for at in (count - 1, count)]
    return list(dict.fromkeys(places))


def _counts(kernel: LaunchedKernel) -> set[int]:
    """The lengths of the buffers, and if any is known, the arguments that may be lengths."""
    launch, counts = kernel.launch, set()
    for position, parameter in enumerate(kernel.function.parameters):
        buffer = launch.passed_for(position, parameter.name).buffer
        if buffer and buffer.size is not None and isinstance(parameter.type, Pointer):
            counts.add(buffer.size // max(parameter.type.target.size, 1))
    if counts:
        counts |= {n for n in launch.arguments.values() if isinstance(n, int) and n > 1}
    return counts


def work_item_value(kernel: LaunchedKernel, item: Shape, name: str, dimension: int | None) -> Number:
    """What a work-item function returns. `dimension` is None if it has none, or that is unknown."""
    launch, sources = kernel.launch, IDS if name.endswith("_id") else 0
    if dimension not in (0, 1, 2):
        return UNKNOWN.with_sources(sources)
    at = item[dimension]
    size = launch.global_size and as_shape(launch.global_size)[dimension]
    side = kernel.local_size and kernel.local_size[dimension]
    offset = as_shape(launch.global_offset or (), 0)[dimension]
    answers = {"get_global_id": at + offset}
    if size:
        answers |= {"get_global_size": size, "get_global_offset": offset}
    if side:
        answers |= {"get_local_id": at % side, "get_group_id": at // side, "get_enqueued_local_size": side}
        answers["get_local_size"] = min(side, size - at // side * side) if size else side
    elif not (size and at):
        answers |= {"get_local_id": at, "get_group_id": 0}
    if size and side:
        answers["get_num_groups"] = -(-size // side)
    if name not in answers:
        return UNKNOWN.with_sources(sources)
    if not size and (name == "get_global_id" or not side):
        sources |= GUESSED_ID
    return Number(answers[name], 0, sources)

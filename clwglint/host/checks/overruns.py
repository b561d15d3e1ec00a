"""Finds the accesses past the end of the buffers and `__local` arguments that a host gives a kernel."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Protocol

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing.facts import SizeSurvey, Trace
from clwglint.host.checks.kernel_accesses import Access, item_accesses, last_item
from clwglint.host.checks.local_sizes import open_local_sizes
from clwglint.host.facts import Overrun, OverrunCause
from clwglint.host.numbers import (
    ONE,
    USUAL_WORLDS,
    WORLDS,
    ZERO,
    Limit,
    Number,
    combine,
    constant,
    is_rounded_up,
    product,
)
from clwglint.host.records import HostLaunch, LocalBytes, SizeList
from clwglint.ir.nodes import Function
from clwglint.ir.types import Pointer, Space
from clwglint.launch import Shape

_USUAL_GROUP = constant(256)  # what a global size may be rounded to, when the launch names no local size
_MOST_ALIKE = 4  # launches by one call that differ only in their buffers, or in sizes that are not constants
_FAR = constant(1 << 24)  # items; no guard that is meant to stop the extra ones lets so many through


class TracedKernel(Protocol):
    """A kernel under one launch, with the tracer's findings."""

    @property
    def function(self) -> Function: ...
    @property
    def local_size(self) -> Shape | None: ...
    @property
    def trace(self) -> Trace: ...
    @property
    def size_survey(self) -> SizeSurvey: ...


def find_buffer_overruns(kernels: Mapping[HostLaunch, LaunchedKernel]) -> Iterator[Overrun]:
    """For each launch, one access by its last group past the end of a buffer; a write if there is one."""
    return _one_for_each_launch(kernels, _buffer_overruns)


def find_sampled_overruns(kernels: Mapping[HostLaunch, LaunchedKernel]) -> Iterator[Overrun]:
    """For each launch with sizes that are no constants, an access outside a buffer whatever they are."""
    return _one_for_each_launch(kernels, _sampled_overruns)


def _one_for_each_launch(
    kernels: Mapping[HostLaunch, LaunchedKernel], find: Callable[[HostLaunch, Function], Iterator[Overrun]]
) -> Iterator[Overrun]:
    """One of the overruns that `find` gives for each launch; a write if there is one."""
    checked: Counter[LaunchedKernel] = Counter()
    for launch, kernel in kernels.items():
        checked[kernel] += 1
        overruns = find(launch, kernel.function) if checked[kernel] <= _MOST_ALIKE else ()
        if overrun := max(overruns, key=lambda found: found.writes, default=None):
            yield overrun


def _sampled_overruns(launch: HostLaunch, kernel: Function) -> Iterator[Overrun]:
    """The accesses of the first and the edge items that are outside a buffer in every world."""
    sizes = [buffer.size for buffer in launch.buffers if buffer.size]
    if not launch.globals or not sizes or not any(size.symbols for size in (*sizes, *launch.globals)):
        return
    steps = _group_sides(launch)
    for item in ((ZERO,) * 3, *_edge_items(launch, steps)):
        for access in item_accesses(kernel, launch, item):
            size = launch.buffer_size(access.position)
            start, end, reached = access.offset, access.end, access.reached
            is_certain = launch.given_buffers.get(access.position) in launch.buffers
            if not (is_certain and size and start and end and reached):
                continue
            # A test on some other unknown may be a switch that is never on.
            related = end.symbols.union(size.symbols, *(side.symbols for side in launch.globals))
            worlds = [world for world in launch.worlds(size, end) if world < USUAL_WORLDS]
            if not (worlds and reached.symbols <= related and all(reached[world] for world in worlds)):
                continue
            if start.constant is not None and start[0] < 0:
                yield _overrun(launch, kernel, access, start, size, worlds[0])._replace(is_before=True)
            elif _are_comparable(size, end, launch) and all(
                end[w] > size[w] for w in launch.worlds(size, end) if reached[w]
            ):
                yield _overrun(launch, kernel, access, end, size, worlds[0])


def _buffer_overruns(launch: HostLaunch, kernel: Function) -> Iterator[Overrun]:
    """The accesses that an item at the edge makes outside a buffer, and earlier groups make inside it."""
    steps = _group_sides(launch)
    # With no groups to go by, a small launch is not all padding.
    halves = [
        combine("min", step, combine("/", combine("-", size, ONE), constant(2))) or step
        for size, step in zip(launch.globals, steps, strict=False)
    ]
    inner = [
        last_item(launch, step)[d] for d, step in enumerate((launch.locals or halves)[: len(launch.globals)])
    ]
    within = item_accesses(kernel, launch, inner) if inner else []
    is_measurable = any(safe.end and launch.buffer_size(safe.position) for safe in within)
    for item in _edge_items(launch, steps) if is_measurable else ():
        pairs = zip(item_accesses(kernel, launch, item), within, strict=False)
        for index, (access, safe) in enumerate(pairs):
            size = launch.buffer_size(access.position)
            end, safe_end, reached = access.end, safe.end, access.reached
            if not (size and end and safe_end and reached and _are_comparable(size, end, launch)):
                continue
            worlds = launch.worlds(size, end)
            beyond = [world for world in worlds if end[world] > size[world]]
            unguarded = [world for world in beyond if reached[world]]
            is_padding = all(safe_end[world] <= size[world] for world in worlds)
            is_usual = len(unguarded) * 2 > len(beyond) and unguarded[0] < USUAL_WORLDS
            if is_usual and is_padding and _may_be_padded(launch, worlds, steps):
                overrun = _overrun(launch, kernel, access, end, size, unguarded[0])
                overrun = _with_cause(overrun, kernel, index, item)
                if overrun.cause != "index" or _has_spare_items(launch, steps):
                    yield overrun


def _group_sides(launch: HostLaunch) -> tuple[Number, ...]:
    """The local size; where there is none, what the global size may have been rounded to."""
    return launch.locals or (_USUAL_GROUP,) * len(launch.globals)


def _has_spare_items(launch: HostLaunch, steps: Sequence[Number]) -> bool:
    """Whether a global size is above some count that the kernel is given, by less than a group."""
    return any(
        is_rounded_up(size, count, step) and not size.same(count)
        for size, step in zip(launch.globals, steps, strict=False)
        for count in launch.scalars
    )


def _overrun(
    launch: HostLaunch, kernel: Function, access: Access, needed: Number, capacity: Number, world: int
) -> Overrun:
    parameter, argument = kernel.parameters[access.position], launch.arguments[access.position]
    return Overrun(launch, parameter, argument, access.span, access.writes, needed, capacity, world)


def _with_cause(overrun: Overrun, kernel: Function, index: int, item: Sequence[Number | None]) -> Overrun:
    """The overrun, with its cause. It is the access at `index` among those that `item` makes."""
    launch, world = overrun.launch, overrun.world
    dimensions = range(len(item))

    def along(dimension: int, place: Number | None) -> Access | None:
        """The same access, by the item with this id in one dimension and 0 in the others."""
        accesses = item_accesses(kernel, launch, [place if d == dimension else ZERO for d in dimensions])
        return accesses[index] if index < len(accesses) else None

    def goes_too_far(dimension: int) -> bool:
        """Whether the item's id in this dimension is above some count that the kernel is given."""
        size, place = launch.globals[dimension], item[dimension]
        step = _group_sides(launch)[dimension]
        counts = [count[world] for count in launch.scalars if is_rounded_up(size, count, step)]
        return place is not None and place[world] >= min(counts, default=1)

    def is_guarded(dimension: int) -> bool:
        far = along(dimension, combine("+", item[dimension], _FAR))
        return bool(far and far.reached and not far.reached[world])

    suspects = [dimension for dimension in dimensions if goes_too_far(dimension)] or [0]
    dimension = next((d for d in suspects if not is_guarded(d)), suspects[0])
    cause: OverrunCause = "loose guard" if is_guarded(dimension) else "no guard"
    first, second = along(0, ZERO), along(0, ONE)
    if first and second and first.offset and second.offset and not launch.offset:
        stride = second.offset[world] - first.offset[world]
        cause = "index" if 0 < stride <= first.offset[world] else cause
    return overrun._replace(cause=cause, dimension=dimension)


def _may_be_padded(launch: HostLaunch, worlds: list[int], steps: Sequence[Number]) -> bool:
    """Whether a global size is a constant, or was made a multiple of something."""
    return any(
        size.constant is not None or all(size[world] % min(step[world] or 1, 8) == 0 for world in worlds)
        for size, step in zip(launch.globals, steps, strict=False)
    )


def _edge_items(launch: HostLaunch, steps: Sequence[Number]) -> Iterator[tuple[Number | None, ...]]:
    """The items to try: the last, those that slip past a faulty guard, and the last that it admits."""
    choices, admitted = [], []
    for size, step, last in zip(launch.globals, steps, last_item(launch), strict=False):
        counts = [count for count in launch.scalars if is_rounded_up(size, count, step)][:2]
        choices.append([last, *(combine("min", count, last) for count in counts), ZERO])
        admitted.append(combine("-", counts[0], ONE) if counts else last)
    yield from itertools.islice(itertools.product(*choices), 16)
    yield tuple(admitted)


def find_local_overruns(kernels: Mapping[HostLaunch, TracedKernel]) -> Iterator[Overrun]:
    """For each `__local` argument that is too small, the access that goes furthest past its end."""
    for launch, kernel in kernels.items():
        yield from _local_overruns(launch, kernel) or _overruns_in_largest_group(launch, kernel)


def _overruns_in_largest_group(launch: HostLaunch, kernel: TracedKernel) -> list[Overrun]:
    """The overruns in the largest group that a runtime may choose, where the host leaves that to it."""
    is_open = launch.local_size is None and kernel.local_size is None and len(launch.globals) == 1
    has_local = any(isinstance(argument.value, LocalBytes) for argument in launch.arguments.values())
    if not (is_open and has_local and (sizes := open_local_sizes(launch))):
        return []
    span = launch.site.span
    side = Number(max(sizes) * WORLDS, frozenset([Limit("kernel", span)]))
    return _local_overruns(replace(launch, local_size=SizeList((side,), span)), kernel)


def _local_overruns(launch: HostLaunch, kernel: TracedKernel) -> list[Overrun]:
    """For each `__local` argument that this launch overruns, the access that goes furthest."""
    given = {i: a.value.size for i, a in launch.arguments.items() if isinstance(a.value, LocalBytes)}
    kinds = enumerate(parameter.type for parameter in kernel.function.parameters)
    sizes = {
        i: given[i]
        for i, kind in kinds
        if i in given and isinstance(kind, Pointer) and kind.space is Space.LOCAL
    }
    worst: dict[int, Overrun] = {}
    for access in _local_accesses(launch, kernel) if sizes else ():
        position, needed, reached = access.position, access.end, access.reached
        size = sizes.get(position)
        if not (size and needed and reached and _are_comparable(size, needed, launch)):
            continue
        worlds = launch.worlds(size, needed)
        short = [world for world in worlds if reached[world] and needed[world] > size[world]]
        # Every sample of a limit is some device's, but a rare sample of an unknown may never occur.
        is_sampled = any(not isinstance(symbol, Limit) for symbol in needed.symbols | size.symbols)
        if not short or (is_sampled and len(short) * 2 <= len(worlds)):
            continue
        world = short[0]
        if position not in worst or needed[world] > worst[position].needed[world]:
            worst[position] = _overrun(launch, kernel.function, access, needed, size, world)
    return list(worst.values())


def _local_accesses(launch: HostLaunch, kernel: TracedKernel) -> Iterator[Access]:
    """The accesses of a group's last item, then the furthest that the tracer saw, which follows loops."""
    yield from item_accesses(kernel.function, launch, [combine("-", size, ONE) for size in launch.locals])
    for position, parameter in enumerate(kernel.function.parameters):
        end, span = None, parameter.span
        if kernel.local_size:
            if (use := kernel.trace.local_use.get(parameter)) and not use.guessed:
                end, span = constant(use.bytes), use.span
        elif len(launch.locals) == 1 and not launch.scalars:
            per_item, fixed = kernel.size_survey.local_growth.get(parameter, (0, 0))
            end = combine("+", product([constant(per_item), *launch.locals]), constant(fixed))
        yield Access(position, end, 0, False, False, ONE, span)


def _are_comparable(size: Number, needed: Number, launch: HostLaunch) -> bool:
    """Whether both follow from the same unknowns, so that their samples can be compared."""
    in_local = {symbol for side in launch.locals for symbol in side.symbols} if size.symbols else set()
    return size.symbols <= needed.symbols and all(
        isinstance(symbol, Limit) or symbol in in_local for symbol in needed.symbols - size.symbols
    )

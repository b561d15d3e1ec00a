"""Proposes arguments that leave the last group partly idle, which guessed multiples of its size never do."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.explore.shapes import GROUP_IDS, ITEM_IDS, dimensions
from clwglint.ir import nodes as ir

# No power of two, yet a multiple of 4, as kernels that load vectors demand.
_BUSY_ITEMS = 12
_MOST_COMPARISONS = 200


class _Bound(NamedTuple):
    """How an argument is compared with an id."""

    dimension: int
    spans_groups: bool  # the comparison depends on the group, so the bound is a size of the whole problem


def ragged_samples(runner: Runner, base: Sample) -> Iterator[Sample]:
    """The base sample with its bounds ending inside the last group, and then inside the first."""
    bounds = _bounds(runner) if runner.guessed(runner.slice) else {}
    if not bounds:
        return
    base = base._replace(ragged=tuple(sorted(bounds)))
    busy = {name: min(_BUSY_ITEMS, base.local_size[d] * 3 // 4 or 1) for name, (d, _) in bounds.items()}
    before_last = {
        name: (base.global_size[d] - 1) // base.local_size[d] * base.local_size[d] * spans_groups
        for name, (d, spans_groups) in bounds.items()
    }
    yield base.with_inputs({name: before_last[name] + busy[name] for name in bounds})
    if any(before_last.values()) and not runner.kernel.launch.global_size:
        yield base.with_inputs(busy)._replace(groups=base.groups[:1], global_size=base.local_size)


def _bounds(runner: Runner) -> dict[str, _Bound]:
    """The guessed arguments that an id is compared with, on the way to an access of local memory."""
    slicer, local = runner.slicer, [site for site in runner.sites if site.is_local]
    guards = {slicer.control(site.node) for site in local} | ({slicer.addresses(local)} if local else set())
    tests = {
        n for part in guards for n in part.needed if type(n) is ir.Binary and n.op in ("<", "<=", ">", ">=")
    }
    # A host that launches exactly n items leaves none idle.
    exact = {extent.argument for extent in runner.kernel.launch.extents if extent and not extent.rounded_up}
    bounds: dict[str, _Bound] = {}
    for test in sorted(tests, key=runner.outline.position.__getitem__)[:_MOST_COMPARISONS]:
        sides = [slicer.value(side, Depth.DIRECT) for side in (test.left, test.right)]
        for counted, bound in (sides, sides[::-1]):
            ids = dimensions(counted.builtins, ITEM_IDS)
            if ids and not dimensions(bound.builtins, ("get_local_id",)):
                spans_groups = bool(dimensions(counted.builtins + bound.builtins, GROUP_IDS))
                if spans_groups or _ends_a_walk_over_a_buffer(runner, test):
                    for name in set(runner.guessed(bound)) - runner.macros - exact:
                        bounds.setdefault(name, _Bound(min(ids), spans_groups))
    return bounds


def _ends_a_walk_over_a_buffer(runner: Runner, test: ir.Expr) -> bool:
    """True if a test keeps a loop within a buffer. Other bounds are sizes of tiles, which the host fixes."""
    outline = runner.outline
    if not any(type(node) is ir.Loop for node in runner.slicer.value(test).kept):
        return False
    choices = (
        above for above in outline.ancestors(test) if isinstance(above, ir.If | ir.Loop | ir.Conditional)
    )
    choice = next(choices, None)
    return choice is not None and any(
        not site.is_local and not site.writes and outline.contains(choice, site.node)
        for site in runner.kernel.accesses.sites
    )

"""Where a barrier would have to stand to order two accesses, and which other pairs it would order too."""

from __future__ import annotations

from itertools import takewhile

from clwglint.analysis.tracing.detect.suspects import Hit
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.facts import BarrierPlace
from clwglint.analysis.tracing.judge import witness
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope


class Stretch:
    """The way that a run takes from one access to a later one."""

    def __init__(self, runner: Runner, first: Hit, second: Hit) -> None:
        self._runner = runner
        self._paths = start, end = _path(runner, first), _path(runner, second)
        self._back_edge = witness.back_edge(first, second)
        # How many nodes of the two paths are one and the same execution.
        if self._back_edge:
            self._shared = start.index(self._back_edge) + 1
        else:
            self._shared = sum(
                1 for _ in takewhile(lambda pair: pair[0] is pair[1], zip(start, end, strict=False))
            )

    def barrier_place(self) -> BarrierPlace:
        """The end of the loop whose back edge is crossed, or else the statement with the second access."""
        common, loop = self._paths[0][: self._shared], self._back_edge
        is_divergent = not loop and self._is_between_arms()
        while not loop and type(common[-1]) is not ir.Block:
            common.pop()
        before, after = (path[min(len(common), len(path) - 1)] for path in self._paths)
        spots = [loop.body if loop else common[-1] if type(after) is ir.Loop else after]
        spots += [node for node in common if type(node) is ir.Call]
        is_divergent |= any(self._runner.uniformity.control(spot) < Scope.GROUP for spot in spots)
        return BarrierPlace(before, after, loop, is_divergent)

    def _is_between_arms(self) -> bool:
        """True if the accesses are in different arms of one execution of a branch."""
        branch, *arms = self._paths[0][self._shared - 1], *(path[self._shared :][:1] for path in self._paths)
        return isinstance(branch, ir.If | ir.Switch) and all(
            arm and not isinstance(arm[0], ir.Expr) for arm in arms
        )

    def passes(self, place: BarrierPlace) -> bool:
        """True if a barrier at that place would come between these two accesses."""
        start, end = self._paths
        if place.back_edge:
            return place.back_edge in start and start.index(place.back_edge) + 1 >= self._shared
        outline = self._runner.outline
        block, at = outline.parent.get(place.after), outline.position[place.after]
        leaves = block in start[:-1] and outline.position[start[start.index(block) + 1]] < at
        enters = block in end[:-1] and at <= outline.position[end[end.index(block) + 1]]
        return (leaves and enters) if block in start[: self._shared] else (leaves or enters)


def _path(runner: Runner, hit: Hit) -> list[ir.Node]:
    """The nodes from the kernel down to an access, through the calls that were made."""
    calls = [frame.node for frame in witness.frames(hit.access.frame) if type(frame.node) is ir.Call]
    path: list[ir.Node] = []
    for node in (*calls, hit.access.site.node):
        path += [*reversed(list(runner.outline.ancestors(node))), node]
    return path

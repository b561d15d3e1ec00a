"""Reads the faults off the frames that the engine leaves.

Frames are shared between callers, so they form a graph in which the number of paths can be exponential.
Each is visited once for each set of outer forks that can be to blame for what happens in it.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from clwglint.analysis.uniformity.causes import Cause
from clwglint.analysis.uniformity.facts import DivergentBranch, Site, VaryingArgument, audience
from clwglint.analysis.uniformity.frame import Frame
from clwglint.analysis.uniformity.state import Fork
from clwglint.analysis.uniformity.values import Value
from clwglint.ir.nodes import BuiltinCall, Call, Node, Stmt
from clwglint.ir.walk import walk


class _CallStep(NamedTuple):
    """One call on the way from the kernel to a frame, with why its arguments vary."""

    call: Call
    inputs: Sequence[Cause]


class _OpenFork(NamedTuple):
    """A fork that is open at `node` of `frame`, which `path` leads to."""

    fork: Fork
    frame: Frame
    node: Node
    path: tuple[_CallStep, ...]


class Collector:
    """Lists the divergent branches and the varying arguments that a kernel's frames hold."""

    def __init__(self, kernel: Frame, frames: Sequence[Frame]) -> None:
        self.branches: dict[Node, DivergentBranch] = {}
        self.arguments: dict[tuple[BuiltinCall, int], VaryingArgument] = {}
        self._others: dict[tuple[Node, Node], DivergentBranch] = {}
        self._converges: set[Frame] = set()
        for frame in frames:
            if frame.converging or any(each.frame in self._converges for each in frame.callees.values()):
                self._converges.add(frame)
        self._visited: set[tuple[object, ...]] = set()
        self._visit(kernel, (), (), ())

    def _visit(
        self,
        frame: Frame,
        path: tuple[_CallStep, ...],
        outer: tuple[_OpenFork, ...],
        around: tuple[_OpenFork, ...],
    ) -> None:
        """Check a frame's calls. `around` is every fork open at its own call; `outer`, those to blame."""
        key = frame, *((each.fork, each.node) for each in outer)
        if key in self._visited:
            return
        self._visited.add(key)
        nodes: list[BuiltinCall | Call] = [*frame.converging, *frame.callees]
        for node in sorted(nodes, key=frame.positions.end.__getitem__):
            inner = [_OpenFork(fork, frame, node, path) for fork in frame.open_at.get(node, ())]
            blame, every = _blameworthy(outer, inner), (*around, *inner)
            if isinstance(node, BuiltinCall):
                self._check(Site(node, _calls(path)), frame.converging[node], path, blame, every)
            elif (callee := frame.callees[node]).frame in self._converges:
                self._visit(callee.frame, (*path, _CallStep(node, callee.inputs)), blame, every)

    def _check(
        self,
        site: Site,
        arguments: list[Value],
        path: tuple[_CallStep, ...],
        blame: tuple[_OpenFork, ...],
        every: tuple[_OpenFork, ...],
    ) -> None:
        """Record a converging call as divergent, or else any of its arguments that vary."""
        call = site.call
        needed = audience(call)
        if dividing := [each for each in blame if each.fork.value.scope < needed]:
            if call.builtin.converges:
                gravest = max(dividing, key=lambda each: each.fork.gravity)
                self._blame(gravest, [each for each in every if each.fork.value.scope < needed], site)
            return
        for position in call.builtin.uniform_arguments:
            if position < len(arguments) and (value := arguments[position]).scope < needed and value.cause:
                found = VaryingArgument(site, position, _seen_from_kernel(value.cause, path))
                self.arguments.setdefault((call, position), found)

    def _blame(self, gravest: _OpenFork, causes: list[_OpenFork], site: Site) -> None:
        """Put a site down to the gravest of its causes, and list the rest with that one."""
        if gravest.fork.branch not in self.branches:
            self.branches[gravest.fork.branch] = _as_branch(gravest)
        blamed = self.branches[gravest.fork.branch]
        blamed.sites.append(site)
        for each in causes:
            if each.fork.branch is not blamed.branch:
                key = blamed.branch, each.fork.branch
                if key not in self._others:
                    self._others[key] = _as_branch(each)
                    blamed.others.append(self._others[key])
                self._others[key].sites.append(site)


def _calls(path: tuple[_CallStep, ...]) -> tuple[Call, ...]:
    return tuple(entry.call for entry in path)


def _as_branch(open_: _OpenFork) -> DivergentBranch:
    fork = open_.fork
    assert fork.value.cause is not None
    return DivergentBranch(
        branch=fork.branch,
        condition=fork.condition,
        cause=_seen_from_kernel(fork.value.cause, open_.path),
        comparisons=fork.value.comparisons,
        path=_calls(open_.path),
        jump=_jump_past(open_),
    )


def _blameworthy(outer: tuple[_OpenFork, ...], inner: list[_OpenFork]) -> tuple[_OpenFork, ...]:
    """The forks that are narrower or graver than each one further out."""
    for each in inner:
        if not any(other.fork.outweighs(each.fork) for other in outer):
            outer = (*outer, each)
    return outer


def _seen_from_kernel(cause: Cause, path: tuple[_CallStep, ...]) -> Cause:
    """A helper's cause, continued back through the calls that lead to it."""
    for entry in reversed(path):
        cause = cause.seen_from(*entry)
    return cause


def _jump_past(open_: _OpenFork) -> Stmt | None:
    """The jump that takes some items past the node; None if the node lies within the branch."""
    if any(node is open_.node for node in walk(open_.fork.branch)):
        return None
    position = open_.frame.positions.end[open_.node]
    return next((jump for jump, target in open_.fork.jumps if target > position), None)


class Control:
    """The forks that are open at a node, in any of the calls that lead to it."""

    def __init__(self, kernel: Frame, frames: Sequence[Frame]) -> None:
        self._inherited: dict[Frame, set[Fork]] = {kernel: set()}
        for frame in reversed(frames):  # callers first
            if frame in self._inherited:
                for call, callee in frame.callees.items():
                    forks = self._inherited.setdefault(callee.frame, set())
                    forks.update(self._inherited[frame], frame.open_at.get(call, ()))

    def forks(self, node: Node) -> set[Fork]:
        found: set[Fork] = set()
        for frame, outer in self._inherited.items():
            if node in frame.positions.end:
                found.update(outer, frame.open_at.get(node, ()))
        return found

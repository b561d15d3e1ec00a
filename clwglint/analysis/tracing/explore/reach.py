"""Finds samples that run the code which the first sample passed by.

For a node that did not run, find the test that always went the other way. Change the arguments or the
data that it depends on, and failing that, force its outcome.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TypeAlias

from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.execute.sample import Data, Sample, Scale
from clwglint.analysis.tracing.execute.statements import matches
from clwglint.analysis.tracing.explore.runner import Run, Runner
from clwglint.analysis.tracing.explore.shapes import ITEM_IDS, Shapes, dimensions, literal_operand
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope

_MOST_RUNS = 12
_MOST_RUNS_FOR_BUFFERS = 2
_MOST_TARGETS = 64
_DEEPEST = 5
_FAR = 1 << 20

Guard: TypeAlias = tuple[ir.Expr, "bool | ir.Case"]
_JUMPS = (ir.Return, ir.Break, ir.Continue, ir.Goto)


class Reach:
    def __init__(self, runner: Runner, shapes: Shapes, base: Run) -> None:
        self._runner, self._shapes, self._base = runner, shapes, base
        self._outline = runner.outline

        self._opened: dict[tuple[Sample, Guard], Run | None] = {}
        self._exits: dict[ir.Block, list[tuple[ir.If, bool]]] = {}
        self.runs = [base]
        self.reached = set(base.reached)

    def cover(self, targets: list[ir.Expr], is_optional: bool = False) -> None:
        """Optional targets get a few tries with other arguments, and no more."""
        limit = len(self._runner.runs) + (_MOST_RUNS_FOR_BUFFERS if is_optional else _MOST_RUNS)
        for target in islice((node for node in targets if node not in self.reached), _MOST_TARGETS):
            run: Run | None = self._base
            for _ in range(_DEEPEST):
                if run is None or target in self.reached or len(self._runner.runs) >= limit:
                    break
                guard = self.blocker(target, run)
                run = self._open(run, guard, is_optional) if guard else None

    def add(self, sample: Sample) -> None:
        if self._runner.has_budget and (run := self._runner.run(sample)) not in self.runs:
            self.runs.append(run)
            self.reached |= run.reached

    def _open(self, run: Run, guard: Guard, is_optional: bool) -> Run | None:
        key = (run.sample, guard)
        if key not in self._opened:
            self._opened[key] = None
            for sample in self._attempts(run.sample, guard, is_optional):
                if self._runner.has_budget and _ever(self._runner.run(sample), *guard):
                    self.add(sample)
                    self._opened[key] = self._runner.run(sample)
                    break
        return self._opened[key]

    def _attempts(self, sample: Sample, guard: Guard, is_optional: bool) -> Iterator[Sample]:
        runner, (test, wanted) = self._runner, guard
        whole, direct = runner.slicer.value(test), runner.slicer.value(test, Depth.DIRECT)
        for values in self._solutions(sample, test, wanted):
            if values:
                yield sample.with_inputs(values)
        if is_optional:
            return
        if len(runner.guessed(whole)) > 2:
            yield sample._replace(scale=Scale.MODERATE)
        if whole.reads_data and sample.data is not Data.SMALL:
            yield sample._replace(data=Data.SMALL)
        # Forcing a test of an id would let every item do what one was meant to.
        if not dimensions(direct.builtins, ITEM_IDS) or (whole.reads_data and self._is_uniform(test)):
            if whole.reads_data or whole.is_opaque or runner.guessed(whole):
                yield sample._replace(forced=(*sample.forced, (test, _outcome(wanted))))
        elif whole.reads_data:
            yield sample._replace(data=Data.ZEROS)
        if runner.kernel.local_size is None and whole.builtins:
            larger = [shape for shape in self._shapes.guesses if shape != sample.local_size]
            yield from (self._shapes.resized(sample, shape) for shape in sorted(larger)[-1:])

    def _is_uniform(self, test: ir.Expr) -> bool:
        return self._runner.uniformity.scope(test) >= Scope.GROUP

    def _solutions(self, sample: Sample, test: ir.Expr, wanted: bool | ir.Case) -> Iterator[dict[str, int]]:
        """Values of the guessed inputs that may turn a test, the likeliest first."""

        def setting(expression: ir.Expr, value: int) -> dict[str, int]:
            direct = self._runner.guessed(self._runner.slicer.value(expression, Depth.DIRECT))
            return dict.fromkeys(direct, value)

        width = sample.local_size[0]
        if isinstance(wanted, ir.Case):
            yield setting(test, _outcome(wanted))
        elif type(test) is ir.Binary and test.op in ("<", "<=", ">", ">="):
            low, high = (test.left, test.right) if (test.op[0] == "<") == wanted else (test.right, test.left)
            yield setting(high, _FAR) | setting(low, 1)
            yield setting(high, 1) | setting(low, 0)
            yield setting(low, _FAR) | setting(high, width - 1)
        else:
            found = literal_operand(test) if type(test) is ir.Binary and test.op in ("==", "!=") else None
            for value in dict.fromkeys((found[1] if found else 0, 1, width + 1)):
                yield setting(test, value)

    def blocker(self, node: ir.Node, run: Run, seen: set[ir.Node] | None = None) -> Guard | None:
        """A test on the way to a node that ran, and never had the outcome that leads there."""
        seen = set() if seen is None else seen
        for above in self._outline.ancestors(node):
            for test, wanted in self._conditions(above, node):
                if guard := _blocked(run, test, wanted):
                    return guard
            node = above
        if isinstance(node, ir.Function) and node not in seen:
            seen.add(node)
            for call in self._outline.callers[node]:
                if guard := self.blocker(call, run, seen):
                    return guard
        return None

    def _conditions(self, above: ir.Node, child: ir.Node) -> Iterator[Guard]:
        if isinstance(above, ir.If | ir.Conditional) and child is not above.condition:
            yield above.condition, child is above.then
        elif type(above) is ir.Logical and child is above.right:
            yield above.left, above.op == "&&"
        elif type(above) is ir.Loop and above.condition and above.tests_first and child is not above.init:
            yield above.condition, True
        elif type(above) is ir.Switch and type(child) is ir.Case:
            yield above.value, child
        elif type(above) is ir.Block:
            position = self._outline.position
            yield from (
                (s.condition, stay) for s, stay in self._early_exits(above) if position[s] < position[child]
            )

    def _early_exits(self, block: ir.Block) -> list[tuple[ir.If, bool]]:
        if block not in self._exits:
            branches = [statement for statement in block.statements if type(statement) is ir.If]
            self._exits[block] = [(s, False) for s in branches if _ends_in_jump(s.then)]
            self._exits[block] += [(s, True) for s in branches if _ends_in_jump(s.otherwise)]
        return self._exits[block]


def _ends_in_jump(statement: ir.Stmt | None) -> bool:
    while type(statement) is ir.Block and statement.statements:
        statement = statement.statements[-1]
    return isinstance(statement, _JUMPS)


def _outcome(wanted: bool | ir.Case) -> int:
    if isinstance(wanted, ir.Case):
        return next((bounds[0] for bounds in wanted.ranges if bounds), -_FAR)
    return int(wanted)


def _ever(run: Run, test: ir.Expr, wanted: bool | ir.Case) -> bool:
    outcomes = run.machine.tests.get(test, ())
    if isinstance(wanted, ir.Case):
        if wanted.is_default:
            return any((mask & (value == -_FAR)).any() for value, mask in outcomes)
        return any((mask & matches(wanted, value)).any() for value, mask in outcomes)
    return any((mask & (truth == wanted)).any() for truth, mask in outcomes)


def _blocked(run: Run, test: ir.Expr, wanted: bool | ir.Case) -> Guard | None:
    if isinstance(wanted, bool) and type(test) is ir.Unary and test.op == "!":
        return _blocked(run, test.operand, not wanted)
    if isinstance(wanted, bool) and type(test) is ir.Logical:
        left, right = _blocked(run, test.left, wanted), _blocked(run, test.right, wanted)
        return (left or right) if (test.op == "&&") == wanted else (left and right)
    return (test, wanted) if test in run.machine.tests and not _ever(run, test, wanted) else None

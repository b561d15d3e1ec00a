"""Proposes samples in which a test goes the other way.

First change the arguments, the data or the groups that it depends on, and failing that, force its outcome.
"""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.structure.slicing import Depth
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.sample import Data, Sample, Scale
from clwglint.analysis.tracing.explore.guards import Guard
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.explore.shapes import GROUP_IDS, ITEM_IDS, Shapes, dimensions, literal_operand
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope
from clwglint.ir.types import Scalar
from clwglint.ir.walk import walk
from clwglint.launch import as_shape

_FAR = 1 << 20
_COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")


class Openings:
    def __init__(self, runner: Runner, shapes: Shapes) -> None:
        self._runner, self._shapes = runner, shapes

    def attempts(self, run: Run, parts: list[Guard]) -> Iterator[Sample]:
        """The samples that may turn the first of the parts, the most natural first."""
        runner, sample, guard = self._runner, run.sample, parts[0]
        whole = runner.slicer.value(guard.test)
        # No argument makes two hashes equal.
        is_search = bool(whole.loads) and any(
            type(node) is ir.Binary and node.op in ("==", "!=")
            for node in (
                runner.slicer.value(guard.test, Depth.DIRECT).needed if _is_name(guard) else [guard.test]
            )
        )
        if not is_search:
            yield from (sample.with_inputs(values) for values in self._solutions(sample, guard) if values)
        cut = [loop for loop in run.machine.cuts if loop in whole.kept and _is_counted(loop)]
        if cut and not sample.last_passes and not (is_search and _is_name(guard)):
            yield sample._replace(last_passes=tuple(cut))
        if len(runner.guessed(whole)) > 2 and not is_search:
            yield sample._replace(scale=Scale.MODERATE)
        if whole.loads and sample.data is not Data.SMALL and not (is_search and sample.forced):
            yield sample._replace(data=Data.SMALL)
        if self.may_force(guard.test):
            forced = (part for part in parts if self.may_force(part.test))
            yield sample._replace(forced=(*sample.forced, *((part.test, part.outcome) for part in forced)))
        elif whole.loads:
            yield sample._replace(data=Data.ZEROS)
        yield from self._with_named_group(sample, guard)
        if runner.kernel.local_size is None and whole.builtins:
            larger = [shape for shape in self._shapes.guesses if shape != sample.local_size]
            yield from (self._shapes.resized(sample, shape) for shape in sorted(larger)[-1:])

    def may_force(self, test: ir.Expr) -> bool:
        """False for a test of an id, since forcing that would let every item do what one was meant to."""
        runner = self._runner
        whole, direct = runner.slicer.value(test), runner.slicer.value(test, Depth.DIRECT)
        if not dimensions(direct.builtins, ITEM_IDS):
            return bool(whole.loads or whole.is_opaque or runner.guessed(whole))
        # A hash of the id may match in any item, but `lid == winner[0]` holds in one.
        comparisons = [n for n in direct.needed if type(n) is ir.Binary and n.op in _COMPARISONS]
        if comparisons and not any(map(self._picks_an_item, comparisons)):
            return True
        return bool(whole.loads) and runner.uniformity.scope(test) >= Scope.GROUP

    def _picks_an_item(self, comparison: ir.Binary) -> bool:
        """True if a comparison is of an id, and not with data that each item loads for itself."""
        ids = dimensions(self._runner.slicer.value(comparison, Depth.DIRECT).builtins, ITEM_IDS)
        return bool(ids) and not self.has_own_data(comparison)

    def has_own_data(self, test: ir.Expr) -> bool:
        """True if a test uses data that each item loads for itself."""
        slicer = self._runner.slicer
        loads = slicer.value(test, Depth.DIRECT).loads
        return any(dimensions(slicer.value(load).builtins, ITEM_IDS) for load in loads)

    def _with_named_group(self, sample: Sample, guard: Guard) -> Iterator[Sample]:
        """A sample with the group that a test such as `get_group_id(0) == 37` asks for, and the next one."""
        found = literal_operand(guard.test) if type(guard.test) is ir.Binary else None
        calls = self._runner.slicer.value(found[0], Depth.DIRECT).builtins if found else []
        if not found or len(calls) != 1 or not 0 < found[1] < _FAR:
            return
        for d in dimensions(calls, GROUP_IDS):
            width = sample.local_size[d]
            group = found[1] // width if dimensions(calls, ITEM_IDS) else found[1]
            sizes = [max(size, (group + 2) * width * (at == d)) for at, size in enumerate(sample.global_size)]
            total = sample.global_size if self._shapes.global_size else as_shape(sizes)
            groups = [as_shape([0] * d + [at], 0) for at in (0, group, group + 1) if at * width < total[d]]
            yield sample._replace(global_size=total, groups=tuple(dict.fromkeys(groups)))

    def _solutions(self, sample: Sample, guard: Guard) -> Iterator[dict[str, int]]:
        """Values of the guessed inputs that may turn a test, the likeliest first."""
        slicer, (test, wanted), width = self._runner.slicer, guard, sample.local_size[0]

        def setting(expression: ir.Expr, value: int) -> dict[str, int]:
            return dict.fromkeys(self._runner.guessed(slicer.value(expression, Depth.DIRECT)), value)

        if isinstance(wanted, ir.Case):
            yield setting(test, guard.outcome)
        elif type(test) is ir.Binary and test.op in ("<", "<=", ">", ">="):
            low, high = (test.left, test.right) if (test.op[0] == "<") == wanted else (test.right, test.left)
            yield setting(high, _FAR) | setting(low, 1)
            yield setting(high, 1) | setting(low, 0)
            yield setting(low, _FAR) | setting(high, width - 1)
        elif dimensions(slicer.value(test, Depth.DIRECT).builtins, ITEM_IDS):
            # `lid + 1 == n` names an item, and the first would leave the others nothing to do.
            yield from (setting(test, value) for value in dict.fromkeys((width - 1, 0, width + 1)))
        else:
            found = (
                literal_operand(test) if type(test) is ir.Binary and test.op in ("==", "!=", "&") else None
            )
            yield from (
                setting(test, value) for value in dict.fromkeys((found[1] if found else 0, 1, width + 1))
            )
        # The test may use a flag that other tests have set.
        if not any(setting(test, 0)) and type(test) is not ir.Binary:
            names = self._runner.guessed(slicer.value(test))
            yield from (dict.fromkeys(names, value) for value in (width - 1, 0))


def _is_name(guard: Guard) -> bool:
    """True for `if (found)`, whose comparison stands elsewhere."""
    return type(guard.test) is ir.VarRef


def _is_counted(loop: ir.Loop) -> bool:
    """True if a loop adds to an `int` or `long` in each pass, and can be tested without touching memory."""
    match loop.step, loop.condition:
        case ir.Assign(op="+" | "-", target=ir.VarRef(type=Scalar(size=4 | 8))), ir.Binary(
            op="<" | "<=" | ">" | ">="
        ) as test:
            return not any(isinstance(node, ir.Assign | ir.Call | ir.Index) for node in walk(test))
    return False

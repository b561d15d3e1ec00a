"""What the analysis knows of one value, and how two such pieces of knowledge are merged."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from math import gcd
from typing import NamedTuple, TypeAlias

from clwglint.analysis.affine import polynomials
from clwglint.analysis.affine.polynomials import ANY, ANYTHING, Form
from clwglint.analysis.uniformity.causes import Cause, Comparison, Step
from clwglint.analysis.uniformity.geometry import SIZE, WIDTH, Geometry
from clwglint.ir.builtins import Scope
from clwglint.ir.nodes import Node, Variable

_MOST_CELLS = 64


class Target(NamedTuple):
    """Where in a private variable a pointer may point."""

    variable: Variable
    offset: int | None  # None: anywhere from `low` to `high`
    low: int  # the bytes of the array or object that the pointer moves in
    high: int


Cell: TypeAlias = tuple[int, int, "Value"]  # first byte, one past the last, contents


class Value:
    """What is known of a value; never changed once built. One that varies within a group has a cause."""

    __slots__ = ("cause", "cells", "comparisons", "form", "scope", "targets")

    def __init__(
        self,
        scope: Scope,
        cause: Cause | None = None,
        form: Form | None = None,
        targets: tuple[Target, ...] = (),
        cells: tuple[Cell, ...] = (),
        comparisons: tuple[Comparison, ...] = (),
    ) -> None:
        self.scope = scope
        self.cause = cause
        self.form = form
        self.targets = targets
        self.cells = cells  # for a struct, array or vector whose parts differ; they leave no gaps
        self.comparisons = comparisons  # for a varying truth value

    @property
    def polynomial(self) -> Form | None:
        """Its form, with a uniform value that has none taken as any uniform number."""
        return ANYTHING if self.form is None and self.cause is None else self.form

    @property
    def constant(self) -> int | None:
        return polynomials.as_constant(self.form)

    def with_cause(self, cause: Cause) -> Value:
        return Value(self.scope, cause, self.form, self.targets, (), self.comparisons)

    def map(self, change: Callable[[Value], Value]) -> Value:
        """Apply `change` to the value, or to each of its parts."""
        if not self.cells:
            return change(self)
        return composite([(start, end, change(part)) for start, end, part in self.cells])

    def through(self, step: Step, node: Node, name: str = "") -> Value:
        """The same value, with one more step in its explanation."""
        if self.cause is None:
            return self
        return self.map(
            lambda part: part.with_cause(part.cause.then(step, node, name)) if part.cause else part
        )


UNIFORM = Value(Scope.LAUNCH)
GROUP_UNIFORM = Value(Scope.GROUP)


def number(value: int) -> Value:
    return Value(Scope.LAUNCH, None, polynomials.constant(value))


def narrowest(values: Iterable[Value]) -> Value:
    """The value that the fewest items agree on."""
    least = UNIFORM
    for value in values:
        if value.scope < least.scope:
            least = value
    return least


def derived(*values: Value) -> Value:
    """A value of which nothing is known except that it is computed from these."""
    least = narrowest(values)
    if least.form is None and not (least.targets or least.cells or least.comparisons):
        return least
    return Value(least.scope, least.cause)


def blurred(*values: Value) -> Value:
    """A value that may be any mixture of the bytes of these. It keeps what they point to."""
    least = derived(*values)
    targets: tuple[Target, ...] = ()
    for value in values:
        targets = _join_targets(targets, value.targets)
    return Value(least.scope, least.cause, None, targets) if targets else least


def composite(cells: Sequence[Cell]) -> Value:
    """A struct, array or vector made of these parts."""
    if len(cells) == 1:
        return cells[0][2]
    whole = blurred(*(part for _, _, part in cells))
    if len(cells) > _MOST_CELLS:
        return whole
    return Value(whole.scope, whole.cause, None, whole.targets, tuple(cells))


def _cut(value: Value, size: int, start: int, end: int) -> list[Cell]:
    """The cells from `start` to `end` of a value of `size` bytes."""
    return [
        (low, high, part)
        if start <= low and high <= end
        else (max(low, start), min(high, end), blurred(part))
        for low, high, part in value.cells or ((0, size, value),)
        if low < end and start < high and start < end
    ]


def extract(value: Value, size: int, start: int, end: int) -> Value:
    """The bytes from `start` to `end` of a value of `size` bytes."""
    if not value.cells:
        return value if start == 0 and end == size else blurred(value)
    cells = _cut(value, size, start, end)
    return composite([(low - start, high - start, part) for low, high, part in cells]) if cells else UNIFORM


def insert(value: Value, size: int, start: int, end: int, part: Value) -> Value:
    """`value`, with `part` in place of the bytes from `start` to `end`."""
    if start <= 0 and end >= size:
        return part if end - start == size else blurred(part)
    if start < 0 or end > size or start >= end:
        return blurred(value, part)
    if not (value.cells or part.cells or part.targets) and part.form is None and value.scope == part.scope:
        return blurred(value)
    middle = [
        (low + start, high + start, each) for low, high, each in _cut(part, end - start, 0, end - start)
    ]
    return composite([*_cut(value, size, 0, start), *middle, *_cut(value, size, end, size)])


def _join_targets(old: tuple[Target, ...], new: tuple[Target, ...]) -> tuple[Target, ...]:
    """Wherever either pointer may point. One that moved may be anywhere in its array, so loops settle."""
    if not old or old == new:
        return old or new
    joined = list(old)
    for target in new:
        anywhere = target._replace(offset=None)
        if target not in joined and anywhere not in joined:
            others = [each for each in joined if each._replace(offset=None) != anywhere]
            joined = [*others, anywhere if len(others) < len(joined) else target]
    return old if tuple(joined) == old else tuple(joined)


def _join_forms(geometry: Geometry, old: Form, new: Form) -> Form | None:
    """`old` itself if it covers `new`; else `old` plus any multiple of their difference."""
    if old == new:
        return old
    difference = polynomials.add(new, old, -1)
    varying = geometry.varying_part(old)
    if varying != geometry.varying_part(new):
        return None
    joined = old
    for term, factor in difference.items():
        if term in varying:
            continue
        multiple = (ANY, *(each for each in term if each in SIZE or each == WIDTH))[:2]
        steps = (joined.get(multiple), joined.get((ANY,)))
        if not any(step and factor % step == 0 for step in steps):
            joined = {**joined, multiple: gcd(joined.get(multiple, 0), factor)}
    return joined


def join(geometry: Geometry, old: Value, new: Value) -> Value:
    """The value that is one or the other, alike for the whole group; `old` itself if that says as much."""
    if old is new:
        return old
    if old.cells or new.cells:
        return _join_cells(geometry, old, new)
    form = None
    if old.form is not None and (other := new.polynomial) is not None:
        form = _join_forms(geometry, old.form, other)
    targets = _join_targets(old.targets, new.targets) if new.targets else old.targets
    comparisons = old.comparisons
    if new.cause is not None and comparisons != new.comparisons:
        comparisons = new.comparisons if old.cause is None else ()
    least = new if new.scope < old.scope else old
    if least is old and form is old.form and targets is old.targets and comparisons is old.comparisons:
        return old
    return Value(least.scope, least.cause, form, targets, (), comparisons)


def _join_cells(geometry: Geometry, old: Value, new: Value) -> Value:
    size = (old.cells or new.cells)[-1][1]
    edges = sorted({0, *(end for _, end, _ in old.cells + new.cells)})
    # Parts never grow back once they have been merged, or a loop might not settle.
    if len(edges) > _MOST_CELLS or (not old.cells and old.cause is not None and old.scope <= new.scope):
        return join(geometry, blurred(old) if old.cells else old, blurred(new))
    cells, changed = [], False
    for start, end in pairwise(edges):
        before = extract(old, size, start, end)
        after = join(geometry, before, extract(new, size, start, end))
        changed = changed or after is not before
        cells.append((start, end, after))
    return composite(cells) if changed else old

"""What holds at one point of a function: its private variables, and the branches still open."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from clwglint.analysis.affine import polynomials
from clwglint.analysis.uniformity.causes import Cause, Step
from clwglint.analysis.uniformity.geometry import Geometry
from clwglint.analysis.uniformity.values import UNIFORM, Value, blurred, extract, insert, join
from clwglint.ir.nodes import Expr, Node, Stmt, Variable

# Beyond so many open forks, one that adds nothing to an earlier one is forgotten: after its statement, and
# even within it. A chain of `else if` would otherwise take quadratic time.
_MOST_FORKS, _MOST_NESTED_FORKS = 8, 16


class Slot(NamedTuple):
    """Some bytes of a private variable."""

    variable: Variable
    start: int
    end: int


@dataclass(eq=False, slots=True)
class Fork:
    """A branch at which the items of a group may part."""

    branch: Node
    condition: Expr
    value: Value  # of the condition
    until: int  # the position at which they are all together again; a jump moves it further on
    jumps: list[tuple[Stmt, int]] = field(default_factory=list)  # each with the position that it goes to
    written: dict[Slot, None] = field(default_factory=dict)  # while they are apart, in order

    @property
    def gravity(self) -> int:
        """How surely it divides a group: 0 at unusual sizes, 1 unless a bound suits, 2 otherwise.

        The gravest takes the blame, so a guard that many launches pass whole hides no fault inside it.
        """
        comparisons = self.value.comparisons
        if comparisons and all(each.spares_usual_sizes for each in comparisons):
            return 0
        return 1 if comparisons and all(each.bound for each in comparisons) else 2

    def outweighs(self, other: Fork) -> bool:
        """Whether it would take the blame for whatever happens while both are open."""
        return self.value.scope <= other.value.scope and self.gravity >= other.gravity


class State:
    """The values of private variables at one point, and the forks that are open there."""

    __slots__ = ("forks", "geometry", "live", "values")

    def __init__(
        self, geometry: Geometry, values: dict[Variable, Value] | None = None, forks: tuple[Fork, ...] = ()
    ) -> None:
        self.geometry = geometry
        self.live = values is not None  # False where no item gets
        self.values = {} if values is None else values
        self.forks = forks

    def copy(self) -> State:
        return State(self.geometry, self.values.copy() if self.live else None, self.forks)

    def absorb(self, other: State, *, new_variables: bool = True) -> bool:
        """Merge another way of getting here into this state, and say whether that changed it."""
        if not other.live:
            return False
        if not self.live:
            self.live, self.values, self.forks = True, other.values.copy(), other.forks
            return True
        count = len(self.forks)
        if other.forks != self.forks:
            for fork in other.forks:
                self.open(fork)
        changed, values = len(self.forks) > count, self.values
        for variable, value in other.values.items():
            old = values.get(variable)
            if old is value or (old is None and not new_variables):
                continue
            values[variable] = value if old is None else join(self.geometry, old, value)
            changed = changed or values[variable] is not old
        return changed

    def read(self, slot: Slot) -> Value:
        variable, start, end = slot
        value = self.values.get(variable, UNIFORM)
        size = variable.type.size
        return value if start == 0 and end == size else extract(value, size, start, end)

    def write(self, slot: Slot, value: Value) -> None:
        for fork in self.forks:
            fork.written[slot] = None
        self._store(slot, value)

    def _store(self, slot: Slot, value: Value) -> None:
        variable, start, end = slot
        self.values[variable] = insert(
            self.values.get(variable, UNIFORM), variable.type.size, start, end, value
        )

    def open(self, fork: Fork) -> None:
        """Add a fork, unless many are open and one of them already says as much."""
        if fork in self.forks:
            return
        if len(self.forks) < _MOST_NESTED_FORKS or not any(
            each.until >= fork.until and each.outweighs(fork) for each in self.forks
        ):
            self.forks += (fork,)

    def reconverge(self, position: int) -> None:
        """Close the forks that end here. What was written under them now depends on the way taken."""
        closing = [fork for fork in self.forks if fork.until == position]
        if closing:
            self.forks = tuple(fork for fork in self.forks if fork.until != position)
        for fork in closing:
            for slot in fork.written:
                if slot.variable in self.values:
                    self._store(slot, chosen(self.read(slot), fork.value, fork.condition, slot.variable.name))
        if len(self.forks) > _MOST_FORKS:
            *earlier, last = self.forks
            if any(each.until >= last.until and each.value.scope <= last.value.scope for each in earlier):
                self.forks = tuple(earlier)


def chosen(value: Value, chooser: Value, condition: Expr, name: str = "") -> Value:
    """The value as it is when `chooser` decides, for each item, which of its possibilities it gets."""
    if chooser.cause is None:
        return value
    cause: Cause = chooser.cause.then(Step.CHOSEN, condition, name)

    def choose(part: Value) -> Value:
        if part.form is not None and polynomials.is_exact(part.form):
            return part  # there is only one possibility
        return blurred(part, Value(chooser.scope, cause))

    return value.map(choose)

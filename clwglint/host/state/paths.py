"""Runs both ways of an undecided branch, and brings their states together again.

Writes go through a trail. An arm is run, its changes are noted and taken back, and where paths meet each
changed slot gets the merge of its values. A jump parks its path until the end of the region it leaves.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import reduce
from itertools import count, takewhile
from typing import NamedTuple, TypeAlias

from clwglint.host import numbers, text
from clwglint.host.numbers import ONE, Number
from clwglint.host.records import Argument, Buffer, Queue
from clwglint.host.state.values import (
    FILL,
    LENGTH,
    UNSET,
    Array,
    Event,
    FileContents,
    Kernel,
    Pointer,
    Program,
    Record,
    Store,
    Unknown,
    Value,
    clock,
)
from clwglint.host.text import Text

Changes: TypeAlias = dict[tuple[Store, Hashable], Value]
HANDLES = (Kernel, Program, Buffer, Queue, Event, FileContents)


class OutOfStepsError(Exception):
    """The evaluation has used up its budget."""


class Checkpoint(NamedTuple):
    """A state to come back to. Stores made after it need no trail."""

    trail: int
    time: int


class Exit(NamedTuple):
    """One path's arrival at a join: the tests that it passed, what it changed, and its result."""

    conditions: tuple[Number, ...]
    changes: Changes
    value: Value


@dataclass
class _Region:
    label: str
    point: Checkpoint
    exits: list[Exit] = field(default_factory=list)


class Paths:
    """Reads and writes slots, follows branches and jumps, and counts the steps that this takes."""

    def __init__(self) -> None:
        self.alive = True
        self.conditions: tuple[Number, ...] = ()  # every test that was passed on the way here
        self.branches: tuple[Number, ...] = ()  # those of the branches that are still open
        self._trail: list[tuple[Store, Hashable, Value]] = []
        self._floor = -1
        self._regions: list[_Region] = []
        self._serials = count(1)
        self._branch_numbers = count(1)
        self.steps = 0
        self.step_limit = 0

    def spend(self, steps: int = 1) -> None:
        """Count steps against the budget. Raises `OutOfStepsError` when it is used up."""
        self.steps += steps
        if self.steps > self.step_limit:
            raise OutOfStepsError

    def number(self, value: Value) -> Number | None:
        """The value as a number, if it can be one. An unknown becomes the same number each time."""
        if isinstance(value, Unknown):
            value.number = value.number or numbers.symbol(next(self._serials), value.name, value.marks)
            return value.number
        return value if isinstance(value, Number) else None

    def unknown_number(self) -> Number:
        return numbers.symbol(next(self._serials))

    def read(self, store: Store, key: Hashable) -> Value:
        """What a slot holds. One that was never used gets its default first."""
        if key not in store.slots:
            store.slots[key] = self._default(store, key)
        return store.slots[key]

    def _default(self, store: Store, key: Hashable) -> Value:
        """What an unused slot holds: an array's fill, an unknown, or `UNSET` for a variable."""
        if isinstance(store, Array) and not isinstance(key, str):
            if store.make:
                return store.make(Number(key if isinstance(key, tuple) else (int(str(key)),)))
            fill = store.slots.get(FILL)
            return Unknown() if fill is None or isinstance(key, tuple) else fill
        if isinstance(store, Unknown | Record):
            return Unknown(key if isinstance(key, str) else "")
        return UNSET

    def write(self, store: Store, key: Hashable, value: Value) -> None:
        """Set a slot, and note its old value on the trail if a checkpoint may need it."""
        if store.created_at < self._floor:
            self._trail.append((store, key, self.read(store, key)))
        store.slots[key] = value

    @contextmanager
    def checkpoint(self) -> Iterator[Checkpoint]:
        """Note all writes from here on, so that they can be listed or undone."""
        floor = self._floor
        self._floor = next(clock)
        try:
            yield Checkpoint(len(self._trail), self._floor)
        finally:
            self._floor = floor

    def old_values(self, point: Checkpoint) -> Changes:
        """For each slot that changed since the checkpoint, what it held there."""
        trail = reversed(self._trail[point.trail :])
        return {(store, key): old for store, key, old in trail if store.created_at < point.time}

    def _exit(self, point: Checkpoint, value: Value) -> Exit:
        return Exit(self.conditions, {slot: slot[0].slots[slot[1]] for slot in self.old_values(point)}, value)

    def undo(self, point: Checkpoint) -> None:
        """Put back all that was written since the checkpoint."""
        for (store, key), old in self.old_values(point).items():
            store.slots[key] = old
        del self._trail[point.trail :]

    def branch(
        self,
        test: Number,
        then: Callable[[], Value],
        otherwise: Callable[[], Value],
        *,
        is_loop: bool = False,
    ) -> Value:
        """Run the arms that the test allows, and merge their states and results.

        Commands in a loop count as issued, so with `is_loop` the arms are not added to `branches`.
        """
        if test.constant is not None:
            return then() if test.constant else otherwise()
        assumed, branches, exits = self.conditions, self.branches, []
        with self.checkpoint() as point:
            for holds, arm in ((test, then), (numbers.negation(test), otherwise)):
                self.alive, self.conditions = True, (*assumed, holds)
                self.branches = branches if is_loop else (*branches, holds)
                value = arm()
                if self.alive:
                    exits.append(self._exit(point, value))
                self.undo(point)
        self.branches = branches
        return self._join(exits)

    def region(
        self, label: str, body: Callable[[], object], keep: Callable[[list[Exit]], list[Exit]] = list
    ) -> Value:
        """Run `body`, which a jump with this label leaves. Returns the merged results of the kept jumps."""
        with self.checkpoint() as point:
            region = _Region(label, point)
            self._regions.append(region)
            try:
                body()
            finally:
                self._regions.pop()
            if not region.exits:
                return None
            if self.alive:
                region.exits.append(self._exit(point, None))
            self.undo(point)
        return self._join(keep(region.exits))

    def jump(self, label: str, value: Value = None) -> None:
        """End this path, and park its state at the nearest region with this label."""
        for region in reversed(self._regions):
            if region.label == label:
                region.exits.append(self._exit(region.point, value))
            if region.label in (label, "return"):
                break
        self.alive = False

    def _join(self, exits: Sequence[Exit]) -> Value:
        """Merge the states of the paths that meet here, and return the merge of their results."""
        self.alive = bool(exits)
        if not exits:
            return Unknown()
        *others, last = exits
        columns = zip(*(path.conditions for path in exits), strict=False)
        shared = sum(1 for _ in takewhile(lambda tests: len(set(tests)) == 1, columns))
        self.spend((shared >> 5) + (sum(len(path.conditions) - shared for path in exits) >> 1))
        tests = [_fold("&&", path.conditions[shared:]) for path in exits]
        pairs = list(zip(tests, others, strict=False))[::-1]
        for store, key in dict.fromkeys(slot for path in exits for slot in path.changes):
            now = store.slots[key]
            merged = last.changes.get((store, key), now)
            for test, path in pairs:
                merged = self.merge(test, path.changes.get((store, key), now), merged)
            self.write(store, key, merged)
        either = _fold("||", tests)
        self.conditions = last.conditions[:shared] + (() if all(either.samples) else (either,))
        return reduce(lambda value, pair: self.merge(pair[0], pair[1].value, value), pairs, last.value)

    def merge(self, test: Number, then: Value, otherwise: Value) -> Value:
        """One value that stands for `then` where the test holds, and for `otherwise` where it does not."""
        if then is otherwise or otherwise is UNSET:
            return then
        if then is UNSET:
            return otherwise
        self.spend()
        for one, other in ((then, otherwise), (otherwise, then)):
            if _wins_merge(one, other):
                return one
        if isinstance(then, Number | Unknown) and isinstance(otherwise, Number | Unknown):
            return numbers.choose(test, self.number(then) or ONE, self.number(otherwise) or ONE)
        match then, otherwise:
            case Event() as a, Event() as b:
                return Event(a.commands | b.commands, a.guards_memory or b.guards_memory)
            case Text() as a, Text() as b:
                return self._either_ending(a, b) or common_start(a, b)
            case Argument() as a, Argument() as b:
                merged = self.merge(test, a.value, b.value)
                kept = a if (a.size, a.type) == (b.size, b.type) else Argument(None, a.site)
                return kept._replace(value=merged if isinstance(merged, Number | Buffer) else None)
            case Array(kind="tuple" | "NDRange") as a, Array() as b if a.slots.keys() == b.slots.keys():
                size = a.slots[LENGTH]
                if a.kind == b.kind and isinstance(size, Number) and size.integer == len(a.slots) - 1:
                    return Array(a.kind, (self.merge(test, a.slots[i], b.slots[i]) for i in range(size[0])))
        return then if isinstance(then, FileContents | Pointer) and then == otherwise else Unknown()

    def _either_ending(self, then: Text, otherwise: Text) -> Text | None:
        """Both ways in which an unfinished kernel goes on, as the arms of a conditional."""
        pairs = zip(then.places, otherwise.places, then.value, otherwise.value, strict=False)
        shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1] and pair[2] == pair[3], pairs))
        self.spend(shared >> 6)
        arms = [arm for arm in (then.part(shared), otherwise.part(shared)) if arm.value]
        if not arms or not then.part(0, shared).ends_in_kernel:
            return None
        tags = (f"if host branch {next(self._branch_numbers)}", "else")
        parts = [
            p for words, arm in zip(tags, arms, strict=False) for p in (text.tag(words, arm.places[0]), arm)
        ]
        return text.join([then.part(0, shared), *parts, text.tag("end", arms[-1].places[-1])])


def is_null(value: Value) -> bool:
    """Whether a value is certainly 0, a null pointer or `None`."""
    return value is None or (isinstance(value, Number) and value.constant == 0)


def common_start(one: Text, other: Text) -> Value:
    """The shorter text and then a hole, if the longer only adds to it, as with build options."""
    short, long = sorted((one, other), key=lambda string: len(string.value))
    if short.value == long.value:
        return one
    if not long.value.startswith(short.value):
        return Unknown()
    place = long.places[len(short.value)]
    return text.join([short, text.generated(" ", place), text.hole(place)])


def _wins_merge(value: Value, other: Value) -> bool:
    """Whether `value` can stand for both: `other` only means that it was not made, or was cached."""
    if isinstance(value, Kernel | Program | FileContents) and isinstance(other, Unknown):
        return True
    if isinstance(value, Program) and isinstance(other, Program):
        return other.record.is_precompiled  # a cached build of the same source
    if isinstance(value, FileContents) and isinstance(other, Text):
        return not other.value
    is_made = isinstance(value, (*HANDLES, Record)) or (isinstance(value, Array) and value.kind == "heap")
    return is_made and is_null(other)


def _fold(op: str, tests: Sequence[Number]) -> Number:
    return reduce(lambda a, b: numbers.combine(op, a, b) or a, tests) if tests else ONE

"""The numbers of a host program: exact constants, and values that depend on something unknown.

An unknown is given one made-up value in each of a few *worlds*, and arithmetic runs in all of them at
once (random interpretation, after Gulwani and Necula). `(n + 63) & ~63`, `ceil(n / 64.0) * 64` and an
`if` that pads `n` then all give the same samples, so "is n rounded up" needs no list of spellings.
Only a constant is a fact. Samples serve to relate two values, and to give an example.
"""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import reduce
from typing import Any, Literal, TypeAlias

from clwglint.ir.folding import COMPARISONS
from clwglint.launch import HostType
from clwglint.source import Span

WORLDS = 16
USUAL_WORLDS = 8  # the first ones, in which an unknown is some thousands, and odd
_LARGEST = 1 << 72
_MOST_MARKS = 24

Sample: TypeAlias = int | float
LimitKind: TypeAlias = Literal["group", "item", "kernel", "multiple", "local memory"]

GROUP_LIMITS: tuple[LimitKind, ...] = ("group", "item", "kernel")  # those on the size of a group
# What real devices answer. A kernel's limit is never above its device's.
_LIMIT_SAMPLES: dict[LimitKind, tuple[int, ...]] = {
    "group": (256, 1024, 512, 1024, 128, 256, 1024, 512) * 2,
    "item": (256, 1024, 512, 1024, 128, 256, 1024, 512) * 2,
    "kernel": (256, 512, 256, 1024, 64, 128, 256, 512) * 2,
    "multiple": (64, 32, 16, 32) * 4,
    "local memory": (32768, 49152, 65536, 16384) * 4,
}


class Mark:
    """Something that a number depends on. Marks pass through arithmetic and through branches."""


class Symbol(Mark):
    """A value that only running the program would tell."""


class Input(Symbol):
    """A number that the program's user gives it."""


@dataclass(frozen=True)
class SizeOf(Mark):
    """A `sizeof`, which shows what a number of bytes was counted in."""

    size: int


@dataclass(eq=False)
class Limit(Symbol):
    """The answer to a query of the device or the kernel."""

    kind: LimitKind
    span: Span


@dataclass(eq=False)
class LimitCheck(Mark):
    """A comparison of `value` with a limit on the group size, or the smaller of the two."""

    value: Number
    limit: Limit
    bound: Number
    span: Span


@dataclass(eq=False)
class Division(Mark):
    """A division, remainder or mask that may leave something over."""

    dividend: Number
    divisor: Number
    span: Span


class Number:
    """A constant, or a value with one sample for each world, with the marks of what it depends on."""

    __slots__ = ("marks", "name", "samples", "type")

    def __init__(
        self, samples: tuple[Sample, ...], marks: frozenset[Mark] = frozenset(), name: str = ""
    ) -> None:
        self.samples = samples  # one for a constant, else one for each world
        self.marks = marks
        self.name = name  # of the variable that first held it
        self.type: HostType | None = None  # of a NumPy scalar

    @property
    def constant(self) -> Sample | None:
        return self.samples[0] if len(self.samples) == 1 else None

    @property
    def integer(self) -> int | None:
        """The value, if it is a constant whole number."""
        value = self.constant
        return int(value) if value is not None and value == int(value) else None

    @property
    def per_world(self) -> tuple[Sample, ...]:
        """One sample for each world, even for a constant."""
        return self.samples * WORLDS if len(self.samples) == 1 else self.samples

    @property
    def symbols(self) -> frozenset[Symbol]:
        """The unknowns that this depends on."""
        return frozenset(mark for mark in self.marks if isinstance(mark, Symbol))

    def __getitem__(self, world: int) -> int:
        return int(self.samples[world if len(self.samples) > 1 else 0])

    def limits(self, *kinds: LimitKind) -> list[Limit]:
        """The queries that this depends on, in the order in which they are written."""
        found = [mark for mark in self.marks if isinstance(mark, Limit) and mark.kind in kinds]
        return sorted(found, key=lambda limit: limit.span.start)

    def marked(self, marks: Iterable[Mark]) -> Number:
        """A copy that also depends on these marks."""
        return Number(self.samples, self.marks.union(marks), self.name)

    def same(self, other: Number) -> bool:
        """Whether the two are equal in every world, and so presumably always."""
        return self.per_world == other.per_world


def constant(value: Sample) -> Number:
    return Number((value,))


ZERO, ONE = constant(0), constant(1)


def symbol(serial: int, name: str = "", marks: Iterable[Mark] = ()) -> Number:
    """A new unknown: awkward sizes in half of the worlds, and round, small or large ones in the rest."""
    draws = [hash((serial * 7919, world * 104729, serial + world)) >> 8 for world in range(WORLDS)]
    samples = (
        *(1001 + 2 * (draw % 4000) for draw in draws[:USUAL_WORLDS]),
        *(16 << draw % 9 for draw in draws[USUAL_WORLDS:11]),
        *(3 + draw % 120 for draw in draws[11:13]),
        *(76800 * (1 + draw % 13) for draw in draws[13:]),
    )
    return Number(samples, frozenset((Symbol(), *marks)), name)


def as_input(unknown: Number) -> Number:
    """The same samples as a new unknown, marked as the user's input."""
    return Number(unknown.samples, frozenset((Input(),)), unknown.name)


def limit(kind: LimitKind, span: Span) -> Number:
    """The answer to a query, with the values of real devices as its samples."""
    return Number(_LIMIT_SAMPLES[kind], frozenset((Limit(kind, span),)))


def _divide(left: Sample, right: Sample) -> Sample:
    """C's `/`."""
    if isinstance(left, float) or isinstance(right, float):
        return left / right
    return left // right if (left < 0) == (right < 0) else -(-left // right)


def _power(base: Sample, exponent: Sample) -> Sample:
    result = math.pow(base, exponent)
    return int(result) if isinstance(base, int) and isinstance(exponent, int) and exponent >= 0 else result


OPERATORS: dict[str, Callable[[Any, Any], Sample]] = {
    **COMPARISONS,
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": _divide,
    "//": operator.floordiv,
    "true/": operator.truediv,
    "%": operator.mod,
    "**": _power,
    "<<": lambda left, right: left << min(right, 80),
    ">>": operator.rshift,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
    "&&": lambda left, right: bool(left and right),
    "||": lambda left, right: bool(left or right),
    "min": min,
    "max": max,
}
UNARY: dict[str, Callable[[Any], Sample]] = {
    "-": operator.neg,
    "+": operator.pos,
    "~": lambda value: ~int(value),
    "!": operator.not_,
}


def compute(function: Callable[..., Sample], *operands: Number) -> Number | None:
    """Apply a function in every world. None where it fails, as on a division by zero."""
    marks = operands[0].marks
    exact = len(operands[0].samples) == 1
    for operand in operands[1:]:
        marks = marks | operand.marks if operand.marks else marks
        exact = exact and len(operand.samples) == 1
    try:
        samples = tuple(map(function, *[o.samples if exact else o.per_world for o in operands]))
        if not -_LARGEST < sum(map(abs, samples)) < _LARGEST:
            return None
    except (ArithmeticError, TypeError, ValueError):
        return None
    if len(marks) > _MOST_MARKS:
        marks = frozenset(mark for mark in marks if not isinstance(mark, Division))
    return Number(samples, marks)


def combine(op: str, left: Number | None, right: Number | None) -> Number | None:
    """The result of a binary operator. None if an operand is missing, or the operation fails."""
    if left is None or right is None or op not in OPERATORS:
        return None
    return compute(OPERATORS[op], left, right)


def product(factors: Iterable[Number | None]) -> Number | None:
    start: Number | None = ONE
    return reduce(lambda total, factor: combine("*", total, factor), factors, start)


def negation(condition: Number) -> Number:
    return Number(tuple(not sample for sample in condition.samples), condition.marks)


def choose(condition: Number, then: Number, otherwise: Number) -> Number:
    """`condition ? then : otherwise`, in every world."""
    if condition.constant is not None:
        return then if condition.constant else otherwise
    if (
        then.samples == otherwise.samples
        and then.symbols == otherwise.symbols
        and then.type == otherwise.type
    ):
        return then
    columns = zip(condition.samples, then.per_world, otherwise.per_world, strict=True)
    return Number(tuple(a if c else b for c, a, b in columns), condition.marks | then.marks | otherwise.marks)


def possible_worlds(conditions: Iterable[Number], numbers: Sequence[Number]) -> list[int]:
    """The worlds in which every condition that bears on these numbers holds."""
    symbols = frozenset().union(*(number.symbols for number in numbers))
    relevant = [condition for condition in conditions if condition.marks & symbols]
    return [world for world in range(WORLDS) if all(condition[world] for condition in relevant)]


def is_rounded_up(size: Number, count: Number, step: Number, worlds: list[int] | None = None) -> bool:
    """Whether `size` is `count` brought up to a multiple of `step`."""
    return all(
        step[world] > 0 and size[world] % step[world] == 0 and 0 <= size[world] - count[world] <= step[world]
        for world in worlds or range(WORLDS)
    ) and bool(count.symbols or count[0] > step[0])

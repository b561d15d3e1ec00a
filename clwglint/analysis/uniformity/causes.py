"""Why a value varies: the steps that lead to it from an id, an atomic or a collective."""

from __future__ import annotations

from collections.abc import Sequence
from enum import Enum, auto
from typing import NamedTuple

from clwglint.ir.nodes import Expr, Node

_LONGEST_CHAIN = 10
_LARGEST_PORTABLE_GROUP, _LARGEST_USUAL_GROUP = 256, 1024


class Step(Enum):
    """How a varying value gets from one place to the next."""

    SOURCE = auto()  # a built-in whose result differs between items
    STORED = auto()  # in a variable, by a `Declare` or an `Assign`
    LOADED = auto()  # from an address that varies
    CHOSEN = auto()  # a variable is set, or a function left, under this varying condition
    PASSED = auto()  # into this call
    RETURNED = auto()  # by this call
    INPUT = auto()  # stands for whatever the caller passes


class Cause(NamedTuple):
    """The latest step by which a value came to vary, linked to the steps before it."""

    step: Step
    node: Node
    parent: Cause | None = None
    name: str = ""  # of the variable, where the step has one
    depth: int = 0
    input: int = 0  # for `Step.INPUT`: which of the caller's causes

    def then(self, step: Step, node: Node, name: str = "") -> Cause:
        """One step further. A long chain keeps its first steps and its latest."""
        parent = self.parent if self.parent and self.depth >= _LONGEST_CHAIN else self
        return Cause(step, node, parent, name, parent.depth + 1)

    def chain(self) -> list[Cause]:
        """Every step, from the source to this one."""
        return [*self.parent.chain(), self] if self.parent else [self]

    def seen_from(self, call: Node, inputs: Sequence[Cause]) -> Cause:
        """A helper's cause as its caller sees it, given why the values that it passed vary."""
        root, *steps = self.chain()
        if root.step is not Step.INPUT:
            return self
        cause = inputs[root.input].then(Step.PASSED, call)
        for each in steps:
            cause = cause.then(each.step, each.node, each.name)
        return cause


class Split(Enum):
    """How one comparison divides a group."""

    TAIL = auto()  # `gid < n`: not at all if the bound is a multiple of the group size
    EDGE = auto()  # `4 * gid + 1 < n`: not at all if the bound falls between two groups
    PREFIX = auto()  # `lid < n`: not at all if the group is small enough
    PICK = auto()  # `lid == 0`, `gid & 1`
    DATA = auto()


class Comparison(NamedTuple):
    """One of the varying parts of a condition."""

    split: Split
    bound: Expr | None = None  # the side that all items share
    dimension: int = 0
    limit: int | None = None  # the bound's value; for a prefix, the largest group that it leaves whole
    missing: bool = False  # an undefined name decides whether it divides the group at all

    @property
    def is_bound(self) -> bool:
        return self.split in (Split.TAIL, Split.EDGE)

    @property
    def spares_usual_sizes(self) -> bool:
        """Whether it takes an odd or huge group, or a name with no definition, to divide a group."""
        if self.split is Split.PREFIX:
            return self.missing or (self.limit or 0) >= _LARGEST_USUAL_GROUP
        return self.missing or (self.split is Split.TAIL and (self.limit or 1) % _LARGEST_PORTABLE_GROUP == 0)

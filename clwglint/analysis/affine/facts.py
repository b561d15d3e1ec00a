"""What is found out about ids and the tests on them."""

from collections.abc import Mapping
from typing import Literal, NamedTuple, TypeAlias

from clwglint.ir import nodes as ir
from clwglint.launch import Shape

Flaw: TypeAlias = Literal["last", "first", "unsigned", "admits the end"]


class IdleGuard(NamedTuple):
    """A test on an id that cannot do what it is there for."""

    test: ir.Binary
    id: ir.Expr
    bound: ir.Expr
    flaw: Flaw
    holds: bool  # for every item; for "admits the end", for those that do the work
    neighbour: ir.Index | None = None  # the access that it fails to guard


class NarrowedId(NamedTuple):
    """An id or a size that is put in a variable which may be too small for it."""

    variable: ir.Variable
    value: ir.Expr
    limit: int  # the largest value that the variable holds
    largest: float
    overflows: bool  # at the known launch


class Point(NamedTuple):
    """One work-item of one launch."""

    local_id: Shape
    group: Shape
    local_size: Shape
    inputs: Mapping[str, float]  # values for the arguments and undefined names that the launch leaves open

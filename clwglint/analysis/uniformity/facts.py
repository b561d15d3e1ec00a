"""What the uniformity analysis finds."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

from clwglint.analysis.uniformity.causes import Cause, Comparison
from clwglint.ir.builtins import Scope
from clwglint.ir.nodes import BuiltinCall, Call, Expr, Node, Stmt

Sizes: TypeAlias = tuple[int | None, ...]  # a local size in three dimensions; None where it is unknown


def audience(call: BuiltinCall) -> Scope:
    """The items that must agree on a call."""
    return call.builtin.converges or (Scope.SUB_GROUP if "sub_group" in call.builtin.name else Scope.GROUP)


class Site(NamedTuple):
    """A converging built-in, and one way of getting to it from the kernel."""

    call: BuiltinCall
    path: tuple[Call, ...]  # outermost first


@dataclass(kw_only=True)
class DivergentBranch:
    """A branch at which items part, and the converging built-ins that they meet while apart."""

    branch: Node  # an `If`, `Loop`, `Switch`, `Logical` or `Conditional`
    condition: Expr
    cause: Cause
    comparisons: tuple[Comparison, ...]
    path: tuple[Call, ...]  # to the function that holds the branch
    jump: Stmt | None  # what takes some items past the first site, unless that lies within the branch
    sites: list[Site] = field(default_factory=list)
    # The other branches at which items part before some of these sites, outermost and earliest first.
    others: list[DivergentBranch] = field(default_factory=list)

    @property
    def tests_a_bound(self) -> bool:
        """Whether the condition tests for the end of a range of ids that spans several groups."""
        return any(each.is_bound for each in self.comparisons)

    @property
    def spares_usual_sizes(self) -> bool:
        """Whether it takes an odd or huge group, or an undefined name, to divide a group here."""
        return bool(self.comparisons) and all(each.spares_usual_sizes for each in self.comparisons)


class VaryingArgument(NamedTuple):
    """An argument that must be the same for all who make a call, and is not."""

    site: Site
    position: int
    cause: Cause


class ContendedAtomic(NamedTuple):
    """An atomic with which most items of a group update the same few global addresses."""

    call: BuiltinCall
    addresses: int  # how many the items of a group share, at most
    repeats: bool  # it is in a loop
    hands_out_slots: bool  # it counts, and its result is used

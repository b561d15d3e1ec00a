"""The group size before and after the rewrite."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from clwglint.launch import Shape


class Sizes(NamedTuple):
    """Work-item `w` of a new group plays the items `w`, `w + prod(new)` and so on, counted x first."""

    old: Shape
    new: Shape

    @property
    def items(self) -> int:
        """The most items that one work-item plays."""
        return -(-prod(self.old) // prod(self.new))

    @property
    def divides(self) -> bool:
        """Whether every work-item plays as many."""
        return prod(self.old) % prod(self.new) == 0

    @property
    def played(self) -> str:
        """`items` in words: "4" or "up to 4"."""
        return f"{'up to ' * (not self.divides)}{self.items}"

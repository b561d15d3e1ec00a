"""What exploring gives: the arms of conditionals, and the builds that are made up to take them."""

from __future__ import annotations

import textwrap
from collections.abc import Collection
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from clwglint.build import BuildOptions
from clwglint.frontend.tokens import Passage, spell
from clwglint.source import Span

if TYPE_CHECKING:
    from clwglint.frontend.preprocess.contents import Head

MOST_BUILDS = 16
VERSION = "__OPENCL_C_VERSION__"


class Choice(NamedTuple):
    """What an open macro is set to."""

    value: int | None = None  # None while any will do
    is_exact: bool = False  # the condition names this very value, so the code may see it too
    is_size: bool = False  # one of many values that would do
    is_defined: bool = True


class Arm(NamedTuple):
    """A passage under a conditional, with something in it to check."""

    passage: Passage
    test: Passage  # the innermost that leads to it
    needs_truth: bool
    heads: tuple[Head, ...]
    makes_kernels: bool  # by a macro or an #include, if it has no heads
    barriers: int
    accesses: int
    functions: frozenset[str]  # those that it stands in

    @property
    def place(self) -> str:
        """The conditional, as a message names it."""
        condition = textwrap.shorten(
            f"#{self.test.directive} {spell(self.test.tokens)}", 60, placeholder=" ..."
        )
        return f"{'' if self.needs_truth else 'the #else of '}`{condition}` on line {self.span.line}"

    @property
    def span(self) -> Span:
        return self.test.span


class Left(Enum):
    """Why no build takes an arm."""

    OFF = auto()  # the options, the source or an #error rule it out, or it is not for a device
    NEEDS_SIZE = auto()
    NOT_FOUND = auto()
    OVER_THE_CAP = auto()


class MadeUpBuild(NamedTuple):
    options: BuildOptions  # to add to those of the user
    choices: dict[str, Choice]
    needs: list[tuple[Arm, Collection[str]]]  # the arms that it was made for, with the macros of each

    def flags(self, functions: Collection[str]) -> str:
        """The options that the arms in these functions needed; all of them, if there are no such arms."""
        needed = {
            name for arm, names in self.needs if not arm.functions.isdisjoint(functions) for name in names
        }
        return as_flags({name: how for name, how in self.choices.items() if name in needed} or self.choices)


def as_flags(chosen: dict[str, Choice]) -> str:
    """The choices as options of a compiler."""

    def flag(name: str, choice: Choice) -> str:
        if name == VERSION:
            return f"-cl-std=CL{(choice.value or 0) / 100}"
        if not choice.is_defined:
            return f"-U{name}"
        return f"-D{name}" if choice.value is None else f"-D{name}={choice.value}"

    return " ".join(flag(name, choice) for name, choice in chosen.items())

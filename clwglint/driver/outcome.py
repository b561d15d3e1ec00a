"""What checking one file gives, before suppressions and the baseline are applied."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from clwglint.driver.coverage import KernelCoverage
from clwglint.findings import Finding, Location
from clwglint.source import Source


class FunctionLines(NamedTuple):
    """Where a function stands, from its name to its closing brace."""

    path: str
    first: int
    last: int
    name: str


class FunctionIndex:
    """Finds functions by line."""

    def __init__(self, functions: Iterable[FunctionLines]) -> None:
        self._functions = sorted(functions, key=lambda lines: (lines.path, lines.last, lines))

    def around_or_after(self, at: Location) -> FunctionLines | None:
        """The function that holds a place, or else the next one in its file."""
        index = bisect_left(self._functions, (at.path, at.line), key=lambda lines: (lines.path, lines.last))
        return next((lines for lines in self._functions[index : index + 1] if lines.path == at.path), None)

    def named(self, name: str | None, path: str) -> list[FunctionLines]:
        """The functions of one name in a file. Each build may have its own."""
        return (
            [lines for lines in self._functions if (lines.name, lines.path) == (name, path)] if name else []
        )

    def around(self, at: Location) -> str | None:
        """The name of the function that holds a place."""
        lines = self.around_or_after(at)
        return lines.name if lines and lines.first <= at.line else None


@dataclass(kw_only=True, eq=False, repr=False)
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # such as a rule that raised: exit code 2
    kernels: set[tuple[str, str]] = field(default_factory=set)  # path and name of each kernel checked
    sources: list[Source] = field(default_factory=list)  # every file read, for their suppressions
    dependencies: set[str] = field(default_factory=set)  # paths read, or looked for in vain
    # The path and offset of each call, since several files may include the header that holds it.
    launches_found: set[tuple[str, int]] = field(default_factory=set)
    launches_linked: set[tuple[str, int]] = field(default_factory=set)
    # Kernels in other files that were checked here with their real launches. The findings that a
    # check of those files alone gives for them rest on guesses, and give way to these.
    launched: set[tuple[str, str]] = field(default_factory=set)
    # Those of them that were only seen to run as one group, and the kernels of launches that were not linked.
    launched_as_one_group: set[tuple[str, str]] = field(default_factory=set)
    unlinked_names: set[str] = field(default_factory=set)  # "" where it may be any
    functions: set[FunctionLines] = field(default_factory=set)  # for suppressions and the baseline
    undefined: set[str] = field(default_factory=set)  # the names and headers that were read past
    parameters: set[str] = field(default_factory=set)  # the names of those of the kernels checked
    coverage: list[KernelCoverage] = field(default_factory=list)
    cures: list[tuple[str, str, str]] = field(default_factory=list)  # settings to state: file, key and value
    scopes: set[str] = field(default_factory=set)  # the parts of the project that were searched
    is_guessed: bool = False  # a guess took the place of findings, which suppressions may be meant for
    built_whole: set[str] = field(default_factory=set)  # kernel files whose options a host gives in full
    # What recorded builds were made from: a path, the first and last line, and whether it is used whole.
    recorded: set[tuple[str, int, int, bool]] = field(default_factory=set)

    def absorb(self, other: Outcome) -> None:
        """Add everything that `other` holds."""
        self.findings += other.findings
        self.errors += other.errors
        self.kernels |= other.kernels
        self.sources += other.sources
        self.dependencies |= other.dependencies
        self.launches_found |= other.launches_found
        self.launches_linked |= other.launches_linked
        self.launched |= other.launched
        self.undefined |= other.undefined
        self.parameters |= other.parameters
        self.functions |= other.functions
        self.coverage += other.coverage
        self.cures += other.cures
        self.scopes |= other.scopes
        self.is_guessed |= other.is_guessed

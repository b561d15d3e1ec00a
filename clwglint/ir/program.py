"""One translation unit, as the front end hands it on."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from clwglint.ir.nodes import Function, Variable
from clwglint.source import Source, Span


class Gap(NamedTuple):
    """Code that was given up on."""

    span: Span
    reason: str
    advice: str
    whole: bool  # a whole file or kernel went unchecked


class Trouble(Enum):
    SYNTAX = auto()  # the subject says what is wrong
    MISSING_HEADER = auto()  # the subject is the header as written
    ERROR_DIRECTIVE = auto()  # the subject is its message
    UNKNOWN_TYPE = auto()  # from here on, the subject is the name
    UNKNOWN_NAME = auto()
    UNKNOWN_FUNCTION = auto()
    UNKNOWN_MACRO = auto()  # it stands where a statement, parameter or qualifier would


class Problem(NamedTuple):
    """Something that could not be read, or was read on a guess."""

    kind: Trouble
    span: Span
    subject: str
    # What may cure it: the folder that holds a missing header, or the undefined macros involved.
    leads: tuple[str, ...] = ()


@dataclass(eq=False, repr=False, kw_only=True)
class Program:
    source: Source
    version: int  # of the language: 120, 200, 300
    functions: list[Function] = field(default_factory=list)
    variables: list[Variable] = field(default_factory=list)  # at program scope
    # Every path that was opened or looked for in vain, for the cache.
    dependencies: set[str] = field(default_factory=set)
    # The headers that were read, whose comments may hold suppressions.
    headers: list[Source] = field(default_factory=list)
    # The const scalars whose initialisers are constant.
    constants: dict[Variable, int | float] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions if function.is_kernel]

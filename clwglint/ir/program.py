"""One translation unit, as the front end hands it on."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from clwglint.build import BuildOptions
from clwglint.ir.nodes import Call, Function, Variable
from clwglint.ir.walk import walk
from clwglint.source import Source, Span

CHECK_BUILT_SOURCE = "run the program once under `clwglint record`, and check with --recording"


class Gap(NamedTuple):
    """Code that was given up on."""

    span: Span
    reason: str
    advice: str
    whole: bool  # a whole file or kernel went unchecked
    reading: str = ""  # the guess that was made in place of it, if any


class Trouble(Enum):
    SYNTAX = auto()  # the subject says what is wrong
    MISSING_HEADER = auto()  # the subject is the header as written
    ERROR_DIRECTIVE = auto()  # the subject is its message
    UNKNOWN_TYPE = auto()  # from here on, the subject is the name
    UNKNOWN_NAME = auto()
    UNKNOWN_FUNCTION = auto()
    UNKNOWN_MACRO = auto()  # it stands where a statement, parameter, qualifier or function's name would
    UNKNOWN_OPERATOR = auto()  # it stands between two operands


class Problem(NamedTuple):
    """Something that could not be read, or was read on a guess."""

    kind: Trouble
    span: Span
    subject: str
    # What may cure it: the folder that holds a missing header, or the undefined macros involved.
    leads: tuple[str, ...] = ()
    has_arguments: bool = False  # the name is used as a function-like macro
    reading: str = ""  # what its use shows it to mean, such as "a barrier"


class TestedMacro(NamedTuple):
    """A macro that a conditional tested while it was undefined, so that a `-D` could choose other arms.

    Conditionals that test what those arms define count as its own. An include guard is not one.
    """

    name: str
    defines: frozenset[str]  # the macros that the arms define or undefine
    arms: tuple[Span, ...]  # the code in the arms, taken or not
    uses: tuple[Span, ...]  # where the code uses it, or one of `defines`


@dataclass(eq=False, repr=False, kw_only=True)
class Program:
    """One build of one source: its typed tree, and what could not be read."""

    source: Source
    version: int  # of the language: 120, 200, 300
    options: BuildOptions = field(default_factory=BuildOptions)  # all it was read with, a device's macros too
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
    tested_macros: list[TestedMacro] = field(default_factory=list)
    # Every name that was tested, expanded or left in the code. To define any other changes nothing.
    names_looked_up: set[str] = field(default_factory=set)
    # Each declaration at program scope, with its name if it is of a function.
    outline: list[tuple[Span, str | None]] = field(default_factory=list)
    # What sizes come from: functions' heads, types, `__local` declarations and integer constants.
    size_spans: list[Span] = field(default_factory=list)
    token_count: int = 0  # those read or made in preprocessing
    _callees: dict[Function, list[Function]] = field(default_factory=dict)  # filled on demand

    @property
    def kernels(self) -> list[Function]:
        return [function for function in self.functions if function.is_kernel]

    def used_by(self, kernel: Function) -> list[Function]:
        """A kernel, and the helpers that it calls at any depth."""
        functions, seen = [kernel], {kernel}
        for function in functions:
            if function not in self._callees:
                calls = (node for node in walk(function.body) if isinstance(node, Call))
                self._callees[function] = list(dict.fromkeys(call.function for call in calls))
            new = [helper for helper in self._callees[function] if helper not in seen]
            seen.update(new)
            functions += new
        return functions

    def guesses(self, kernel: Function | None = None) -> list[str]:
        """What was guessed in reading a kernel and its helpers, or with none, the whole source."""
        named = [problem for problem in self.problems if problem.reading]
        if kernel and named:
            used = {None, *(function.name for function in self.used_by(kernel))}
            spans = [span for span, name in self.outline if name in used]
            others = [span for span, name in self.outline if name not in used]
            named = [p for p in named if _overlaps(p.span, spans) or not _overlaps(p.span, others)]
        # The surest come last: keywords, and before them, ids.
        named.sort(key=lambda problem: (problem.reading.startswith("`__"), problem.reading.startswith("`")))
        readings = [
            *(f"`{test}` is taken to be {str(holds).lower()}" for test, holds in self.source.choices.items()),
            *(gap.reading for gap in self.gaps if gap.reading),
            *(f"`{problem.subject}` is read as {problem.reading}" for problem in named),
        ]
        return list(dict.fromkeys(readings))

    def macros_deciding(self, kernel: Function, *, sizes_only: bool = False) -> list[str]:
        """The tested macros whose definition could change a kernel, its helpers, or program-scope data.

        With `sizes_only`, those that could change its attributes, parameters or `__local` variables.
        """
        if not self.tested_macros:
            return []
        names = {None, *(function.name for function in self.used_by(kernel))}
        spans = [span for span, name in self.outline if name in names]
        if sizes_only:
            spans = [span for span in self.size_spans if _overlaps(span, spans)]
        return [
            macro.name
            for macro in self.tested_macros
            if any(_overlaps(place, spans) for place in (*macro.arms, *macro.uses))
        ]


def _overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(o.source is span.source and o.start < span.end and span.start < o.end for o in others)

"""Headers and names that the file needs and the run was not given."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import reduce

from clwglint.build import BuildOptions, setting_line
from clwglint.findings import Finding
from clwglint.ir.program import Problem, Trouble
from clwglint.plugin import FileContext, Rule
from clwglint.plugin.context import Supply

from ._definitions import as_defined, define_options, header_advice, listed

_MOST_RELATED = 4
_MOST_GUESSES = 6
_DIRECTIVES = (Trouble.MISSING_HEADER, Trouble.ERROR_DIRECTIVE)
_LABELS = {
    Trouble.MISSING_HEADER: "not found",
    Trouble.ERROR_DIRECTIVE: "read past",
    Trouble.UNKNOWN_TYPE: "read as a type of unknown size",
    Trouble.UNKNOWN_MACRO: "read as a macro, and skipped",
    Trouble.UNKNOWN_OPERATOR: "read as an operator with an unknown result",
    Trouble.UNKNOWN_FUNCTION: "read as a function that may do anything",
    Trouble.UNKNOWN_NAME: "read as an unknown value",
}


class MissingDefinition(Rule):
    name = "missing-definition"
    level = "note"

    def check_file(self, file: FileContext) -> Iterator[Finding]:
        cured = {problem: supply for supply in file.supplies for problem in supply.cures}
        first_uses: dict[str, Problem] = {}
        for problem in sorted((*file.program.problems, *cured), key=lambda problem: _order(problem, file)):
            if problem.kind is not Trouble.SYNTAX:
                first_uses.setdefault(problem.subject, problem)
        problems = list(first_uses.values())
        if not problems:
            return
        missing = [problem for problem in problems if problem not in cured]
        headers = [problem for problem in missing if problem.kind is Trouble.MISSING_HEADER]
        errors = [problem for problem in missing if problem.kind is Trouble.ERROR_DIRECTIVE]
        names = [problem for problem in missing if problem.kind not in _DIRECTIVES]
        first, *others = [
            problem.span.at("supplied on a guess" if problem in cured else _label(problem))
            for problem in problems[: _MOST_RELATED + 1]
        ]
        evidence, advice = {}, []
        if missing:
            evidence["effect"] = "the file was still checked, but faults that depend on this may be missed"
            advice.append(_advice(headers, errors, names))
        if guesses := file.program.guesses():
            more = "; ..." if guesses[_MOST_GUESSES:] else ""
            evidence["guess"] = "; ".join(guesses[:_MOST_GUESSES]) + more
        if file.supplies:
            advice.append(_how_to_state(file.supplies))
        note = self.finding(
            "; ".join([*_what_is_missing(headers, errors, names), *map(_what_was_supplied, file.supplies)]),
            first,
            related=others,
            evidence=evidence,
            help="; ".join(advice),
        )
        lacks = [problem.subject for problem in headers or names] or [
            supply.source for supply in file.supplies
        ]
        yield replace(note, lacks=tuple(lacks))


def _what_was_supplied(supply: Supply) -> str:
    return f"took {listed([problem.subject for problem in supply.cures])} from {supply.source}"


def _how_to_state(supplies: Sequence[Supply]) -> str:
    """The help that says how to give what was supplied on a guess."""
    options = reduce(BuildOptions.merged, (supply.options for supply in supplies))
    keys = {"include-dirs": options.include_dirs, "include": options.includes, "defines": options.defines}
    lines = " and ".join(f"`{setting_line(key, values)}`" for key, values in keys.items() if values)
    flags = {"-I": options.include_dirs, "--include": options.includes, "-D": options.defines}
    words = shlex.join(word for flag, values in flags.items() for value in values for word in (flag, value))
    return f"if the host builds it so, pass {words}, or set {lines}"


def _label(problem: Problem) -> str:
    return f"read as {problem.reading}" if problem.reading else _LABELS[problem.kind]


def _order(problem: Problem, file: FileContext) -> tuple[bool, bool, bool, int]:
    """The key that sorts the user's own file first, and causes before what follows from them."""
    return (
        problem.span.source is not file.program.source,
        problem.kind is not Trouble.MISSING_HEADER,
        problem.kind is not Trouble.ERROR_DIRECTIVE,
        problem.span.start,
    )


def _what_is_missing(headers: list[Problem], errors: list[Problem], names: list[Problem]) -> Iterator[str]:
    if headers:
        yield f"cannot find {listed([header.subject for header in headers])}"
    if errors:
        yield f"reached `{f'#error {errors[0].subject}'.strip()}`"
    if names:
        yield f"nothing defines {listed([name.subject for name in names])}"


def _advice(headers: list[Problem], errors: list[Problem], names: list[Problem]) -> str:
    if headers:
        return header_advice(next((header for header in headers if header.leads), headers[0]))
    tested = [name for error in errors for name in error.leads]
    values = [as_defined(name) for name in names if name.kind is not Trouble.UNKNOWN_FUNCTION]
    wanted = list(dict.fromkeys(tested + values))
    prepended = "--include with the file that the host puts before this one"
    if wanted:
        return f"pass what the host builds it with: {define_options(wanted)}, or {prepended}"
    return f"pass {prepended}" if names else "pass the -D options that the host builds it with"

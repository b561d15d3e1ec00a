"""Code that could not be read."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from clwglint.devices.wording import format_line
from clwglint.findings import Finding
from clwglint.ir.program import Problem, Trouble
from clwglint.plugin import FileContext, Rule

from ._definitions import define_options, header_advice, listed

_MOST_SHOWN = 5


class ParseError(Rule):
    name = "parse-error"

    def check_file(self, file: FileContext) -> Iterator[Finding]:
        problems = file.program.problems
        errors = [problem for problem in problems if problem.kind is Trouble.SYNTAX]
        header = next((problem for problem in problems if problem.kind is Trouble.MISSING_HEADER), None)
        rest = errors[_MOST_SHOWN:]
        for error in errors[:_MOST_SHOWN]:
            evidence = {"effect": "what could not be read was skipped; the other code was checked"}
            if error.span.macro:
                evidence["macro"] = f"the error is in what `{error.span.macro}` expands to"
            if rest and error is errors[_MOST_SHOWN - 1]:
                evidence["more"] = f"{len(rest)} more, the next on {format_line(rest[0].span, error.span)}"
            finding = self.finding(
                f"cannot read this code: {error.subject}",
                error.span.at(),
                evidence=evidence,
                help=_advice(error, header),
            )
            yield replace(finding, lacks=(header.subject,) if error.leads and header else error.leads)


def _advice(error: Problem, missing_header: Problem | None) -> str:
    if error.leads and missing_header:
        return f"a missing header is the likely cause: {header_advice(missing_header)}"
    if error.leads:
        return f"nothing defines {listed(error.leads)}; if the host does, pass {define_options(error.leads)}"
    return "fix the syntax; if the host completes this text, pass the missing part with -D or --include"

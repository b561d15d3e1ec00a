"""Names the guesses that a finding rests on, and keeps it from being an error."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

from clwglint.findings import Finding
from clwglint.ir.program import Program
from clwglint.plugin.context import KernelContext

_MOST_NAMED = 3


def with_guesses_named(findings: Sequence[Finding], program: Program) -> list[Finding]:
    """The findings on one reading of a source. One on the file as a whole rests on all of its guesses."""
    if not (everywhere := program.guesses()):
        return list(findings)
    by_kernel = {kernel.name: program.guesses(kernel) for kernel in program.kernels}
    return [_resting_on(by_kernel.get(finding.kernel or "", everywhere), finding) for finding in findings]


def with_guesses_of_kernels(finding: Finding, kernels: Iterable[KernelContext]) -> Finding:
    """A host rule's finding, which rests on the reading of each kernel that it points into."""
    for kernel in kernels:
        if guesses := kernel.program.guesses(kernel.function):
            head, body = kernel.function.span.at(), kernel.function.body.span.at()
            places = (finding.location, *finding.related)
            if any(at.path == head.path and head.line <= at.line <= body.end_line for at in places):
                return _resting_on(guesses, finding)
    return finding


def _resting_on(guesses: Sequence[str], finding: Finding) -> Finding:
    # Notes and warnings on the file as a whole say what could not be read, which is no guess.
    if not guesses or finding.level == "note" or (finding.kernel is None and finding.level != "error"):
        return finding
    more = f"; and {len(guesses) - _MOST_NAMED} more" if len(guesses) > _MOST_NAMED else ""
    evidence = ("guess", "; ".join(guesses[:_MOST_NAMED]) + more)
    return replace(finding, level="warning", evidence=(*finding.evidence, evidence))

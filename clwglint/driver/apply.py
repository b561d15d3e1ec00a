"""Runs one check of one rule, so that a rule that raises costs only its own findings."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import chain

from clwglint.driver.outcome import Outcome
from clwglint.findings import SEVERITY, Finding, Location
from clwglint.plugin.rule import Rule

_MOST_FOLDED = 3


def apply_rule(rule: Rule, check: Callable[[], Iterable[Finding]], outcome: Outcome, path: str) -> None:
    """Add what `check` finds to `outcome`, once for each place and verdict, or an error naming the rule."""
    by_place: dict[object, list[Finding]] = {}
    try:
        for finding in check():
            _require_well_formed(finding)
            by_place.setdefault((finding.rule, finding.location.place, finding.verdict), []).append(finding)
    except Exception as error:
        message = f"rule {rule.name} failed on {path}: {describe_crash(error)}"
        if message not in outcome.errors:
            outcome.errors.append(message)
    outcome.findings += map(_fold, by_place.values())


def describe_crash(error: BaseException) -> str:
    """The exception and where it was raised, on one line, for a bug report."""
    where, trace = "", error.__traceback__
    while trace is not None:
        where = f" ({os.path.basename(trace.tb_frame.f_code.co_filename)}:{trace.tb_lineno})"
        trace = trace.tb_next
    return f"{type(error).__name__}: {error}{where}"


def _require_well_formed(finding: Finding) -> None:
    """Raise if a report could not print this finding, while the rule at fault is still known."""
    if finding.level not in SEVERITY:
        raise ValueError(f"{finding.level!r} is not a level")
    locations = (finding.location, *finding.related, *finding.flow)
    if not all(isinstance(at, Location) for at in locations):
        raise TypeError("a location must come from span.at()")
    texts = (finding.message, finding.help, *chain(*finding.evidence), *(at.label for at in locations))
    if not all(isinstance(text, str) for text in texts):
        raise TypeError("the message, the help, the evidence and the labels must be strings")


def _fold(findings: list[Finding]) -> Finding:
    """The gravest of several findings at one place, which mentions the others."""
    first = max(findings, key=lambda finding: SEVERITY[finding.level])
    others = {other.message: other for other in findings if other.message != first.message}
    related = {location.place: location for location in first.related}
    for other in findings:
        for location in other.related:
            related.setdefault(location.place, location)
    if not others and len(related) <= len(first.related):
        return first
    also = tuple(("also", message) for message in others)[:_MOST_FOLDED]
    return replace(first, related=tuple(related.values()), evidence=first.evidence + also)

"""Wording for the suspects that were not reported."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import Fault, Verdict
from clwglint.findings import Finding
from clwglint.ir.types import Space
from clwglint.plugin import KernelContext, Rule

from ._witness import launch_evidence

_SUSPICIONS = {
    Fault.RACE: "two work-items of a group may collide in {}",
    Fault.UNFENCED: "two work-items may collide in {} across a barrier that does not fence it",
    Fault.CROSS_GROUP: "work-items of different groups may collide in {}",
    Fault.UNFINISHED_COPY: "{} may be used before its async copy is complete",
    Fault.OVERRUN: "an access may lie outside {}",
    Fault.UNSET: "a read of {} may find it unset",
}


def suspicion(verdict: Verdict) -> str:
    return _SUSPICIONS[verdict.fault].format(verdict.variable.name)


def dismissals(
    rule: Rule, kernel: KernelContext, fault: Fault, space: Space | None = None
) -> Iterator[Finding]:
    """A note for each suspect of one fault that was refuted or excused."""
    for verdict in kernel.trace.verdicts:
        is_own = verdict.fault is fault and space in (None, verdict.space)
        if is_own and (verdict.outcome == "refuted" or verdict.outcome == "excused"):
            reason = verdict.reason
            if verdict.launch:
                reason += f": {'; '.join(launch_evidence(kernel, verdict.launch).values())}"
            places = (access.span.at() for access in verdict.accesses)
            yield rule.dismissal(verdict.outcome, suspicion(verdict), f"{reason} ({verdict.ground})", *places)

"""Compares the findings before some edits with those after them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from clwglint.driver.fixing.patching import moved
from clwglint.findings import RULES_ON_PAIRS, Edit, Finding

# Even a note of these says that code was lost to the check, or that some item may miss a barrier.
_NEVER_HARMLESS = ("parse-error", "missing-definition", "incomplete-analysis", "barrier-divergence")


def newly_harmful(
    before: Iterable[Finding], edits: Sequence[Edit], after: Iterable[Finding]
) -> list[Finding]:
    """The alarms at places of which their rule had not spoken before."""
    known = {
        (finding.rule, moved(at, edits), is_alarm)
        for finding in before
        for at in (finding.location, *finding.related)
        for is_alarm in (False, finding.level != "note")
    }
    return [
        finding
        for finding in after
        if finding.level != "note" or finding.rule in _NEVER_HARMLESS
        if (finding.rule, moved(finding.location), finding.level != "note") not in known
    ]


def is_gone(finding: Finding, edits: Sequence[Edit], after: Iterable[Finding]) -> bool:
    """Whether a fault is no longer there. A race is known by both accesses, since one may have several."""
    places = 2 if finding.rule in RULES_ON_PAIRS else 1
    own = {moved(at, edits) for at in (finding.location, *finding.related)[:places]}
    return not any(
        other.rule == finding.rule and set(map(moved, (other.location, *other.related)[:places])) == own
        for other in after
    )

"""Compares the findings before some edits with those after them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from clwglint.driver.fixing.patching import Point, moved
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


def is_gone(
    finding: Finding, before: Iterable[Finding], edits: Sequence[Edit], after: Iterable[Finding]
) -> bool:
    """Whether a fault is no longer there. A race is known by both accesses, since one may have several."""

    def places(each: Finding, edits: Sequence[Edit] = ()) -> list[Point]:
        marks = (each.location, *each.related[: each.rule in RULES_ON_PAIRS])
        return [moved(at, edits) for at in marks] if each.rule == finding.rule else []

    own, left = places(finding, edits), [places(each) for each in after]
    # In a loop, two accesses may race in both orders. If they did not, it is the same race, marked anew.
    has_twin = any(places(each, edits) == own[::-1] for each in before)
    return own not in left and (has_twin or own[::-1] not in left)

"""A suppression comment that hides nothing."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

if TYPE_CHECKING:
    from clwglint.plugin.suppression import Suppression

_PLACES = {"line": "on this line or the next", "kernel": "in this kernel", "file": "in this file"}


class UnusedSuppression(Rule):
    name = "unused-suppression"
    level = "note"

    def check_unused(self, suppression: Suppression) -> Iterator[Finding]:
        rule = suppression.rule
        if not rule:
            message = "this suppression is malformed, so it hides nothing"
            advice = "write ignore[rule, ...], ignore-kernel[rule, ...] or ignore-file[rule, ...]"
        elif not suppression.is_known:
            message = f"no rule is called '{rule}', so this hides nothing"
            advice = "`clwglint rules` lists the rules"
            if suppression.suggestion:
                advice = f"did you mean '{suppression.suggestion}'?"
        elif not suppression.lines:
            message = "no kernel holds or follows this suppression, so it hides nothing"
            advice = "put it inside the kernel, or directly above it"
        else:
            message = f"there is no {rule} finding to hide {_PLACES[suppression.scope]}"
            advice = "remove it, or it will hide the next real fault here"
        yield self.finding(message, suppression.location, help=advice)

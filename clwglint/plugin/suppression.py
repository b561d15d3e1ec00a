"""One rule named in one suppression comment."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias

from clwglint.findings import Finding, Location, earlier_forms

Scope: TypeAlias = Literal["line", "kernel", "file"]


class Suppression(NamedTuple):
    rule: str  # empty if the comment is malformed
    scope: Scope
    location: Location  # the rule's name in the comment
    lines: range  # of the same file; empty for a kernel suppression with no kernel
    kernel: str | None = None
    namesakes: tuple[range, ...] = ()  # the lines of other builds' functions with the name of `kernel`
    is_conditional: bool = False  # under an #if, so another build may need it
    is_known: bool = True  # whether a rule of that name is installed
    suggestion: str | None = None  # the nearest name, if it is not

    def hides(self, finding: Finding) -> bool:
        if finding.rule != self.rule:
            return False
        at = finding.location
        if at.path == self.location.path and at.line in self.lines:
            return True
        places = (
            place for place in (at, *finding.related, *finding.flow) if place.path == self.location.path
        )
        if any(place.line in lines for place in places for lines in self.namesakes):
            return False
        return self.kernel is not None and self.kernel == finding.kernel

    def hides_earlier_form(self, finding: Finding) -> bool:
        """Whether this hides the fault as an earlier release may have reported it."""
        return any(map(self.hides, earlier_forms(finding)))

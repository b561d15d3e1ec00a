"""The base class of every rule, built in or not."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar

from clwglint.findings import Edit, Finding, Fix, Level, Location, VerdictKind

if TYPE_CHECKING:
    from clwglint.plugin.context import FileContext, KernelContext
    from clwglint.plugin.host_context import HostContext
    from clwglint.plugin.launch_context import LaunchContext
    from clwglint.plugin.suppression import Suppression


class Rule:
    """Set `name` and `level`, override the checks that apply, and put `<module>.md` beside the module."""

    name: ClassVar[str]
    level: ClassVar[Level] = "warning"  # the usual level; each finding has its own

    def check_file(self, file: FileContext) -> Iterable[Finding]:
        """Called once for each build of a kernel source."""
        return ()

    def check_kernel(self, kernel: KernelContext) -> Iterable[Finding]:
        """Called for each kernel, once for each launch known of it."""
        return ()

    def check_launch_sizes(self, sizes: LaunchContext) -> Iterable[Finding]:
        """Called for each launch, even one whose kernel was not found. For built-in rules only."""
        return ()

    def check_host(self, host: HostContext) -> Iterable[Finding]:
        """Called once for each host program."""
        return ()

    def check_unused(self, suppression: Suppression) -> Iterable[Finding]:
        """What to report if this suppression turns out to hide nothing. For built-in rules only."""
        return ()

    def dismissal(
        self, verdict: VerdictKind, suspicion: str, reason: str, location: Location, *related: Location
    ) -> Finding:
        """A note on a suspected fault that was refuted or excused, and why. For built-in rules only."""
        note = self.finding(f"{verdict}: {suspicion}", location, level="note", related=related)
        return replace(note, verdict=verdict, evidence=(("reason", reason),))

    def fix(self, title: str, *changes: Iterable[Edit], is_safe: bool = False) -> Fix | None:
        """A proposal for `finding`, of changes such as `replace_code` gives. None if one cannot be made."""
        parts = [tuple(change) for change in changes]
        edits = tuple(edit for part in parts for edit in part)
        if not all(isinstance(text, str) for text in (title, *(edit.text for edit in edits))):
            raise TypeError("the title and the code of a fix must be strings")
        return Fix(title=title, edits=edits, is_safe=bool(is_safe)) if parts and all(parts) else None

    def finding(
        self,
        message: str,
        location: Location,
        *,
        level: Level | None = None,
        related: Iterable[Location] = (),
        flow: Iterable[Location] = (),
        evidence: Mapping[str, str] | None = None,
        help: str = "",
        fixes: Iterable[Fix | None] = (),
    ) -> Finding:
        return Finding(
            rule=self.name,
            level=level or self.level,
            message=message,
            location=location,
            related=tuple(related),
            flow=tuple(flow),
            evidence=tuple(evidence.items()) if evidence else (),
            help=help,
            proposals=tuple(dict.fromkeys(filter(None, fixes))),
        )

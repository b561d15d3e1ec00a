"""What checking gives: for one file, which is what the cache keeps, and for a whole run."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from clwglint.driver.coverage import KernelCoverage
from clwglint.driver.inputs.files import Failure
from clwglint.findings import Finding
from clwglint.settings.layer import FAIL_ON


class FileResult(NamedTuple):
    """Plain data, with every path as reports show it."""

    path: str
    is_read: bool = True
    findings: Sequence[Finding] = ()
    suppressed: Sequence[Finding] = ()
    dismissed: Sequence[Finding] = ()  # notes on the suspects that were refuted or excused
    # A suppression is known by its path, line and column. Another file of the run may yet use it.
    used_suppressions: Sequence[str] = ()
    if_unused: Sequence[tuple[str, Finding]] = ()
    errors: Sequence[str] = ()
    kernels: Sequence[tuple[str, str]] = ()
    function_names: Sequence[str] = ()  # to suggest for a --kernel that matches nothing
    launched: Sequence[tuple[str, str]] = ()
    launched_as_one_group: Sequence[tuple[str, str]] = ()
    unlinked_names: Sequence[str] = ()
    rules: Sequence[str] = ()  # those that `launched` were checked by
    launches_found: Sequence[tuple[str, int]] = ()
    launches_linked: Sequence[tuple[str, int]] = ()
    undefined: Sequence[str] = ()
    parameters: Sequence[str] = ()
    dependencies: Sequence[str] = ()
    settings_used: Sequence[str] = ()  # the paths whose settings were asked for
    coverage: Sequence[KernelCoverage] = ()
    cures: Sequence[tuple[str, str, str]] = ()
    headers: Sequence[str] = ()  # the other files that were read as part of this one
    scopes: Sequence[str] = ()
    built_whole: Sequence[str] = ()
    recorded: Sequence[tuple[str, int, int, bool]] = ()
    has_stated_builds: bool = False  # so it is checked under those, even if a recording has others
    insists_on_exploring: bool = False  # even if a host's options are complete


@dataclass(frozen=True, kw_only=True)
class Report:
    """The result of a run. It is clean only if both `findings` and `errors` are empty."""

    findings: tuple[Finding, ...] = ()
    dismissed: tuple[Finding, ...] = ()  # notes on refuted and excused suspects, if they were asked for
    errors: tuple[Failure, ...] = ()
    warnings: tuple[str, ...] = ()  # about options that had no effect
    files: int = 0
    kernels: int = 0
    launches_found: int = 0
    launches_linked: int = 0
    suppressed: int = 0
    baselined: int = 0
    excused: int = 0
    fixed: int = 0  # findings that --fix has cured
    excluded: int = 0
    not_opencl: int = 0
    undefined: tuple[tuple[str, int], ...] = ()  # each with the number of files that lack it, most first
    dependencies: frozenset[str] = frozenset()  # every path that was read, or looked for
    coverage: tuple[KernelCoverage, ...] = ()
    cures: tuple[tuple[str, str, str], ...] = ()  # settings worth stating: a file, a key and a value

    @property
    def listed(self) -> list[Finding]:
        """What a format shows: the findings and the dismissed suspects, in order of place."""
        if not self.dismissed:
            return list(self.findings)
        return sorted((*self.findings, *self.dismissed), key=lambda finding: finding.location.place)

    def fails(self, fail_on: str = "warning") -> bool:
        """Whether something could not be checked, or a finding is at or above the level `fail_on`."""
        if fail_on not in FAIL_ON:
            raise ValueError(f"fail_on must be one of {', '.join(FAIL_ON)}, not {fail_on!r}")
        failing = () if fail_on == "never" else FAIL_ON[: FAIL_ON.index(fail_on) + 1]
        return bool(self.errors) or any(finding.level in failing for finding in self.findings)

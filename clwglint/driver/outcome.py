"""What checking one file gives, before suppressions and the baseline are applied."""

from __future__ import annotations

from dataclasses import dataclass, field

from clwglint.findings import Finding
from clwglint.source import Source


@dataclass(kw_only=True)
class Outcome:
    findings: list[Finding] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)  # such as a rule that raised: exit code 2
    kernels: set[tuple[str, str]] = field(default_factory=set)  # path and name of each kernel checked
    sources: list[Source] = field(default_factory=list)  # every file read, for their suppressions
    dependencies: set[str] = field(default_factory=set)  # paths read, or looked for in vain
    launches_found: int = 0
    launches_linked: int = 0
    # Kernels in other files that were checked here with their real launches. The findings that a
    # check of those files alone gives for them rest on guesses, and give way to these.
    launched: set[tuple[str, str]] = field(default_factory=set)

"""What rules produce and reports print: plain data, complete without the sources."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

Level: TypeAlias = Literal["error", "warning", "note"]
# A suspected fault is reported, refuted by an ordinary launch, or excused by what the host may rule out.
# What is unchecked is reported by incomplete-analysis, but for the limits that nearly every kernel meets.
VerdictKind: TypeAlias = Literal["reported", "refuted", "excused", "unchecked"]
SEVERITY: dict[Level, int] = {"note": 0, "warning": 1, "error": 2}
# These report several accesses at once.
RULES_ON_PAIRS = ("local-race", "global-race", "cross-group-race", "fence-mismatch")


@dataclass(frozen=True, kw_only=True)
class Location:
    """A place in a user's file. Lines and columns count from 1; `end_column` is one past the end."""

    path: str
    line: int
    column: int
    end_line: int
    end_column: int
    label: str = ""
    excerpt: tuple[str, ...] = ()  # the source lines, from `line` on

    @property
    def code(self) -> str:
        """The first line, with its spacing made regular."""
        return " ".join(self.excerpt[0].split()) if self.excerpt else ""

    @property
    def place(self) -> tuple[str, int, int, int, int]:
        """What two locations share when they mark the same code."""
        return self.path, self.line, self.column, self.end_line, self.end_column


@dataclass(frozen=True)
class Edit:
    """Puts `text`, whose lines end in LF, in place of what stands at a location, which may be empty."""

    location: Location
    text: str


@dataclass(frozen=True, kw_only=True)
class Fix:
    """Edits that cure a finding. They do not overlap, and are made together or not at all."""

    title: str  # such as "add barrier(CLK_LOCAL_MEM_FENCE)"
    edits: tuple[Edit, ...]
    is_safe: bool  # it cannot change what a correct program computes
    # The driver fills these in.
    function: str | None = None  # the one whose text holds every edit
    line_end: str = "\n"  # as the file has it

    def as_written(self, edit: Edit) -> str:
        """The text of an edit, with the file's line ends."""
        return edit.text.replace("\n", self.line_end)


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One fault, with its evidence and what to do about it."""

    rule: str
    level: Level
    message: str
    location: Location
    related: tuple[Location, ...] = ()  # the other barriers, accesses and calls concerned
    flow: tuple[Location, ...] = ()  # the steps from the cause to `location`, in order
    evidence: tuple[tuple[str, str], ...] = ()  # such as ("launch", "local size 64, from --local-size")
    help: str = ""
    kernel: str | None = None
    function: str | None = None  # the one whose text holds `location`
    verdict: VerdictKind = "reported"  # the others are notes that only --show-excused lists
    # The options of the made-up build that shows it; empty if it says what exploring left, else None.
    build: str | None = None
    # The missing headers or names that it comes of. A report has one finding for all the files that lack one.
    lacks: tuple[str, ...] = ()
    # What the rule suggests, best first. None of it has been checked, so no report shows it.
    proposals: tuple[Fix, ...] = field(default=(), compare=False, repr=False)
    fix: Fix | None = None  # the proposal that was made in memory, and cured this without a new alarm

    def excused(self, reason: str) -> Finding:
        """This finding as a note that only --show-excused lists. For clwglint's own use."""
        message, evidence = f"excused: {self.message}", (("reason", reason),)
        note = replace(self, verdict="excused", level="note", message=message, evidence=evidence, help="")
        return replace(note, proposals=(), fix=None)


def earlier_forms(finding: Finding) -> list[Finding]:
    """The findings that an earlier release may have given for the same fault, at other places."""
    if finding.rule in RULES_ON_PAIRS:
        return [replace(finding, location=at) for at in finding.related]
    if finding.rule == "global-out-of-bounds":
        places = (finding.location, *finding.related)
        return [replace(finding, rule="unguarded-global-id", level="warning", location=at) for at in places]
    return []

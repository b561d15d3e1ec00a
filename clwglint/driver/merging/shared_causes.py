"""Makes one finding of all those that come of the same missing header or name, in whatever files."""

from __future__ import annotations

from collections import Counter
from dataclasses import replace

from clwglint.driver.results import Report
from clwglint.driver.wording import a_few
from clwglint.findings import SEVERITY, Finding

_MOST_REPEATS = 5


def say_once(report: Report) -> Report:
    """The report with one finding for each cause that several files share, the most widespread first."""
    by_cause: dict[str, list[Finding]] = {}
    for finding in report.findings:
        for cause in finding.lacks:
            by_cause.setdefault(cause, []).append(finding)
    folded: dict[int, Finding | None] = {}  # by the id of a finding, what takes its place
    for cause, findings in sorted(by_cause.items(), key=lambda pair: -_file_count(pair[1])):
        rest = [finding for finding in findings if id(finding) not in folded]
        if _file_count(rest) > 1:
            first = max(rest, key=lambda finding: (SEVERITY[finding.level], -len(finding.lacks)))
            folded |= {id(finding): None for finding in rest} | {id(first): _for_all(first, rest, cause)}
    for notes in _repeated_notes(report):
        places = tuple(replace(note.location, label="the same here") for note in notes[1:])
        folded |= {id(note): None for note in notes} | {id(notes[0]): replace(notes[0], related=places)}
    kept = (folded.get(id(finding), finding) for finding in report.findings)
    return replace(report, findings=tuple(filter(None, kept)))


def _repeated_notes(report: Report) -> list[list[Finding]]:
    """The notes on a file as a whole that say the same thing many times over."""
    alike: dict[object, list[Finding]] = {}
    for finding in report.findings:
        if finding.level == "note" and not (finding.kernel or finding.lacks or finding.related):
            alike.setdefault((finding.rule, finding.message, finding.location.path), []).append(finding)
    return [notes for notes in alike.values() if len(notes) > _MOST_REPEATS]


def _file_count(findings: list[Finding]) -> int:
    return len({finding.location.path for finding in findings})


def _for_all(first: Finding, findings: list[Finding], cause: str) -> Finding:
    """One finding that stands for all of these, and leads to each other file."""
    others = {each.location.path: each.location for each in reversed(findings)}
    del others[first.location.path]
    evidence = [("also in", f"{a_few(sorted(others))}, for want of {cause}")]
    if more := Counter(name for each in findings for name in each.lacks if name not in first.lacks):
        evidence.append(("those also lack", a_few([name for name, _ in more.most_common()])))
    is_undefined = cause.isidentifier()
    return replace(
        first,
        help=first.help + (f"; for all these files, set `defines: [{cause}=...]`" if is_undefined else ""),
        message=f"{first.message} (and so in {len(others)} more file{'s' * (len(others) > 1)})",
        related=(*first.related, *(replace(others[path], label="the same cause") for path in sorted(others))),
        evidence=(*first.evidence, *evidence),
    )

"""What several formats say in the same words: the totals of a run, and a finding as plain text."""

from __future__ import annotations

from collections import Counter

from clwglint.driver.results import Report
from clwglint.findings import SEVERITY, Finding
from clwglint.report.coverage import coverage_line
from clwglint.report.escape import printable
from clwglint.report.fixes import fixes_line
from clwglint.report.terminal import wrap

_MOST_MISSING = 12


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number} {noun if number == 1 else plural or noun + 's'}"


def summary(report: Report) -> list[str]:
    """The fixes and the coverage, if there are any, and then the totals of the run."""
    return [*fixes_line(report), *coverage_line(report), _totals_line(report)]


def summary_text(report: Report, width: int | None) -> str:
    return "".join(f"{line}\n" for sentence in summary(report) for line in wrap(sentence, width))


def _totals_line(report: Report) -> str:
    """What was checked, what was found, and what was left out."""
    checked = f"Checked {count(report.files, 'file')}, {count(report.kernels, 'kernel')}"
    if report.launches_found:
        launches = count(report.launches_found, "launch", "launches")
        checked += f", {launches} ({report.launches_linked} linked to a kernel)"
    levels = Counter(finding.level for finding in report.findings)
    found = ", ".join(count(levels[level], level) for level in reversed(SEVERITY) if levels[level])
    left_out = {
        f"{report.suppressed} suppressed": report.suppressed,
        f"{report.baselined} in the baseline": report.baselined,
        f"{report.excused} excused": report.excused,
        f"{count(report.excluded, 'file')} excluded by the settings": report.excluded,
        f"{count(report.not_opencl, 'file')} with no use of OpenCL": report.not_opencl,
    }
    aside = ", ".join(text for text, number in left_out.items() if number)
    line = f"{checked}: {found or 'no findings'}" + (f" ({aside})." if aside else ".")
    if report.errors:
        line += f" The check is incomplete: {count(len(report.errors), 'failure')}."
    return line


def statistics(report: Report, width: int | None = None) -> str:
    """Tables of each rule's findings and dismissed suspects, and of the names that files lack."""
    totals = Counter(finding.rule for finding in report.findings)
    by_level = Counter((finding.rule, finding.level) for finding in report.findings)
    rows = [
        "".join(f"{by_level[rule, level]:>{len(level) + 1}}  " for level in reversed(SEVERITY))
        + printable(rule)
        for rule in sorted(totals, key=lambda rule: (-totals[rule], rule))
    ]
    missing = [
        line
        for name, files in report.undefined[:_MOST_MISSING]
        for line in wrap(printable(name), width, f"{files:>5}  ", " " * 7)
    ]
    if len(report.undefined) > _MOST_MISSING:
        missing.append(f"{'':5}  and {len(report.undefined) - _MOST_MISSING} more")
    verdicts = Counter((note.rule, note.verdict) for note in report.dismissed)
    dismissed = [
        f"{verdicts[rule, 'excused']:>7}  {verdicts[rule, 'refuted']:>7}  {printable(rule)}"
        for rule, _ in Counter(n.rule for n in report.dismissed if n.verdict != "unchecked").most_common()
    ]
    tables = {
        "errors  warnings  notes  rule": rows,
        "excused  refuted  rule": dismissed,
        "files  lack a definition of": missing,
    }
    return "".join("\n".join([heading, *lines, "", ""]) for heading, lines in tables.items() if lines)


def headline(finding: Finding) -> str:
    """The message, for a format with no room for evidence. A dismissed suspect keeps its reason."""
    reason = dict(finding.evidence).get("reason") if finding.verdict != "reported" else None
    message = f"{finding.message}; {reason}" if reason else finding.message
    return f"{message} (in the made-up build {finding.build})" if finding.build else message


def full_message(finding: Finding) -> list[str]:
    """The message, the evidence and the help, a line each."""
    lines = [finding.message, *(f"{name}: {text}" for name, text in finding.evidence)]
    return [printable(line) for line in lines + ([f"help: {finding.help}"] if finding.help else [])]

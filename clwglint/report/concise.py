"""One line for each finding: `path:line:column: level[rule]: message`."""

from __future__ import annotations

from clwglint.driver.results import Report
from clwglint.findings import Finding
from clwglint.report import Presentation
from clwglint.report.escape import LEVEL_COLOURS, paint, printable
from clwglint.report.summary import headline


def render(report: Report, presentation: Presentation) -> str:
    return "".join(_line(finding, presentation.colour) for finding in report.listed) + presentation.coverage


def _line(finding: Finding, colour: bool) -> str:
    at = finding.location
    kind = paint(f"{finding.level}[{printable(finding.rule)}]", colour, LEVEL_COLOURS[finding.level])
    return f"{printable(at.path)}:{at.line}:{at.column}: {kind}: {printable(headline(finding))}\n"

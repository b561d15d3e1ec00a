"""GitHub Actions workflow commands, which annotate a pull request."""

from __future__ import annotations

from clwglint.driver.results import Report
from clwglint.findings import SEVERITY, Finding
from clwglint.report import Presentation
from clwglint.report.escape import printable
from clwglint.report.summary import full_message

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_IN_MESSAGE = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_IN_PROPERTY = {**_IN_MESSAGE, **str.maketrans({":": "%3A", ",": "%2C"})}


def render(report: Report, presentation: Presentation) -> str:
    """The gravest come first, since a step shows only its first few annotations."""
    failures = [
        _command("error", {"file": error.path, "title": "clwglint"}, [printable(error.message)])
        for error in report.errors
    ]
    findings = sorted(report.listed, key=lambda finding: -SEVERITY[finding.level])
    return "".join([*failures, *map(_annotation, findings)])


def _annotation(finding: Finding) -> str:
    at = finding.location
    properties: dict[str, object] = {"file": at.path, "line": at.line, "endLine": at.end_line}
    if at.line == at.end_line:
        properties |= {"col": at.column, "endColumn": at.end_column}
    properties["title"] = f"clwglint ({finding.rule})"
    message, *details = full_message(finding)
    places = dict.fromkeys(
        printable(f"{other.path}:{other.line}: {other.label}")
        for other in (*finding.flow, *finding.related)
        if other.label
    )
    # The log shows the message alone, so it repeats the place.
    lines = [f"{printable(at.path)}:{at.line}:{at.column}: {message}", *places, *details]
    return _command(_COMMANDS[finding.level], properties, lines)


def _command(name: str, properties: dict[str, object], lines: list[str]) -> str:
    pairs = (
        f"{key}={printable(str(value)).translate(_IN_PROPERTY)}" for key, value in properties.items() if value
    )
    message = "\n".join(lines).translate(_IN_MESSAGE)
    return f"::{name} {','.join(pairs)}::{message}\n"

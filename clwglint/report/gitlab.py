"""A GitLab Code Quality report."""

from __future__ import annotations

import json
from hashlib import sha256

from clwglint.driver.results import Report
from clwglint.report import Presentation
from clwglint.report.escape import printable
from clwglint.report.fingerprints import fingerprints
from clwglint.report.summary import headline

_SEVERITIES = {"error": "critical", "warning": "major", "note": "info"}


def render(report: Report, presentation: Presentation) -> str:
    entries = [
        _entry(
            "clwglint-failure",
            "blocker",
            error.message,
            sha256(ascii(error).encode()).hexdigest()[:32],
            error.path or ".",
        )
        for error in report.errors
    ]
    for finding, fingerprint in zip(report.listed, fingerprints(report.listed), strict=True):
        at, severity = finding.location, _SEVERITIES[finding.level]
        entries.append(_entry(finding.rule, severity, headline(finding), fingerprint, at.path, at.line))
    return json.dumps(entries, indent=2) + "\n"


def _entry(rule: str, severity: str, message: str, fingerprint: str, path: str, line: int = 1) -> object:
    return {
        "description": printable(f"{rule}: {message}"),
        "check_name": rule,
        "fingerprint": fingerprint,
        "severity": severity,
        "location": {"path": path, "lines": {"begin": line}},
    }

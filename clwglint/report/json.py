"""Everything that a run found, as one versioned JSON object. docs/usage.md lists the fields."""

from __future__ import annotations

import json
from collections.abc import Iterable
from math import floor

from clwglint.driver.coverage import KernelCoverage, totals
from clwglint.driver.results import Report
from clwglint.findings import Finding, Fix, Location
from clwglint.report import Presentation
from clwglint.report.coverage import by_file
from clwglint.report.fingerprints import fingerprints

_VERSION = 1


def render(report: Report, presentation: Presentation) -> str:
    document = {
        "version": _VERSION,
        "findings": list(map(_finding, report.listed, fingerprints(report.listed))),
        "errors": [{"message": error.message, "path": error.path} for error in report.errors],
        "summary": {
            "files": report.files,
            "kernels": report.kernels,
            "launches_found": report.launches_found,
            "launches_linked": report.launches_linked,
            "suppressed": report.suppressed,
            "baselined": report.baselined,
            "excused": report.excused,
            "fixed": report.fixed,
        },
        "coverage": {
            **_totals(report.coverage),
            "files": [
                {"path": path, **_totals(kernels), "kernels": list(map(_kernel, kernels))}
                for path, kernels in by_file(report).items()
            ],
        },
    }
    return json.dumps(document, indent=2) + "\n"


def _totals(kernels: Iterable[KernelCoverage]) -> dict[str, object]:
    sums = totals(kernels)
    return {**sums._asdict(), "percent": floor(sums.percent * 10) / 10}


def _kernel(kernel: KernelCoverage) -> dict[str, object]:
    return {
        "name": kernel.name or None,
        "line": kernel.line,
        "state": kernel.state,
        "gaps": list(kernel.gaps),
        "left_off": list(kernel.left_off),
    }


def _finding(finding: Finding, fingerprint: str) -> dict[str, object]:
    return {
        "rule": finding.rule,
        "level": finding.level,
        "verdict": finding.verdict,
        "message": finding.message,
        "kernel": finding.kernel,
        "build": finding.build or None,
        "location": _location(finding.location),
        "related": list(map(_location, finding.related)),
        "flow": list(map(_location, finding.flow)),
        "evidence": [{"name": name, "text": text} for name, text in finding.evidence],
        "help": finding.help,
        "fix": _fix(finding.fix) if finding.fix else None,
        "fingerprint": fingerprint,
    }


def _fix(fix: Fix) -> dict[str, object]:
    return {
        "title": fix.title,
        "applicability": "safe" if fix.is_safe else "unsafe",
        "edits": [{"location": _location(edit.location), "text": fix.as_written(edit)} for edit in fix.edits],
    }


def _location(at: Location) -> dict[str, object]:
    return {
        "path": at.path,
        "line": at.line,
        "column": at.column,
        "end_line": at.end_line,
        "end_column": at.end_column,
        "label": at.label,
    }

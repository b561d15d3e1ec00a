"""SARIF 2.1.0, with all that GitHub code scanning asks for beyond the schema."""

from __future__ import annotations

import json
import os
from typing import Any, TypeAlias
from urllib.parse import quote

from clwglint.driver.catalogue import RuleInfo
from clwglint.driver.fixing.patching import by_path
from clwglint.driver.inputs.files import Failure
from clwglint.driver.results import Report
from clwglint.findings import Finding, Fix, Location
from clwglint.report import Presentation
from clwglint.report.escape import printable
from clwglint.report.fingerprints import fingerprints
from clwglint.report.summary import full_message
from clwglint.version import VERSION

_Json: TypeAlias = dict[str, Any]
_SCHEMA = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json"
_LONGEST_DESCRIPTION = 1024
_MOST_LOCATIONS = 1000  # GitHub refuses a result with more
# In a message, square brackets make a link, and braces a placeholder.
_BRACKETS = str.maketrans({"\\": "\\\\", "[": "\\[", "]": "\\]"})
_BRACES = str.maketrans({"{": "{{", "}": "}}"})


def render(report: Report, presentation: Presentation) -> str:
    indices = {name: index for index, name in enumerate(presentation.rules)}
    results = [
        _result(finding, fingerprint, indices.get(finding.rule, -1))
        for finding, fingerprint in zip(report.listed, fingerprints(report.listed), strict=True)
    ]
    driver = {
        "name": "clwglint",
        "version": VERSION,
        "semanticVersion": VERSION,
        "rules": [_rule(rule) for rule in presentation.rules.values()],
    }
    invocation = {
        "executionSuccessful": not report.errors,
        "toolExecutionNotifications": [_notification(error) for error in report.errors],
    }
    run = {
        "tool": {"driver": driver},
        "invocations": [invocation],
        "columnKind": "unicodeCodePoints",
        "results": results,
    }
    return json.dumps({"$schema": _SCHEMA, "version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(rule: RuleInfo) -> _Json:
    page, description = rule.page(), {"text": rule.summary()[:_LONGEST_DESCRIPTION]}
    return {
        "id": rule.name,
        "name": rule.name.title().replace("-", ""),
        "shortDescription": description,
        "fullDescription": description,
        "help": {"text": page, "markdown": page},
        "defaultConfiguration": {"level": rule.level},
        "properties": {"tags": ["opencl"]},
    }


def _result(finding: Finding, fingerprint: str, rule_index: int) -> _Json:
    related = finding.related[:_MOST_LOCATIONS]
    lines = list(map(_literal, full_message(finding)))
    # GitHub shows a related location only if the message links to it.
    lines += [
        f"[{_literal(at.label or f'line {at.line}', in_link=True)}]({number})"
        for number, at in enumerate(related, 1)
    ]
    result: _Json = {
        "ruleId": finding.rule,
        "ruleIndex": rule_index,
        "level": finding.level,
        "message": {"text": "\n".join(lines)},
        "locations": [_location(finding.location)],
        "partialFingerprints": {"clwglint/v1": fingerprint},
    }
    if related:
        result["relatedLocations"] = [{"id": number, **_location(at)} for number, at in enumerate(related, 1)]
    if finding.flow:
        steps = list(finding.flow)
        if steps[-1].place != finding.location.place:
            steps.append(finding.location)
        result["codeFlows"] = [
            {"threadFlows": [{"locations": [{"location": _location(at)} for at in steps]}]}
        ]
    if finding.fix:
        result["fixes"] = [_fix(finding.fix)]
    result["properties"] = {"verdict": finding.verdict} | (
        {"kernel": finding.kernel} if finding.kernel else {}
    )
    return result


def _fix(fix: Fix) -> _Json:
    changes = [
        {
            "artifactLocation": _artifact(path),
            "replacements": [
                {"deletedRegion": _region(edit.location), "insertedContent": {"text": fix.as_written(edit)}}
                for edit in edits
            ],
        }
        for path, edits in by_path(fix.edits).items()
    ]
    return {
        "description": {"text": _literal(fix.title)},
        "artifactChanges": changes,
        "properties": {"applicability": "safe" if fix.is_safe else "unsafe"},
    }


def _literal(text: str, in_link: bool = False) -> str:
    """Brackets are escaped only where they could act, since not every viewer removes the backslashes."""
    text = printable(text).translate(_BRACES)
    could_link = in_link or "](" in text or text.count("[") != text.count("]")
    return text.translate(_BRACKETS) if could_link else text


def _region(at: Location) -> _Json:
    return {
        "startLine": at.line,
        "startColumn": at.column,
        "endLine": at.end_line,
        "endColumn": at.end_column,
    }


def _location(at: Location) -> _Json:
    location: _Json = {"physicalLocation": {"artifactLocation": _artifact(at.path), "region": _region(at)}}
    if at.label:
        location["message"] = {"text": _literal(at.label)}
    return location


def _artifact(path: str) -> _Json:
    if os.path.isabs(path):
        from pathlib import Path

        return {"uri": Path(path).as_uri()}
    return {"uri": quote(os.fsencode(path))}


def _notification(error: Failure) -> _Json:
    notification: _Json = {"level": "error", "message": {"text": _literal(error.message)}}
    if error.path:
        notification["locations"] = [{"physicalLocation": {"artifactLocation": _artifact(error.path)}}]
    return notification

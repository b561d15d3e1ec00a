"""The baseline: findings that a project has accepted, so that only new ones are reported.

An entry holds no line number and no message, so it survives edits elsewhere and new wording. Each
entry hides one finding, so a second copy of an old fault is new.
"""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from clwglint.driver.atomic import write_atomically
from clwglint.driver.results import Report
from clwglint.findings import Finding
from clwglint.settings.values import SettingsError

_VERSION = 1


class _Entry(NamedTuple):
    path: str  # from the baseline's own folder
    function: str
    rule: str
    code: str
    cause: str  # a related line, which only tells apart findings that are otherwise alike

    @property
    def key(self) -> tuple[str, ...]:
        return identity(self.path, self.function, self.rule, self.code)


def identity(path: str, function: str | None, rule: str, code: str) -> tuple[str, ...]:
    """What makes a finding the same one in another version of the file."""
    return path, function or "", rule, "".join(code.split())


def write_baseline(path: str, findings: Iterable[Finding]) -> None:
    """Sorted, with one finding on each line."""
    rows = [f"    {json.dumps(entry._asdict())}" for entry in sorted(_entries(findings, path))]
    listing = "[\n" + ",\n".join(rows) + "\n  ]" if rows else "[]"
    try:
        write_atomically(path, f'{{\n  "version": {_VERSION},\n  "findings": {listing}\n}}\n'.encode())
    except OSError as error:
        raise SettingsError(f"cannot write the baseline {path}: {error.strerror}") from None


class Baseline:
    def __init__(self, path: str) -> None:
        self._path = path
        self._accepted = _read(path)

    def apply(self, report: Report) -> Report:
        """The report without the findings that the baseline records."""
        entries = _entries(report.findings, self._path)
        exact = Counter((entry.key, entry.cause) for entry in self._accepted)
        room = Counter(entry.key for entry in self._accepted)
        old: set[int] = set()
        for must_be_exact in (True, False):
            for index, entry in enumerate(entries):
                if (
                    index not in old
                    and room[entry.key]
                    and (exact[entry.key, entry.cause] or not must_be_exact)
                ):
                    old.add(index)
                    room[entry.key] -= 1
                    exact[entry.key, entry.cause] -= 1
        new = tuple(finding for index, finding in enumerate(report.findings) if index not in old)
        return replace(report, findings=new, baselined=len(old))


def _entries(findings: Iterable[Finding], baseline_path: str) -> list[_Entry]:
    folder = os.path.realpath(os.path.dirname(baseline_path) or ".")
    return [
        _Entry(
            os.path.relpath(finding.location.path, folder).replace(os.sep, "/"),
            finding.function or "",
            finding.rule,
            finding.location.code,
            _cause(finding),
        )
        for finding in findings
    ]


def _cause(finding: Finding) -> str:
    others = (at.code for at in (*finding.related, *reversed(finding.flow)))
    return next((code for code in others if code != finding.location.code), "")


def _read(path: str) -> list[_Entry]:
    advice = f"write it with --write-baseline {path}"
    if not os.path.isfile(path):
        raise SettingsError(f"the baseline {path} does not exist or is not a file; {advice}")
    try:
        with open(path, "rb") as file:
            document = json.load(file)
        version = document["version"]
        rows = document["findings"] if version == _VERSION else []
        entries = [_Entry(*(row[name] + "" for name in _Entry._fields)) for row in rows]
    except OSError as error:
        raise SettingsError(f"cannot read the baseline {path}: {error.strerror}") from None
    except json.JSONDecodeError as error:
        raise SettingsError(f"{path}:{error.lineno}: not a baseline: {error.msg}; {advice}") from None
    except (ValueError, LookupError, TypeError, RecursionError):
        raise SettingsError(f"{path} is not a baseline; {advice}") from None
    if version != _VERSION:
        raise SettingsError(
            f"the baseline {path} has version {version}, and this release reads {_VERSION}; {advice}"
        )
    return entries

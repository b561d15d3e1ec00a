"""The baseline: findings that a project has accepted, so that only new ones are reported.

An entry holds no line number and no message, so it survives edits elsewhere and new wording. Each
entry hides one finding, of its level or below and with no cause that it does not list. So a second
copy of an old fault is new, and so is one that has grown graver or gained another cause.
"""

from __future__ import annotations

import json
import os
import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

from clwglint.driver.results import Report
from clwglint.findings import SEVERITY, Finding, Location, earlier_forms
from clwglint.settings.values import SettingsError
from clwglint.source import relative_path

_VERSION = 1
_OPENING = rb'(?:<{7}.*\s*)?\{\s*(?:<{7}.*\s*)?"version":\s*\d+,\s*(?:<{7}.*\s*)?"findings":'
_COMMENT = r"//.*|/\*(?s:.*?)(?:\*/|\Z)"
_COMPARED_TOKENS = 24  # an excerpt holds only the first lines of a long cause
_LAUNCH_LABEL = "launched here"
_RANKS: dict[str, int] = {str(level): rank for level, rank in SEVERITY.items()}


class _Entry(NamedTuple):
    """One accepted finding, as the file holds it."""

    path: str  # from the baseline's own folder
    function: str
    rule: str
    level: str
    code: str
    cause: str  # a related line, which only tells apart findings that are otherwise alike
    causes: tuple[str, ...] | None  # the code of the related places; None in older files, for any

    @property
    def key(self) -> tuple[str, ...]:
        return identity(self.path, self.function, self.rule, re.sub(_COMMENT, "", self.code))

    def is_same_as(self, alike: _Entry) -> bool:
        """Whether this entry was recorded for that very finding, rather than for a like one."""
        is_same_line = self.cause.split() == alike.cause.split()
        return self.level == alike.level and is_same_line and not self.lacks(alike)

    def covers(self, alike: _Entry) -> bool:
        """Whether this entry may hide a like finding: one that is no graver, and has no new cause."""
        return _RANKS.get(self.level, -1) >= _RANKS[alike.level] and not self.lacks(alike)

    def lacks(self, alike: _Entry) -> bool:
        """Whether the other entry has a cause that this one does not."""
        if self.causes is None:
            return False
        return bool(
            Counter(map(_comparable_tokens, alike.causes or ()))
            - Counter(map(_comparable_tokens, self.causes))
        )


def identity(path: str, function: str | None, rule: str, code: str) -> tuple[str, ...]:
    """The key that makes a finding the same one in another version of the file."""
    return path, function or "", rule, "".join(code.split())


def format_baseline(path: str, findings: Iterable[Finding]) -> str:
    """The text of a baseline that is to be kept at `path`: sorted, with one finding on each line."""
    rows = [f"    {json.dumps(entry._asdict())}" for entry in sorted(_entries(findings, path))]
    listing = "[\n" + ",\n".join(rows) + "\n  ]" if rows else "[]"
    return f'{{\n  "version": {_VERSION},\n  "findings": {listing}\n}}\n'


def may_become_baseline(path: str) -> bool:
    """Whether the file is missing, empty or a baseline, even a damaged one or one of another version."""
    try:
        with open(path, "rb") as file:
            text = file.read().removeprefix(b"\xef\xbb\xbf").strip()
    except OSError:
        return not os.path.exists(path)
    try:
        document = json.loads(text)
    except (ValueError, RecursionError):  # such as the marks of a merge conflict
        return not text or bool(re.match(_OPENING, text))
    return isinstance(document, dict) and document.keys() == {"version", "findings"}


class Baseline:
    """The entries of a baseline file. Making one reads the file, and may raise `SettingsError`."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._accepted = _read(path)

    def apply(self, report: Report) -> Report:
        """The report without the findings that the baseline records."""
        entries = _entries(report.findings, self._path)
        unspent: dict[tuple[str, ...], list[_Entry]] = {}
        for accepted in self._accepted:
            unspent.setdefault(accepted.key, []).append(accepted)
        old: set[int] = set()
        for matches in (_Entry.is_same_as, _Entry.covers):
            for index, entry in enumerate(entries):
                alike = [] if index in old else unspent.get(entry.key, [])
                if spent := next((accepted for accepted in alike if matches(accepted, entry)), None):
                    alike.remove(spent)
                    old.add(index)
        for index, finding in enumerate(report.findings):
            if index not in old and (
                self._spend_earlier_form(finding, unspent) or _spend_in_file(finding, entries[index], unspent)
            ):
                old.add(index)
        new = tuple(finding for index, finding in enumerate(report.findings) if index not in old)
        return replace(report, findings=new, baselined=len(old))

    def _spend_earlier_form(self, finding: Finding, unspent: dict[tuple[str, ...], list[_Entry]]) -> bool:
        """Use up an entry of the first release that records this fault as that release reported it."""
        for entry in _entries(earlier_forms(finding), self._path):
            for accepted in unspent.get(entry.key, []):
                if accepted.causes is None and accepted.covers(entry):
                    unspent[entry.key].remove(accepted)
                    return True
        return False


def _spend_in_file(finding: Finding, entry: _Entry, unspent: dict[tuple[str, ...], list[_Entry]]) -> bool:
    """Use up any entry of a file for the note on what it lacks, whose places change as more is supplied."""
    for (path, _, rule, _), alike in unspent.items() if finding.lacks and finding.level == "note" else ():
        if alike and (path, rule) == (entry.path, entry.rule):
            alike.pop()
            return True
    return False


def _entries(findings: Iterable[Finding], baseline_path: str) -> list[_Entry]:
    folder = os.path.realpath(os.path.dirname(baseline_path) or ".")
    return [
        _Entry(
            relative_path(finding.location.path, folder).replace(os.sep, "/"),
            finding.function or "",
            finding.rule,
            finding.level,
            finding.location.code,
            _first_related_line(finding),
            _causes(finding),
        )
        for finding in findings
    ]


def _first_related_line(finding: Finding) -> str:
    """The line of the finding's first other place, if it has one."""
    others = (at.code for at in (*finding.related, *reversed(finding.flow)))
    return next((code for code in others if code != finding.location.code), "")


def _causes(finding: Finding) -> tuple[str, ...]:
    """The code at each related place, but for the calls that launch the kernel, which are no part of it."""
    places = (at for at in finding.related if not (finding.kernel and at.label == _LAUNCH_LABEL))
    return tuple(sorted(map(_marked_code, places)))


def _marked_code(at: Location) -> str:
    """The code that a location covers, on one line and without comments."""
    lines = list(at.excerpt)
    if len(lines) == at.end_line - at.line + 1:
        lines[-1] = lines[-1][: at.end_column - 1]
    return " ".join(re.sub(_COMMENT, " ", "\n".join(lines)[at.column - 1 :]).split())


def _comparable_tokens(code: str) -> tuple[str, ...]:
    """The tokens of some code, less what a harmless edit changes: names of variables, brackets and quotes."""
    unnamed = re.sub(
        r"\b(?!(?:return|break|continue|goto)\b)[^\W\d]\w*\b(?!\s*\()", "_", code.replace("\\n", " ")
    )
    return tuple(re.findall(r"""\w+|[^\w\s(){};"\\]""", unnamed)[:_COMPARED_TOKENS])


def _read_entry(row: Any) -> _Entry:
    """The entry in one row of the file. Raises `TypeError` or `KeyError` for anything else."""
    path, function, rule, level, code, cause = (row[name] + "" for name in _Entry._fields[:-1])
    causes = tuple(text + "" for text in row["causes"]) if "causes" in row else None
    return _Entry(path, function, rule, level, code, cause, causes)


def _read(path: str) -> list[_Entry]:
    advice = f"write it with --write-baseline {path}"
    if not os.path.isfile(path):
        raise SettingsError(f"the baseline {path} does not exist or is not a file; {advice}")
    try:
        with open(path, "rb") as file:
            document = json.load(file)
        version = document["version"]
        rows = document["findings"] if version == _VERSION else []
        entries = list(map(_read_entry, rows))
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

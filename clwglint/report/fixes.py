"""Fixes for people to read: what one would change, how many there are, and the diff of a file."""

from __future__ import annotations

import os
from collections.abc import Iterator

from clwglint.driver.results import Report
from clwglint.findings import Fix


def describe_fix(fix: Fix, beside: str) -> tuple[str, str]:
    """A heading and a sentence for a fix of a finding in the file `beside`."""
    at = min((edit.location for edit in fix.edits), key=lambda location: location.place)
    first = next(edit for edit in fix.edits if edit.location is at)
    line = at.line + first.text.startswith("\n")
    where = f"line {line}" if at.path == beside else f"{at.path}:{line}"
    return "fix" if fix.is_safe else "unsafe fix", f"{fix.title}, at {where}"


def fixes_line(report: Report) -> list[str]:
    """How many findings were fixed, and how many could be; nothing if there are neither."""
    fixes = [finding.fix for finding in report.findings if finding.fix]
    safe = sum(fix.is_safe for fix in fixes)
    clauses = {
        f"{report.fixed} fixed": report.fixed,
        f"{safe} fixable with --fix": safe,
        f"{len(fixes) - safe} fixable with --fix --unsafe-fixes": len(fixes) - safe,
    }
    said = ", ".join(text for text, number in clauses.items() if number)
    return [f"Fixes: {said}."] if said else []


def unified_diff(path: str, old: bytes, new: bytes) -> Iterator[bytes]:
    """The lines of a diff that `patch -p0` applies, in the file's own encoding and line endings."""
    import difflib
    from io import BytesIO

    name = os.fsencode(path)
    if not path.isprintable() or '"' in path or "\\" in path:
        name = b'"%s"' % b"".join(b"%c" % c if c >= 32 and c not in b'"\\' else b"\\%03o" % c for c in name)
    name += b"\t" * (b" " in name)
    before, after = BytesIO(old).readlines(), BytesIO(new).readlines()
    for line in difflib.diff_bytes(difflib.unified_diff, before, after, name, name):
        yield line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n"

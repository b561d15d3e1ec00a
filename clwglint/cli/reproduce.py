"""`clwglint check --reproduce`: writes the runs for Oclgrind, and says how to start each."""

from __future__ import annotations

import os
import shlex
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from hashlib import blake2b

from clwglint.cli.output import complain, write_output
from clwglint.driver.atomic import write_atomically
from clwglint.driver.inputs.files import Found
from clwglint.findings import Finding
from clwglint.report.escape import printable
from clwglint.reproduce.reproductions import Reproduction, reproductions
from clwglint.settings.lookup import Settings

_MARK = "Written by clwglint --reproduce, which replaces this file only while it is unchanged:"


def write_reproductions(
    folder: str, findings: Sequence[Finding], found: Found, settings: Settings, *, to_stdout: bool
) -> bool:
    """Write a pair of files for each finding that allows it. Returns whether all of those were written."""
    is_whole = True
    # What an earlier run wrote may lie among the files that were checked.
    originals = [finding for finding in findings if not _is_ours(finding.location.path)]
    for made in reproductions(originals, found, settings):
        if not made.why_not and (failure := _write(folder, made)):
            complain(failure)
            is_whole = False
            continue
        text = "".join(f"{printable(line)}\n" for line in _lines(folder, made))
        if to_stdout:
            write_output(text)
        else:
            print(text, end="", file=sys.stderr)  # not wrapped, so that the command can be copied
    return is_whole


def _lines(folder: str, made: Reproduction) -> Iterator[str]:
    at = made.finding.location
    subject = f"{made.finding.rule} at {at.path}:{at.line}"
    if made.why_not:
        yield f"No reproduction of {subject}: {made.why_not}."
        return
    remarks = f" ({'; '.join(made.remarks)})" if made.remarks else ""
    yield f'To see {subject}, look for "{made.symptom}" in the output of this{remarks}:'
    place = os.path.join(os.curdir, folder) if folder.startswith("-") else folder
    yield f"  (cd {shlex.quote(place)} && {shlex.join(made.command)})"


def _write(folder: str, made: Reproduction) -> str | None:
    """Write both files, or return why not."""
    finding, at = made.finding, made.finding.location
    about = [f"{at.path}:{at.line}:{at.column}: {finding.rule}: {finding.message}.", shlex.join(made.command)]
    files = {
        os.path.join(folder, f"{made.name}.cl"): ("//", made.source),
        os.path.join(folder, f"{made.name}.sim"): ("#", made.simulation),
    }
    for path in files:
        if os.path.lexists(path) and (os.path.islink(path) or not _is_ours(path)):
            return f"will not write {path}: --reproduce did not write it, or it has been edited since"
    for path, (comment, text) in files.items():
        body = "".join(f"{comment} {printable(line)}\n" for line in about) + text
        data = body.encode("utf-8", "backslashreplace")
        try:
            write_atomically(path, f"{comment} {_seal(data)}\n".encode() + data)
        except OSError as error:
            return f"cannot write {path}: {error.strerror}"
    return None


def _seal(data: bytes) -> str:
    return f"{_MARK} {blake2b(data, digest_size=6).hexdigest()}"


def _is_ours(path: str) -> bool:
    """Whether a file is just as this command wrote it."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as file:
            first = file.readline(2 * len(_MARK))
            return _MARK.encode() in first and first.endswith(f"{_seal(file.read())}\n".encode())
    return False

"""What `clwglint check` prints for `--diff`, and for `--fix` on standard input."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from clwglint.cli.output import complain, is_terminal, tell, wants_colour, write_bytes
from clwglint.report.escape import printable
from clwglint.report.fixes import unified_diff
from clwglint.report.summary import count

if TYPE_CHECKING:
    from clwglint.driver.fixing.rounds import Change
    from clwglint.driver.inputs.files import Found
    from clwglint.driver.results import Report

_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_diff(report: Report, changes: Sequence[Change], output: str | None) -> int:
    """Print what the fixes would change, and return the exit code."""
    lines: Iterable[bytes] = (line for change in changes for line in unified_diff(*change))
    if output in (None, "-") and is_terminal(sys.stdout):
        lines = map(_for_terminal, lines)
    write_bytes(b"".join(lines), output)
    for warning in report.warnings:
        complain(warning, "warning")
    for error in report.errors:
        complain(error.message)
    unsafe = sum(bool(finding.fix and not finding.fix.is_safe) for finding in report.findings)
    more = f" ({unsafe} more with --unsafe-fixes)" if unsafe else ""
    tell(f"Would fix {count(report.fixed, 'finding')}{more}, and leave {len(report.findings)}.")
    return 2 if report.errors else int(bool(changes))


def print_piped_text(found: Found, changes: Sequence[Change]) -> bool:
    """Print the text that was piped in, with its fixes, even if it was not checked. False if none was."""
    if found.piped is not None:
        write_bytes(changes[0].new if changes else found.piped)
    return found.piped is not None


def _for_terminal(line: bytes) -> bytes:
    pieces = line.decode(errors="replace").rstrip("\r\n").split("\n")
    text = "\n".join("\t".join(map(printable, piece.split("\t"))) for piece in pieces)
    if wants_colour(sys.stdout) and text[:1] in _COLOURS:
        text = click.style(text, fg=_COLOURS[text[0]])
    return f"{text}\n".encode()

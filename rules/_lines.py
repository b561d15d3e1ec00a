"""How a message refers to a line."""

from __future__ import annotations

from pathlib import PurePath

from clwglint.findings import Location
from clwglint.source import Span


def line_of(span: Span, seen_from: Location) -> str:
    """`line 12`, or `line 12 of sort.h` if that is not the file of the finding."""
    at = span.at()
    return f"line {at.line}" + ("" if at.path == seen_from.path else f" of {PurePath(at.path).name}")

"""Where a command's text goes."""

from __future__ import annotations

import os
import sys
from typing import TextIO

from clwglint.report.escape import printable
from clwglint.settings.values import SettingsError


def is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def complain(message: str, level: str = "error") -> None:
    print(f"clwglint: {level}: {printable(message)}", file=sys.stderr)


def write_output(text: str, path: str | None = None) -> None:
    """To `path`, or else to standard output, whatever characters that can encode."""
    if path is None or path == "-":
        remaining = memoryview(text.encode(sys.stdout.encoding or "utf-8", "backslashreplace"))
        while remaining:  # an unbuffered stream may take only a part
            remaining = remaining[sys.stdout.buffer.write(remaining) :]
        sys.stdout.flush()
        return
    try:
        os.makedirs(os.path.dirname(path) or ".", exist_ok=True)
        with open(path, "w", encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from None

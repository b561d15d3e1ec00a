"""Turns a report into what one document shows: places in the editor's units, messages and actions."""

from __future__ import annotations

import io
import os
import re
import tokenize
from collections.abc import Container, Iterator
from contextlib import suppress
from functools import cache

from clwglint.driver.results import Report
from clwglint.editor.records import Action, Notice, Place, Position, Request
from clwglint.findings import Finding, Location
from clwglint.source import MAX_FILE_BYTES, unsaved_content

_UNITS = {"utf-8": ("utf-8", 1), "utf-16": ("utf-16-le", 2), "utf-32": ("utf-32-le", 4)}
_BOM = "\ufeff"


def lines_of(text: str) -> list[str]:
    """The lines of a text. Unlike in `splitlines`, a form feed or U+2028 ends none, as for an editor."""
    return re.split(r"\r\n?|\n", text)


def width(text: str, encoding: str) -> int:
    """The columns that an editor counts for some text."""
    codec, unit = _UNITS[encoding]
    return len(text.encode(codec, "replace")) // unit


class Notices:
    """Makes the notices of one document, and reads each file that they lead to once."""

    def __init__(self, request: Request) -> None:
        self._path, self._encoding = request.path, request.encoding
        self._real = cache(os.path.realpath)
        self._text = cache(self._read)
        self._lines = cache(lambda path: lines_of(self._text(path)))

    def of_report(self, report: Report, neighbours: Container[str]) -> Iterator[Notice]:
        """The findings that lie in the document or lead to it, and whatever could not be checked."""
        kernels = {kernel.name for kernel in report.coverage if self._real(kernel.path) == self._path}
        for finding in report.findings:
            places = (finding.location, *finding.related, *reversed(finding.flow))
            if own := next((at for at in places if self._real(at.path) == self._path), None):
                yield self._notice(finding, self._place(own))
            elif self._real(finding.location.path) not in neighbours:
                include = self._include_of(finding.location.path)
                if include or finding.kernel in kernels or not neighbours:
                    yield self._notice(finding, include or self._whole_line(0))
        for error in report.errors:
            is_own = error.path is None or self._real(error.path) == self._path
            yield self.failure(error.message)._replace(level="error" if is_own else "warning")

    def failure(self, message: str) -> Notice:
        """An error on the first line, for what could not be checked."""
        return Notice(self._whole_line(0), "error", message)

    def _notice(self, finding: Finding, place: Place) -> Notice:
        """The notice for a finding, shown at `place`, with its fix and its suppression as actions."""
        at, message = finding.location, finding.message
        related = [*finding.related, *(step for step in finding.flow if step.place != at.place)]
        actions = []
        if fix := finding.fix:
            edits = [self._edit(self._place(edit.location), edit.text) for edit in fix.edits]
            title = fix.title[:1].upper() + fix.title[1:] + ("" if fix.is_safe else " (unsafe)")
            actions.append(Action(title, edits, is_preferred=fix.is_safe))
        if self._real(at.path) == self._path:
            actions += self._suppression(finding.rule, at.line - 1)
        else:
            message = f"{at.path}:{at.line}: {message}"
            related.insert(0, at)
        details = [*finding.evidence, *([("help", finding.help)] if finding.help else [])]
        return Notice(
            place,
            finding.level,
            "\n".join((message, *(f"{label}: {text}" for label, text in details))),
            finding.rule,
            [(self._place(other), other.label or "see also") for other in related],
            actions,
            may_have_fix=bool(finding.proposals),
        )

    def _suppression(self, rule: str, line: int) -> Iterator[Action]:
        """The action that puts a suppression above a line, in a comment that is valid there."""
        lines, directive = self._lines(self._path), f"clwglint: ignore[{rule}]"
        is_continued = line > 0 and lines[line - 1].endswith("\\")
        comment = f"/* {directive} */ \\" if is_continued else f"// {directive}"
        if self._path.lower().endswith(".py") and not _is_in_string(lines, line):
            if is_continued:
                return
            comment = f"# {directive}"
        code = lines[line].removeprefix(_BOM)
        indent, start = code[: len(code) - len(code.lstrip(" \t"))], self._position(self._path, line + 1, 1)
        edit = self._edit(Place(self._path, start, start), f"{indent}{comment}\n")
        yield Action(f"Suppress {rule} on this line", [edit])

    def _edit(self, place: Place, text: str) -> tuple[Place, str]:
        """An edit whose line endings are those of its file."""
        return place, text.replace("\n", "\r\n") if "\r\n" in self._text(place.path) else text

    def _include_of(self, path: str) -> Place | None:
        """The line of the document that includes a file of this name, if there is one."""
        names = re.compile(rf'\s*#\s*include.*["</]{re.escape(os.path.basename(path))}[">]').match
        return next(
            (self._whole_line(at) for at, line in enumerate(self._lines(self._path)) if names(line)), None
        )

    def _whole_line(self, line: int) -> Place:
        return Place(self._path, (line, 0), (line, width(self._lines(self._path)[line], self._encoding)))

    def _place(self, at: Location) -> Place:
        path = self._real(at.path)
        start, end = (
            self._position(path, at.line, at.column),
            self._position(path, at.end_line, at.end_column),
        )
        return Place(path, start, end)

    def _position(self, path: str, line: int, column: int) -> Position:
        """A finding's line and column, which count from 1, as the editor counts them."""
        text = "".join(self._lines(path)[line - 1 : line])
        column += text.startswith(_BOM) and line == 1  # findings do not count it
        return line - 1, width(text[: column - 1], self._encoding) + max(column - 1 - len(text), 0)

    def _read(self, path: str) -> str:
        """The text as the editor has it, or will have it once it opens the file."""
        if (data := unsaved_content(path)) is not None:
            return data.decode(errors="replace")
        if os.path.isfile(path):
            with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace", newline="") as file:
                return file.read(MAX_FILE_BYTES)
        return ""


def _is_in_string(lines: list[str], line: int) -> bool:
    """Whether a line of Python, counted from 0, starts within a string."""
    with suppress(tokenize.TokenError, SyntaxError):
        tokens = tokenize.generate_tokens(io.StringIO("\n".join(lines)).readline)
        return any(token.start[0] <= line < token.end[0] for token in tokens)
    return False

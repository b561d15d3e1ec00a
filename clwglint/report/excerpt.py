"""Draws lines of one file with labelled underlines.

Positions are worked out in terminal cells, so tabs, wide characters and escapes stay aligned.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clwglint.findings import Location
from clwglint.report.escape import paint, printable
from clwglint.report.terminal import cell_width

FRAME_COLOUR = "blue"
_TAB = 4
_LONGEST_LINE = 140  # characters; of a longer line, only the part around a mark is drawn
_CONTEXT = 30
_CUT = "..."


class Mark(NamedTuple):
    at: Location
    label: str
    is_primary: bool


def draw_excerpt(marks: Sequence[Mark], margin: int, colour: bool, primary_colour: str) -> Iterator[str]:
    """A mark over several lines is underlined on its first, and what it has of the others follows."""
    texts = {mark.at.line + index: text for mark in marks for index, text in enumerate(mark.at.excerpt)}
    bar = paint("|", colour, FRAME_COLOUR)
    previous = None
    for number in sorted(texts):
        if previous is not None and number > previous + 1:
            yield paint(_CUT, colour, FRAME_COLOUR)
        previous = number
        text, on_line = (
            texts[number],
            sorted((m for m in marks if m.at.line == number), key=lambda m: m.at.place),
        )
        for start, in_view in _views(text, on_line):
            shown = _clip(text, start)
            yield f"{paint(f'{number:>{margin}}', colour, FRAME_COLOUR)} {bar} {_expand(shown)}".rstrip()
            for mark in in_view:
                indent, underline = _underline(mark, text, shown, start)
                drawn = f"{underline} {printable(mark.label)}".rstrip()
                tint = primary_colour if mark.is_primary else FRAME_COLOUR
                yield f"{' ' * margin} {bar} {' ' * indent}{paint(drawn, colour, tint)}"


def _views(text: str, marks: Sequence[Mark]) -> list[tuple[int, list[Mark]]]:
    """Where each drawing of a line starts, with its marks: one drawing, unless the line is long."""
    views: list[tuple[int, list[Mark]]] = []
    for mark in marks:
        offset = mark.at.column - 1
        if views and (len(text) <= _LONGEST_LINE or offset < views[-1][0] + _LONGEST_LINE - _CONTEXT):
            views[-1][1].append(mark)
        else:
            fits = len(text) <= _LONGEST_LINE or offset < _LONGEST_LINE - _CONTEXT
            views.append((0 if fits else offset - _CONTEXT, [mark]))
    return views or [(0, [])]


def _clip(text: str, start: int) -> str:
    end = start + _LONGEST_LINE
    return (_CUT if start else "") + text[start:end] + (_CUT if end < len(text) else "")


def _underline(mark: Mark, text: str, shown: str, start: int) -> tuple[int, str]:
    at, shift = mark.at, (len(_CUT) if start else 0) - start
    end = at.end_column - 1 if at.end_line == at.line else len(text.rstrip())
    indent = cell_width(_expand(shown[: at.column - 1 + shift]))
    length = cell_width(_expand(shown[: max(end + shift, 0)])) - indent
    return indent, ("^" if mark.is_primary else "-") * max(length, 1)


def _expand(text: str) -> str:
    *before_tabs, last = map(printable, text.split("\t"))
    return "".join(part + " " * (_TAB - cell_width(part) % _TAB) for part in before_tabs) + last

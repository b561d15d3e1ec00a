"""Draws lines of one file with labelled underlines.

Positions are worked out in terminal cells, so tabs, wide characters and escapes stay aligned.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clwglint.findings import Location
from clwglint.report.escape import paint, printable
from clwglint.report.terminal import cell_width, characters_within, wrap

FRAME_COLOUR = "blue"
_TAB = 4
_LONGEST_LINE = 140  # with no terminal; of a longer line, only the part around a mark is drawn
_CONTEXT = 30
_NARROWEST_LABEL = 30
_CUT = "..."


class Mark(NamedTuple):
    at: Location
    label: str
    is_primary: bool


class _Underline(NamedTuple):
    """A mark, as characters of its line once tabs and escapes are expanded."""

    start: int
    end: int
    mark: Mark


def draw_excerpt(
    marks: Sequence[Mark], margin: int, colour: bool, primary_colour: str, width: int | None = None
) -> Iterator[str]:
    """The marked lines, within `width`. A mark over several lines is underlined on its first."""
    texts = {mark.at.line + index: text for mark in marks for index, text in enumerate(mark.at.excerpt)}
    bar = paint("|", colour, FRAME_COLOUR)
    room = width and width - margin - len(" | ")
    previous = None
    for number in sorted(texts):
        if previous is not None and number > previous + 1:
            yield paint(_CUT, colour, FRAME_COLOUR)
        previous = number
        line = _expand(texts[number]).rstrip()
        on_line = sorted((mark for mark in marks if mark.at.line == number), key=lambda mark: mark.at.place)
        for start, end, underlines in _views(line, [_underline(m, texts[number]) for m in on_line], room):
            before = _CUT if start else ""
            shown = before + line[start:end] + (_CUT if end < len(line) else "")
            yield f"{paint(f'{number:>{margin}}', colour, FRAME_COLOUR)} {bar} {shown}".rstrip()
            for first, last, mark in underlines:
                indent, length = (
                    cell_width(before + line[start:first]),
                    cell_width(line[first : min(last, end)]),
                )
                stroke = " " * indent + ("^" if mark.is_primary else "-") * max(length, 1)
                for row in _labelled(stroke, printable(mark.label), room):
                    drawn = paint(row.strip(), colour, primary_colour if mark.is_primary else FRAME_COLOUR)
                    yield f"{' ' * margin} {bar} {' ' * (len(row) - len(row.lstrip()))}{drawn}"


def _underline(mark: Mark, text: str) -> _Underline:
    at = mark.at
    end = at.end_column - 1 if at.end_line == at.line else len(text.rstrip())
    return _Underline(len(_expand(text[: at.column - 1])), len(_expand(text[:end])), mark)


def _views(
    line: str, underlines: list[_Underline], room: int | None
) -> list[tuple[int, int, list[_Underline]]]:
    """The start, the end and the marks of each drawing of a line: one drawing, unless the line is long."""
    if cell_width(line) <= (room - 1 if room else _LONGEST_LINE):
        return [(0, len(line), underlines)]
    cells = room - 2 * len(_CUT) if room else _LONGEST_LINE

    def end_from(start: int) -> int:
        return start + characters_within(line[start : start + cells], cells)

    views: list[tuple[int, int, list[_Underline]]] = []
    for underline in underlines:
        length = cell_width(line[underline.start : underline.end])
        last = min(underline.end, underline.start + cells // 3, len(line))
        if views and (last if length > cells // 2 else min(underline.end, len(line))) <= views[-1][1]:
            views[-1][2].append(underline)
            continue
        context = min(_CONTEXT, max((cells - length) // 2, len(_CUT)))
        before = characters_within(line[max(underline.start - context, 0) : underline.start][::-1], context)
        start = 0 if underline.end <= end_from(0) or underline.start <= before else underline.start - before
        views.append((start, end_from(start), [underline]))
    start = len(line) - len(line.lstrip()) if room else 0
    return views or [(start, end_from(start), [])]


def _labelled(stroke: str, label: str, room: int | None) -> list[str]:
    """The rows of an underline and its label, which goes below if there is too little room beside it."""
    if not label:
        return [stroke]
    if room is None or room - len(stroke) - 1 >= min(cell_width(label), _NARROWEST_LABEL):
        return wrap(label, room, f"{stroke} ", " " * (len(stroke) + 1))
    indent = " " * max(min(len(stroke) - len(stroke.lstrip()), room - cell_width(label)), 0)
    return [stroke, *wrap(label, room, indent, indent)]


def _expand(text: str) -> str:
    *before_tabs, last = map(printable, text.split("\t"))
    return "".join(part + " " * (_TAB - cell_width(part) % _TAB) for part in before_tabs) + last

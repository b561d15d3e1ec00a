"""Turns a change to a source's text into an edit of the file in which that text was written."""

from __future__ import annotations

import re
from typing import TypeAlias

from clwglint.findings import Edit
from clwglint.source import Source, Span

Edits: TypeAlias = tuple[Edit, ...]  # empty if the change cannot be made

# What may stand between two lines of one string. No comma: the host may count the strings of an array.
_LINE_BREAK = r"""(?:\\n|\n)[\s"'\\+]*"""
_SPECIAL_IN_STRINGS = r"""["'\\%$]"""


def replace_code(span: Span, text: str) -> Edits:
    """Put `text` in place of a span, which may be empty. For the code of a macro, that is its whole use."""
    source, start, end, _ = span
    if source.host is None:
        return (Edit(span.at(), text),)
    if re.search(_SPECIAL_IN_STRINGS, text):
        return ()
    if start < end:
        pieces = _written_pieces(source, start, end)
    elif _written_length(source, start):
        pieces = [Span(source.file_at(start), source.host_offsets[start], source.host_offsets[start])]
    else:
        pieces = [piece._replace(start=piece.end) for piece in _written_pieces(source, start - 1, start)]
    spelt = _as_in_host(source, start, text)
    return tuple(Edit(piece.at(), "" if index else spelt) for index, piece in enumerate(pieces))


def insert_code(source: Source, offset: int, text: str) -> Edits:
    return replace_code(Span(source, offset, offset), text)


def together(*parts: Edits) -> Edits:
    """All the edits, or none if one part cannot be made."""
    return tuple(edit for part in parts for edit in part) if all(parts) else ()


def _written_pieces(source: Source, start: int, end: int) -> list[Span]:
    """Where the host spells out these characters; nothing unless it spells out each of them."""
    pieces: list[Span] = []
    for offset in range(start, end):
        if not (length := _written_length(source, offset)):
            return []
        file, at = source.file_at(offset), source.host_offsets[offset]
        if pieces and (pieces[-1].source, pieces[-1].end) == (file, at):
            at = pieces.pop().start
        pieces.append(Span(file, at, source.host_offsets[offset] + length))
    return pieces


def _written_length(source: Source, offset: int) -> int:
    """The length of a character's spelling in the host; 0 if it is computed, or is used more than once."""
    if not 0 <= offset < len(source.text):
        return 0
    char, file, at = source.text[offset], source.file_at(offset), source.host_offsets[offset]
    offsets, uses, found = source.host_offsets, 0, -1
    for _ in range(offsets.count(at)):
        found = offsets.index(at, found + 1)
        uses += found < len(source.text) and source.file_at(found) is file
    if char in "{}" and _doubles_braces(source, offset):
        char *= 2
    spellings = (char, {"\n": "\\n", "\t": "\\t"}.get(char, char))
    return next((len(each) for each in spellings if uses == 1 and file.text.startswith(each, at)), 0)


def _as_in_host(source: Source, offset: int, text: str) -> str:
    """`text` with its line breaks, tabs and braces spelt as the string around this offset spells them."""
    if _doubles_braces(source, offset):
        text = text.replace("{", "{{").replace("}", "}}")
    line_break = _line_break(source, offset)
    if line_break is None:
        return re.sub(r"\s*\n\s*|\t", " ", text)
    return (text.replace("\t", "\\t") if line_break[0] == "\\" else text).replace("\n", line_break)


def _line_break(source: Source, offset: int) -> str | None:
    """What the host writes from the end of the nearest line to the start of the next."""
    ends = (source.text.rfind("\n", 0, offset), source.text.find("\n", offset))
    end = min((each for each in ends if each >= 0), key=lambda each: abs(each - offset + 0.5), default=None)
    if end is None or source.file_at(end) is not source.file_at(offset):
        return None
    text, at = source.file_at(end).text, source.host_offsets[end]
    between = text[at : source.host_offsets[end + 1]]
    if re.fullmatch(_LINE_BREAK, between):
        return between
    return next((each for each in ("\\n", "\n") if text.startswith(each, at)), None)


def _doubles_braces(source: Source, offset: int) -> bool:
    """Whether the last brace up to this offset is written twice, as in a format string."""
    last = max(source.text.rfind(brace, 0, offset + 1) for brace in "{}")
    if last < 0:
        return False
    pair, at = source.text[last] * 2, source.host_offsets[last]
    is_doubled = pair in source.file_at(last).text[max(at - 1, 0) : at + 2]
    return is_doubled and pair not in source.text[max(last - 1, 0) : last + 2]

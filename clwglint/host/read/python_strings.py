"""Reads Python's string literals from the source text, since `ast` does not say where each character was."""

from __future__ import annotations

import re
from collections.abc import Iterator

from clwglint.host import text
from clwglint.host.text import Text

_OPENING = re.compile(r"""#[^\n]*|(?P<prefix>[a-zA-Z]{0,2})(?P<quote>'''|\"\"\"|'|")""")
_FIELD_TOKEN = re.compile(r"""'[^'\n]*'|"[^"\n]*"|[{}]""")


def literal_parts(source: str, start: int, end: int) -> Iterator[Text | int]:
    """The text of adjacent literals. In place of each field of an f-string comes its offset."""
    position = start
    while match := _OPENING.search(source, position, end):
        position = match.end()
        if not match["quote"]:
            continue
        prefix, quote = match["prefix"].lower(), match["quote"]
        fields = r"|\{\{|\}\}|\{" if "f" in prefix else ""
        landmark = re.compile(rf"\\N\{{[^}}]*\}}|\\[^{{}}]|{quote}{fields}")
        copied = position
        while found := landmark.search(source, position, end):
            position = found.end()
            if found[0][0] == "\\":
                continue
            doubled = found[0] in ("{{", "}}")
            piece = text.written(source[copied : found.start() + doubled], copied)
            yield piece if "r" in prefix else text.unescape(piece)
            if found[0] == quote:
                break
            if not doubled:
                yield found.start()
                position = _field_end(source, position, end)
            copied = position


def _field_end(source: str, position: int, end: int) -> int:
    depth = 1
    for match in _FIELD_TOKEN.finditer(source, position, end):
        depth += (match[0] == "{") - (match[0] == "}")
        if depth == 0:
            return match.end()
    return end

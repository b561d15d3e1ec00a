"""Kernel files that are wrapped as a C++ string, so that a host program can `#include` them.

The wrapping is overwritten with blanks, which keeps every position as it was.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from clwglint.frontend.tokens import COMMENT, QUOTED

_MACRO_OPENER = re.compile(r"^(?:[\w \t*:&\[\]]++=)?[ \t]*+(\w++)[ \t]*+\((?=\s*(?:$|/|_*kernel\b))", re.M)
# The patterns that few files need are compiled on first use.
_RAW_OPENER = rf'{COMMENT}|\bR"(?P<delimiter>[^\s()"\\]{{0,16}})\(|{QUOTED}'
_OPENING_QUOTE = r'=[ \t]*"[ \t]*\n'
_OPEN_STRING = rf"(?:static\s+)?(?:const\s+)?char\b[\w \t*\[\]]+{_OPENING_QUOTE}"
_OPEN_STRING_END = r'(?m)^[^"\n]*?((?:\\n)?"[ \t]*;)'
_BRACKETS = rf"{COMMENT}|{QUOTED}|[();#]|\\n"
_ASSIGNED_TO = r"[\w \t*:&\[\]]+=\s*"
_TERMINATOR = r"(?:\s*[;,])?"


def unwrap(text: str) -> str:
    pieces, done = [], 0
    raw_strings = list(_raw_string_wrapping(text)) if 'R"' in text else []
    open_strings = list(_open_string_wrapping(text)) if re.search(_OPENING_QUOTE, text) else []
    for start, end in raw_strings or open_strings or _macro_wrapping(text):
        pieces += [text[done:start], re.sub(r".", " ", text[start:end])]
        done = end
    return "".join([*pieces, text[done:]])


def _raw_string_wrapping(text: str) -> Iterator[tuple[int, int]]:
    position = done = 0
    while opener := re.compile(_RAW_OPENER).search(text, position):
        position = opener.end()
        if opener["delimiter"] is None:
            continue
        closer = f'){opener["delimiter"]}"'
        end = text.find(closer, position)
        if end < 0:
            return
        yield _declaration_start(text, done, opener.start()), position
        position = done = _past_terminator(text, end + len(closer))
        yield end, done


def _open_string_wrapping(text: str) -> Iterator[tuple[int, int]]:
    """A plain string that runs over many lines, which the project's build turns into a valid one."""
    position = 0
    while opener := re.compile(_OPEN_STRING).search(text, position):
        closer = re.compile(_OPEN_STRING_END).search(text, opener.end())
        if closer is None:
            return
        yield opener.span()
        yield closer.span(1)
        position = closer.end()


def _macro_wrapping(text: str) -> Iterator[tuple[int, int]]:
    """`STRINGIFY( ... )`, in which a directive is written after a literal `\\n`."""
    position = 0
    while opener := _MACRO_OPENER.search(text, position):
        marks, holds_code = _enclosed(text, opener.end())
        if not marks:
            return
        *newlines, (closer, position) = marks
        if holds_code and _stringifies(opener[1], text, text[opener.end() : closer]):
            yield opener.span()
            yield from newlines
            position = _past_terminator(text, position)
            yield closer, position


def _enclosed(text: str, start: int) -> tuple[list[tuple[int, int]], bool]:
    """Each literal `\\n` and then the closing parenthesis, and whether there was code before it."""
    marks: list[tuple[int, int]] = []
    depth, holds_code = 1, False
    for match in re.compile(_BRACKETS).finditer(text, start):
        depth += (match[0] == "(") - (match[0] == ")")
        holds_code |= match[0] in (";", "#")
        if depth == 0:
            return [*marks, match.span()], holds_code
        if match[0] == "\\n":
            marks.append(match.span())
    return [], False


def _stringifies(name: str, text: str, content: str) -> bool:
    if "STRING" in name:
        return True
    if not re.search(r"kernel\s+void\b", content):
        return False
    definition = re.search(rf"#\s*define\s+{name}\([^)]*\)\s*(#?)", text)
    return bool(definition[1]) if definition else "#include" not in text


def _declaration_start(text: str, earliest: int, opener: int) -> int:
    """Where `const char *source =` starts, if the string is assigned so; else where the string does."""
    before = text[earliest:opener].rstrip()
    line = earliest + before.rfind("\n") + 1
    return line if re.compile(_ASSIGNED_TO).fullmatch(text, line, opener) else opener


def _past_terminator(text: str, position: int) -> int:
    match = re.compile(_TERMINATOR).match(text, position)
    return match.end() if match else position

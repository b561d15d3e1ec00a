"""Hides from the parser the valid C and C++ that it refuses, chiefly macros whose header is out of sight.

Every repair keeps the length of the text, so the tree's offsets stay those of the text as it was.
"""

from __future__ import annotations

import re
from collections.abc import Callable

_MACRO = r"_{0,2}[A-Z][A-Z0-9_]+\b"
_ARGUMENTS = r"\((?:[^(){};]|\((?:[^(){};]|\([^(){};]*\))*+\))*+\)"  # nested up to three deep
_IS_MACRO = re.compile(rf"{_MACRO}|__(?:stdcall|cdecl|fastcall|forceinline|restrict(?:__)?)\b")
_NOT_TYPES = re.compile(
    r"static|extern|inline|const|constexpr|volatile|virtual|explicit|friend|register|typedef|typename"
    r"|struct|class|enum|union|return|else|do|case|new|delete|throw|goto|sizeof|using|namespace|operator"
    r"|public|private|protected|final|override|noexcept|and|or|not"
)
_ARITHMETIC = re.compile(r"unsigned|signed|short|long|int|char|double")
_WORD = re.compile(r"[A-Za-z_][\w:]*")

# `class API Runner {`. The parser takes this for a function, so no error shows it.
_CLASS_HEAD = re.compile(
    rf"(?:class\s+|struct\s+(?=\w*(?:_|API|EXPORT)))({_MACRO}(?:\s*{_ARGUMENTS})?)"
    r"\s+(?!final\b)\w+\s*(?:final\s*)?(?::(?!:)|\{)"
)


def _blank(match: re.Match[str], filler: str = "") -> str:
    """The text of a match, with `filler` and spaces in place of its first group."""
    start, end = (offset - match.start() for offset in match.span(1))
    return match[0][:start] + filler.ljust(end - start) + match[0][end:]


def _without_extra_words(match: re.Match[str]) -> str:
    """A declaration has one type and one name, so the macros beyond those are attributes."""
    words = [word for word in _WORD.finditer(match[0]) if not _NOT_TYPES.fullmatch(word[0])]
    others = [word for word in words if not _ARITHMETIC.fullmatch(word[0])]
    follows_template = match[0].startswith(">")
    extra = len(others) + (len(others) < len(words) or follows_template) - 2
    is_function = match.string[match.end() : match.end() + 8].lstrip().startswith("(")
    macros = [word for word in others[: -1 if is_function else None] if _IS_MACRO.fullmatch(word[0])]
    repaired = match[0]
    for word in macros[::-1][: max(extra, 0)]:
        repaired = repaired[: word.start()] + " " * len(word[0]) + repaired[word.end() :]
    return repaired


_REPAIRS: list[tuple[re.Pattern[str], Callable[[re.Match[str]], str]]] = [
    (re.compile(pattern, re.M), repair)
    for pattern, repair in (
        # `template class Pool<float>;`
        (r"\b((?:extern\s+)?template\s+(?!<)[^;{}]{1,400};)", _blank),
        # `REGISTER(Task, 0)` or `Q_OBJECT` between declarations, with no semicolon
        (rf"^({_MACRO}\s*{_ARGUMENTS})(?=\s+[\w}}]|\s*\Z)", _blank),
        (rf"^[ \t]*({_MACRO}) *\n(?=\s*+(?:[A-Za-z_}}]|\Z))", _blank),
        # The same in a function, where the arguments may hold calls
        (rf"^[ \t]+{_MACRO}\s*{_ARGUMENTS} *(\n)(?=\s*+[\w}}])", lambda match: _blank(match, ";")),
        # `void (CL_CALLBACK *notify)(int)`
        (rf"\(\s*({_MACRO})\s*\*\s*\w*\s*\)\s*\(", _blank),
        # `void run() NOEXCEPT {`
        (rf"\)\s*(?:const\s+)?((?:{_MACRO}\s*+(?:{_ARGUMENTS}\s*+)?){{1,4}})(?=[{{;]|= *0)", _blank),
        # `JNIEXPORT jint JNICALL run(`
        (
            r"(?:(?<!-)>[\s*&]+|(?<![\w:]))[A-Za-z_][\w:]*+(?:[\s*&]+[A-Za-z_][\w:]*+){1,8}",
            _without_extra_words,
        ),
        # `program->operator()()`
        (r"(?:\.|->)\s*(operator\s*\(\))", lambda match: _blank(match, "_" * len(match[1]))),
        # `int build(Flags flags = {})`: the default becomes an unknown name
        (r"=\s*(\{[^{};]{0,200}\})\s*[,)]", lambda match: _blank(match, "_")),
    )
]


def without_class_attributes(text: str) -> str:
    """The text, less the macros that stand between `class` and a class's name."""
    return _CLASS_HEAD.sub(_blank, text)


def repaired(text: str, errors: list[tuple[int, int]]) -> str:
    """The text, with every repair made near these ranges, which are in order and do not overlap."""
    pieces, done = list[str](), 0
    for start, end in _widened(text, errors):
        piece = text[start:end]
        for pattern, repair in _REPAIRS:
            piece = pattern.sub(repair, piece)
        pieces += text[done:start], piece
        done = end
    return "".join(pieces) + text[done:]


def _widened(text: str, errors: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Each range, taken out to the whole lines of the declarations around it; those that meet are joined."""
    ranges: list[tuple[int, int]] = []
    for start, end in errors:
        floor = ranges[-1][1] if ranges else 0
        if end < floor:
            continue
        before = max(text.rfind(mark, floor, start) for mark in ";}")
        start = max(text.rfind("\n", floor, max(before, floor)) + 1, floor)
        end = text.find("\n", text.find(";", end) % (len(text) + 1)) % (len(text) + 1)
        if ranges and start <= floor:
            start = ranges.pop()[0]
        ranges.append((start, end))
    return ranges

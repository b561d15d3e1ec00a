"""The kernel code in a file, as tokens, so that it can be compared with the text that was built."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from clwglint.host.detect import HOST_SUFFIXES, is_kernel_code, is_python
from clwglint.source import is_notebook

BREAK = "\u22ee"  # stands for the host's own code between two strings
_OTHER_HOST_SUFFIXES = (".cs", ".go", ".java", ".jl", ".js", ".m", ".mm", ".rs")
_TOKEN = re.compile(r"\w+|[^\s\\]")
_QUOTED = r'"(?P<quoted>(?:\\.|[^"\\\n])*)"'
_PYTHON_STRINGS = rf"""(?sx)
    (?P<comment> \#[^\n]* )
  | (?P<prefix>\b[rRbBuUfF]{{1,2}})?
    (?: (?P<quotes>'{{3}}|"{{3}}) (?P<long>(?:\\.|[^\\])*?) (?P=quotes)
      | {_QUOTED} | '(?P<short>(?:\\.|[^'\\\n])*)' )
"""
_C_STRINGS = rf"""(?sx)
    (?P<comment> //[^\n]* | /\*.*?\*/ | '(?:\\.[^'\n]{{0,8}}|[^'\\\n])' )
  | (?P<prefix>R)"(?P<tag>[^\s()\\"]{{0,16}})\( (?P<long>.*?) \)(?P=tag)"
  | {_QUOTED} | (?P<macro>\b[A-Z]\w*\s*\()(?=[^()]{{0,200}}\b_*kernel\s)
"""
_COMMENT = rf"""(?sx)
    "(?:\\.|[^"\\\n{BREAK}])*" | '(?:\\.|[^'\\\n])'
  | (?P<line> //(?:\\\n|[^\n{BREAK}])* ) | (?P<block> /\*[^{BREAK}]*?\*/ )
"""
# What may stand between two strings that are simply put end to end.
_JOINT = re.compile(r"[\s\\+,<]*+|\)?;?\s*+\w++\s*+(?:\.append\(|\+=|<<)\s*+")
_ESCAPES = {"n": " \n", "t": "  ", "r": "  ", "\n": "  "}


class Code:
    """Kernel code, split into tokens."""

    def __init__(self, text: str, *, has_breaks: bool = False) -> None:
        text = text if has_breaks else text.replace(BREAK, "?")
        self.with_comments = text
        self.text = re.sub(_COMMENT, _blank_comment, text)  # of the same length
        self.tokens: list[str] = _TOKEN.findall(self.text)

    @cached_property
    def starts(self) -> list[int]:
        return [token.start() for token in _TOKEN.finditer(self.text)]

    def end_of(self, index: int) -> int:
        return self.starts[index] + len(self.tokens[index])

    def starts_line(self, index: int) -> bool:
        return index == 0 or "\n" in self.text[self.end_of(index - 1) : self.starts[index]]

    @cached_property
    def strings(self) -> list[range]:
        """The tokens between one break and the next."""
        breaks = [-1, *(at for at, token in enumerate(self.tokens) if token == BREAK), len(self.tokens)]
        return [range(before + 1, after) for before, after in pairwise(breaks)]


def is_host_file(path: str, text: str) -> bool:
    is_host_language = os.path.splitext(path)[1].lower() in (*HOST_SUFFIXES, *_OTHER_HOST_SUFFIXES)
    return is_host_language and not is_kernel_code(path, text.encode(errors="replace"))


def code_in(path: str, text: str) -> Code:
    """A kernel file's code, or what a host program has in strings. Each character keeps its offset."""
    if not is_host_file(path, text):
        return Code(text)
    if is_notebook(path):
        text = _only_strings(text, _C_STRINGS).replace(BREAK, "\n")
    return Code(_only_strings(text, _PYTHON_STRINGS if is_python(path) else _C_STRINGS), has_breaks=True)


def _only_strings(text: str, pattern: str) -> str:
    parts, done = [], 0
    for start, end, is_joined, is_raw in _strings(text, re.compile(pattern)):
        parts.append(" " * (start - done) if is_joined or not done else BREAK.ljust(start - done))
        value = text[start:end].replace(BREAK, "?")
        parts.append(value if is_raw else re.sub(r"(?s)\\(.)", _unescape, value))
        done = end
    return "".join(parts).ljust(len(text))


def _strings(text: str, pattern: re.Pattern[str]) -> Iterator[tuple[int, int, bool, bool]]:
    """The start and end of each string, whether it continues the one before, and whether it is raw."""
    at, is_joined = 0, False
    while match := pattern.search(text, at):
        is_joined &= bool(_JOINT.fullmatch(text, at, match.start()))
        at, groups = match.end(), match.groupdict()
        if groups.get("macro"):  # it turns its argument into a string
            at = _closing_parenthesis(text, at)
            yield match.end(), at, False, True
        elif name := next((n for n in ("long", "quoted", "short") if groups.get(n) is not None), None):
            yield *match.span(name), is_joined, "r" in (groups["prefix"] or "").lower()
            is_joined = True


def _closing_parenthesis(text: str, start: int) -> int:
    depth = 1
    for match in re.compile(r"//[^\n]*|/\*(?s:.*?)\*/|[()]").finditer(text, start):
        depth += {"(": 1, ")": -1}.get(match[0], 0)
        if not depth:
            return match.start()
    return len(text)


def _unescape(escape: re.Match[str]) -> str:
    return _ESCAPES.get(escape[1], " " + escape[1])


def _blank_comment(match: re.Match[str]) -> str:
    """Spaces in place of a comment, even for its newlines, since a directive goes on past those."""
    return " " * len(match[0]) if match["line"] or match["block"] else match[0]

"""Strings that remember where each character was written, and the ways in which hosts build them.

A part that only running the program would tell is a *hole*. It reads as an undeclared name, which the
kernel analyses treat as an unknown.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from clwglint.source import HOLE

LONGEST = 1 << 21

_ESCAPE = re.compile(r"\\(?:[0-7]{1,3}|x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|N\{[^}]*\}|.)", re.S)
_SIMPLE_ESCAPES = dict(zip("abfnrtv\\'\"?\n", [*"\a\b\f\n\r\t\v\\'\"?", ""], strict=True))
_IN_HEAD = r"[^;{}($]{0,200}+"
_MARK_IN_HEAD = r"(?:\$\{[^{}]{0,80}+\}|\$|\{[\w.]*\}|\{[{%][^{}]{0,80}[}%]\})"
KERNEL_START = re.compile(
    r"(?=[_kK])(?:\b|(?<=\\[nt]))(?:__kernel|kernel|KERNEL)\b(?>(?:[^;{}]|\{\w+\}){0,200}?void\b)"
    rf"{_IN_HEAD}(?:{_MARK_IN_HEAD}{_IN_HEAD}){{0,8}}\("
    r"|void\s+_*kernel\s+\w+\s*\("
)
_KERNEL_BODY = re.compile(
    r"\b(?:(?:__kernel|kernel|KERNEL)\s+(?:(?:__attribute__|[A-Z_]+\b)[^;{}]{0,200}?)?void|void\s+_*kernel)"
    r"\s[^;{}]{0,8000}\)[^;(){}]{0,80}\{"
)
TAG = r"\{% (?:if|else|for|end) [^{}]*%\}"
_MARKUP = re.compile(r"\$\{[^{}]*\}|\{\{[^{};]*\}\}|(?P<tag>\{%[^{}]*%\})")


class Text(NamedTuple):
    """A string, with the place where each of its characters was written."""

    value: str
    places: Sequence[int]  # an offset in the unit for each character

    @property
    def whole(self) -> bool:
        """Whether it has no hole."""
        return HOLE not in self.value

    @property
    def holds_kernel(self) -> bool:
        """Whether it has the head of a kernel and the start of its body, perhaps as a template."""
        plain = _MARKUP.sub(lambda match: " " if match["tag"] else "X", self.value)
        return "{" in plain and _KERNEL_BODY.search(plain) is not None

    @property
    def ends_in_kernel(self) -> bool:
        """Whether it starts a kernel that it does not finish."""
        return is_unclosed(self.value) and KERNEL_START.search(self.value) is not None

    def part(self, start: int, end: int | None = None) -> Text:
        return Text(self.value[start:end], self.places[start:end])


EMPTY = Text("", ())


def is_unclosed(code: str) -> bool:
    """Whether some code has not come to a body yet, or leaves one open."""
    return "{" not in code or code.count("{") > code.count("}")


def written(value: str, start: int) -> Text:
    """Text that stands in the unit as it is, from `start` on."""
    return Text(value, range(start, start + len(value)))


def generated(value: str, place: int) -> Text:
    """Text that the program computes at one place."""
    return Text(value, (place,) * len(value))


def hole(place: int, name: str = "") -> Text:
    """Text that stands for a value which only running the program would tell."""
    return generated(HOLE + (re.sub(r"\W", "_", name, flags=re.ASCII) or str(place)), place)


def tag(words: str, place: int) -> Text:
    """Markup for a branch or a loop of the host, which the front end reads as that of a template."""
    return generated(f"{{% {words} %}}", place)


def join(parts: Iterable[Text]) -> Text:
    """The parts end to end; a hole if that is too long to follow."""
    values: list[str] = []
    places: list[int] = []
    for part in parts:
        if len(places) + len(part.value) > LONGEST:
            return hole(part.places[0])
        values.append(part.value)
        places.extend(part.places)
    return Text("".join(values), places)


def substitute(text: Text, pattern: re.Pattern[str], replace: Callable[[re.Match[str], int], Text]) -> Text:
    """The text with each match replaced. `replace` is given the match, and the place where it was written."""
    parts, end = [], 0
    for match in pattern.finditer(text.value):
        if match.end() > match.start():
            parts += [text.part(end, match.start()), replace(match, text.places[match.start()])]
            end = match.end()
    return join([*parts, text.part(end)]) if parts else text


def unescape(text: Text) -> Text:
    """Decode the backslash escapes of C or Python."""
    return substitute(text, _ESCAPE, lambda match, place: generated(_escaped(match[0][1:]), place))


def _escaped(code: str) -> str:
    if code[0] in "01234567":
        return chr(int(code, 8))
    if len(code) == 1:
        return _SIMPLE_ESCAPES.get(code, "\\" + code)
    # Beyond ASCII, a character can only be in a comment or a string of the kernel.
    return chr(int(code[1:], 16)) if code[0] != "N" and int(code[1:], 16) < 128 else "?"


def without_outer_holes(text: Text) -> Text:
    """The text without an unknown preamble or ending, which would not parse as a name."""
    start = re.match(rf"(?:\s*{HOLE}\w+?(?=\s|__kernel\b|kernel\b|#|/))*", text.value)
    end = re.search(rf"(?:{HOLE}\w+\s*){{1,8}}\Z", text.value)
    return text.part(start.end() if start else 0, end.start() if end else None)

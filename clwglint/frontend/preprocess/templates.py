"""Reads a kernel that is written as a template, without rendering it.

A placeholder becomes an undefined name, so `${T}` reads as `$T`. Markup is overwritten character for
character, which keeps every position as it was.
"""

from __future__ import annotations

import re
from collections.abc import Sequence, Set
from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

from clwglint.frontend.limits import LimitReached
from clwglint.frontend.preprocess.unwrap import unwrap
from clwglint.frontend.tokens import COMMENT, QUOTED, Text
from clwglint.source import Source

if TYPE_CHECKING:
    from clwglint.frontend.preprocess.template_control import Control

_LONGEST_NAME = 40
_HINT = re.compile(r"\$\{|\{[{%#]|%[ \t]*(?:if|for)\b|%[A-Z(]|<%d|@\w+@")

# A sign is something that is not valid C, so that no ordinary kernel is taken for a template.
_MAKO_SIGN = r"(?m)\$\{|<%(?:def|doc)\b[^;\n]*>|^[ \t]*%[ \t]*(?:if|for)\b.*:[ \t]*$"
_MAKO_FIELD = r"\$\{([^{}]*+(?:\{[^{}]*+\}[^{}]*+)*)\}"
_MAKO_TAG = r"(?:def|block|namespace|inherit|include|page|call|doc|text|\w+:\w+)\b"
_MAKO_CONTROL = rf"""(?mx)
    ^[ \t]*%[ \t]*(?P<line>(?:(?:end)?(?:if|for|while|with|try)|elif|else|except)\b(?:.*\\\n)*.*)\n?
  | <(?P<tag>/?%{_MAKO_TAG}(?:[^<>"]|"[^"<]*+")*)>
  | ^[ \t]*\#\#.*\n?
  | <%(?s:(?!<%).)*?%>
"""
_JINJA_FIELD = r"\{\{-?\s*+((?:[A-Za-z_(]|\d+\s?[-+*]\s?[a-z])[^{};]*+)\}\}"
_JINJA_SIGN = rf"""(?x)
    \{{%[-+]?\s*+(?:if|for|set|macro|include|extends|import|from)\b | (?m:^)[ \t]*\{{\#\s
  | (?:[^\s={{,)]|\A|\b(?:u?int|u?long|float|double|size_t)\s++\w++\s*+=)\s*+{_JINJA_FIELD}
  | {_JINJA_FIELD}\s*+[^\s;,}}]
"""
_JINJA_CONTROL = r"\{%[-+]?(?P<line>(?s:(?!\{%).)*?)[-+]?%\}|\{#(?s:(?!\{#).)*?#\}"
_PERCENT_FIELD = r"%\((\w+)\)[-+.\d]*[sdifegux]"
_CMAKE_FIELD = r"@([A-Za-z_]\w*)@"
# `%TYPE` is a placeholder where no operand comes before it, and then so is any name like it.
_BARE_FIELD = r"%([A-Z]\w*)"
_BARE_OPERAND = rf"""(?x)
    (?: [(\[{{}},;=*/&|?:>] | (?<![-+])[-+] | <\s | (?:\b|__)(?:global|local|constant|const|void|return)\s )
    \s*+{_BARE_FIELD}
"""
_GUARDED_PRAGMA = r"%IF\([^()\n]*\)[ \t]*#[ \t]*pragma.*"
_NUMBER_AROUND = r"(?<![\w$.])\d[\w.]*+(?=\$)|(?<=\$)\.(?:\d\w*|f\b)"


def readings(source: Source) -> list[Source]:
    """The source under each choice of its template's conditions that is to be checked; else itself alone."""
    if not _HINT.search(source.text):
        return [source]
    with suppress(LimitReached):  # reading it says so
        text = unwrap(source.text)
        if (markup := _markup_of(text).control) and any(found := _control(source, text, markup).readings()):
            return [source.under(choices) for choices in found]
    return [source]


def read_template(source: Source, text: str) -> Text:
    """The text of a source, with any markup of a template replaced by C. May raise `LimitReached`."""
    markup, gaps, names = _markup_of(text), [], _Names()
    if not any(markup):
        return Text(source, text)
    if markup.control:
        control = _control(source, text, markup.control)
        found = control.readings()
        text = control.text_under(source.choices or found[0])
        gaps = control.gaps(found if source.choices else found[:1], names_conditions=not source.choices)
    for field in markup.fields:
        text = re.sub(field, names.replace, text)
    if _PERCENT_FIELD in markup.fields:
        text = text.replace("%%", "% ")
    if markup.bare:
        text = re.sub(_GUARDED_PRAGMA, lambda match: " " * len(match[0]), text)
        text = re.sub(
            _BARE_FIELD, lambda match: f"${match[1]}" if match[1] in markup.bare else match[0], text
        )
    text = re.sub(_NUMBER_AROUND, lambda match: "$" * len(match[0]), text)
    return Text(source, text, gaps, is_padded=True)


def _control(source: Source, text: str, markup: re.Pattern[str]) -> Control:
    from clwglint.frontend.preprocess.template_control import Control

    return Control(source, text, markup)


class _Markup(NamedTuple):
    """The kinds that one text uses."""

    control: re.Pattern[str] | None = None
    fields: Sequence[str] = ()  # patterns, each with the expression as its group
    bare: Set[str] = frozenset()  # the names that are placeholders after a `%`


def _markup_of(text: str) -> _Markup:
    if not _HINT.search(text):
        return _Markup()
    code = re.sub(f"{COMMENT}|{QUOTED}", " ", text)
    is_mako, is_jinja = re.search(_MAKO_SIGN, code), re.search(_JINJA_SIGN, code)
    fields = [_MAKO_FIELD] * bool(is_mako) + [_JINJA_FIELD] * bool(is_jinja)
    fields += [field for field in (_PERCENT_FIELD, _CMAKE_FIELD) if re.search(field, code)]
    control = _JINJA_CONTROL if is_jinja and re.search("{[%#]", code) else _MAKO_CONTROL if is_mako else None
    bare = set(re.findall(_BARE_OPERAND, code))
    if bare:
        bare |= set(re.findall(_BARE_FIELD, code)) - set(re.findall(r"(?<![%\w])[A-Z]\w*", code))
    return _Markup(re.compile(control) if control else None, fields, bare)


class _Names:
    """Gives each expression a name of its own, which is the same wherever it stands."""

    def __init__(self) -> None:
        self._by_expression: dict[str, str] = {}
        self._taken: set[str] = set()

    def replace(self, field: re.Match[str]) -> str:
        """The name for a placeholder, padded to its length with `$`."""
        expression = "".join(field[1].split())
        if expression not in self._by_expression:
            name = re.sub(r"\W+", "_", expression, flags=re.ASCII)[:_LONGEST_NAME] or "_"
            if name in self._taken:
                number = str(len(self._taken))
                name = name[: max(len(name) + 1 - len(number), 0)] + number
            self._taken.add(name)
            self._by_expression[expression] = name
        length = len(field[0])
        return f"${self._by_expression[expression]}".ljust(length, "$")[:length]

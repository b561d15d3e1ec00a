"""Reads a kernel that is written as a template, without rendering it.

A placeholder becomes an undefined name, so `${T}` reads as `$T`. Markup is overwritten character for
character, which keeps every position as it was.
"""

from __future__ import annotations

import re

from clwglint.frontend.preprocess.template_control import follow_control
from clwglint.frontend.tokens import COMMENT, QUOTED, Text
from clwglint.source import Source

_LONGEST_NAME = 40
_HINT = re.compile(r"\$\{|\{[{%]|%[ \t]*(?:if|for)\b|%[A-Z(]|@\w+@")

# A sign is something that is not valid C, so that no ordinary kernel is taken for a template.
_MAKO_SIGN = r"(?m)\$\{|^[ \t]*%[ \t]*(?:if|for)\b.*:[ \t]*$"
_MAKO_FIELD = r"\$\{([^{}]*+(?:\{[^{}]*+\}[^{}]*+)*+)\}"
_MAKO_TAG = r"(?:def|block|namespace|inherit|include|page|call|doc|text|\w+:\w+)\b"
_MAKO_CONTROL = rf"""(?mx)
    ^[ \t]*%[ \t]*(?P<line>(?:(?:end)?(?:if|for|while|with|try)|elif|else|except)\b(?:.*\\\n)*.*)
  | <(?P<tag>/?%{_MAKO_TAG}(?:[^<>"]|"[^"<]*+")*+)>
  | ^[ \t]*\#\#.*
  | <%(?s:(?!<%).)*?%>
"""
_JINJA_FIELD = r"\{\{-?\s*+((?:[A-Za-z_(]|\d+ ?[-+*] ?[a-z])[^{};]*+)\}\}"
_JINJA_SIGN = rf"""(?x)
    \{{%[-+]?\s*+(?:if|for|set|macro|include|extends|import|from)\b
  | (?:[^\s={{,)]|\A|\b(?:u?int|u?long|float|double|size_t)\s++\w++\s*+=)\s*+{_JINJA_FIELD}
  | {_JINJA_FIELD}\s*+[^\s;,}}]
"""
_JINJA_CONTROL = r"\{%[-+]?(?P<line>(?s:(?!\{%).)*?)[-+]?%\}|\{#(?s:(?!\{#).)*?#\}"
_PERCENT_FIELD = r"%\((\w+)\)[-+.\d]*[sdifegux]"
_CMAKE_FIELD = r"@([A-Za-z_]\w*)@"
# `%TYPE` is a placeholder where no operand comes before it, and then wherever else it stands.
_BARE_FIELD = r"%([A-Z]\w*)"
_BARE_OPERAND = rf"""(?x)
    (?: [(\[{{,;=*/&|?:>] | (?<![-+])[-+] | <\s | (?:\b|__)(?:global|local|constant|const|void|return)\s )
    \s*+((?:{_BARE_FIELD})++)
"""
_NUMBER_AROUND = r"(?<![\w$.])\d[\w.]*+(?=\$)|(?<=\$)\.(?:\d\w*|f\b)"


def read_template(source: Source, text: str) -> Text:
    """The text of a source, with any markup of a template replaced by C. May raise `LimitReached`."""
    if not _HINT.search(text):
        return Text(source, text)
    code = re.sub(f"{COMMENT}|{QUOTED}", " ", text)
    controls, fields = [], []
    for sign, control, field in (
        (_MAKO_SIGN, _MAKO_CONTROL, _MAKO_FIELD),
        (_JINJA_SIGN, _JINJA_CONTROL, _JINJA_FIELD),
    ):
        if re.search(sign, code):
            controls.append(control)
            fields.append(field)
    fields += [field for field in (_PERCENT_FIELD, _CMAKE_FIELD) if re.search(field, code)]
    bare = {name for match in re.finditer(_BARE_OPERAND, code) for name in match[1].split("%")}
    if not fields and not bare:
        return Text(source, text)
    gaps, names = [], _Names()
    for control in controls:
        text, found = follow_control(source, text, re.compile(control))
        gaps += found
    for field in fields:
        text = re.sub(field, names.replace, text)
    if _PERCENT_FIELD in fields:
        text = text.replace("%%", "% ")
    text = re.sub(_BARE_FIELD, lambda match: f"${match[1]}" if match[1] in bare else match[0], text)
    text = re.sub(_NUMBER_AROUND, lambda match: "$" * len(match[0]), text)
    return Text(source, text, gaps, is_padded=True)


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

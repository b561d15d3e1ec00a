"""Fills in `printf`, `str.format` and `string.Template` strings, keeping the place of each character."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from itertools import count

from clwglint.host import text
from clwglint.host.numbers import Number
from clwglint.host.state.machine import Machine
from clwglint.host.state.values import Value
from clwglint.host.text import Text

_PERCENT = re.compile(text.TAG + r"|%(?:\((\w+)\))?([-+ #0-9.*]*)(?:hh|ll|[hlLzjt])?([a-zA-Z%])")
_BRACES = re.compile(text.TAG + r"|\{\{|\}\}|\{(\w*)([^{}]*)\}")
_DOLLAR = re.compile(r"\$(?:\$|(\w+)|\{(\w+)\})")
_FIELD = re.compile(
    r"\$\{\s*(\w+)\s*\}|\{\{\s*(\w+)\s*\}\}"
    r"|(?P<test>(?:^[ \t]*|\{)%-?[ \t]*(?:el)?if[ \t]+(?:not[ \t]+)?)(?P<flag>\w+)(?=[ \t]*(?::|-?%\}))",
    re.M,
)
# The parts of a template that may give a name another value than the one that it is rendered with.
_BINDING = re.compile(
    r"%-?[ \t]*(?:for\b(.*?)\bin\b|set\b([^=\n]*)|macro\b(.*))|<%((?s:.*?))(?:%>|/>|\">|\Z)"
)


def percent(machine: Machine, template: Text, values: Sequence[Value], named: Mapping[str, Value]) -> Text:
    """Fill in a format of `printf` or of Python's `%`. An unknown value leaves a hole."""
    remaining = iter(values)

    def fill(match: re.Match[str], place: int) -> Text:
        key, flags, conversion = match.groups()
        if conversion is None:
            return template.part(*match.span())
        if conversion == "%":
            return text.generated("%", place)
        for _ in range(flags.count("*")):
            next(remaining, None)
        value = named.get(key) if key else next(remaining, None)
        if isinstance(value, Number) and value.constant is not None and conversion in "diufeg":
            shown = int(value.constant) if conversion in "diu" else float(value.constant)
            return text.generated(str(shown), place)
        return machine.as_text(value if conversion in "diusfeg" else None, place)

    return text.substitute(template, _PERCENT, fill)


def braces(machine: Machine, template: Text, values: Sequence[Value], named: Mapping[str, Value]) -> Text:
    """Fill in a format of `str.format` or `std::format`. An unknown value leaves a hole."""
    positions = count()
    given = {**{str(position): value for position, value in enumerate(values)}, **named}

    def fill(match: re.Match[str], place: int) -> Text:
        if match[1] is None:
            return template.part(*match.span()) if match[0][1] == "%" else text.generated(match[0][0], place)
        value = given.get(match[1] or str(next(positions)))
        if value is None and match[1].isidentifier():
            return text.hole(place, match[1] + match[2])
        return machine.as_text(value if match[2] in ("", ":d") else None, place)

    return text.substitute(template, _BRACES, fill)


def dollar(machine: Machine, template: Text, named: Mapping[str, Value]) -> Text:
    """Fill in a `string.Template`. An unknown value leaves a hole."""

    def fill(match: re.Match[str], place: int) -> Text:
        key = match[1] or match[2]
        return machine.as_text(named.get(key), place) if key else text.generated("$", place)

    return text.substitute(template, _DOLLAR, fill)


def fields(machine: Machine, template: Text, named: Mapping[str, Value]) -> Text:
    """A Mako or Jinja template, with the plain names whose values are known put in. The rest stays."""
    bindings = " ".join(part for match in _BINDING.findall(template.value) for part in match)
    rebound = set(re.findall(r"\w+", bindings))

    def fill(match: re.Match[str], place: int) -> Text:
        name = match[1] or match[2] or match["flag"]
        value = None if name in rebound else named.get(name)
        filled = machine.as_text(value, place)
        if not filled.whole:
            return template.part(*match.span())
        if match["flag"] and (holds := machine.truth(value).constant) is not None:
            return text.join([template.part(*match.span("test")), text.generated(str(bool(holds)), place)])
        return filled

    return text.substitute(template, _FIELD, fill)

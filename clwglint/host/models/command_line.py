"""What a program's command line holds: numbers that its user chooses, or none at all."""

from __future__ import annotations

import re

from clwglint.host.numbers import Number, as_input
from clwglint.host.state.machine import Invocation, Machine
from clwglint.host.state.values import Array, External, Record, Unknown, Value

IS_READ = re.compile(r"\bargc\b|\bargv\b|\bparse_args\b")
_OPTIONS = "<options>"
_INPUT = re.compile(r"(?:sys\.)?argv\[[^\]]*\]|optarg|input\(.*\)|getenv\(.*\)")
_PARSES = re.compile(r"ato[il]l?|sto(?:i|u?ll?)|strtou?ll?|int")


def parsed_input(call: Invocation) -> Number | None:
    """The result of a call such as `atoi(argv[1])` or `int(input())`. None for any other."""
    written = call.spelling(0)
    if not (_PARSES.fullmatch(call.name.removeprefix("std::")) and _INPUT.fullmatch(written)):
        return None
    given = call.get(0)
    return read_input(call.machine, given) if isinstance(given, Unknown) else None


def read_input(machine: Machine, text: Unknown) -> Number:
    """The number that the user writes as this text, which is the same one each time."""
    text.number = text.number or as_input(machine.unknown_number())
    return text.number


def argparse_with_any_input(parser: Unknown, call: Invocation) -> Value | None:
    """Model argparse for a command line that is unknown: an option of type `int` may be any number."""
    if call.name == "parse_args":
        return parser.slots.get(_OPTIONS)
    if call.name == "add_argument" and call.keywords.get("type") == External("int"):
        options = parser.slots.setdefault(_OPTIONS, Unknown())
        if isinstance(options, Unknown) and not call.keywords.keys() & {"choices", "nargs", "action"}:
            options.slots.update(dict.fromkeys(_option_name(call), read_input(call.machine, Unknown())))
    return None


def no_arguments() -> Array:
    """`sys.argv`: the program's name alone."""
    return Array("list", [Unknown()])


def argparse_with_defaults(parser: Unknown, call: Invocation) -> Value | None:
    """Model argparse for an empty command line. Only defaults that are numbers are followed."""
    options = parser.slots.get(_OPTIONS)
    if call.name == "parse_args" and not call.arguments and not call.keywords:
        return options
    if call.name == "set_defaults":
        parser.slots.pop(_OPTIONS, None)
    default = call.keywords.get("default")
    if call.name != "add_argument" or not isinstance(default, Number) or "required" in call.keywords:
        return None
    if not isinstance(options, Record):
        options = parser.slots[_OPTIONS] = Record(None)
    options.slots.update(dict.fromkeys(_option_name(call), default))
    return Unknown()


def _option_name(call: Invocation) -> list[str]:
    """The attribute that `add_argument` makes, if that can be told."""
    flags = [flag.value for position in range(len(call.arguments)) if (flag := call.text(position))]
    names = sorted(flags, key=lambda flag: not flag.startswith("--"))
    if dest := call.text(len(call.arguments), "dest"):
        names = [dest.value]
    return [name.lstrip("-").replace("-", "_") for name in names[:1]]

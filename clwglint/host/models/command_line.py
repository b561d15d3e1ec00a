"""What a program's command line holds when it is run with no arguments."""

from __future__ import annotations

import re

from clwglint.host.numbers import Number
from clwglint.host.state.machine import Invocation
from clwglint.host.state.values import Array, Record, Unknown, Value

IS_READ = re.compile(r"\bargc\b|\bargv\b|\bparse_args\b")
_OPTIONS = "<options>"


def no_arguments() -> Array:
    """`sys.argv`: the program's name alone."""
    return Array("list", [Unknown()])


def parser_method(parser: Unknown, call: Invocation) -> Value | None:
    """Model `add_argument` and `parse_args` of argparse. Only defaults that are numbers are followed."""
    options = parser.slots.get(_OPTIONS)
    if call.name == "parse_args" and not call.arguments and not call.keywords:
        return options
    if call.name == "set_defaults":
        parser.slots.pop(_OPTIONS, None)
    default = call.keywords.get("default")
    if call.name != "add_argument" or not isinstance(default, Number) or "required" in call.keywords:
        return None
    flags = [flag.value for position in range(len(call.arguments)) if (flag := call.text(position))]
    names = sorted(flags, key=lambda flag: not flag.startswith("--"))
    if dest := call.text(len(call.arguments), "dest"):
        names = [dest.value]
    if not isinstance(options, Record):
        options = parser.slots[_OPTIONS] = Record(None)
    options.slots.update({name.lstrip("-").replace("-", "_"): default for name in names[:1]})
    return Unknown()

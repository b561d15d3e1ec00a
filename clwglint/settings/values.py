"""Reads the values that flags and the settings file share. Each function raises ValueError, with advice."""

from __future__ import annotations

import math
import re
from collections.abc import Collection, Iterable

from clwglint.build import macro_name

_LARGEST = 2**64
_ARGUMENT_NAME = r"(?!\d)\w+(?:\.(?!\d)\w+|\[(?:0|[1-9][0-9]*)\])*"


class SettingsError(ValueError):
    """A flag, a settings file or a baseline that cannot be used. The message says which, and why."""


def nearest(word: str, choices: Iterable[str]) -> str | None:
    from difflib import get_close_matches

    return next(iter(get_close_matches(word, list(choices), n=1)), None)


def unknown(what: str, word: str, choices: Iterable[str], otherwise: str) -> str:
    """A message about a misspelt name."""
    suggestion = nearest(word, choices)
    return f"unknown {what} '{word}'; " + (f"did you mean '{suggestion}'?" if suggestion else otherwise)


def parse_rule(name: str, known: Collection[str]) -> str:
    if name not in known:
        raise ValueError(unknown("rule", name, known, "`clwglint rules` lists them"))
    return name


def parse_count(text: str) -> int:
    """A whole number from 0 up, in decimal or hexadecimal."""
    number = parse_number(text)
    if not isinstance(number, int) or number < 0:
        raise ValueError(f"'{text}' is not a whole number from 0 up")
    return number


def parse_number(text: str) -> int | float:
    for convert in (int, lambda digits: int(digits, 0), float):
        try:
            number: int | float = convert(text)
        except ValueError:
            continue
        if isinstance(number, int) and not -_LARGEST // 2 <= number < _LARGEST:
            raise ValueError(f"{text} does not fit in 64 bits")
        if math.isfinite(number):
            return number
    raise ValueError(f"'{text}' is not a number")


def parse_percent(text: str) -> float:
    percent = parse_number(text.removesuffix("%"))
    if not 0 <= percent <= 100:
        raise ValueError(f"{text} is not a percentage from 0 to 100")
    return percent


def parse_size(text: str) -> tuple[int, ...]:
    """`64`, `16,16` or `16x16`. A size of zero is left for the rules to report."""
    parts = text.split("," if "," in text or text.startswith("0x") else "x")
    try:
        sizes = tuple(parse_count(part.strip()) for part in parts)
    except ValueError:
        sizes = ()
    if not 1 <= len(sizes) <= 3:
        raise ValueError(f"'{text}' is not a size; give one to three whole numbers, such as 64 or 16,16")
    return sizes


def parse_local_size(text: str) -> tuple[int, ...]:
    """As `parse_size`; `none`, for a launch that leaves it to the runtime, gives no numbers."""
    return () if text.lower() == "none" else parse_size(text)


def parse_argument_name(text: str) -> str:
    """A parameter, or a part of one that is a struct or a vector: `n`, `shape.count`, `info.dims[0]`."""
    if not re.fullmatch(_ARGUMENT_NAME, text):
        raise ValueError(f"'{text}' is not the name of an argument, such as n or shape.dims[0]")
    return text


def parameter_of(argument_name: str) -> str:
    """`shape` for `shape.dims[0]`."""
    return re.split(r"[.\[]", argument_name)[0]


def parse_define(text: str) -> str:
    if not macro_name(text).replace("$", "_").isidentifier():
        raise ValueError(f"'{text}' is not NAME or NAME=VALUE")
    return text


def split_names(lists: Iterable[str]) -> tuple[str, ...]:
    """The names in an option that may be repeated, and may hold several with commas between."""
    return tuple(name for text in lists for name in text.replace(",", " ").split())

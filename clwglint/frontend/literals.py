"""The values and types of numbers, characters and strings as written."""

from __future__ import annotations

import math
import re
from functools import lru_cache

from clwglint.ir.folding import wrap
from clwglint.ir.types import DOUBLE, FLOAT, INT, LONG, SCALARS, UINT, ULONG, Scalar

_INTEGER = re.compile(r"(0x[0-9a-f]+|0b[01]+|0[0-7]*|[1-9][0-9]{0,19})(u?l{0,2}|l{1,2}u)")
_FLOAT = (
    r"((?:[0-9]+\.[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|[0-9]+e[+-]?[0-9]+"
    r"|0x(?:[0-9a-f]+(?:\.[0-9a-f]*)?|\.[0-9a-f]+)p[+-]?[0-9]+)([fhld]?)"
)
_ESCAPE = r"\\(?:([0-7]{1,3})|x([0-9a-fA-F]+)|(.))"
_ESCAPED = dict(zip("abefnrtv", "\a\b\x1b\f\n\r\t\v", strict=True))


@lru_cache(maxsize=1 << 12)
def read_number(text: str) -> tuple[int | float, Scalar]:
    """Raises `ValueError` if it is not a number of OpenCL C."""
    if match := _INTEGER.fullmatch(text.lower()):
        return _integer(*match.groups())
    if not (match := re.fullmatch(_FLOAT, text.lower())):
        raise ValueError(f"{text} is not a valid number")
    digits, suffix = match.groups()
    kind = {"f": FLOAT, "h": SCALARS["half"]}.get(suffix, DOUBLE)
    try:
        return float.fromhex(digits) if "x" in digits else float(digits), kind
    except OverflowError:
        return math.inf, kind


def _integer(digits: str, suffix: str) -> tuple[int, Scalar]:
    value = int(digits, 8 if digits[0] == "0" and digits.isdecimal() else 0)
    kinds = [LONG, ULONG] if "l" in suffix else [INT, UINT, LONG, ULONG]
    if "u" in suffix or digits[0] != "0":
        kinds = [kind for kind in kinds if kind.signed == ("u" not in suffix)]
    kind = next((kind for kind in kinds if wrap(value, kind) == value), ULONG)
    return wrap(value, kind), kind


def read_string(text: str) -> str:
    return re.sub(_ESCAPE, _unescape, text[1:-1])


def _unescape(match: re.Match[str]) -> str:
    octal, hexadecimal, letter = match.groups()
    if letter:
        return _ESCAPED.get(letter, letter)
    return chr((int(octal, 8) if octal else int(hexadecimal, 16)) & 0xFF)


def read_character(text: str) -> int:
    data = read_string(text).encode("latin-1", "replace")
    return int.from_bytes(data[-INT.size :], "big", signed=True)

"""Mutations of JSON documents, and of any file as a whole."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from copy import deepcopy
from random import Random
from typing import Any

_NUMBERS = (0, 1, 2, 3, 7, 63, 65, 1024, 65537, 2**31 - 1, 2**31, 2**32, 2**53, 2**63 - 1, 2**63, 2**64 - 1)
_ODD_NUMBERS = (-1, -(2**31), -(2**63), 1 - 2**64, 2**64, 10**400, 0.5, -0.0, 1e308, float("nan"))
_WRONG_TYPES: tuple[object, ...] = (None, True, "", "x", 1, [], {}, [[]], [None], {"": None})
_CHARACTERS = (
    "\0\a\b\t\n\v\f\r\x1b\x1c\x7f\x85\xa0\xb2\xe9\u0130\u017f\u0663\u2028\u22ee\ufeff\U0001f600\"'\\%${}#*/"
)
_SURROGATES = "\ud800\udfff"  # which JSON can hold, and UTF-8 cannot
_NESTED = "stands for deep nesting"


def mutate_json(document: Any, chance: Random) -> str:
    """The text of the document with a few values changed, most of them to others of the same type."""
    document = deepcopy(document)
    for _ in range(chance.randint(0, 3)):
        if places := list(_places(document)):
            kind = chance.choice([type(holder[key]) for holder, key in places] + [int] * len(places))
            _change(*chance.choice([(h, k) for h, k in places if type(h[k]) is kind] or places), chance)
    text = json.dumps(document, indent=chance.choice((None, 1, "\t")), ensure_ascii=chance.random() < 0.5)
    depth = chance.choice((100, 5000, 200_000))
    text = text.replace(f'"{_NESTED}"', "[" * depth + "]" * depth)
    return re.sub("[\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def _places(holder: Any) -> Iterator[tuple[Any, Any]]:
    """Each list or object, with each of its keys."""
    for key in holder if isinstance(holder, dict) else range(len(holder)) if isinstance(holder, list) else ():
        yield holder, key
        yield from _places(holder[key])


def _change(holder: Any, key: Any, chance: Random) -> None:
    value, roll = holder[key], chance.random()
    if roll < 0.1:
        del holder[key]
    elif roll < 0.2:
        holder[key] = deepcopy(chance.choice((*_WRONG_TYPES, _NESTED)))
    elif roll < 0.25 and isinstance(holder, dict):
        holder[mutate_string(key, chance, _SURROGATES)] = holder.pop(key)
    elif isinstance(value, str):
        holder[key] = mutate_string(value, chance, _SURROGATES)
    elif isinstance(value, list):
        holder[key] = deepcopy(chance.choice(([], value[::-1], value[1:], value * 2, value + value[-1:])))
    elif isinstance(value, dict):
        value.clear()
    else:
        holder[key] = odd_number(chance)


def odd_number(chance: Random) -> float:
    return chance.choice(_NUMBERS if chance.random() < 0.75 else _ODD_NUMBERS)


def mutate_string(text: str, chance: Random, more: str = "") -> str:
    """The text cut short, or with an odd character or a long repeat in it."""
    at = chance.randint(0, len(text))
    if (roll := chance.random()) < 0.15:
        return chance.choice((text[:at], text[at:]))
    if roll < 0.25:
        return text[:at] + text[at : at + chance.randint(1, 3)] * chance.choice((300, 20_000)) + text[at:]
    return text[:at] + chance.choice(_CHARACTERS + more * 3) + text[at:]


def as_saved(text: str, chance: Random) -> str:
    """The text as some editor might save it. Now and then it is damaged."""
    if chance.random() < 0.1:
        text = mutate_string(text, chance, "\udce9")
    mark, newline = chance.choice(("", "", "", "\ufeff")), chance.choice(("\n", "\n", "\n", "\r\n"))
    return mark + text.replace("\n", newline).removesuffix(chance.choice(("", newline)))

"""Says what to do about a device name that no built-in profile has."""

from __future__ import annotations

import difflib
import re
from collections.abc import Sequence
from math import inf

from clwglint.devices.profile import FROM_CLINFO, Device
from clwglint.devices.vendors import guess_vendor
from clwglint.devices.wording import join_words

_MOST_NEAREST = 3
_LONGEST_NAME = 100
_TYPO_LIKENESS = 0.8
_OTHERWISE = (
    f"`{FROM_CLINFO} FILE` makes a profile of your device from the output of clinfo, "
    "and `clwglint devices` lists the built-in ones"
)


def suggest(name: str, devices: Sequence[Device]) -> str:
    """The profile that was meant, or else those of related devices; and how to make one."""
    name = name[:_LONGEST_NAME].lower()
    if meant := _meant(name, [device.name for device in devices]):
        return f"did you mean {' or '.join(map(repr, meant))}? If not, {_OTHERWISE}"
    if nearest := _related(name, devices):
        are = "profiles are" if nearest[1:] else "profile is"
        return f"the nearest {are} {join_words(map(repr, nearest))}, whose limits may differ. {_OTHERWISE}"
    return _OTHERWISE


def _meant(name: str, known: list[str]) -> list[str]:
    """The names that this is a part or a misspelling of. Another number means another device."""
    alike = [other for other in known if _numbers(other) == _numbers(name)]
    containing = [other for other in (alike if _numbers(name) else known) if name and name in other]
    return containing or difflib.get_close_matches(name, alike, n=1, cutoff=_TYPO_LIKENESS)


def _related(name: str, devices: Sequence[Device]) -> list[str]:
    """The profiles that share the most words with the name, or its vendor; the closest model first."""
    vendor = guess_vendor(Device(name=name))

    def spelling(device: Device) -> str:
        return " ".join((device.name, device.title, *device.device_names)).lower()

    def likeness(device: Device) -> int:
        shared = len(_words(name) & _words(spelling(device)))
        return shared if vendor in (None, "other") else (shared + 1) * (device.vendor == vendor)

    def distance(device: Device) -> float:
        return min((abs(a - b) for a in _numbers(name) for b in _numbers(spelling(device))), default=inf)

    best = max(map(likeness, devices))
    related = [device for device in devices if likeness(device) == best > 0]
    return [device.name for device in sorted(related, key=distance)[:_MOST_NEAREST]]


def _words(text: str) -> set[str]:
    return set(re.findall("[a-z]{2,}", text)) - {"tm"}


def _numbers(text: str) -> list[int]:
    return list(map(int, re.findall("[0-9]+", text)))

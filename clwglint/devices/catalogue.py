"""Finds profiles: the built-in ones by name, and a user's by path. YAML is imported only to read one."""

from __future__ import annotations

import os
from functools import cache
from typing import TYPE_CHECKING

from clwglint.source import SourceError, load_source

if TYPE_CHECKING:
    from clwglint.devices.profile import Device

_FOLDER = os.path.join(os.path.dirname(__file__), "profiles")
_SUFFIX = ".yaml"


def device_names() -> list[str]:
    return sorted(name.removesuffix(_SUFFIX) for name in os.listdir(_FOLDER) if name.endswith(_SUFFIX))


def catalogue() -> list[Device]:
    return [builtin_device(name) for name in device_names()]


def catalogued_gpus() -> list[Device]:
    return [device for device in catalogue() if device.type == "gpu"]


def load_device(name_or_path: str) -> Device:
    """A built-in profile, or else the one in that file. Raises `DeviceError`."""
    if name_or_path not in device_names() and _is_path(name_or_path):
        return _read(name_or_path)
    return builtin_device(name_or_path)


def profile_path(name: str) -> str:
    """The file of a built-in profile. Raises `DeviceError`, with the names that come close."""
    from clwglint.devices.profile import DeviceError

    names = device_names()
    if name in names:
        return os.path.join(_FOLDER, name + _SUFFIX)
    from clwglint.devices.near_names import suggest

    raise DeviceError(f"unknown device '{name}'; {suggest(name, catalogue())}")


@cache
def builtin_device(name: str) -> Device:
    return _read(profile_path(name))


def _is_path(text: str) -> bool:
    return os.sep in text or text.endswith((_SUFFIX, ".yml")) or os.path.isfile(text)


def _read(path: str) -> Device:
    from clwglint.devices.profile import DeviceError
    from clwglint.devices.profile_file import parse_profile

    try:
        text = load_source(path).text
    except SourceError as error:
        raise DeviceError(str(error)) from None
    return parse_profile(text, path, os.path.splitext(os.path.basename(path))[0], builtin_device)

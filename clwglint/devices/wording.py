"""Phrases about devices that findings and `clwglint limits` share."""

from __future__ import annotations

from collections.abc import Iterable

from clwglint.devices.profile import Device, Feature

ASK_THE_DRIVER = "ask clGetKernelWorkGroupInfo for CL_KERNEL_WORK_GROUP_SIZE after the build"
_FEATURES: dict[Feature, str] = {
    "local-memory": "local memory",
    "atomics": "atomics",
    "several-image-reads": "several image reads",
}


def format_bytes(size: int) -> str:
    return f"{size:,} byte{'' if size == 1 else 's'}"


def format_items(count: int) -> str:
    return f"{count} item{'' if count == 1 else 's'}"


def join_words(words: Iterable[str]) -> str:
    """`a`, `a and b`, `a, b and c`."""
    *first, last = words
    return f"{', '.join(first)} and {last}" if first else last


def join_names(devices: Iterable[Device]) -> str:
    return join_words(device.name for device in devices)


def kernels_like(features: Iterable[Feature]) -> str:
    """The kernels that a users' report is about."""
    names = [_FEATURES[feature] for feature in features]
    return f"kernels with {join_words(names)}" if names else "even the simplest kernels"

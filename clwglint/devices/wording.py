"""Phrases about devices that findings and `clwglint limits` share."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from clwglint.launch import Shape, as_shape, format_size, round_up
from clwglint.source import Span

if TYPE_CHECKING:
    from clwglint.devices.profile import Device, Feature

ASK_THE_DRIVER = "ask clGetKernelWorkGroupInfo for CL_KERNEL_WORK_GROUP_SIZE after the build"
_FEATURES: dict[Feature, str] = {
    "local-memory": "local memory",
    "atomics": "atomics",
    "several-image-reads": "several image reads",
}


def format_bytes(size: int) -> str:
    return f"{size:,} byte{'' if size == 1 else 's'}"


def format_memory(size: int) -> str:
    """`2 KiB` where that is exact, and otherwise bytes."""
    return f"{size // 1024} KiB" if size and size % 1024 == 0 else format_bytes(size)


def format_items(count: int) -> str:
    return f"{count} item{'' if count == 1 else 's'}"


def format_line(span: Span, beside: Span) -> str:
    """`line 12`, or `common.h:12` if that is not in the file of `beside`."""
    at = span.at()
    return f"line {at.line}" if at.path == beside.at().path else f"{at.path}:{at.line}"


def format_new_size(size: Shape, old: Shape | None, global_size: Sequence[int] | None) -> str:
    """A local size to change to, and what must then become of the global size."""
    multiple = as_shape(global_size) if global_size else old
    if multiple is None or (whole := round_up(multiple, size)) == multiple:
        return format_size(size)
    target = format_size(whole) if global_size else "a multiple of that"
    return f"{format_size(size)}, with the global size rounded up to {target} and the extra items guarded"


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

"""Makes a profile from a driver's answers, whether they came from probing or from a listing."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from itertools import chain, count
from typing import Any, Literal
from unicodedata import normalize

from clwglint.build import macro_name
from clwglint.devices.catalogue import catalogue
from clwglint.devices.profile import Device, DeviceType
from clwglint.devices.vendors import guess_vendor, with_vendor_macros
from clwglint.launch import Shape

_LONGEST_NAME = 60  # it becomes the name of a file


@dataclass(frozen=True, kw_only=True)
class Queries:
    """What clGetDeviceInfo said of one device. What is None or empty is unknown."""

    name: str = ""
    board: str = ""  # AMD gives the product here, and the chip as the name
    platform: str = ""
    driver: str = ""
    version: str = ""
    type: DeviceType | None = None
    max_work_group_size: int | None = None
    max_work_group_size_amd: int | None = None
    max_work_item_sizes: Shape | None = None
    warp_size: int | None = None
    wavefront_width: int | None = None
    sub_group_sizes: tuple[int, ...] = ()
    non_uniform_work_groups: bool | None = None
    local_mem_size: int | None = None
    local_mem_type: Literal["local", "global"] | None = None
    local_mem_per_unit: int | None = None
    local_mem_reserved: int | None = None
    address_bits: int | None = None
    extensions: tuple[str, ...] = ()
    has_every_extension: bool = False


def profile_from(queries: Queries, taken: Collection[str], source: str, evidence: str) -> Device:
    """The driver's figures, over those of the built-in profile that knows this device and driver.

    `taken` holds the names that other profiles have.
    """
    named = Device(name=_free_name(queries, taken), title=_title(queries))
    vendor = guess_vendor(named)
    known = [
        device
        for device in catalogue()
        if vendor in (device.vendor, None) and any(part in queries.name for part in device.device_names)
    ]
    base = known[0] if known else named
    width = queries.warp_size or queries.wavefront_width
    stated: dict[str, Any] = {
        "type": queries.type,
        "max_work_group_size": queries.max_work_group_size,
        "max_required_size": _required_size_limit(queries, is_amd=vendor == "amd"),
        "max_work_item_sizes": queries.max_work_item_sizes,
        "sub_group_sizes": queries.sub_group_sizes or ((width,) if width else None),
        "non_uniform_work_groups": queries.non_uniform_work_groups,
        "local_mem_size": queries.local_mem_size,
        "local_mem_type": queries.local_mem_type,
        "local_mem_per_unit": queries.local_mem_per_unit,
        "local_mem_reserved": queries.local_mem_reserved,
        "runs_above_kernel_limit": True if queries.warp_size else None,
        "address_bits": queries.address_bits,
    }
    device = replace(base, **{key: value for key, value in stated.items() if value is not None})
    floor = device.kernel_size_floor
    lacking = () if queries.has_every_extension else base.undefined_macros
    return with_vendor_macros(
        replace(
            device,
            name=named.name,
            title=named.title,
            vendor=vendor or base.vendor,
            device_names=(),
            kernel_size_floor=floor and min(floor, device.max_work_group_size or floor),
            macros=_macros(queries, base),
            undefined_macros=tuple(name for name in lacking if name not in queries.extensions),
            evidence=evidence,
            notes=f"What the driver did not state is taken from the profile {base.name}." if known else "",
            sources=(source,),
        )
    )


def _free_name(queries: Queries, taken: Collection[str]) -> str:
    words = re.sub(r"\((r|tm)\)", "", normalize("NFC", queries.name or queries.board).lower())
    stem = re.sub(r"[^a-z0-9]+", "-", words)[:_LONGEST_NAME].strip("-") or "device"
    return next(name for name in chain([stem], (f"{stem}-{n}" for n in count(2))) if name not in taken)


def _title(queries: Queries) -> str:
    product = ", ".join(dict.fromkeys(filter(None, (queries.board, queries.name))))
    driver = ", ".join(filter(None, (queries.platform, queries.driver and f"driver {queries.driver}")))
    return (product or "Unnamed device") + (f" ({driver})" if driver else "")


def _required_size_limit(queries: Queries, *, is_amd: bool) -> int | None:
    """The larger group that AMD's drivers give a kernel that requires it."""
    most = queries.max_work_group_size_amd or 0
    if not most and is_amd and queries.max_work_item_sizes:
        most = queries.max_work_item_sizes[0]  # all that AMD's own clinfo shows of it
    return most if most > (queries.max_work_group_size or most) else None


def _macros(queries: Queries, base: Device) -> tuple[str, ...]:
    inherited = (m for m in base.macros if not (queries.has_every_extension and m.startswith("cl_")))
    version = re.match(r"OpenCL ([1-9])\.([0-9])", queries.version)
    stated = [f"__OPENCL_VERSION__={version[1]}{version[2]}0"] if version else []
    stated += [f"{extension}=1" for extension in queries.extensions]
    return tuple({macro_name(macro): macro for macro in (*inherited, *stated)}.values())

"""Reads what `clinfo` prints: plain, `--raw`, `--json`, or in the layout of AMD's own program.

People paste these into bug reports, so a listing may be quoted, stand among other text, have lost its
spacing, or be cut at either end. Each line is therefore known by its label alone, and a value that is
not plainly whole is left unknown.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import fields
from itertools import pairwise
from typing import Any

from clwglint.devices.profile import FROM_CLINFO, FROM_PART_OF_CLINFO, Device, DeviceError
from clwglint.devices.queries import Queries, profile_from
from clwglint.devices.wording import join_words

MOST_BYTES = 8 << 20
_MOST_DEVICES = 256
_LONGEST_TEXT = 200
_LONGEST_LINE = 1 << 14
# Nearly every limit is a multiple of this, and hardly any limit's first digits are.
_ROUND = 64
_LIMITS = {
    "max_work_group_size": "the largest group",
    "max_work_item_sizes": "the limit on each dimension",
    "local_mem_size": "the size of local memory",
}
_NUMBER = r"[1-9][0-9]{0,17}"


def _text(value: str) -> str | None:
    is_failure = value.startswith("<") or value == "(n/a)"
    return None if is_failure else "".join(filter(str.isprintable, value))[:_LONGEST_TEXT].strip() or None


def _number(value: str) -> int | None:
    """The figure in `256`, `32768 (32KiB)` or `64, Little-Endian`."""
    match = re.match(rf"({_NUMBER})(?:$| ?\(|, [A-Z]| bytes)", value)
    return int(match[1]) if match else None


def _numbers(value: str) -> tuple[int, ...] | None:
    parts = re.split(r"[ ,x]+", value.strip("[] "))
    return tuple(map(int, parts)) if all(re.fullmatch(_NUMBER, part) for part in parts) else None


def _shape(value: str) -> tuple[int, ...] | None:
    sizes = _numbers(value) or ()
    return sizes if len(sizes) == 3 else None


def _choice(**words: object) -> Callable[[str], object]:
    """Reads a value by the first of these words that it has."""

    def read(value: str) -> object:
        found = [] if value.startswith("<") else re.findall("[a-z]+", value.lower())
        return next((meaning for word, meaning in words.items() if word in found), None)

    return read


def _extensions(value: str) -> str | None:
    return value if re.match(r"cl(?:es)?_\w", value) else None


# Each field of `Queries`, with the reader of its value and its labels: raw first, then the plain ones.
_FIELDS: dict[str, tuple[Callable[[str], object], str]] = {
    "platform": (_text, "CL_PLATFORM_NAME|Platform Name"),
    "name": (_text, "CL_DEVICE_NAME|Device Name|Name(?=:)"),
    "board": (_text, r"CL_DEVICE_BOARD_NAME_AMD|Device Board Name \(AMD\)|Board name"),
    "driver": (_text, "CL_DRIVER_VERSION|Driver Version"),
    "version": (_text, "CL_DEVICE_VERSION|Device Version|Version(?=: OpenCL)"),
    "type": (_choice(gpu="gpu", cpu="cpu", accelerator="accelerator"), "CL_DEVICE_TYPE|Device Type"),
    "max_work_group_size_amd": (_number, r"CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD|Max work group size \(AMD\)"),
    "max_work_group_size": (_number, "CL_DEVICE_MAX_WORK_GROUP_SIZE|Max work group size"),
    "max_work_item_sizes": (_shape, "CL_DEVICE_MAX_WORK_ITEM_SIZES|Max work item sizes"),
    **{
        f"side_{d}": (_number, rf"(?:CL_DEVICE_MAX_WORK_ITEM_SIZES|Max work item(?:s| sizes?))\[{d}\]")
        for d in range(3)
    },
    "warp_size": (_number, r"CL_DEVICE_WARP_SIZE_NV|Warp size \(NV\)"),
    "wavefront_width": (_number, r"CL_DEVICE_WAVEFRONT_WIDTH_AMD|Wavefront width \(AMD\)"),
    "sub_group_sizes": (_numbers, r"CL_DEVICE_SUB_GROUP_SIZES_INTEL|Sub-group sizes \(Intel\)"),
    "non_uniform_work_groups": (
        _choice(yes=True, true=True, no=False, false=False),
        "CL_DEVICE_NON_UNIFORM_WORK_GROUP_SUPPORT|Non-uniform work-groups",
    ),
    "local_mem_per_unit": (
        _number,
        r"CL_DEVICE_LOCAL_MEM_SIZE_PER_COMPUTE_UNIT_AMD|Local memory s[iy]ze per CU \(AMD\)",
    ),
    "local_mem_size": (_number, "CL_DEVICE_LOCAL_MEM_SIZE|Local memory size"),
    "local_mem_type": (
        _choice(local="local", scratchpad="local", **{"global": "global"}),
        "CL_DEVICE_LOCAL_MEM_TYPE|Local memory type",
    ),
    "address_bits": (_number, "CL_DEVICE_ADDRESS_BITS|Address bits"),
    "extensions": (_extensions, "CL_DEVICE_EXTENSIONS|Device Extensions|Extensions(?=:)"),
}
_LABELS = "|".join(f"(?P<{field}>{labels})" for field, (_, labels) in _FIELDS.items())
# Before the label may stand the marks of a quotation or a comment, and the `[NV/0]` of a raw listing.
_LINE = re.compile(rf"[ >|#*`\"]*+(?:\[[^\]]{{1,40}}\] ?)?(?:{_LABELS})(?: ?: ?| )", re.IGNORECASE)
_JSON_MEMBER = re.compile(
    r'"(CL_\w+|online)"\s*:\s*("(?:[^"\\]|\\.)*+"|\[[^\[\]{]*+\]|\{[^{}]*+\}|\w++(?=[\s,}])|\[)'
)


def read_clinfo(data: bytes, path: str) -> tuple[list[Device], list[str]]:
    """A profile for each device of a listing, and warnings of what it lacks. Raises `DeviceError`."""
    if len(data) > MOST_BYTES:
        raise DeviceError(f"cannot read {path}: it is larger than the limit of {MOST_BYTES >> 20} MiB")
    # PowerShell's `>` writes UTF-16.
    text = data.decode("utf-16" if data.startswith((b"\xff\xfe", b"\xfe\xff")) else "utf-8-sig", "replace")
    text = re.sub(r"\x1b\[[0-9;]*[mK]", "", text)  # the colours of a terminal's log, or of grep
    listed = list(dict.fromkeys(map(_queries, _devices([*_json_as_lines(text), *_whole_lines(text)]))))
    usable = [queries for queries in listed if any(getattr(queries, limit) for limit in _LIMITS)]
    if not usable:
        raise DeviceError(f"{path} {_why_useless(text, listed)}")
    if len(usable) > _MOST_DEVICES:
        raise DeviceError(f"{path} lists more than the limit of {_MOST_DEVICES} devices")
    profiles: list[Device] = []
    warnings = []
    for queries in usable:
        lacks = [what for limit, what in _LIMITS.items() if not getattr(queries, limit)]
        lacks += [] if queries.has_every_extension else ["the whole list of extensions"]
        source = FROM_CLINFO if queries.has_every_extension else FROM_PART_OF_CLINFO
        taken = [profile.name for profile in profiles]
        profiles.append(profile := profile_from(queries, taken, source, "partial" if lacks else "dump"))
        if lacks:
            warnings.append(f"for {profile.name}, the listing lacks {join_words(lacks)}")
    names = {queries.name for queries in usable}
    left_out = dict.fromkeys(queries.name for queries in listed if queries.name not in ("", *names))
    warnings += [f"{name} is left out: the listing has none of its limits" for name in left_out]
    return profiles, warnings


def _why_useless(text: str, listed: list[Queries]) -> str:
    if re.search(r"(?:Number of (?:platforms|devices)|#PLATFORMS|#DEVICES):?\s+0\b", text) and not listed:
        return "lists no device: clinfo found no working OpenCL driver"
    what = "has none of a device's limits" if listed or "Device #" in text else "is not a listing by clinfo"
    return f"{what}; give all that `clinfo`, `clinfo --raw` or `clinfo --json` prints"


def _whole_lines(text: str) -> list[str]:
    """The lines, with single spaces. A last one that may have been cut is left out, or marked with `...`."""
    *lines, last = (
        " ".join(line[:_LONGEST_LINE].split()).removesuffix("```").rstrip()
        for line in re.split(r"\r\n?|\n", text)
    )
    figure = re.search(r"(?<![0-9])[0-9]{1,18}$", last)
    if "cl_" in last:
        return [*lines, f"{last}..."]
    return [*lines, last] if last.endswith(")") or (figure and int(figure[0]) % _ROUND == 0) else lines


def _json_as_lines(text: str) -> Iterator[str]:
    """A JSON listing as a raw one. It is scanned and not parsed, since it may be cut short."""
    platforms = []  # all are listed first, and then the devices of each
    for key, value in (member.groups() for member in _JSON_MEMBER.finditer(_names_first(text))):
        if value.startswith('"'):
            with suppress(ValueError):
                value = json.loads(value, strict=False)
        line = " ".join((key, *value.split()))
        if key == "CL_PLATFORM_NAME":
            platforms.append(line)
        elif key != "online":
            yield line
        elif platforms:
            yield platforms.pop(0)


def _names_first(text: str) -> str:
    """Whole JSON with the keys in front that clinfo puts there, since a tool may have sorted them."""

    def reordered(pairs: list[tuple[str, object]]) -> dict[str, object]:
        return dict(sorted(pairs, key=lambda pair: pair[0] not in ("platforms", "CL_DEVICE_NAME")))

    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(text, object_pairs_hook=reordered))
    return text


def _devices(lines: list[str]) -> Iterator[dict[str, Any]]:
    """The fields of each device, in order."""
    platform = ""
    device: dict[str, Any] = {}
    for line, following in pairwise([*lines, ""]):
        match = _LINE.match(line)
        if not match or not (field := match.lastgroup):
            continue
        label, written = match[field].lower(), line[match.end() :]
        if (value := _FIELDS[field][0](written)) is None:
            continue
        if field == "extensions" and re.match(r"[ >]*[a-z0-9_]+(?: cl_|$)", following):
            value = f"{value}..."  # the line was wrapped, perhaps within a word
        if label in (
            "name",
            "version",
            "extensions",
        ):  # these close AMD's layout; other programs have them too
            if any(limit in device for limit in _LIMITS):
                device.setdefault(field, value)
            continue
        opens_amd_layout = label == "device type" and written.startswith("CL_")
        if device and (field in ("platform", "name", *device) or opens_amd_layout):
            yield {"platform": platform, **device}
            device = {}
        if field == "platform":
            platform = str(value)
        else:
            device[field] = value
    if device:
        yield {"platform": platform, **device}


def _queries(device: dict[str, Any]) -> Queries:
    sides = tuple(device.get(f"side_{dimension}") for dimension in range(3))
    if all(sides):
        device["max_work_item_sizes"] = sides
    words = device.pop("extensions", "").split()
    names = [word for word in words if re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", word)]
    return Queries(
        **{field.name: device[field.name] for field in fields(Queries) if field.name in device},
        extensions=tuple(names),
        has_every_extension=bool(names) and names == words,
    )

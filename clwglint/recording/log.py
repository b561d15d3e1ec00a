"""Reads the log that layer.c writes: a line for each event, of numbers and hexadecimal strings."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from contextlib import suppress
from typing import NamedTuple

from clwglint.recording.model import Access, Argument, RecordedDevice, RecordedLaunch

_ACCESS_FLAGS: dict[int, Access] = {2: "write-only", 4: "read-only"}
# PyOpenCL may add this, which differs from run to run.
_CACHE_BREAKER = r"\s*__constant int pyopencl_defeat_cache_\w+ = 0;"
_NO_SOURCE = "0"


class LoggedBuild(NamedTuple):
    text: str
    options: str
    folder: str  # the working folder
    device: RecordedDevice
    headers: dict[str, str]  # by name, those given to clCompileProgram


class LoggedLaunch(NamedTuple):
    launch: RecordedLaunch
    data: tuple[bytes, ...]  # of each argument that is a value


class Log:
    """Programs are known by the layer's names for them."""

    def __init__(self, path: str) -> None:
        self.was_loaded = False
        self.builds: dict[str, LoggedBuild] = {}
        self.failed: set[str] = set()
        self._sources: dict[str, str] = {}
        self._links: dict[str, list[str]] = {}
        # By program and kernel: each launch, and whether the runtime refused it.
        self._launches: dict[tuple[str, str], dict[LoggedLaunch, bool]] = defaultdict(dict)
        with open(path, encoding="ascii", errors="replace") as file:
            for line in file:
                if (line := line.rstrip("\n")).endswith(";"):  # else a crash tore it
                    with suppress(ValueError, LookupError):
                        self._read(*line[:-1].split(" "))

    def launches(self) -> dict[tuple[str, str], list[LoggedLaunch]]:
        """By program and kernel. Refused launches count only if none ran: else the host was probing."""
        return {
            key: [launch for launch, is_refused in launches.items() if not is_refused] or list(launches)
            for key, launches in self._launches.items()
        }

    def units_of(self, program: str) -> list[str]:
        """The builds that a program consists of. One that was not made from source is left out."""
        if program in self._links:
            return [build for unit in self._links[program] for build in self.units_of(unit)]
        return [program] if program in self.builds else []

    def _read(self, kind: str, *words: str) -> None:
        name, *rest = words
        if kind == "start":
            self.was_loaded = True
        elif kind == "source":
            text = bytes.fromhex(rest[0]).decode(errors="replace").replace("\ufeff", "")
            self._sources[name] = re.sub(_CACHE_BREAKER, "", re.sub(r"\r\n?", "\n", text))
        elif kind == "build":
            self.builds[name] = self._build(rest)
        elif kind == "failed":
            self.failed.add(name)
        elif kind == "link":
            self._links[name] = rest
        elif kind == "launch":
            launches, launch = self._launches[rest[0], _string(rest[1])], _launch(rest[2:])
            launches[launch] = launches.get(launch, False) or name != "0"

    def _build(self, words: list[str]) -> LoggedBuild:
        source, options, folder, device, items, memory, extensions, *headers = words
        return LoggedBuild(
            self._sources[source],
            _string(options),
            _string(folder),
            RecordedDevice(
                _string(device).strip(),
                int(items),
                int(memory),
                tuple(sorted({*_string(extensions).split()})),
            ),
            {
                _string(name): self._sources[header]
                for name, header in zip(headers[::2], headers[1::2], strict=True)
                if header != _NO_SOURCE
            },
        )


def _string(digits: str) -> str:
    return os.fsdecode(bytes.fromhex(digits))


def _numbers(word: str) -> tuple[int, ...]:
    return tuple(map(int, word.split(","))) if word else ()


def _launch(words: list[str]) -> LoggedLaunch:
    local_size, global_size, offset = map(_numbers, words[:3])
    arguments = [_argument(*word.split(":")) for word in words[3:]]
    return LoggedLaunch(
        RecordedLaunch(
            local_size, global_size, offset if any(offset) else (), tuple(a for a, _ in arguments)
        ),
        tuple(data for _, data in arguments),
    )


def _argument(kind: str, details: str) -> tuple[Argument, bytes]:
    if kind == "value":
        return Argument("value", len(details) // 2), bytes.fromhex(details)
    if kind == "buffer":
        allocation, offset, size, flags = _numbers(details)
        return Argument(
            "buffer", size, (), allocation, offset, _ACCESS_FLAGS.get(flags & 7, "read-write")
        ), b""
    return Argument(
        "local" if kind == "local" else "unset" if kind == "unset" else "value", int(details)
    ), b""

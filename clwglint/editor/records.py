"""What the server and its worker send each other. Every path is a real one."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from clwglint.findings import Level

Position: TypeAlias = tuple[int, int]  # line and column from 0, in the units that the editor counts in
Stamps: TypeAlias = Mapping[str, tuple[int, ...] | None]  # by path; None matches no state of the file
_NO_STAMPS: Stamps = {}


class Place(NamedTuple):
    """A range in a file, as the editor counts it."""

    path: str
    start: Position = (0, 0)
    end: Position = (0, 0)


class Action(NamedTuple):
    """A fix or a suppression that the editor offers: each place with its new text."""

    title: str
    edits: Sequence[tuple[Place, str]]
    is_preferred: bool = False


class Notice(NamedTuple):
    """A finding, or a failure to check, as the editor shows it in one document."""

    place: Place
    level: Level
    message: str
    rule: str | None = None
    related: Sequence[tuple[Place, str]] = ()
    actions: Sequence[Action] = ()
    may_have_fix: bool = False  # only a check `with_fixes` tells


class Survey(NamedTuple):
    """The files of a project that have to do with OpenCL."""

    kernel_files: Sequence[str] = ()
    hosts: Sequence[str] = ()
    stamps: Stamps = _NO_STAMPS
    problem: str = ""


class Request(NamedTuple):
    """All that the worker needs to check one document."""

    path: str
    root: str
    is_opencl: bool  # the editor says so, whatever the file's name
    unsaved: Mapping[str, bytes]  # the text of every open document
    survey: Survey
    encoding: str  # that columns count the units of: "utf-8", "utf-16" or "utf-32"
    with_fixes: bool = False
    is_alone: bool = False  # leave out the hosts and the other kernel files


class Answer(NamedTuple):
    """The result of checking one document."""

    notices: Sequence[Notice] = ()
    stamps: Stamps = _NO_STAMPS  # of all that the notices rest on
    has_slow_neighbours: bool = False  # and it makes sense to check it without them first


def stamps_of(paths: Iterable[str], read_since: int) -> Stamps:
    """The state of each file; None for one that changed since the time `read_since`, as it was read."""
    stamps, now = {path: _stamp(path) for path in paths}, time.time_ns()
    return {
        path: None if stamp and read_since <= stamp[0] <= now else stamp for path, stamp in stamps.items()
    }


def have_changed(stamps: Stamps) -> bool:
    return any(_stamp(path) != stamp for path, stamp in stamps.items())


def _stamp(path: str) -> tuple[int, ...]:
    try:
        status = os.stat(path)
    except (OSError, ValueError):
        return ()
    return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino

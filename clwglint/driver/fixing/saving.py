"""Puts the fixed contents of a file on the disk, unless that could lose something."""

from __future__ import annotations

import os
import stat
import time

from clwglint.driver.atomic import write_atomically


def why_not_writable(path: str, started: int) -> str | None:
    """The reason to leave a file alone in a run that started at this time, in nanoseconds."""
    try:
        status = os.stat(path)
    except OSError as error:
        return (error.strerror or str(error)).lower()
    if any(started <= at <= time.time_ns() for at in (status.st_ctime_ns, status.st_mtime_ns)):
        return "it changed during the run"
    if not (os.access(path, os.W_OK) and status.st_mode & (stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH)):
        return "it is read-only"
    return None


def save(path: str, old: bytes, new: bytes) -> None:
    """Replace the contents `old` with `new`. Raises `OSError`, and the file is then as it was."""
    with open(path, "r+b", buffering=0) as file:
        if file.read() != old:
            raise OSError(0, "it changed during the run")
        if os.fstat(file.fileno()).st_nlink > 1:
            _overwrite(file.fileno(), old, new)  # a new file would part it from its hard links
            return
    write_atomically(path, new)


def _overwrite(descriptor: int, old: bytes, new: bytes) -> None:
    def put(data: bytes) -> None:
        os.lseek(descriptor, 0, os.SEEK_SET)
        rest = memoryview(data)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        os.ftruncate(descriptor, len(data))

    try:
        put(new)
    except BaseException:
        put(old)  # into the space that the file had, so a full disk does not stop this
        raise

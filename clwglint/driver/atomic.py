"""Writes a file so that a reader sees all of the old one or all of the new one."""

from __future__ import annotations

import os
import stat
from contextlib import suppress


def write_atomically(path: str, data: bytes) -> None:
    """Create or replace a regular file. A link to it stays a link, and it keeps its mode and owner."""
    path = os.path.realpath(path)
    old = os.stat(path) if os.path.lexists(path) else None
    if old and not stat.S_ISREG(old.st_mode):
        raise OSError(0, "it is not a regular file")
    folder = os.path.dirname(path)
    os.makedirs(folder, exist_ok=True)
    temporary = os.path.join(folder, f".clwglint-{os.urandom(6).hex()}.tmp")
    try:
        with open(temporary, "xb") as file:
            if old:
                _copy_permissions(old, temporary)
            file.write(data)
        os.replace(temporary, path)
    finally:
        with suppress(FileNotFoundError):
            os.remove(temporary)


def _copy_permissions(old: os.stat_result, path: str) -> None:
    # Only root may give a file away, and some file systems have no modes.
    if hasattr(os, "chown"):
        with suppress(OSError):
            os.chown(path, old.st_uid, old.st_gid)
    with suppress(OSError):
        os.chmod(path, stat.S_IMODE(old.st_mode))

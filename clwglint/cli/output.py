"""Where a command's text goes: the standard streams, or a file that is safe to replace."""

from __future__ import annotations

import errno
import os
import re
import sys
from collections.abc import Iterable
from contextlib import suppress
from typing import TextIO

from clwglint.driver.atomic import write_atomically
from clwglint.driver.inputs.files import SOURCE_SUFFIXES
from clwglint.report.escape import printable
from clwglint.report.terminal import terminal_width, wrap
from clwglint.settings.lookup import FILE_NAME, MISSPELT_FILE_NAMES
from clwglint.settings.values import SettingsError

_MOST_LINKS = 40
_SNIFFED_BYTES = 1 << 20
# At the start of a line, where no report has it.
_KERNEL_DEFINITION = rb"(?m)^(?:\xef\xbb\xbf)?[ \t]*(?:__)?kernel\s+(?:void|__attribute__)\b"


def is_terminal(stream: TextIO | None) -> bool:
    return stream is not None and stream.isatty() and os.environ.get("TERM") != "dumb"


def wants_colour(stream: TextIO | None) -> bool:
    return is_terminal(stream) and not os.environ.get("NO_COLOR")


def tell(message: str) -> None:
    """Print a message on standard error, wrapped if that is a terminal. A stream that fails is given up."""
    width = terminal_width(sys.stderr) if is_terminal(sys.stderr) else None
    try:
        print(*wrap(printable(message), width, rest="  "), sep="\n", file=sys.stderr, flush=True)
    except OSError:
        discard(sys.stderr)


def complain(message: str, level: str = "error") -> None:
    tell(f"clwglint: {level}: {message}")


def discard(stream: TextIO | None) -> None:
    """Send the rest of a broken stream nowhere, or Python complains of it as it exits."""
    if stream is not None:
        with suppress(OSError):
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_output(text: str, path: str | None = None, read: Iterable[str] = ()) -> None:
    """Write to `path`, or else to standard output. Raises `SettingsError`, as `require_replaceable` does."""
    if path is None or path == "-":
        encoding = sys.stdout and sys.stdout.encoding
        write_bytes(text.encode(encoding or "utf-8", "backslashreplace"))
    else:
        write_bytes(text.encode("utf-8", "backslashreplace"), path, read)


def write_bytes(data: bytes, path: str | None = None, read: Iterable[str] = ()) -> None:
    """As `write_output`, for text whose encoding must stay as it is."""
    if path is None or path == "-":
        _print(data)
        return
    require_replaceable(path, read)
    try:
        _write_file(path, data)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise SettingsError(f"cannot write {path}: {error.strerror}") from None


def require_replaceable(path: str | None, read: Iterable[str] = ()) -> None:
    """Raise `SettingsError` if writing `path` would replace source, settings, or one of the files `read`."""
    # The real path, since `new/../k.cl` leads nowhere until the folder has been made.
    if path is None or path == "-" or not os.path.isfile(real := os.path.realpath(path)):
        return
    names = {os.path.basename(spelling).lower() for spelling in (path, real)}
    if names & {FILE_NAME, *MISSPELT_FILE_NAMES}:
        what = "a settings file"
    elif any(name.endswith(SOURCE_SUFFIXES) for name in names) or _holds_a_kernel(real):
        what = "a source file"
    elif same := next((other for other in read if is_same_file(real, other)), None):
        what = "read by this run" if same == path else f"the same file as {same}, which this run reads"
    else:
        return
    raise SettingsError(f"will not write {path}: it is {what}; name another file for the output")


def is_same_file(one: str, other: str) -> bool:
    """Whether two paths lead to one file, which need not exist yet."""
    try:
        return os.path.samefile(one, other)
    except FileNotFoundError:
        return os.path.realpath(one) == os.path.realpath(other)
    except (OSError, ValueError):
        return False


def names_a_stream(path: str) -> bool:
    """Whether `path` is a device, a pipe or an open descriptor, which is written to and not replaced."""
    return _descriptor(path) is not None or (os.path.exists(path) and not os.path.isfile(path))


def _holds_a_kernel(path: str) -> bool:
    with suppress(OSError), open(path, "rb") as file:
        return bool(re.search(_KERNEL_DEFINITION, file.read(_SNIFFED_BYTES)))
    return False


def _print(data: bytes) -> None:
    if sys.stdout is None:
        raise BrokenPipeError
    remaining = memoryview(data)
    while remaining:  # an unbuffered stream may take only a part
        remaining = remaining[sys.stdout.buffer.write(remaining) :]
    sys.stdout.flush()


def _write_file(path: str, data: bytes) -> None:
    if not names_a_stream(path):
        exists = os.path.exists(path)
        if exists and not os.access(path, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))
        try:
            write_atomically(path, data)
            return
        except OSError as error:
            # A file that is mounted by itself, or lies in a read-only folder, can only be written in place.
            if not exists or error.errno not in (errno.EBUSY, errno.EACCES, errno.EPERM, errno.EROFS):
                raise
    descriptor = _descriptor(path)
    with open(path if descriptor is None else os.dup(descriptor), "wb") as file:
        file.write(data)


def _descriptor(path: str) -> int | None:
    """The open descriptor that a path such as /dev/stdout stands for. Opening it anew would empty a log."""
    for _ in range(_MOST_LINKS):
        folder, name = os.path.split(path)
        if name.isdecimal() and os.path.realpath(folder) == os.path.realpath("/dev/fd"):
            return int(name)
        if not os.path.islink(path):
            break
        path = os.path.join(folder, os.readlink(path))
    return None

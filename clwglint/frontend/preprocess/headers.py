"""Cuts a source once for all its builds and a header once for many files, and looks for missing headers."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from functools import lru_cache

from clwglint.frontend.preprocess.templates import read_template
from clwglint.frontend.preprocess.unwrap import unwrap
from clwglint.frontend.tokens import Text
from clwglint.source import Source, SourceError, load_source, unsaved_content

_LEVELS_UP = 6
_MOST_NEIGHBOURS = 200
_latest: list[Text] = []  # at most one


def cut(source: Source) -> Text:
    return read_template(source, unwrap(source.text))


def cut_main(source: Source) -> Text:
    """As `cut`, but builds of one source that follow each other share the text, and so its tokens."""
    if not _latest or _latest[0].source is not source:
        while _latest:
            _latest.pop().forget_tokens()
        _latest.append(cut(source))
    return _latest[0]


def read_header(path: str) -> Text:
    """Raises `OSError` if there is no such file, and `SourceError` if it is not source text."""
    if unsaved_content(path) is not None:
        return cut(load_source(path))
    try:
        status = os.stat(path)
    except ValueError as error:
        raise SourceError(path, "that is not a valid path") from error
    except OSError as error:
        if error.errno == errno.ELOOP:
            raise SourceError(path, "there are too many levels of symbolic links") from error
        raise
    return _read_version(path, status.st_ino, status.st_size, status.st_mtime_ns)


@lru_cache(maxsize=256)
def _read_version(path: str, *version: int) -> Text:
    return cut(load_source(path))


def folder_holding(header: str, start: str) -> str | None:
    """A folder near `start` that would supply `header` if it were given with `-I`."""
    return next((f for f in folders_around(start) if os.path.isfile(os.path.join(f, header))), None)


def folders_around(start: str) -> Iterator[str]:
    """Each folder from `start` up to the project's root, and the folders directly in each."""
    folder = os.path.abspath(start)
    for _ in range(_LEVELS_UP):
        yield folder
        try:
            with os.scandir(folder) as entries:
                neighbours = sorted(e.path for e in entries if e.is_dir() and not e.name.startswith("."))
        except OSError:
            return
        yield from neighbours[:_MOST_NEIGHBOURS]
        if folder == os.getcwd() or os.path.exists(os.path.join(folder, ".git")):
            return
        folder = os.path.dirname(folder)

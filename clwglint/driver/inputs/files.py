"""Turns the paths that a user names into the files to check."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from clwglint.driver.inputs.folders import FolderLister
from clwglint.host.detect import (
    HOST_SUFFIXES,
    KERNEL_HEADER_SUFFIX,
    KERNEL_SUFFIXES,
    TEMPLATE_SUFFIXES,
    is_kernel_code,
    is_kernel_template,
    uses_opencl,
)
from clwglint.settings.lookup import Settings
from clwglint.source import (
    MAX_NOTEBOOK_BYTES,
    MAX_RECORDING_BYTES,
    Source,
    decode_source,
    is_notebook,
    load_source,
)

SOURCE_SUFFIXES = (*KERNEL_SUFFIXES, KERNEL_HEADER_SUFFIX, *sorted(HOST_SUFFIXES))
STDIN_NAME = "<stdin>"
_SNIFFED_BYTES = 32 << 20


class Failure(NamedTuple):
    """Something that could not be checked. Any failure makes the exit code 2."""

    message: str  # complete in itself: it names the file
    path: str | None = None


class Input(NamedTuple):
    """One file to check."""

    path: str
    is_host: bool = False
    data: bytes | None = None  # the text, if it is not to be read from `path`
    is_recording: bool = False
    under: tuple[str, ...] = ()  # of a recording, only the builds that use these paths are checked

    def load(self) -> Source:
        """The text of the file. Raises `SourceError`."""
        if self.is_recording:
            return load_source(self.path, MAX_RECORDING_BYTES)
        source = load_source(self.path) if self.data is None else decode_source(self.path, self.data)
        if not is_notebook(self.path):
            return source
        from clwglint.notebook import Notebook

        return Notebook(source.path, source.text)


@dataclass
class Found:
    """The files to check, and what was met while looking for them."""

    inputs: list[Input] = field(default_factory=list)
    recordings: list[Input] = field(default_factory=list)
    folders: list[str] = field(default_factory=list)  # those that were named
    failures: list[Failure] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)  # named, but excluded by the settings
    not_opencl: int = 0  # files in a host language that were named, but do not use OpenCL
    piped: bytes | None = None  # standard input, even if it is not checked


def find_inputs(paths: Sequence[str], settings: Settings, piped: Input | None = None) -> Found:
    """Each file once, in order of name. `piped` stands for the path `-`."""
    found = Found(folders=list(filter(os.path.isdir, paths)), piped=piped.data if piped else None)
    inputs: dict[str, Input] = {}
    for path in paths:
        if path == "-" and piped is not None:
            named = list(_named(piped.path, settings, found, piped.data))
        elif os.path.isdir(path):
            named = list(_in_folder(path, settings, found))
        else:
            named = list(_named(path, settings, found))
        for entry in named:
            inputs.setdefault(os.path.realpath(entry.path), entry)
    found.inputs = sorted(inputs.values(), key=lambda entry: entry.path)
    found.recordings = _recordings([path for path in paths if path != "-"], settings)
    if not (found.inputs or found.recordings or found.failures or found.excluded or found.not_opencl):
        found.failures.append(
            Failure(
                f"nothing to check in {', '.join(paths)}: no {', '.join(KERNEL_SUFFIXES)} file or OpenCL "
                "host program, other than what Git ignores or the settings exclude"
            )
        )
    return found


def shown_path(path: str) -> str:
    """One spelling for each file: relative to the working folder if it is inside it, else absolute."""
    if path.startswith("<"):
        return path
    here, real = os.path.join(os.getcwd(), ""), os.path.realpath(path)
    inside = (spelling for spelling in (real, os.path.abspath(path)) if spelling.startswith(here))
    return next(inside, real).removeprefix(here).replace(os.sep, "/")


def _recordings(paths: Sequence[str], settings: Settings) -> list[Input]:
    """The recordings that the flags name, and those of the paths' settings, for these paths only."""
    found = {os.path.realpath(path): Input(path, is_recording=True) for path in settings.flags.recordings}
    for file in filter(None, map(settings.file_for, paths)):
        is_all = any(os.path.realpath(path) == os.path.realpath(file.folder) for path in paths)
        for path in file.recordings:
            entry = Input(path, is_recording=True, under=() if is_all else tuple(paths))
            found.setdefault(os.path.realpath(path), entry)
    return list(found.values())


def _named(path: str, settings: Settings, found: Found, data: bytes | None = None) -> Iterator[Input]:
    """The input for a file that the user names: a kernel file, unless its suffix is a host language's."""
    is_host_language = os.path.splitext(path)[1].lower() in HOST_SUFFIXES
    if settings.excludes(path):
        found.excluded.append(path)
    elif (
        not is_host_language or _is_kernel_file(path, settings) or (data is None and not os.path.isfile(path))
    ):
        yield Input(path, data=data)
    elif entry := _classify(path, data):
        yield entry
    else:
        found.not_opencl += 1


def _in_folder(folder: str, settings: Settings, found: Found) -> Iterator[Input]:
    """The inputs under a folder. A file comes before the links to it, and so gives its name to them."""

    def wants_file(path: str) -> bool:
        has_suffix = path.lower().endswith((*SOURCE_SUFFIXES, *TEMPLATE_SUFFIXES))
        return (has_suffix or settings.is_kernel_file(path)) and not settings.excludes(path)

    lister = FolderLister(wants_file, lambda path: not settings.excludes(path, is_folder=True))
    for path in sorted(set(lister.files(folder)), key=lambda path: (os.path.islink(path), path)):
        if _is_kernel_file(path, settings) and not os.path.isdir(path):
            yield Input(path)
        elif os.path.isfile(path) and (entry := _classify(path)):
            yield entry
    found.warnings += lister.warnings
    found.failures += (
        Failure(f"cannot read {path}: {reason}", shown_path(path))
        for path, reason in lister.unreadable.items()
    )


def _is_kernel_file(path: str, settings: Settings) -> bool:
    """Whether its name, or the setting `kernel-files`, says that a file is OpenCL C."""
    return path.lower().endswith(KERNEL_SUFFIXES) or (settings.is_kernel_file(path) and not is_notebook(path))


def _classify(path: str, data: bytes | None = None) -> Input | None:
    """What a header, a template or a file in a host language, is to be checked as, if anything."""
    try:
        if (text := data) is None:
            with open(path, "rb") as file:
                text = file.read(MAX_NOTEBOOK_BYTES + 1 if is_notebook(path) else _SNIFFED_BYTES)
    except OSError:
        return Input(path)  # reading it again reports why
    # UTF-16 is never read as source, but that is a failure only if the file has to do with OpenCL.
    text = text.replace(b"\0", b"")
    if path.lower().endswith(TEMPLATE_SUFFIXES):
        return Input(path, data=data) if is_kernel_template(path, text) else None
    is_kernel_header = path.lower().endswith(KERNEL_HEADER_SUFFIX)
    if not is_kernel_header and not uses_opencl(text) and len(text) <= MAX_NOTEBOOK_BYTES:
        return None
    if is_kernel_code(path, text):
        return Input(path, data=data)
    return None if is_kernel_header else Input(path, is_host=True, data=data)

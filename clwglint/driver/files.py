"""Turns the paths that a user names into the files to check."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from clwglint.host.detect import HOST_SUFFIXES, KERNEL_SUFFIXES, uses_opencl
from clwglint.settings.lookup import Settings

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

    from clwglint.source import Source

HEADER_SUFFIX = ".clh"
SOURCE_SUFFIXES = (*KERNEL_SUFFIXES, HEADER_SUFFIX, *sorted(HOST_SUFFIXES))
STDIN_NAME = "<stdin>"
_SNIFFED_BYTES = 32 << 20
# Folders that hold other people's code, or none, whether or not Git ignores them.
_NEVER_ENTERED = {".git", ".hg", ".svn", ".tox", ".venv", "__pycache__", "node_modules", "site-packages"}

_Ignores: TypeAlias = "tuple[tuple[str, GitIgnoreSpec], ...]"  # each with its folder, outermost first


class Failure(NamedTuple):
    """Something that could not be checked. Any failure makes the exit code 2."""

    message: str  # complete in itself: it names the file
    path: str | None = None


class Input(NamedTuple):
    path: str
    is_host: bool = False
    data: bytes | None = None  # the text, if it is not to be read from `path`

    def load(self) -> Source:
        """Raises `SourceError`."""
        from clwglint.source import decode_source, load_source

        return load_source(self.path) if self.data is None else decode_source(self.path, self.data)


@dataclass
class Found:
    inputs: list[Input] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    excluded: list[str] = field(default_factory=list)  # named, but excluded by the settings
    not_opencl: int = 0  # files in a host language that were named, but do not use OpenCL


def find_inputs(paths: Sequence[str], settings: Settings, piped: Input | None = None) -> Found:
    """Each file once, in order of name. `piped` stands for the path `-`."""
    found = Found()
    inputs: dict[str, Input] = {}
    for path in paths:
        if path == "-" and piped is not None:
            named = list(_named(piped.path, settings, found, piped.data))
        elif os.path.isdir(path):
            named = list(_walk(path, settings, found))
        else:
            named = list(_named(path, settings, found))
        for entry in named:
            inputs.setdefault(os.path.realpath(entry.path), entry)
    found.inputs = sorted(inputs.values(), key=lambda entry: entry.path)
    if not (found.inputs or found.failures or found.excluded or found.not_opencl):
        found.failures.append(
            Failure(
                f"nothing to check in {', '.join(paths)}: no {', '.join(KERNEL_SUFFIXES)} file or OpenCL "
                "host program, other than what .gitignore or the settings exclude"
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


def _named(path: str, settings: Settings, found: Found, data: bytes | None = None) -> Iterator[Input]:
    """A file that is named is checked as a kernel, whatever its suffix, unless it is in a host language."""
    if settings.excludes(path):
        found.excluded.append(path)
    elif not _has_host_suffix(path) or (data is None and not os.path.isfile(path)):
        yield Input(path, data=data)
    elif entry := _sniff(path, data, is_named=True):
        yield entry
    else:
        found.not_opencl += 1


def _has_host_suffix(path: str) -> bool:
    return os.path.splitext(path)[1].lower() in HOST_SUFFIXES


def _sniff(path: str, data: bytes | None = None, is_named: bool = False) -> Input | None:
    """What a header, or a file in a host language, is to be checked as, if anything."""
    try:
        if (text := data) is None:
            with open(path, "rb") as file:
                text = file.read(_SNIFFED_BYTES)
    except OSError:
        return Input(path)  # reading it again reports why
    is_header = path.lower().endswith(HEADER_SUFFIX)
    if is_named and b"\0" in text:
        return Input(path, data=data)  # binary or UTF-16: reading it as a source says which
    if not is_header and not uses_opencl(text):
        return None
    if _is_kernel_code(path, text):
        return Input(path, data=data)
    return None if is_header else Input(path, is_host=True, data=data)


def _is_kernel_code(path: str, text: bytes) -> bool:
    """Whether a C file or header defines a kernel itself, and not in a string or a macro's argument."""
    start = re.search(rb"(?m)^[ \t]*(?:__)?kernel\s+(?:void|__attribute__)", text)
    if start is None or path.lower().endswith(".py"):
        return False
    before = text[: start.start()]
    is_enclosed = before.count(b"(") > before.count(b")") or before.rstrip().endswith(b"\\")
    return path.lower().endswith(HEADER_SUFFIX) or not (is_enclosed or re.search(rb"\bcl[A-Z]|cl::", text))


def _walk(root: str, settings: Settings, found: Found) -> Iterator[Input]:
    """Links to folders are not followed, so a loop of them is harmless."""
    pending = [(root, _ignores_above(os.path.abspath(root)))]
    while pending:
        folder, ignores = pending.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=lambda entry: (entry.is_symlink(), entry.name))
        except OSError as error:
            found.failures.append(Failure(f"cannot read {folder}: {error.strerror}", shown_path(folder)))
            continue
        ignores += _ignores_in(os.path.abspath(folder))
        for entry in entries:
            path, is_folder = entry.path.removeprefix("./"), entry.is_dir(follow_symlinks=False)
            name = entry.name.lower()
            is_kernel = name.endswith(KERNEL_SUFFIXES)
            if is_folder:
                wanted = name not in _NEVER_ENTERED
            else:
                wanted = is_kernel or name.endswith(HEADER_SUFFIX) or _has_host_suffix(name)
            if not wanted or _is_ignored(path, is_folder, ignores) or settings.excludes(path, is_folder):
                continue
            if is_folder:
                pending.append((path, ignores))
            elif is_kernel and not os.path.isdir(path):
                yield Input(path)
            elif os.path.isfile(path) and (sniffed := _sniff(path)):
                yield sniffed


def _ignores_above(folder: str) -> _Ignores:
    """The .gitignore files between the repository's root and `folder`; none if they ignore `folder`."""
    above: list[str] = []
    current = folder
    while not os.path.exists(os.path.join(current, ".git")):
        if os.path.dirname(current) == current:
            return ()
        current = os.path.dirname(current)
        above.insert(0, current)
    ignores = tuple(ignore for parent in above for ignore in _ignores_in(parent))
    return () if _is_ignored(folder, True, ignores) else ignores


def _ignores_in(folder: str) -> _Ignores:
    path = os.path.join(folder, ".gitignore")
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ()
    from clwglint.settings.patterns import compile_patterns, is_valid_pattern

    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = [line for line in file.read().split("\n") if is_valid_pattern(line)]  # as Git does
    return ((os.path.join(folder, ""), compile_patterns(lines)),)


def _is_ignored(path: str, is_folder: bool, ignores: _Ignores) -> bool:
    absolute = os.path.abspath(path) + ("/" if is_folder else "")
    for folder, patterns in reversed(ignores):
        verdict = patterns.check_file(absolute.removeprefix(folder)).include
        if verdict is not None:
            return verdict
    return False

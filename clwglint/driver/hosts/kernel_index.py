"""Tells which kernel files may define a kernel of some name. Each file is scanned once in a run."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache, cached_property

from clwglint.host.detect import KERNEL_SUFFIXES
from clwglint.source import SourceError, load_source

KERNEL_FOLDERS = ("", "kernels", "kernel", "cl", "opencl", "ocl")
_WORD = re.compile(r"\w+")
_QUOTED_INCLUDE = re.compile(r'#\s*include\s*"([^"\0\n]+)"')


class FileGroup:
    """Kernel files, by the words in them and in the headers beside them that they include."""

    def __init__(self, paths: Iterable[str], folders: Iterable[str] = ()) -> None:
        self.dependencies = set(folders)
        self.with_unseen_headers: list[str] = []  # such a header may define any kernel
        self._by_word: dict[str, list[str]] = {}
        self._scan = cache(self._scan_file)
        for path in {os.path.realpath(path): path for path in paths}.values():
            self._add(path)

    def mentioning(self, name: str) -> Sequence[str]:
        """The files that have this word, themselves or in a header."""
        return self._by_word.get(name, ())

    def _add(self, path: str) -> None:
        files, words = [path], set[str]()
        for file in files:
            own, headers, is_whole = self._scan(file)
            words |= own
            files += [header for header in headers if header not in files]
            if not is_whole and path not in self.with_unseen_headers[-1:]:
                self.with_unseen_headers.append(path)
        for word in words:
            self._by_word.setdefault(word, []).append(path)

    def _scan_file(self, path: str) -> tuple[set[str], list[str], bool]:
        """The words of a file, the headers of it that were found, and whether those are all."""
        text = ""
        with suppress(SourceError):
            text = load_source(path).text
        folder = os.path.dirname(path)
        named = [os.path.normpath(os.path.join(folder, name)) for name in _QUOTED_INCLUDE.findall(text)]
        self.dependencies.update([path, *named])
        headers = list(filter(os.path.isfile, named))
        return set(_WORD.findall(text)), headers, len(headers) >= text.count("#include")


class KernelIndex:
    """The kernel files of one run, and those beside its host programs."""

    _latest: KernelIndex | None = None

    def __init__(self, kernel_files: Sequence[str]) -> None:
        self._kernel_files = kernel_files
        self.beside = cache(_group_beside)

    @classmethod
    def of_run(cls, kernel_files: Sequence[str]) -> KernelIndex:
        """The index that the hosts of a run share. Each run has its own list, which stands for it."""
        index = cls._latest
        if index is None or index._kernel_files is not kernel_files or not isinstance(kernel_files, list):
            index = cls._latest = cls(kernel_files)
        return index

    @cached_property
    def everywhere(self) -> FileGroup:
        return FileGroup(self._kernel_files)

    @cached_property
    def by_file_name(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self._kernel_files:
            found.setdefault(os.path.basename(path), []).append(path)
        return found


def _group_beside(host_folder: str) -> FileGroup:
    """The kernel files in a host's folder, and in the usual folders below it."""
    folders = [os.path.normpath(os.path.join(host_folder, name)) for name in KERNEL_FOLDERS]
    paths = (
        os.path.normpath(os.path.join(folder, name))
        for folder in folders
        if os.path.isdir(folder) and os.access(folder, os.R_OK)
        for name in sorted(os.listdir(folder))
        if name.endswith(KERNEL_SUFFIXES)
    )
    return FileGroup(paths, folders)

"""Warnings about flags and settings that had no effect, which usually means that a name is misspelt.

A run may hold only a few files of a project, as in a commit hook. So a name that the run did not meet
is looked for in the project's other files before it is called unknown.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING

from clwglint.driver.inputs.files import SOURCE_SUFFIXES, Input
from clwglint.driver.inputs.folders import NEVER_ENTERED
from clwglint.driver.results import FileResult
from clwglint.launch import Launch
from clwglint.settings.lookup import FILE_NAME, Settings
from clwglint.settings.values import parameter_of, unknown
from clwglint.source import MAX_FILE_BYTES, relative_path

if TYPE_CHECKING:
    from clwglint.settings.file import SettingsFile

_MOST_PROJECT_FILES = 50_000  # a larger project is not searched, and gets no such warnings
_PASTED_NAME = rb"\bvoid\s+\w*\s*##|\bvoid\s+[A-Z_]\w*\s*\([^()]*\)\s*\("


def warn_of_unused(settings: Settings, inputs: Sequence[Input], results: Sequence[FileResult]) -> list[str]:
    """One message for each argument, kernel, override path and settings file that nothing answers to."""
    warnings = warn_of_misnamed(settings)
    parameters = sorted({name for result in results for name in result.parameters})
    warnings += (
        _unknown_argument(name, parameters) for name in _unknown_parameters(settings.flags.launch, parameters)
    )
    # Text from an editor or a generator says nothing about what else the project has.
    on_disk = [entry.path for entry in inputs if entry.data is None]
    for file in {file.path: file for file in map(settings.file_for, on_disk) if file}.values():
        project = _Project(file, on_disk)
        messages = [*_unused_overrides(file, project), *_unused_launches(file, project, results)]
        warnings += (f"{file.path}: {message}" for message in messages)
    return list(dict.fromkeys(warnings))


def warn_of_misnamed(settings: Settings) -> list[str]:
    """One message for each file that looks meant as settings, but has the wrong name."""
    return [
        f"{path} was not read; settings go in a file named {FILE_NAME}" for path in settings.misnamed_files()
    ]


def _unknown_parameters(launch: Launch, parameters: Sequence[str]) -> list[str]:
    """The parameters and fields that a launch gives values to, but that are not among these."""
    unknown_names = []
    for given in (*launch.arguments, *launch.local_arguments, *map(str, launch.passed)):
        name, with_field = parameter_of(given), ".".join(given.split("[")[0].split(".")[:2])
        if name not in parameters:
            unknown_names.append(name)
        elif with_field not in parameters and f"{name}.*" not in parameters:
            unknown_names.append(with_field)
    return unknown_names


def _unknown_argument(name: str, parameters: Sequence[str]) -> str:
    return unknown(
        "kernel argument", name, (known for known in parameters if "*" not in known), "its value was not used"
    )


def _unused_overrides(file: SettingsFile, project: _Project) -> Iterator[str]:
    from clwglint.settings.patterns import Patterns

    for line in (line for paths, _ in file.overrides for line in paths.lines if not line.startswith("!")):
        pattern = Patterns([line])
        if any(map(pattern.verdict, project.checked)) or project.files is None:
            continue
        if not any(map(pattern.verdict, project.files)):
            yield f"the override path '{line}' matches no file"


def _unused_launches(file: SettingsFile, project: _Project, results: Sequence[FileResult]) -> Iterator[str]:
    kernels = sorted({name for result in results for _, name in result.kernels})
    parameters = sorted({name for result in results for name in result.parameters})
    for layer in file.layers:
        for name in layer.launches:
            if name not in kernels and not project.may_define_kernel(name):
                yield unknown("kernel", name, kernels, "no file defines it, so its launch was not used")
        for launch in (layer.launch, *(launch for own in layer.launches.values() for launch in own)):
            for name in _unknown_parameters(launch, parameters):
                if "." in name or not project.may_declare(name):
                    yield _unknown_argument(name, parameters)


class _Project:
    """The files under the folder of a settings file. They are listed and read only if that is needed."""

    def __init__(self, file: SettingsFile, checked: Sequence[str]) -> None:
        self._folder = file.folder
        self._checked = checked

    @cached_property
    def checked(self) -> list[str]:
        """The files of this run, relative to the folder."""
        return [relative_path(path, self._folder) for path in self._checked]

    @cached_property
    def files(self) -> list[str] | None:
        """All files, relative to the folder; None if there are too many."""
        files: list[str] = []
        for folder, below, names in os.walk(self._folder):
            below[:] = [name for name in below if name.lower() not in NEVER_ENTERED]
            inside = relative_path(folder, self._folder)
            files += (os.path.normpath(os.path.join(inside, name)) for name in names)
            if len(files) > _MOST_PROJECT_FILES:
                return None
        return files

    def may_define_kernel(self, name: str) -> bool:
        """Whether some file has such a function, gives the name to a macro, or pastes a name together."""
        word = re.escape(name.encode(errors="replace"))
        if self._has(rb"\bvoid\s+%s\b|[(,]\s*%s\s*[,)]|(?m:^)\s*%s\s*\(" % (word, word, word), self._sources):
            return True
        return self._has(_PASTED_NAME, self._unchecked_kernel_sources)

    def may_declare(self, name: str) -> bool:
        """Whether this name ends a parameter's declaration in some file."""
        return self._has(
            rb"[\w*][\s*]+%s\s*[,)[]|\*%s\s*[,)]" % ((re.escape(name.encode()),) * 2), self._sources
        )

    def _has(self, pattern: bytes, sources: dict[str, bytes]) -> bool:
        return self.files is None or any(map(re.compile(pattern).search, sources.values()))

    @cached_property
    def _sources(self) -> dict[str, bytes]:
        """By path, the text of each source file that could hold a kernel."""
        suffixes = (
            *SOURCE_SUFFIXES,
            *filter(None, {os.path.splitext(path)[1].lower() for path in self.checked}),
        )
        sources = {}
        for name in {*self.checked, *(name for name in self.files or () if name.lower().endswith(suffixes))}:
            if os.path.isfile(path := os.path.join(self._folder, name)):
                with suppress(OSError), open(path, "rb") as file:
                    text = file.read(MAX_FILE_BYTES)
                    if b"kernel" in text or b"KERNEL" in text or b"global" in text or b"#include" in text:
                        sources[name] = text
        return sources

    @cached_property
    def _unchecked_kernel_sources(self) -> dict[str, bytes]:
        checked = set(self.checked)
        return {
            name: text for name, text in self._sources.items() if name not in checked and b"kernel" in text
        }

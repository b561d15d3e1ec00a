"""Finds the files that must be checked together with a document: its hosts, its kernels, its includers.

Checking the whole project at each keystroke would take too long, so they are picked by the names in them.
"""

from __future__ import annotations

import os
import re
import time
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from clwglint.driver.catalogue import load_catalogue
from clwglint.driver.inputs.files import find_inputs
from clwglint.editor.records import Request, Survey, stamps_of
from clwglint.settings.layer import Layer
from clwglint.settings.lookup import FILE_NAME, Settings
from clwglint.settings.values import SettingsError
from clwglint.source import SourceError, load_source, unsaved_content

_FUNCTION = re.compile(r"\bvoid\s+(?:__attribute__\s*\(\(.{0,200}?\)\)\s*)*(\w+)\s*\(")
# The end of a string or of an include, or an attribute, by which PyOpenCL names a kernel.
_MENTION = re.compile(r"""(?<![\w.-])([\w.-]++)\\?["'>]|\.(\w+)""")


class _Names(NamedTuple):
    """The functions that a file defines, and the files and kernels that it may name."""

    defined: frozenset[str] = frozenset()
    mentioned: frozenset[str] = frozenset()


def survey(root: str) -> Survey:
    """What `clwglint check` would check in a folder."""
    started, problem = time.time_ns(), ""
    try:
        inputs = find_inputs([root], Settings(Layer(), load_catalogue().rules)).inputs
    except SettingsError as error:
        inputs, problem = [], str(error)
    paths = {os.path.realpath(entry.path): entry.is_host for entry in inputs}
    folders = {root, *(str(f) for path in paths for f in Path(path).parents if f.is_relative_to(root))}
    return Survey(
        kernel_files=[path for path, is_host in paths.items() if not is_host],
        hosts=[path for path, is_host in paths.items() if is_host],
        stamps=stamps_of([*folders, *(os.path.join(folder, FILE_NAME) for folder in folders)], started),
        problem=problem,
    )


def neighbours(request: Request, is_host: bool) -> list[str]:
    """The files that name the document or its kernels, or whose kernels it names. The nearest come first."""
    path, project = request.path, request.survey
    own, name = _names_in(path), os.path.basename(path)

    def launches(host: _Names, kernel_file: str) -> bool:
        return not host.mentioned.isdisjoint((os.path.basename(kernel_file), *_names_in(kernel_file).defined))

    if is_host:
        found = [other for other in project.kernel_files if launches(own, other)]
    else:
        found = [other for other in project.hosts if launches(_names_in(other), path)]
    found += (
        other for other in (*project.kernel_files, *project.hosts) if name in _names_in(other).mentioned
    )
    folders = Path(path).parents
    others = (other for other in dict.fromkeys(found) if other != path and os.path.exists(other))
    return sorted(others, key=lambda other: -sum(map(Path(other).is_relative_to, folders)))


def _names_in(path: str) -> _Names:
    try:
        data = unsaved_content(path)
        return _scan(path, os.stat(path).st_mtime_ns if data is None else hash(data))
    except (OSError, SourceError):
        return _Names()


@lru_cache(maxsize=1 << 13)
def _scan(path: str, version: int) -> _Names:
    """The names in a file. `version` only keeps the cache from answering for an older text."""
    text = load_source(path).text
    return _Names(frozenset(_FUNCTION.findall(text)), frozenset(map("".join, _MENTION.findall(text))))

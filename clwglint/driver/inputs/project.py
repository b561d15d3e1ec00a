"""What the other files of a run offer to a source: headers, definitions and `-D` options.

Files are scanned by patterns, on first need, and never parsed, since the cache asks these questions too.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from clwglint.driver.inputs.folders import FolderLister
from clwglint.driver.inputs.git import is_repository
from clwglint.host.detect import KERNEL_HEADER_SUFFIX, KERNEL_SUFFIXES
from clwglint.source import MAX_FILE_BYTES, relative_path

RUN = ""  # the scope that stands for the files of the run; every other scope is a folder
_DEVICE_SUFFIXES = (*KERNEL_SUFFIXES, KERNEL_HEADER_SUFFIX)
_HEADER_SUFFIXES = (*_DEVICE_SUFFIXES, ".h", ".hh", ".hpp", ".inc", ".hcl")
_SHARED_FOLDERS = ("include", "inc", "common", "headers")
_LEVELS_UP = 3
_MOST_IN_A_FOLDER = 3000
_LONGEST_LINE = 2000
_COMMENT = r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_KERNEL = (
    r"(?m)^(?![ \t]*#)[^\n/*]{0,80}?\b(?:__kernel|kernel|KERNEL\w*)\b[^;{}#=]{0,300}?\bvoid\b[^;{}]{0,6000}\{"
)
_DEFINITION = r"""(?mx)
    ^[ \t]*\#[ \t]*define[ \t]+(\w+)
  | \btypedef\b[^;{}]{0,200}?\b(\w+)\s*;
  | ^[ \t]*\}[ \t]*(\w+)\s*;
  | ^\w[\w \t*]{0,200}?\b(\w+)[ \t]*(?:\([^;{}]{0,4000}\)\s*\{|(?:\[[^\]\n]{0,80}\])*[ \t]*=)
"""
_OPTION = r"""(?<=["'\s])-D ?(\w+)(\([\w, ]*\))?=([^\s"'\\]*)"""


class Project:
    """Answers questions about the files of one run, and keeps the answers."""

    def __init__(self, folders: Sequence[str], kernel_files: Sequence[str], hosts: Sequence[str]) -> None:
        """`folders` are those that the user named."""
        self._folders = folders
        self.kernel_files = kernel_files
        self._hosts = hosts
        self._definitions: dict[str, dict[str, frozenset[str]]] = {}
        self._names: dict[str, frozenset[str]] = {}

    def has_kernel_file(self, path: str) -> bool:
        return os.path.realpath(path) in self._real_kernel_files

    @cached_property
    def _real_kernel_files(self) -> set[str]:
        return set(map(os.path.realpath, self.kernel_files))

    def definitions(self, scope: str) -> dict[str, frozenset[str]]:
        """By path, the names that each file of a scope defines. A file with kernels offers none."""
        if scope not in self._definitions:
            if scope == RUN:
                paths = [*self.kernel_files, *(p for p in self._listing if p.endswith(_DEVICE_SUFFIXES))]
            else:
                paths = _headers_in(scope)
            names = {os.path.normpath(path): self._names_in(path) for path in sorted(paths)}
            self._definitions[scope] = {path: own for path, own in names.items() if own}
        return self._definitions[scope]

    def folders_holding(self, header: str) -> list[str]:
        """The folders of the run from which this name leads to a file."""
        tail = "/" + re.sub(r"^(?:\.\.?/)+", "", header)
        paths = ("./" + path.replace(os.sep, "/") for path in self._listing if path.endswith(tail[1:]))
        folders = (path.removesuffix(tail) for path in paths if path.endswith(tail))
        return [
            os.path.normpath(folder.removeprefix("./") or ".") for folder in folders if "../" not in header
        ]

    @cached_property
    def options(self) -> dict[str, list[tuple[str, str | None]]]:
        """By macro, each host that has a `-D` for it in a string, with the definition if that is literal."""
        found: dict[str, list[tuple[str, str | None]]] = {}
        for host in self._hosts:
            for name, definition in _options_in(_text_of(host)):
                found.setdefault(name, []).append((host, definition))
        return found

    def mentions(self, host: str, words: Sequence[str]) -> bool:
        """Whether a host's text has any of these words."""
        return bool(re.search(r"\b(?:{})\b".format("|".join(map(re.escape, words))), _text_of(host)))

    def contents(self, scope: str) -> object:
        """A value that changes whenever this scope would answer otherwise."""
        definitions = [(path, sorted(names)) for path, names in self.definitions(scope).items()]
        return (definitions, self._listing, self.options) if scope == RUN else definitions

    @cached_property
    def _listing(self) -> list[str]:
        """The files of the run that could be included."""
        lister = FolderLister(lambda path: path.lower().endswith(_HEADER_SUFFIXES), lambda _: True)
        listed = (path for folder in self._folders for path in lister.files(folder))
        return sorted(set(map(os.path.normpath, (*listed, *self.kernel_files, *self._hosts))))

    def _names_in(self, path: str) -> frozenset[str]:
        if path not in self._names:
            code = re.sub(_COMMENT, " ", _text_of(path)).replace("\\\n", " ")
            found = () if re.search(_KERNEL, code) else re.findall(_DEFINITION, code)
            self._names[path] = frozenset("".join(groups) for groups in found)
        return self._names[path]


def folders_near(path: str) -> Iterator[str]:
    """The folder of a file and a few above it, each with its usual folders for headers, nearest first."""
    here, folder = os.getcwd(), os.path.dirname(os.path.abspath(path))
    for _ in range(_LEVELS_UP + 1):
        shown = folder if os.path.isabs(path) else relative_path(folder)
        yield shown
        yield from (os.path.normpath(os.path.join(shown, name)) for name in _SHARED_FOLDERS)
        if is_repository(folder):
            return
        folder = os.path.dirname(folder)
        if not os.path.join(folder, "").startswith(os.path.join(here, "")) and not _is_in_work_tree(folder):
            return


def _options_in(text: str) -> Iterator[tuple[str, str | None]]:
    """The macro of each `-D` in a host's strings, with the whole definition if that is literal."""
    for option in re.finditer(_OPTION, text) if "-D" in text else ():
        (name, parameters, value), start = option.groups(""), option.start()
        before = text[max(text.rfind("\n", 0, start), start - _LONGEST_LINE, 0) : start]
        if re.search("[\"']", before) and not before.lstrip().startswith(("//", "#!", "# ", "*")):
            is_literal = value and not re.search(r"[%{$]", value) and value.count("(") == value.count(")")
            yield name, f"{name}{parameters}={value}" if is_literal else None


def _is_in_work_tree(folder: str) -> bool:
    parent = os.path.dirname(folder)
    return is_repository(folder) or (parent != folder and _is_in_work_tree(parent))


def _headers_in(folder: str) -> list[str]:
    with suppress(OSError, ValueError):
        names = sorted(name for name in os.listdir(folder) if name.lower().endswith(_HEADER_SUFFIXES))
        return [os.path.join(folder, name) for name in names[:_MOST_IN_A_FOLDER]]
    return []


def _text_of(path: str) -> str:
    if os.path.isfile(path):
        with suppress(OSError), open(path, encoding="utf-8-sig", errors="replace") as file:
            return file.read(MAX_FILE_BYTES)
    return ""

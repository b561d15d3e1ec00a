"""Lists the files under a folder: as Git sees them in a work tree, and otherwise by reading `.gitignore`."""

from __future__ import annotations

import os
import stat
from collections.abc import Callable, Iterator
from functools import cache
from typing import TYPE_CHECKING, TypeAlias

from clwglint.driver.inputs import git

if TYPE_CHECKING:
    from clwglint.settings.patterns import Patterns

# Folders that hold other people's code, or none, whether or not Git ignores them.
NEVER_ENTERED = {
    *(".git", ".hg", ".svn", ".tox", ".venv", ".ipynb_checkpoints"),
    *("__pycache__", "node_modules", "site-packages"),
}

_Ignores: TypeAlias = "tuple[tuple[str, Patterns], ...]"  # each with its real folder, outermost first


class FolderLister:
    """Lists the wanted files under folders. Links to folders are not followed, so no loop can hold it."""

    def __init__(self, wants_file: Callable[[str], bool], wants_folder: Callable[[str], bool]) -> None:
        self._wants_file = wants_file
        self._enters = cache(
            lambda path: os.path.basename(path).lower() not in NEVER_ENTERED and wants_folder(path)
        )
        self.unreadable: dict[str, str] = {}  # by folder, why
        self.warnings: list[str] = []
        self._ignored = 0  # the wanted files and folders that `.gitignore` files have hidden

    def files(self, folder: str) -> Iterator[str]:
        """The wanted files under a folder that the user named, even if Git ignores that folder."""
        top = git.work_tree_of(folder)
        return self._walk(folder, ()) if top is None else self._in_work_tree(top, folder)

    def _in_work_tree(self, top: str, folder: str) -> Iterator[str]:
        """The wanted files that Git lists, or if it cannot, those that `.gitignore` lets through."""
        try:
            names = git.list_files(top, folder)
            is_ignored = not names or git.is_ignored(top, folder)
        except git.GitError as error:
            before = self._ignored
            yield from self._walk(folder, _ignores_above(top, os.path.realpath(folder)))
            if self._ignored > before:
                self.warnings.append(
                    f"Git could not list the files of {folder} ({error}), so what .gitignore matches "
                    "was not checked, even if it is tracked"
                )
            return
        for name in names:
            yield from self._listed(folder, name)
        if is_ignored:
            yield from self._walk(folder, ())

    def _listed(self, folder: str, name: str) -> Iterator[str]:
        """The wanted files that one path from Git stands for."""
        *parents, last = name.split("/")
        for parent in parents:
            folder = _join(folder, parent)
            if not self._enters(folder):
                return
        path = _join(folder, last)
        try:
            is_folder = stat.S_ISDIR(os.lstat(path).st_mode)
        except (FileNotFoundError, NotADirectoryError):  # tracked, but deleted or not checked out
            return
        except OSError:  # reading it reports why
            is_folder = False
        if is_folder and self._enters(path):
            yield from self._repository(path) if git.is_repository(path) else self._walk(path, ())
        elif not is_folder and self._wants_file(path):
            yield path

    def _repository(self, folder: str) -> Iterator[str]:
        return self._in_work_tree(os.path.realpath(folder), folder)

    def _walk(self, root: str, outer: _Ignores) -> Iterator[str]:
        """The wanted files under a folder, by reading it. `outer` are the `.gitignore` files above it."""
        pending = [(root, outer)]
        while pending:
            folder, ignores = pending.pop()
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                self.unreadable[folder] = error.strerror or str(error)
                continue
            real = os.path.realpath(folder)
            ignores += _ignores_in(real)
            for entry in entries:
                path, is_folder = _join(folder, entry.name), entry.is_dir(follow_symlinks=False)
                if not (self._enters(path) if is_folder else self._wants_file(path)):
                    continue
                if _is_ignored(os.path.join(real, entry.name), is_folder, ignores):
                    self._ignored += 1
                elif not is_folder:
                    yield path
                elif git.is_repository(path):
                    yield from self._repository(path)
                else:
                    pending.append((path, ignores))


def _join(folder: str, name: str) -> str:
    return os.path.join(folder, name).removeprefix("./")


def _ignores_above(top: str, folder: str) -> _Ignores:
    """The `.gitignore` files from `top` down to above `folder`; none if they ignore `folder`."""
    if folder == top:
        return ()
    parent = os.path.dirname(folder)
    ignores = _ignores_above(top, parent) + _ignores_in(parent)
    return () if _is_ignored(folder, True, ignores) else ignores


def _ignores_in(folder: str) -> _Ignores:
    path = os.path.join(folder, ".gitignore")
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return ()
    from clwglint.settings.patterns import Patterns, is_valid_pattern

    with open(path, encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = [line for line in file.read().split("\n") if is_valid_pattern(line)]  # as Git does
    return ((os.path.join(folder, ""), Patterns(lines)),)


def _is_ignored(real_path: str, is_folder: bool, ignores: _Ignores) -> bool:
    verdicts = (
        patterns.verdict(real_path.removeprefix(top), is_folder) for top, patterns in reversed(ignores)
    )
    return next((verdict for verdict in verdicts if verdict is not None), False)

"""Asks Git which files a work tree holds, without letting the repository make it run a program."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import CompletedProcess

_MOST_SECONDS = 60  # a repository can name a pipe as one of its files of settings
# A commit hook is given these for its own repository, and they would mislead Git in any other.
_REPOSITORY_VARIABLES = {
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_WORK_TREE",
}
# Listing files can start two programs: a file monitor, and a transport to fetch a missing object.
_NO_MONITOR = ("-c", "core.fsmonitor=")
_NO_FETCH = {"GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": ""}
_UNREADABLE = "warning: could not open directory '"


class GitError(Exception):
    """Git is missing, or would not answer. The message says which."""


def is_repository(folder: str) -> bool:
    """Whether a folder is the top of a work tree."""
    return os.path.exists(os.path.join(folder, ".git"))


def work_tree_of(folder: str) -> str | None:
    """The real path of the nearest folder at or above `folder` that holds `.git`."""
    current = os.path.realpath(folder)
    while not is_repository(current):
        if os.path.dirname(current) == current:
            return None
        current = os.path.dirname(current)
    return current


def list_files(top: str, folder: str) -> list[str]:
    """The paths under `folder`, relative to it, that are tracked or not ignored. Raises `GitError`.

    A folder that Git does not look into is listed itself: a submodule, a nested repository, or one
    that cannot be read.
    """
    answer = _ask(top, folder, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
    names = os.fsdecode(answer.stdout).split("\0")
    for line in os.fsdecode(answer.stderr).splitlines():
        if line.startswith(_UNREADABLE):
            unreadable = os.path.join(top, line.removeprefix(_UNREADABLE).rpartition("'")[0])
            names.append(os.path.relpath(unreadable, os.path.realpath(folder)))
    return sorted({name.rstrip("/") for name in names} - {"", ".", ".."})


def is_ignored(top: str, folder: str) -> bool:
    """Whether a pattern ignores this folder of the work tree, or one above it. Raises `GitError`."""
    inside = os.path.relpath(os.path.realpath(folder), top)
    return inside != "." and _ask(top, top, "check-ignore", "-q", "--no-index", f"./{inside}").returncode == 0


def _ask(top: str, folder: str, *arguments: str) -> CompletedProcess[bytes]:
    """Run a Git command in a folder of the work tree at `top`. Raises `GitError`."""
    import subprocess

    environment = {name: value for name, value in os.environ.items() if name not in _REPOSITORY_VARIABLES}
    environment |= {**_NO_FETCH, "GIT_CEILING_DIRECTORIES": os.path.dirname(top), "LC_ALL": "C"}
    command = [_program(), "-C", os.path.realpath(folder), f"--work-tree={top}", *_NO_MONITOR, *arguments]
    try:
        answer = subprocess.run(
            command, env=environment, stdin=subprocess.DEVNULL, capture_output=True, timeout=_MOST_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise GitError(f"it did not answer in {_MOST_SECONDS} seconds") from None
    except OSError as error:
        raise GitError(f"it did not start: {error.strerror}") from None
    if answer.returncode not in ((0, 1) if arguments[0] == "check-ignore" else (0,)):
        complaint = os.fsdecode(answer.stderr).partition("\n")[0].removeprefix("fatal: ")
        raise GitError(complaint or f"it exited with {answer.returncode}")
    return answer


def _program() -> str:
    """Git's path. The working folder is not searched, as it would be on Windows: it is what is linted."""
    for folder in filter(os.path.isabs, os.get_exec_path()):
        path = os.path.join(folder, "git.exe" if os.name == "nt" else "git")
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise GitError("it is not installed")

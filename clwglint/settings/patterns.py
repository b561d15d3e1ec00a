"""Path patterns, in the syntax of .gitignore."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable
from functools import cached_property

from pathspec import GitIgnoreSpec


class Patterns:
    """A list of patterns, in which a later one wins and `!` makes an exception. Paths are relative."""

    def __init__(self, lines: Iterable[str]) -> None:
        self.lines = tuple(lines)
        self._for_files = GitIgnoreSpec.from_lines(self.lines)

    @cached_property
    def _for_folders(self) -> GitIgnoreSpec:
        # A folder is matched by its bare name: with a slash after it, `build/**` would match `build` itself.
        return GitIgnoreSpec.from_lines(re.sub(r"(?<=[^!])/\s*$", "", line) for line in self.lines)

    def verdict(self, path: str, is_folder: bool = False) -> bool | None:
        """True if the path is matched, False if an exception takes it back, None if nothing applies."""
        return (self._for_folders if is_folder else self._for_files).check_file(path).include

    def has_exception_under(self, folder: str) -> bool:
        """Whether an exception spells out a path inside this folder."""
        inside = folder.replace(os.sep, "/") + "/"
        return any(line.startswith((f"!{inside}", f"!/{inside}")) for line in self.lines)


def is_valid_pattern(line: str) -> bool:
    try:
        Patterns([line]).verdict("name", is_folder=True)
    except (ValueError, re.error):
        return False
    return True

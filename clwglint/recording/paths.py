"""Rewrites the paths of one build so that they say nothing of the machine that it ran on."""

from __future__ import annotations

import os
import re

from clwglint.source import relative_path

_OUTSIDE = "outside"
_ABSOLUTE_PATH = r"""(?<![\w/.*)\]])(?:/[\w.+@~-]+){2,}|(?<=["<])/[^"<>\n*/][^"<>\n]*/[^"<>\n]*(?=[">])"""


class PortablePaths:
    """A path in the project becomes relative to its root. Each other folder gets a name such as outside/1."""

    def __init__(self, root: str) -> None:
        self._root = os.path.realpath(root)
        self._outside: dict[str, str] = {}

    def of_folder(self, folder: str) -> str:
        folder = os.path.realpath(folder)
        for known, name in ((self._root, "."), *self._outside.items()):
            if os.path.commonpath([known, folder]) == known:
                return os.path.normpath(os.path.join(name, relative_path(folder, known)))
        return self._outside.setdefault(folder, f"{_OUTSIDE}/{len(self._outside) + 1}")

    def of_file(self, path: str) -> str:
        folder, name = os.path.split(path)
        return os.path.normpath(os.path.join(self.of_folder(folder), name))

    def in_text(self, text: str) -> str:
        """A source or an option, with the absolute paths that it names rewritten."""
        if self._root != os.sep:
            text = re.sub(rf"(?<![\w.]){re.escape(self._root)}(?![\w.+@~-])", ".", text)
        return re.sub(_ABSOLUTE_PATH, self._rewritten, text)

    def _rewritten(self, match: re.Match[str]) -> str:
        path = match[0]
        if not os.path.isdir(os.sep + path.split(os.sep)[1]):  # such as a division, `a /b/c`
            return path
        return self.of_folder(path) if os.path.isdir(path) else self.of_file(path)


def is_outside(path: str) -> bool:
    return path.startswith(_OUTSIDE + "/")

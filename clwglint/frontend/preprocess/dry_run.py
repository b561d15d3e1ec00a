"""Follows the directives of a source without expanding its code, to tell which passages a build takes."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, TypeAlias

from clwglint.build import BuildOptions
from clwglint.frontend.limits import LimitReached
from clwglint.frontend.preprocess.preprocessor import Preprocessor
from clwglint.frontend.tokens import Passage, Text
from clwglint.ir.program import Program

Position: TypeAlias = tuple[int, ...]  # the offsets of the includes that lead to a passage, and its own


class DryRun(Preprocessor):
    """One build of a source, followed as far as the limits of the front end allow."""

    def __init__(self, main: Text, build: BuildOptions, version: int, device_macros: Sequence[str]) -> None:
        super().__init__(Program(source=main.source, version=version), build, device_macros, main)
        self.initial_bodies = {name: macro.body for name, macro in self.macros.items()}
        self.taken: set[Passage] = set()  # code, and each #define, #undef and #include
        self.errors: list[Passage] = []
        # Each text, in the order of reading, with the #include that first read it.
        self.includers: dict[Text, Passage | None] = {}
        self._includer: Passage | None = None
        with suppress(LimitReached, RecursionError):
            self.run()
        self.function_macros = {
            name: each for name, each in self.macros.items() if each.parameters is not None
        }
        del self.macros, self._expander  # they refer back to this, which would keep it from being freed

    def group_lines(self, text: str, path: str) -> Iterator[list[Any]]:
        self.includers.setdefault(self._opened, None if self._opened is self._main else self._includer)
        return super().group_lines(text, path)

    def expand_macros(self, words: list[Any]) -> tuple[()]:
        self.taken.update(word.source for word in words)
        return ()

    def define(self, words: list[Any]) -> None:
        self.taken.add(words[0].source)
        super().define(words)

    def undef(self, words: list[Any]) -> None:
        self.taken.add(words[0].source)
        super().undef(words)

    def include(self, words: list[Any], line: list[Any]) -> tuple[()]:
        self._includer = words[0].source
        self.taken.add(words[0].source)
        return super().include(words, line)

    def on_directive_unknown(self, name: Any, *rest: object) -> bool | None:
        if name.value == "error":
            self.errors.append(name.source)
        return super().on_directive_unknown(name, *rest)

    def _record_macros(self) -> None:
        """Nothing reads the program of a dry run."""

"""The conditionals and definitions of a source and its headers, whether or not a build takes them."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from clwglint.frontend.preprocess.conditions import Branch, enclosing_branches
from clwglint.frontend.preprocess.dry_run import DryRun, Position
from clwglint.frontend.tokens import Passage, Text

_FIRST_WORD = re.compile(r"[\w$]+")


class _Index(NamedTuple):
    branches: dict[Passage, Branch | None]
    definitions: dict[str, list[Passage]]


class Directives:
    """Grows as builds open further headers. A header counts where it was first included."""

    def __init__(self, first: DryRun) -> None:
        self._includers: dict[Text, Passage | None] = {}
        self._starts: dict[Text, Position] = {}
        self._indices: dict[Text, _Index] = {}
        self._definitions: dict[str, list[Passage]] = {}
        self._main = first._main
        self.add(first)

    def add(self, run: DryRun) -> list[Text]:
        """Take in the texts of a run, and return those that are new."""
        new = [text for text in run.includers if text not in self._includers]
        for text in new:
            includer = self._includers[text] = run.includers[text]
            if text is self._main:
                self._starts[text], self._indices[text] = (), _index(text)
            else:
                self._starts[text] = self.position(includer) if includer else (-1, len(self._starts))
                self._indices[text] = _header_index(text)
            self._definitions.clear()
        return new

    def position(self, passage: Passage) -> Position:
        return (*self._starts[passage.text], passage.start)

    def definitions(self, name: str) -> list[Passage]:
        """Each #define and #undef of a macro, in order."""
        if name not in self._definitions:
            found = (each for index in self._indices.values() for each in index.definitions.get(name, ()))
            self._definitions[name] = sorted(found, key=self.position)
        return self._definitions[name]

    def path(self, passage: Passage) -> list[tuple[Passage, bool]]:
        """The tests that lead to a passage, outermost first, each with the outcome that it must have."""
        steps: list[tuple[Passage, bool]] = []
        inner: Passage | None = passage
        while inner:
            branch = self._indices[inner.text].branches.get(inner)
            while branch:
                steps += ((t, t is branch.test) for t in reversed(branch.tests) if t.directive != "else")
                branch = branch.outer
            inner = self._includers[inner.text]
        return steps[::-1]

    def innermost(self, passage: Passage) -> tuple[Passage, bool] | None:
        """The last step of the path to a passage, if it stands in a conditional of its own text."""
        branch = self._indices[passage.text].branches.get(passage)
        if branch and branch.test.directive == "else":
            return (branch.previous.test, False) if branch.previous else None
        return (branch.test, True) if branch else None

    def conditional(self, text: Text) -> Iterator[Passage]:
        """The passages of a text that stand in one of its own conditionals."""
        return (passage for passage, branch in self._indices[text].branches.items() if branch)

    def is_default(self, name: str, definition: Passage) -> bool:
        """Whether a definition only stands in for a `-D`, as under `#ifndef NAME`. A guard's does not."""
        body = [token.value for token in definition.tokens[1:]]
        branch = self._indices[definition.text].branches.get(definition)
        if not body or not branch or (body == ["1"] and _is_whole_text(branch.test, definition)):
            return False
        return any(token.value == name for test, _ in self.path(definition) for token in test.tokens)


def defined_name(passage: Passage) -> str:
    """The macro of a #define or #undef, found without lexing the line."""
    word = _FIRST_WORD.search(passage.text.joined, passage.body, passage.end)
    return word[0] if word else ""


def _is_whole_text(test: Passage, definition: Passage) -> bool:
    """Whether a test is the first directive of its text, and goes on past the definition."""
    directives = [passage for passage in test.text.passages if passage.directive is not None]
    return directives[:2] == [test, definition] and all(p.directive != "endif" for p in directives[2:3])


def _index(text: Text) -> _Index:
    definitions = defaultdict(list)
    for passage in text.passages:
        if passage.directive in ("define", "undef"):
            definitions[defined_name(passage)].append(passage)
    return _Index(enclosing_branches(text), definitions)


_header_index = lru_cache(maxsize=256)(_index)

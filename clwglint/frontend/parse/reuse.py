"""Reuses the tree of a declaration at program scope, where a header or a source is read again.

A tree follows from the tokens and from what the names among them mean, so both are compared.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import NamedTuple, TypeAlias

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.parse.declarations import DeclarationParser
from clwglint.frontend.parse.portable_names import query_meant
from clwglint.frontend.tokens import Token
from clwglint.source import Source, Span

_KEY_WORDS = 8  # enough to tell apart most declarations that one use of a macro makes


class Parsed(NamedTuple):
    """One declaration, with all that its tree rests on."""

    length: int
    wording: object
    words: set[str]
    meanings: object
    nodes: list[c_ast.Node]  # shared, so nothing changes them
    declared: dict[str, bool]  # for each name, whether it is a type
    size_spans: list[Span]


Shelves: TypeAlias = Mapping[Source, dict[object, Parsed]]


class ReusingParser(DeclarationParser):
    def __init__(self, tokens: list[Token], shelves: Shelves) -> None:
        """`shelves` hold what earlier parsers made of each source, and take what this one makes."""
        super().__init__(tokens)
        self.size_spans: list[Span] = []  # as for `Program`
        self._shelves = shelves
        self._keys: set[object] = set()

    def _reuse_or(self, parse: Callable[[], list[c_ast.Node]]) -> list[c_ast.Node]:
        """The declaration that starts here. One whose reading raised a problem is never kept."""
        first = self._at
        shelf = self._shelves.get(self._spans[first].source)
        if shelf is None or self._naming_macros:
            return parse()
        key = self._spans[first], *self._values[first : first + _KEY_WORDS]
        if key in self._keys:  # a header that is included twice must give two trees
            return parse()
        self._keys.add(key)
        if (old := shelf.get(key)) and self._is_same(old):
            self._at += old.length
            for name, is_type in old.declared.items():
                self._add_identifier(name, None, is_type)
            self.size_spans += old.size_spans
            return old.nodes
        problems, known, sized = len(self.problems), len(self._shadowed[0]), len(self.size_spans)
        nodes = parse()
        if len(self.problems) == problems:
            before = dict(reversed(self._shadowed[0][known:]))
            words = set(self._values[first : self._at])
            wording, meanings = self._wording(first, self._at), self._meanings(words, before)
            declared = {name: self._names[name] for name in before}
            shelf[key] = Parsed(
                self._at - first, wording, words, meanings, nodes, declared, self.size_spans[sized:]
            )
        return nodes

    def _is_same(self, old: Parsed) -> bool:
        wording = self._wording(self._at, self._at + old.length)
        return wording == old.wording and self._meanings(old.words, {}) == old.meanings

    @cached_property
    def _values(self) -> list[str]:
        return [token.value for token in self._all]

    def _wording(self, first: int, end: int) -> object:
        """The tokens between two positions, and the attributes among them."""
        attributes = [
            (index - first, token.value, token.span)
            for index in filter(self._attributes.__contains__, range(first, end))
            for group in self._attributes[index]
            for token in group
        ]
        return self._values[first:end], self._spans[first:end], attributes

    def _meanings(self, words: set[str], before: Mapping[str, bool | None]) -> object:
        """What is known or guessed of these words, with those in `before` as they were then."""
        kinds = list(map(before.get, words, map(self._names.get, words)))
        queries = [query_meant(word, self._spellings) for word in filter(str.isupper, words)]
        return kinds, queries, self._guessed_types & words

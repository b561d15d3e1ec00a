"""Where each statement of a function starts and ends among the tokens, which the typed tree does not say."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

_CLOSERS = {"(": ")", "[": "]", "{": "}"}
ATTRIBUTES = ("__attribute__", "__attribute")
BLOCKS = ("block", "bare")
LOOPS = ("for", "while", "do")


@dataclass(eq=False)
class Statement:
    """`kind` is a keyword, `label`, `simple`, `block`, or `bare` for a body that has no braces."""

    kind: str
    tokens: range
    parts: list[Statement] = field(default_factory=list)  # a block's statements, or the bodies
    # The parts of a header, without parentheses and semicolons.
    init: range = range(0)
    test: range = range(0)
    step: range = range(0)

    def walk(self) -> Iterator[Statement]:
        """This statement and all within it, parents first."""
        yield self
        for part in self.parts:
            yield from part.walk()


class Syntax:
    """Splits tokens that the front end has accepted."""

    def __init__(self, values: list[str]) -> None:
        self._values = values
        self.closer: dict[int, int] = {}  # by each opening bracket
        open_ones: list[int] = []
        for index, value in enumerate(values):
            if value in _CLOSERS:
                open_ones.append(index)
            elif open_ones and value == _CLOSERS[values[open_ones[-1]]]:
                self.closer[open_ones.pop()] = index

    def top_level(self, tokens: range) -> Iterator[int]:
        """The tokens that no brackets enclose. An opening bracket stands for all up to its match."""
        index = tokens.start
        while index < tokens.stop:
            yield index
            index = self.closer.get(index, index) + 1

    def find(self, value: str, start: int, stop: int | None = None) -> int:
        """The next such token outside brackets, or else `stop`."""
        tokens = range(start, len(self._values) if stop is None else stop)
        return next((index for index in self.top_level(tokens) if self._values[index] == value), tokens.stop)

    def split(self, tokens: range, separator: str = ",") -> list[range]:
        """The stretches between separators; none if there are no tokens."""
        cuts = [index for index in self.top_level(tokens) if self._values[index] == separator]
        starts, stops = [tokens.start, *(cut + 1 for cut in cuts)], [*cuts, tokens.stop]
        return list(map(range, starts, stops)) if tokens else []

    def inside(self, opening: int) -> range:
        """The tokens between a bracket and its match."""
        return range(opening + 1, self.closer[opening])

    def statement(self, start: int) -> Statement:
        """The statement that starts at this token. A label is a statement of its own."""
        values, at = self._values, start
        while values[at] in ATTRIBUTES:
            at = self.closer[at + 1] + 1
        word = values[at]
        if word == "{":
            parts, next_at = [], at + 1
            while next_at < self.closer[at]:
                parts.append(self.statement(next_at))
                next_at = parts[-1].tokens.stop
            return Statement("block", range(start, next_at + 1), parts)
        if word in ("case", "default"):
            return Statement("case", range(start, self.find(":", at) + 1))
        if values[at + 1] == ":":
            return Statement("label", range(start, at + 2))
        if word == "do":
            body = self._body(at + 1)
            test = self.inside(body.tokens.stop + 1)
            return Statement(word, range(start, test.stop + 2), [body], test=test)
        if word not in ("if", "switch", "for", "while"):
            kind = word if word in ("return", "break", "continue", "goto") else "simple"
            return Statement(kind, range(start, self.find(";", at) + 1))
        header = self.inside(at + 1)
        bodies = [self._body(header.stop + 1)]
        if word == "if" and values[bodies[0].tokens.stop] == "else":
            bodies.append(self._body(bodies[0].tokens.stop + 1))
        init, test, step = self.split(header, ";") if word == "for" else (range(0), header, range(0))
        return Statement(word, range(start, bodies[-1].tokens.stop), bodies, init, test, step)

    def _body(self, start: int) -> Statement:
        parts = [self.statement(start)]
        while parts[-1].kind in ("label", "case"):
            parts.append(self.statement(parts[-1].tokens.stop))
        if parts[0].kind == "block":
            return parts[0]
        return Statement("bare", range(start, parts[-1].tokens.stop), parts)

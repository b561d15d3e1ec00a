"""Compares an excerpt with the file as it is now."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import accumulate
from typing import NamedTuple

from clwglint.recording.code import BREAK, Code

_MARKUP = re.compile(r"(?m)[$@]|%[(%]|%[sdifg]\b|\{[{%]|\}\}|\{\w*\}|<%|^\s*%")


class Edit(NamedTuple):
    """Positions of tokens in an excerpt, and of those that the file has in their place."""

    old: range
    new: range


class Comparison:
    """Where each token of an excerpt is now, and what was edited. `found` is None if the code is gone."""

    def __init__(self, old: Code, new: Code) -> None:
        self.old, self.new = old, new
        self.moved: dict[int, int] = {}
        self.edits: list[Edit] = []
        self.found = self._find()
        if self.found is not None:
            self._compare(self.found)

    def new_text(self, edit: Edit) -> range:
        """The offsets of an edit's code, with the space around it."""
        new, found = self.new, self.found or range(0)
        start = new.end_of(edit.new.start - 1) if edit.new.start else 0
        end = new.starts[edit.new.stop] if edit.new.stop < len(new.tokens) else len(new.text)
        return range(start, end) if found else range(0)

    def needs_the_host(self, edit: Edit, placeholders: Collection[str] | None) -> bool:
        """Whether only the host could tell what new code becomes. `placeholders` is None for plain code."""
        tokens, text = self.new.tokens[edit.new.start : edit.new.stop], self.new_text(edit)
        if BREAK in tokens or placeholders is None:
            return BREAK in tokens
        return any(token in placeholders for token in tokens) or bool(
            _MARKUP.search(self.new.text[text.start : text.stop])
        )

    def _find(self) -> range | None:
        """The strings of the file that are most like the excerpt."""
        old, new = self.old, self.new
        count = min(len(old.strings), len(new.strings))
        windows = [
            range(a.start, b.stop) for a, b in zip(new.strings, new.strings[count - 1 :], strict=False)
        ]
        for window in windows:
            if len(window) == len(old.tokens) and new.tokens[window.start : window.stop] == old.tokens:
                return window
        wanted = Counter(_statements(old, range(len(old.tokens))))

        def likeness(window: range) -> tuple[int, int]:
            shared = wanted & Counter(_statements(new, window))
            return sum(map(len, shared.elements())), -len(window)

        best = max(windows, key=likeness)
        return best if 3 * likeness(best)[0] >= len(old.tokens) or (len(new.strings) == 1 and best) else None

    def _compare(self, found: range) -> None:
        everything = range(len(self.old.tokens))
        if self.new.tokens[found.start : found.stop] == self.old.tokens:
            self.moved = dict(zip(everything, found, strict=True))
            return
        old, new = list(_statements(self.old, everything)), list(_statements(self.new, found))
        old_at, new_at = _starts(old, 0), _starts(new, found.start)
        for _, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
            blocks = [(a + k, a + k + 1, c + k, c + k + 1) for k in range(b - a)] if b - a == d - c else []
            for i, j, m, n in blocks or [(a, b, c, d)]:
                self._add(range(old_at[i], old_at[j]), range(new_at[m], new_at[n]))

    def _add(self, old: range, new: range) -> None:
        """Note an edit, without the tokens that are the same at its two ends."""
        for end, rest in ((0, slice(1, None)), (-1, slice(None, -1))):
            while old and new and self.old.tokens[old[end]] == self.new.tokens[new[end]]:
                self.moved[old[end]] = new[end]
                old, new = old[rest], new[rest]
        if old or new:
            self.edits.append(Edit(old, new))


def _statements(code: Code, positions: range) -> Iterator[tuple[str, ...]]:
    """Some tokens, split at the ends of statements and lines."""
    start = positions.start
    for at in positions[1:]:
        if code.tokens[at - 1] in (";", "{", "}", BREAK) or code.starts_line(at):
            yield tuple(code.tokens[start:at])
            start = at
    if positions:
        yield tuple(code.tokens[start : positions.stop])


def _starts(statements: Sequence[tuple[str, ...]], first: int) -> list[int]:
    return list(accumulate(map(len, statements), initial=first))

"""A source's tokens after preprocessing, with the written text that each comes from."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from itertools import pairwise
from typing import Any, NamedTuple

from clwglint.build import BuildOptions
from clwglint.frontend.macros import Expander, Macro
from clwglint.frontend.preprocess.conditions import OPENING
from clwglint.frontend.preprocess.preprocessor import Preprocessor
from clwglint.frontend.tokens import BLOCK_COMMENT, QUOTED, Passage, Token, tokenize
from clwglint.ir.program import Program
from clwglint.source import Source, Span

LINE_COMMENT = r"//(?:\\\n|[^\n])*"  # as written, so a backslash may continue it
_COMMENT = re.compile(f"({BLOCK_COMMENT}|{LINE_COMMENT})|{QUOTED}")


class Include(NamedTuple):
    """An `#include` of the main file."""

    directive: Span
    header: Source
    tokens: range


class Arm(NamedTuple):
    """One directive of a conditional of the main file. The `#endif` is the last."""

    name: str
    start: int
    end: int  # after its newline
    is_taken: bool


class Expansion:
    """The tokens of one build. A token's *unit* is itself, or the outermost use of a macro that made it."""

    def __init__(self, source: Source, build: BuildOptions) -> None:
        self.source = source
        program = Program(source=source, version=build.version or 120)
        with closing(_Recorder(program, build)) as recorder:
            self.tokens = recorder.run()
            self.includes, self.conditionals = recorder.includes, recorder.conditionals()
            self._definitions, uses = recorder.definitions, recorder.uses()
            self.macro_names = {*recorder.macros, *uses}
            self.id_macros = recorder.id_macros
            pasters = recorder.pasters | {
                name for name, each in recorder.macros.items() if each.has_operators
            }
        self.values = [token.value for token in self.tokens]
        self._uses = _outermost([span for spans in uses.values() for span in spans])
        self.units = [self._unit(token.span) for token in self.tokens]
        # In these, an argument may be pasted or quoted, so it must stay as it is written.
        self.pasting = {self._unit(span) for name in pasters for span in uses.get(name, ())}

    def _unit(self, span: Span) -> Span:
        uses = self._uses.get(span.source, [])
        at = bisect_right(uses, span.start, key=lambda use: use.start)
        return uses[at - 1] if at and span.start < uses[at - 1].end else span

    def is_boundary(self, index: int) -> bool:
        """Whether the written text can be cut before this token."""
        return not 0 < index < len(self.units) or self.units[index - 1] != self.units[index]

    def unit_around(self, index: int) -> range:
        """The tokens that share a unit with this one."""
        start, end = index, index + 1
        while not self.is_boundary(start):
            start -= 1
        while not self.is_boundary(end):
            end += 1
        return range(start, end)

    def spelled(self, indices: Sequence[int]) -> str:
        """Some tokens on one line, with each macro that lies wholly among them kept as it is written."""
        words, wanted = [], set(indices)
        for index in indices:
            unit = self.unit_around(index)
            if not wanted.issuperset(unit):
                words.append(" " * bool(self.tokens[index].gap or index == unit.start) + self.values[index])
            elif index == unit.start:
                is_spaced = self.tokens[index].gap or index - 1 not in wanted or self.tokens[index].span.macro
                words.append(" " * bool(is_spaced) + self.units[index].text)
        return "".join(words).strip()

    def expanded_once(self, unit: Span) -> str | None:
        """The text that a use in the main file stands for, in the macro's own lines, with no indent."""
        written = tokenize(self.source.text[unit.start : unit.end].replace("\\\n", ""), unit)
        macro = self._definitions.get(unit.start)
        if macro is None or macro.compute:
            return None
        laid_out = Macro(_with_line_breaks(macro.body), macro.parameters, macro.variadic, macro.has_operators)
        tokens = Expander({written[0].value: laid_out}, lambda *_: None).expand(written)
        return "".join(token.gap + token.value for token in tokens).strip()


def comments(text: str) -> list[str]:
    """Each comment of some code."""
    return [comment for comment in _COMMENT.findall(text) if comment]


def without_comments(text: str) -> str:
    """The text with blanks in place of its comments."""
    return _COMMENT.sub(lambda match: " " * len(match[0]) if match[1] else match[0], text)


def trimmed(text: str) -> str:
    """The text without the space at its end, but for a line break that a backslash takes for its own."""
    kept = text.rstrip()
    return kept + "\n" if kept.endswith("\\") else kept


def _outermost(spans: list[Span]) -> dict[Source, list[Span]]:
    merged: dict[Source, list[Span]] = defaultdict(list)
    for span in sorted(spans, key=lambda span: span.start):
        uses = merged[span.source]
        if uses and span.start < uses[-1].end:
            uses[-1] = uses[-1]._replace(end=max(span.end, uses[-1].end))
        else:
            uses.append(span)
    return merged


def _with_line_breaks(body: list[Token]) -> list[Token]:
    """A macro's tokens, with a line break wherever its definition has a continued line."""
    if not body or not (text := body[0].span.source.text):
        return body
    margin = body[0].span.source.lines[body[0].span.source.position(body[0].span.start)[0] - 1]
    margin = margin[: len(margin) - len(margin.lstrip())]
    tokens = body[:1]
    for before, token in pairwise(body):
        gap = re.sub(rf"[ \t]*\\[ \t]*\n(?:{margin})?", "\n", text[before.span.end : token.span.start])
        tokens.append(Token(token.type, token.value, gap, token.span))
    return tokens


class _Recorder(Preprocessor):
    """Notes what the preprocessor forgets: the macros in force, the arms taken and the headers' tokens."""

    def __init__(self, program: Program, build: BuildOptions) -> None:
        super().__init__(program, build)
        self.definitions: dict[int, Macro] = {}  # by the offset of each name in the main file
        self.includes: list[Include] = []
        self.pasters: set[str] = set()
        self.id_macros: list[range] = []  # the tokens at which a macro has the name of a work-item function

    def uses(self) -> dict[str, list[Span]]:
        return self._expander.uses

    def expand_macros(self, words: list[Any]) -> tuple[()]:
        for passage in (word.source for word in words if word.source.text is self._main):
            names = (token for token in passage.tokens if token.value in self.macros)
            self.definitions.update((token.span.start, self.macros[token.value]) for token in names)
        first = len(self._output)
        super().expand_macros(words)
        if not self.macros.keys().isdisjoint(
            ("get_local_id", "get_global_id", "get_local_size", "get_global_size")
        ):
            self.id_macros.append(range(first, len(self._output)))
        return ()

    def define(self, words: list[Any]) -> None:
        super().define(words)
        tokens = words[0].source.tokens
        if any(token.type in ("HASH", "PASTE") for token in tokens):
            self.pasters.add(tokens[0].value)

    def include(self, words: list[Any], line: list[Any]) -> tuple[()]:
        passage, first, known = words[0].source, len(self._output), len(self._headers_read)
        super().include(words, line)
        if passage.text is self._main and len(self._headers_read) > known:
            tokens = range(first, len(self._output))
            self.includes.append(Include(passage.span, self._headers_read[known].source, tokens))
        return ()

    def conditionals(self) -> list[list[Arm]]:
        """Each conditional of the main file that was reached."""
        found: list[list[Arm]] = []
        open_ones: list[list[Passage]] = []
        for passage in self._main.passages:
            if passage.directive in OPENING:
                open_ones.append([passage])
            elif open_ones and (passage.directive or "").startswith(("el", "endif")):
                open_ones[-1].append(passage)
                if passage.directive == "endif" and (chain := open_ones.pop())[0] in self._outcomes:
                    taken = next(
                        p for p in chain if self._outcomes.get(p) or p.directive in ("else", "endif")
                    )
                    at = self._main.written_at
                    found.append([Arm(p.directive or "", at(p.start), at(p.end), p is taken) for p in chain])
        return found

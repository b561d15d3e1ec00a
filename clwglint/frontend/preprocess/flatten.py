"""Writes a source out as one text that needs no header and no option, with its macros and comments kept."""

from __future__ import annotations

import json
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import closing

from clwglint.frontend.preprocess.preprocessor import Preprocessor, _Word
from clwglint.frontend.tokens import Passage
from clwglint.ir.program import Program
from clwglint.source import Span

_PRAGMAS = ("OPENCL", "pack")  # those that change what the code means


def flatten(program: Program, omitted: Sequence[Span] = ()) -> str:
    """The code that the program was read from: headers in place, conditionals decided, options as `#define`.

    The code in the `omitted` spans is left out. A comment names the place of each piece.
    """
    options = program.options
    with closing(_Recorder(program)) as recorder:
        recorder.run()
        pieces = [piece for passage in recorder.passages for piece in _kept(passage, omitted)]
    defines = [option.partition("=") for option in (*options.defines, *options.assumed)]
    lines = [f"#define {name} {value if equals else 1}" for name, equals, value in defines]
    lines += (f"#undef {name}" for name in options.undefines)
    follows = None
    for place, text in pieces:
        at = place.at()
        if (at.path, at.line) != follows:
            lines.append(f"\n// {json.dumps(at.path)[1:-1]}:{at.line}")
        lines.append(text)
        follows = at.path, at.line + text.count("\n") + 1
    return "\n".join(lines) + "\n"


class _Recorder(Preprocessor):
    """Notes the passages that take effect, but for conditionals and includes."""

    def __init__(self, program: Program) -> None:
        super().__init__(Program(source=program.source, version=program.version), program.options)
        self.passages: list[Passage] = []
        self._pragmas: list[Passage] = []

    def expand_macros(self, words: list[_Word]) -> tuple[()]:
        self.passages += (*(word.source for word in words), *self._pragmas)
        self._pragmas.clear()
        return super().expand_macros(words)

    def define(self, words: list[_Word]) -> None:
        self.passages.append(words[0].source)
        super().define(words)

    def undef(self, words: list[_Word]) -> None:
        self.passages.append(words[0].source)
        super().undef(words)

    def on_directive_unknown(self, name: _Word, *_: object) -> bool | None:
        if name.value == "pragma" and name.source.tokens and name.source.tokens[0].value in _PRAGMAS:
            self._pragmas.append(name.source)
            return None  # makes pcpp call `expand_macros`, for the code before it
        return True


def _kept(passage: Passage, omitted: Sequence[Span]) -> Iterator[tuple[Span, str]]:
    """The stretches of a passage outside the omitted spans, without blank lines around them."""
    text, start = passage.text, passage.start

    def joined_at(offset: int) -> int:
        return bisect_left(range(passage.end), offset, passage.start, key=text.written_at)

    own = (span for span in omitted if span.source.path == text.source.path and passage.directive is None)
    holes = sorted((joined_at(span.start), joined_at(span.end)) for span in own)
    for end, resume in (*holes, (passage.end, passage.end)):
        code = text.joined[start:end].rstrip()
        if code:
            first = code.rfind("\n", 0, len(code) - len(code.lstrip())) + 1
            written = text.written_at(start + first)
            yield Span(text.source, written, written), code[first:]
        start = max(start, resume)

"""Text to tokens, with exact positions. The token types are named as pycparser names them."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import accumulate, chain, islice, repeat
from typing import Any

from clwglint.frontend.limits import MAX_WORK, LimitReached, too_large
from clwglint.ir.program import Gap
from clwglint.source import Source, Span

# An unclosed comment runs to the end of the text, and a quotation to the end of its line, so that nothing
# is scanned twice.
BLOCK_COMMENT = r"/\*(?s:.*?)(?:\*/|\Z)"
COMMENT = rf"{BLOCK_COMMENT}|//[^\n]*"
_CLOSED_QUOTE = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*'"""
QUOTED = rf"""{_CLOSED_QUOTE}|["'][^\n]*"""

_TOKEN = re.compile(
    rf"(\s*(?:(?:{COMMENT})\s*)*)"
    r"([A-Za-z_][\w$]*|[(),;\[\]{}]|\.?[0-9](?:[eEpP][+-]|[\w.])*"
    r"|\.\.\.|<<=?|>>=?|->|\+\+|--|&&|\|\||\#\#|[-+*/%&|^<>=!]=|%:%:|<:|:>|<%|%>|%:"
    rf"|{QUOTED}|[\w$]+|.|\Z)"
)
_BLANK = r"[^\S\n]*(?:/\*[^*]*\*+(?:[^/*][^*]*\*+)*/[^\S\n]*)*"
_WITHIN_LINE = rf"""[^\n/"']+|{COMMENT}|{QUOTED}|/"""
_PASSAGE = re.compile(
    rf"{_BLANK}(?P<hash>\#|%:){_BLANK}(?P<name>[^\W\d]\w*|)(?:{_WITHIN_LINE})*\n?"
    rf"|(?:{_WITHIN_LINE}|\n(?!{_BLANK}(?:\#|%:)))+\n?|\n"
)
_TRIGRAPHS = dict(zip("=/'()!<>-", "#\\^[]|{}~", strict=True))
_SPLICE_OR_TRIGRAPH = r"\\[ \t]*\n|\?\?(?:/\n|([=/'()!<>-]))"

_SPELLINGS = {
    "LPAREN": "(", "RPAREN": ")", "LBRACKET": "[ <:", "RBRACKET": "] :>", "LBRACE": "{ <%", "RBRACE": "} %>",
    "COMMA": ",", "SEMI": ";", "COLON": ":", "CONDOP": "?", "PERIOD": ".", "ARROW": "->", "ELLIPSIS": "...",
    "TIMES": "*", "XOR": "^", "SIGN": "+ - &", "NOT": "~ !", "STEP": "++ --", "EQUALS": "=",
    "BINARY": "/ % << >> < > <= >= == != | && ||",
    "UPDATE": "+= -= *= /= %= <<= >>= &= |= ^=",
    "HASH": "# %:", "PASTE": "## %:%:",
    # Address spaces and access qualifiers parse as `const` does, and `kernel` as `inline` does.
    "CONST": "const __const __const__ volatile __volatile __volatile__ restrict __restrict __restrict__"
    " global __global local __local constant __constant private __private __generic"
    " read_only __read_only write_only __write_only read_write __read_write __block",
    "INLINE": "inline __inline __inline__ __forceinline _Noreturn kernel __kernel",
    "STATIC": "static extern register auto typedef",
    "INT": "void char short int long float double signed __signed__ unsigned _Bool",
    "STRUCT": "struct union",
    "TYPEOF": "typeof __typeof __typeof__",
    "SIZEOF": "sizeof vec_step _Alignof __alignof __alignof__",
    "ASM": "asm __asm __asm__",
    "ATTRIBUTE": "__attribute__ __attribute __declspec _Alignas __extension__",
    **{
        word.upper(): word
        for word in ("if", "else", "switch", "case", "default", "while", "do", "for", "goto", "break",
                     "continue", "return", "enum", "_Static_assert", "_Generic", "_Atomic")
    },
}  # fmt: skip
_TYPES = {spelling: name for name, spellings in _SPELLINGS.items() for spelling in spellings.split()}
KERNEL_KEYWORDS = ("kernel", "__kernel")
NOWHERE = Span(Source("<command line>", ""), 0, 0)  # the place of tokens that no file holds

# Makes a span from its four fields, without the Python frame that `Span(...)` costs.
new_span = partial(tuple.__new__, Span)


@dataclass(slots=True, eq=False, repr=False)
class Token:
    """Tokens are shared between files and expansions, so nothing changes one."""

    type: str
    value: str
    gap: str  # the blanks and comments before it
    span: Span


@lru_cache(maxsize=1 << 16)
def token_type(value: str) -> str:
    if value in _TYPES:
        return _TYPES[value]
    if value[0] in "0123456789.":
        return "NUMBER"
    if value[0] in "\"'" and re.fullmatch(_CLOSED_QUOTE, value):
        return "STRING_LITERAL" if value[0] == '"' else "CHAR_CONST"
    return "ID" if is_name(value) else "STRAY"


def is_name(value: str) -> bool:
    return value.replace("$", "_").isidentifier()


def spell(tokens: list[Token]) -> str:
    """The tokens as text, with one blank wherever there were any."""
    return "".join([f" {token.value}" if token.gap else token.value for token in tokens]).lstrip()


def tokenize(text: str, span: Span) -> list[Token]:
    """The tokens of text that has no place of its own, such as the result of `##`."""
    return [Token(token_type(value), value, gap, span) for gap, value in _TOKEN.findall(text) if value]


class Text:
    """A source with its continued lines joined, cut into directives and the code between them."""

    def __init__(
        self, source: Source, text: str, gaps: Sequence[Gap] = (), *, is_padded: bool = False
    ) -> None:
        """`text` is the source's own, or has had characters overwritten. May raise `LimitReached`.

        `gaps` are the code that this cost. With `is_padded`, names have been filled out with `$`.
        """
        # Counting tokens takes no memory, and far less time than making them.
        if len(text) > MAX_WORK and next(islice(_TOKEN.finditer(text), MAX_WORK, None), None):
            raise LimitReached(too_large(Span(source, 0, 0), MAX_WORK))
        self.source = source
        self.gaps = gaps
        self._is_padded = is_padded
        self._cuts: list[int] = []  # the joined offsets from which each shift applies
        self._shifts = [0]
        self.joined = re.sub(_SPLICE_OR_TRIGRAPH, self._join, text) if "\\" in text or "??" in text else text
        self.passages = [Passage(self, match) for match in _PASSAGE.finditer(self.joined)]
        self.shelf: dict[object, Any] | None = None  # for the trees of its declarations, once it was read

    def _join(self, match: re.Match[str]) -> str:
        replacement = _TRIGRAPHS.get(match[1], "")
        self._shifts.append(self._shifts[-1] + len(match[0]) - len(replacement))
        self._cuts.append(match.end() - self._shifts[-1])
        return replacement

    @cached_property
    def unclosed_comment(self) -> Span | None:
        """The `/*` of a comment that runs to the end of the text."""
        if not self.passages or self.joined.rfind("/*") + 2 <= self.joined.rfind("*/"):
            return None
        for match in re.compile(f"{COMMENT}|{QUOTED}").finditer(self.joined, self.passages[-1].start):
            if match[0].startswith("/*") and not match[0].endswith("*/", 2):
                return Span(
                    self.source, self.written_at(match.start()), self.written_at(match.start() + 1) + 1
                )
        return None

    def forget_tokens(self) -> None:
        """Free them and their trees: a text and its passages form a cycle, which is slow to be collected."""
        self.shelf = None
        for passage in self.passages:
            vars(passage).pop("tokens", None)

    def written_at(self, offset: int) -> int:
        """Where a character of the joined text stands in the source."""
        return offset + self._shifts[bisect_right(self._cuts, offset)]

    def tokens(self, start: int, end: int) -> list[Token]:
        pairs = _TOKEN.findall(self.joined, start, end)
        while pairs and not pairs[-1][1]:
            pairs.pop()
        if not pairs:
            return []
        pieces = list(chain.from_iterable(pairs))
        first = self.written_at(start)
        if self.written_at(end) - first == end - start:
            offsets = list(accumulate(map(len, pieces), initial=first))
            starts, ends = offsets[1::2], offsets[2::2]
        else:
            offsets = list(accumulate(map(len, pieces), initial=start))
            starts = [self.written_at(offset) for offset in offsets[1::2]]
            ends = [self.written_at(offset - 1) + 1 for offset in offsets[2::2]]
        values = list(map(_unpadded, pieces[1::2])) if self._is_padded else pieces[1::2]
        spans = map(new_span, zip(repeat(self.source), starts, ends, repeat(None)))
        return list(map(Token, map(token_type, values), values, pieces[::2], spans))


def _unpadded(value: str) -> str:
    return re.sub(r"\$+", "$", value.rstrip("$") or value) if "$" in value else value


class Passage:
    """One directive, or the code between two. It is lexed on first use, so skipped code costs little."""

    def __init__(self, text: Text, match: re.Match[str]) -> None:
        self.text = text
        self.directive: str | None = match["name"]  # None for code
        self.start = match.start() if self.directive is None else match.start("hash")
        self.body = match.start() if self.directive is None else match.end("name")
        self.end = match.end()

    @cached_property
    def tokens(self) -> list[Token]:
        """For a directive, those after its name."""
        return self.text.tokens(self.body, self.end)

    @property
    def span(self) -> Span:
        end = self.tokens[-1].span.end if self.tokens else self.text.written_at(self.body - 1) + 1
        return Span(self.text.source, self.text.written_at(self.start), end)

"""The base of the parser: pycparser reading the preprocessor's tokens, where a node's `coord` is its `Span`.

Attributes may stand almost anywhere, so they are taken out of the tokens and kept by position.
"""

from __future__ import annotations

from functools import cached_property
from itertools import accumulate, compress
from types import SimpleNamespace
from typing import NoReturn

from clwglint.frontend.libraries import CParser
from clwglint.frontend.macros import closing_parenthesis
from clwglint.frontend.tokens import Token, new_span
from clwglint.ir.named_types import NAMED_TYPES
from clwglint.ir.program import Problem, Trouble
from clwglint.source import Span

_EXPECTED = {
    "SEMI": "';'", "COLON": "':'", "COMMA": "','", "EQUALS": "'='", "ID": "a name", "TYPEID": "a name",
    "LPAREN": "'('", "RPAREN": "')'", "LBRACKET": "'['", "RBRACKET": "']'", "LBRACE": "'{'", "RBRACE": "'}'",
    "WHILE": "'while'",
}  # fmt: skip
_LOOKAHEAD = 4
_LONGEST_ATTRIBUTE = 1000  # in tokens
_BUILT_IN_NAMES = dict.fromkeys(NAMED_TYPES, True)


class Unreadable(Exception):
    """A syntax error."""

    def __init__(self, message: str, span: Span) -> None:
        self.message = message
        self.span = span


class Cursor(CParser):  # type: ignore[misc]
    _dialect = "legacy"
    clex = SimpleNamespace(filename="")  # pycparser asks its lexer for the place of some errors

    def __init__(self, tokens: list[Token]) -> None:
        """There must be at least one token. pycparser's constructor only sets up its own lexer."""
        self.problems: list[Problem] = []
        self._attributes: dict[int, list[list[Token]]] = {}  # by the position of the token that follows
        end = Token("END", "", "", tokens[-1].span)
        self._all = self._without_attributes(tokens) + [end] * _LOOKAHEAD
        self._types = [token.type for token in self._all]
        spans = self._spans = [token.span for token in self._all]
        is_from_macro = [span[3] is not None for span in spans]
        self._from_macros = list(compress(spans, is_from_macro))
        self._from_macros_before = list(accumulate(is_from_macro, initial=0))
        self._at = 0
        self._names = _BUILT_IN_NAMES.copy()  # for each name in scope, whether it is a type
        self._shadowed: list[list[tuple[str, bool | None]]] = [[]]  # what to restore as each scope closes

    def _without_attributes(self, tokens: list[Token]) -> list[Token]:
        kept: list[Token] = []
        done = 0
        for index in [index for index, token in enumerate(tokens) if token.type == "ATTRIBUTE"]:
            if index < done:
                continue
            window = tokens[index + 1 : index + _LONGEST_ATTRIBUTE]
            length = 0 if tokens[index].value == "__extension__" else closing_parenthesis(window, 0) + 1
            if length > len(window) or length == 1:
                continue  # it is malformed, and stays for the parser to report
            kept += tokens[done:index]
            done = index + 1 + length
            if length:
                self._attributes.setdefault(len(kept), []).append(tokens[index:done])
        return kept + tokens[done:]

    # Tokens

    def _peek(self, k: int = 1) -> Token | None:
        token = self._all[self._at + k - 1]
        if token.type == "ID" and self._names.get(token.value):
            return Token("TYPEID", token.value, token.gap, token.span)
        return None if token.type == "END" else token

    def _peek_type(self, k: int = 1) -> str | None:
        token = self._all[self._at + k - 1]
        if token.type == "ID" and self._names.get(token.value):
            return "TYPEID"
        return None if token.type == "END" else token.type

    def _advance(self) -> Token:
        token = self._peek() or self._fail("more code")
        self._at += 1
        return token

    def _accept(self, token_type: str) -> Token | None:
        if self._types[self._at] != token_type:
            return None
        self._at += 1
        return self._all[self._at - 1]

    def _expect(self, token_type: str) -> Token:
        """A name is any name here: where one is due, it may hide a type."""
        token = self._all[self._at]
        if token.type == token_type or (token.type == "ID" and token_type == "TYPEID"):
            self._at += 1
        elif token_type == "SEMI" and self._starts_line(self._at) and token.type != "STRAY":
            # A semicolon forgotten at the end of a line spoils neither statement.
            self._note(Trouble.SYNTAX, self._all[self._at - 1].span, "expected ';' after this")
        else:
            self._fail(_EXPECTED.get(token_type, token_type))
        return token

    def _mark(self) -> int:
        return self._at

    def _reset(self, mark: int) -> None:
        self._at = mark

    def _starts_line(self, index: int) -> bool:
        before, span = self._all[index - 1].span, self._all[index].span
        return before.source is not span.source or span.source.text.find("\n", before.end, span.start) >= 0

    @cached_property
    def _closers(self) -> dict[int, int]:
        """The position of the `)` for each `(` that has one."""
        closers, open_ones = {}, []
        for index, kind in enumerate(self._types):
            if kind == "LPAREN":
                open_ones.append(index)
            elif kind == "RPAREN" and open_ones:
                closers[open_ones.pop()] = index
        return closers

    # Positions

    def _tok_coord(self, token: Token) -> Span:
        return token.span

    def _span_from(self, first: int) -> Span:
        """From the token at `first` to the last one read."""
        last = self._at - 1
        span, closing = self._all[first].span, self._all[last].span
        before, through = self._from_macros_before[first], self._from_macros_before[last + 1]
        if before == through and span[0] is closing[0] and span[1] < closing[2]:
            return new_span((span[0], span[1], closing[2], None))
        if (span is closing and span[3]) or last <= first:
            return span
        # Arguments lie within the use of their macro, and in any order.
        if before < through:
            span = cover(cover(span, self._from_macros[before]), self._from_macros[through - 1])
        return cover(span, closing)

    # Errors

    def _note(self, kind: Trouble, span: Span, subject: str) -> None:
        self.problems.append(Problem(kind, span, subject))

    def _fail(self, expected: str) -> NoReturn:
        token = self._all[self._at]
        found = "the end" if token.type == "END" else f"'{token.value[:40]}'"
        raise Unreadable(f"expected {expected}, but found {found}", token.span)

    def _parse_error(self, message: str, coord: object) -> NoReturn:
        if message == "Invalid declarator":
            self._fail("a name")
        span = coord if isinstance(coord, Span) else self._all[self._at].span
        raise Unreadable(message[0].lower() + message[1:], span)

    # Scopes

    def _push_scope(self) -> None:
        self._shadowed.append([])

    def _pop_scope(self) -> None:
        for name, before in reversed(self._shadowed.pop()):
            if before is None:
                del self._names[name]
            else:
                self._names[name] = before

    def _add_identifier(self, name: str, coord: object, is_type: bool = False) -> None:
        self._shadowed[-1].append((name, self._names.get(name)))
        self._names[name] = is_type

    def _add_typedef_name(self, name: str, coord: object) -> None:
        self._add_identifier(name, coord, is_type=True)

    def _is_type_in_scope(self, name: str) -> bool:
        return self._names.get(name, False)


def cover(one: Span, other: Span) -> Span:
    """The least span that holds both, or the first if they are in different files."""
    source, start, end, macro = one
    other_source, other_start, other_end, other_macro = other
    if source is not other_source or (macro and start <= other_start and other_end <= end):
        return one
    if other_macro and other_start <= start and end <= other_end:
        return other
    return new_span((source, min(start, other_start), max(end, other_end), None))

"""Tokens and macros of C and C++ host code.

The kernels' preprocessor is not used here: it knows no raw strings, and it is too slow for host files,
in which nearly all of the text passes through untouched.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from operator import itemgetter
from typing import NamedTuple

from clwglint.host.numbers import OPERATORS, UNARY
from clwglint.source import Source

COMMENT = r"//(?:\\\n|[^\n])*+|/\*.*?(?:\*/|\Z)"
STRING = r'(?:u8|[uUL])?(?:R"(?P<fence>[^\s()\\]{0,16})\(.*?(?:\)(?P=fence)"|\Z)|"(?:\\.|[^"\\\n])*+"?)'
CHARACTER = r"'(?:\\.|[^'\\\n]){1,8}'"
NUMBER = r"\.?\d(?:[eEpP][+-]|'(?=\w)|[\w.])*+"
_TOKEN = re.compile(
    rf"(?P<blank>{COMMENT}|\\\n|[^\S\n]+)|{STRING}|{CHARACTER}|{NUMBER}|\w+|\.\.\.|<<=|>>=|->|::|##"
    r"|&&|\|\||<<|>>|\+\+|--|[-+*/%&|^<>=!]=|.",
    re.S,
)
_INTEGER = re.compile(r"(0[xX][0-9a-fA-F]{1,32}|0[bB][01]{1,64}|\d{1,32})[uUlLzZ]*")
_SIGNS_OF_A_KERNEL = frozenset((";", "{", "}", "void"))
_PRECEDENCE = {
    op: level
    for level, ops in enumerate(
        ("||", "&&", "|", "^", "&", "== !=", "< <= > >=", "<< >>", "+ -", "* / %"), start=1
    )
    for op in ops.split()
}


class ExpansionError(Exception):
    """Macros or headers expand to more than can be read."""


class Token(NamedTuple):
    text: str
    source: Source
    start: int
    end: int
    spaced: bool = True


# Twice as fast as the class's own constructor, and a large file makes half a million tokens.
_token = partial(tuple.__new__, Token)


class Macro(NamedTuple):
    """A macro's definition. One that is used without parentheses has None for its parameters."""

    parameters: tuple[str, ...] | None
    body: tuple[Token, ...]
    variadic: bool = False


def tokens(source: Source, start: int, *, one_line: bool = False) -> Iterator[Token]:
    """The tokens from an offset on. With `one_line`, they stop after the newline that ends the line."""
    spaced = False
    for match in _TOKEN.finditer(source.text, start):
        text = match[0]
        if match["blank"] or (text == "\n" and not one_line):
            spaced = True
            continue
        yield _token((text, source, match.start(), match.end(), spaced))
        if text == "\n":
            return
        spaced = False


def parse_number(text: str) -> int | float | None:
    """The value of a literal of C, if it is a number of a usable size."""
    text = text.replace("'", "")
    try:
        if match := _INTEGER.fullmatch(text):
            return int(match[1], 8 if match[1].isdigit() and text[0] == "0" else 0)
        value = float(text.rstrip("fFlL"))
    except ValueError:
        return None
    return value if abs(value) < 1e20 else None


def read_definition(line: Sequence[Token]) -> Macro:
    """The macro that a `#define` gives. `line` is what follows its name."""
    texts = [token.text for token in line]
    if not line or line[0].spaced or texts[0] != "(" or ")" not in texts:
        return Macro(None, tuple(line))
    close = texts.index(")")
    names = [text for text in texts[1:close] if text.isidentifier()]
    variadic = texts[close - 1] == "..."
    if variadic and not texts[close - 2].isidentifier():
        names.append("__VA_ARGS__")
    return Macro(tuple(names), tuple(line[close + 1 :]), variadic)


def read_arguments(stream: Iterable[Token], macro: Macro) -> tuple[list[list[Token]], Token, int] | None:
    """The arguments of a use, its closing parenthesis, and the number of tokens taken."""
    arguments: list[list[Token]] = [[]]
    depth = 0
    for count, token in enumerate(stream, 1):
        depth += (token.text == "(") - (token.text == ")")
        if count == 1:
            if depth != 1:
                return None
        elif depth == 0:
            return arguments, token, count
        elif (
            token.text == ","
            and depth == 1
            and not (macro.variadic and len(arguments) == len(macro.parameters or ()))
        ):
            arguments.append([])
        else:
            arguments[-1].append(token)
    raise ExpansionError("the arguments of a macro are never closed")


class Macros:
    """The macros that are defined, and a budget for their expansions."""

    def __init__(self, most_tokens: int) -> None:
        self.table: dict[str, Macro] = {}
        self._tokens_left = most_tokens

    def resolve(self, name: str) -> Macro:
        """The macro of this name, or the one with parameters for which it is another name."""
        macro = self.table[name]
        if macro.parameters is None and len(macro.body) == 1:
            target = self.table.get(macro.body[0].text)
            if target and target.parameters is not None:
                return target
        return macro

    def expand(self, line: Sequence[Token], active: frozenset[str] = frozenset()) -> list[Token]:
        """The tokens with their macros expanded, but for the `active` ones, which are being expanded."""
        if self.table.keys().isdisjoint(map(itemgetter(0), line)):
            return list(line)
        result: list[Token] = []
        position = 0
        while position < len(line):
            token = line[position]
            position += 1
            if token.text not in self.table or token.text in active:
                result.append(token)
                continue
            macro = self.resolve(token.text)
            if macro.parameters is None:
                result += self.replace(macro, token, [], active)
            elif position < len(line) and (
                use := read_arguments(map(line.__getitem__, range(position, len(line))), macro)
            ):
                position += use[2]
                result += self.replace(macro, token, use[0], active)
            else:
                result.append(token)
        return result

    def replace(
        self, macro: Macro, use: Token, arguments: list[list[Token]], active: frozenset[str] = frozenset()
    ) -> list[Token]:
        """The expansion of one use. Its tokens are placed at the use, but for arguments and strings."""
        given = {name: list[Token]() for name in macro.parameters or ()}
        given.update(zip(macro.parameters or (), arguments, strict=False))
        texts = ["", *[token.text for token in macro.body], ""]
        _, source, start, end, _ = use
        result: list[Token] = []
        for before, token, after in zip(texts, macro.body, texts[2:], strict=False):
            text = token.text
            if text == "##" or (text == "#" and after in given):
                continue
            if text not in given:
                placed = token if text[-1] == '"' else _token((text, source, start, end, token.spaced))
                if before != "##":
                    result.append(placed)
                    continue
                new = [placed]
            elif before == "#":
                new = _stringified(given[token.text], use)
            elif "##" in (before, after):
                new = given[token.text]
            else:
                new = self.expand(given[token.text], active)
            if new:
                new = [_token((*new[0][:4], token.spaced)), *new[1:]]
            if before == "##" and result and not new and result[-1].text == ",":
                result.pop()
            elif before == "##" and result and new and result[-1].text != ",":
                new[0] = use._replace(text=result.pop().text + new[0].text)
            result += new
        self._tokens_left -= len(result) + 1
        if self._tokens_left < 0:
            raise ExpansionError("its macros expand to too much text")
        if result:
            result[0] = _token((*result[0][:4], use.spaced))
        return self.expand(result, active | {use.text})

    def holds(self, line: Sequence[Token]) -> bool:
        """The value of an `#if`. One that cannot be read is false."""
        resolved, asking = [], False
        for token in line:
            if token.text == "defined":
                asking = True
            elif asking and token.text != "(":
                resolved.append(token._replace(text=str(int(token.text in self.table))))
                asking = False
            else:
                resolved.append(token)
        try:
            return bool(_condition([token.text for token in reversed(self.expand(resolved))], 1))
        except (IndexError, ArithmeticError, TypeError, ValueError):
            return False


def _stringified(argument: Sequence[Token], use: Token) -> list[Token]:
    """The literals for `#argument`. Kernel code gives one for each token, so that each keeps its place."""
    if not any(token.text in _SIGNS_OF_A_KERNEL or token.text[-1] in "\"'\\" for token in argument):
        words = "".join([" " * token.spaced + token.text for token in argument])
        return [use._replace(text=f'"{words.lstrip()}"')]
    literals = [use._replace(text='""')]
    for position, token in enumerate(argument):
        text = token.text
        if text[-1] in "\"'":
            text = text.replace("\\", "\\\\").replace('"', '\\"')
        elif text == "\\":
            continue
        if position and argument[position - 1].text == "\\":
            literals.append(Token(f'"\\{text}"', token.source, token.start - 2, token.end + 1))
        elif token.spaced and position:
            literals.append(Token(f'" {text}"', token.source, token.start - 2, token.end + 1))
        else:
            literals.append(Token(f'"{text}"', token.source, token.start - 1, token.end + 1))
    return literals


def _condition(stack: list[str], lowest: int) -> int | float:
    """Evaluate the operators of at least this precedence, popping tokens from a reversed list."""
    text = stack.pop()
    if text == "(":
        value = _condition(stack, 1)
        stack.pop()
    elif text in UNARY:
        value = UNARY[text](_condition(stack, 99))
    else:
        value = parse_number(text) or 0
    while stack and _PRECEDENCE.get(stack[-1], 0) >= lowest:
        op = stack.pop()
        value = OPERATORS[op](value, _condition(stack, _PRECEDENCE[op] + 1))
    return value

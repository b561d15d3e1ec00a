"""Macro definitions and their expansion, in time linear in the tokens made.

Tokens wait on a stack. A macro's replacement is pushed back on it, and the macro stays disabled until the
stack has shrunk below that point; its name, met meanwhile, is never expanded. A token from a macro's body
takes the span of the outermost use, and one from an argument keeps its own.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

from clwglint.frontend.limits import MAX_WORK, LimitReached, too_large
from clwglint.frontend.tokens import Token, is_name, new_span, spell, token_type, tokenize
from clwglint.source import Span


@dataclass(slots=True, eq=False, repr=False)
class Macro:
    """Macros are shared between files, so nothing changes one."""

    body: list[Token]
    parameters: dict[str, int] | None = None  # by position; None if it takes no parentheses
    variadic: bool = False
    has_operators: bool = False  # #, ## or __VA_OPT__
    # For `__LINE__` and the like: makes the result from the name, and pops any operand off the stack.
    compute: Callable[[Token, list[Token]], str] | None = None


class _Disabled(Token):
    """A macro's name, met within its own expansion."""

    __slots__ = ()


def parse_definition(tokens: list[Token]) -> tuple[str, Macro]:
    """Read what follows `#define`, or raise `ValueError`."""
    if not tokens or not is_name(tokens[0].value):
        raise ValueError("#define needs the name of a macro")
    name, body = tokens[0].value, tokens[1:]
    has_operators = any(token.type in ("HASH", "PASTE") or token.value == "__VA_OPT__" for token in body)
    if not body or body[0].type != "LPAREN" or body[0].gap:
        return name, Macro(body, has_operators=has_operators)
    close = closing_parenthesis(body, 0)
    written = "".join([token.value for token in body[1:close]])
    names = written.removesuffix("...").split(",") if written else []
    variadic = written.endswith("...")
    if variadic and not names[-1]:
        names[-1] = "__VA_ARGS__"
    if close == len(body) or not all(map(is_name, names)) or len(set(names)) < len(names):
        raise ValueError(f"the parameters of the macro {name} are malformed")
    return name, Macro(body[close + 1 :], {n: i for i, n in enumerate(names)}, variadic, has_operators)


def closing_parenthesis(tokens: list[Token], opening: int) -> int:
    """The index of the match for the `(` at `opening`, or the length if there is none."""
    depth = 0
    for index in range(opening, len(tokens)):
        kind = tokens[index].type
        depth += (kind == "LPAREN") - (kind == "RPAREN")
        if depth <= 0:
            return index
    return len(tokens)


def pop_arguments(pending: list[Token], most: int) -> tuple[list[list[Token]], Token] | None:
    """Pop `(a, b)`, giving at most `most` arguments and the `)`. If it is not closed, pop nothing."""
    arguments: list[list[Token]] = [[]]
    depth = 0
    for index in range(len(pending) - 2, -1, -1):
        token = pending[index]
        kind = token.type
        if kind == "LPAREN":
            depth += 1
        elif kind == "RPAREN":
            if not depth:
                del pending[index:]
                return arguments, token
            depth -= 1
        elif kind == "COMMA" and not depth and len(arguments) != most:
            arguments.append([])
            continue
        arguments[-1].append(token)
    return None


class _Use:
    """One use of a macro."""

    __slots__ = ("arguments", "expanded", "macro", "span")

    def __init__(self, macro: Macro, span: Span, arguments: list[list[Token]]) -> None:
        self.macro = macro
        self.span = span
        self.arguments = arguments
        self.expanded: dict[int, list[Token]] = {}


class Expander:
    def __init__(self, macros: dict[str, Macro], report: Callable[[Span, str], None]) -> None:
        self.macros = macros
        self.spent = 0
        self.uses: dict[str, list[Span]] = defaultdict(list)  # where each macro was expanded
        self._report = report
        self._disabled: set[str] = set()

    def spend(self, tokens: int, span: Span) -> None:
        self.spent += tokens
        if self.spent > MAX_WORK:
            raise LimitReached(too_large(span, MAX_WORK))

    def expand(self, tokens: list[Token], unfinished: list[Token] | None = None) -> list[Token]:
        """If more tokens may follow, a use that lacks its `)` is moved to `unfinished`."""
        macros, disabled = self.macros, self._disabled
        output: list[Token] = []
        pending = tokens[::-1]
        active: list[tuple[int, str]] = []  # the height of the stack under each open replacement
        while pending:
            token = pending.pop()
            if token.value not in macros or type(token) is _Disabled:
                output.append(token)
                continue
            while active and active[-1][0] > len(pending):
                disabled.discard(active.pop()[1])
            if token.value in disabled:
                output.append(_Disabled(token.type, token.value, token.gap, token.span))
            elif (use := self._read_use(token, pending, unfinished)) is None:
                if not unfinished:
                    output.append(token)
            else:
                while active and active[-1][0] > len(pending):
                    disabled.discard(active.pop()[1])
                replacement = self._replace(use, token, pending)
                self.spend(len(replacement) + 1, use.span)
                self.uses[token.value].append(use.span)
                active.append((len(pending), token.value))
                disabled.add(token.value)
                pending += replacement[::-1]
        for _, name in active:
            disabled.discard(name)
        return output

    def _read_use(self, name: Token, pending: list[Token], unfinished: list[Token] | None) -> _Use | None:
        macro = self.macros[name.value]
        source, start, end, outer = name.span
        if macro.parameters is None:
            return _Use(macro, name.span if outer else new_span((source, start, end, name.value)), [])
        if not pending or pending[-1].type != "LPAREN":
            return None
        wanted, height = len(macro.parameters), len(pending)
        call = pop_arguments(pending, wanted if macro.variadic else 0)
        self.spend(height - len(pending) if call else height, name.span)
        if call is None:
            if unfinished is None:
                self._report(name.span, f"the arguments of the macro {name.value} have no closing ')'")
            else:
                unfinished += [name, *reversed(pending)]
                pending.clear()
            return None
        arguments, close = call
        if close.span.source is source:
            end = max(end, close.span.end)
        span = new_span((source, start, end, outer or name.value))
        given = 0 if arguments == [[]] and not wanted else len(arguments)
        if given != wanted and not (macro.variadic and given == wanted - 1):
            self._report(span, f"the macro {name.value} is given {given} arguments, but takes {wanted}")
            return None
        return _Use(macro, span, [*arguments, []])

    def _replace(self, use: _Use, name: Token, pending: list[Token]) -> list[Token]:
        macro, span = use.macro, use.span
        if macro.compute:
            result = tokenize(macro.compute(name, pending), span)
        elif macro.has_operators:
            result = self._substitute_with_operators(macro.body, use)
        elif not macro.parameters:
            result = [Token(token.type, token.value, token.gap, span) for token in macro.body]
        else:
            result = []
            for token in macro.body:
                if token.value in macro.parameters:
                    result += _with_gap(self._argument(use, macro.parameters[token.value]), token.gap)
                else:
                    result.append(Token(token.type, token.value, token.gap, span))
        return _with_gap(result, name.gap)

    def _argument(self, use: _Use, position: int) -> list[Token]:
        if position in use.expanded:
            self.spend(len(use.expanded[position]), use.span)
        else:
            use.expanded[position] = self.expand(use.arguments[position])
        return use.expanded[position]

    def _substitute_with_operators(self, body: list[Token], use: _Use) -> list[Token]:
        result: list[Token] = []
        left_is_empty, index = True, 0
        while index < len(body):
            pasting = body[index].type == "PASTE" and 0 < index < len(body) - 1
            first = body[index + pasting]
            piece, index = self._operand(body, index + pasting, use, pasting)
            if not pasting or left_is_empty:
                result += _with_gap(piece, first.gap)
                left_is_empty = not piece
            elif result and result[-1].type == "COMMA" and self._is_variadic(use.macro, first.value):
                # `, ## __VA_ARGS__` drops the comma if there is nothing to follow it.
                result[-1:] = [result[-1], *piece] if piece else []
            elif piece:
                result[-1:] = self._paste(result[-1:], piece[0], use.span) + piece[1:]
        return result

    def _operand(self, body: list[Token], index: int, use: _Use, pasting: bool) -> tuple[list[Token], int]:
        """What stands for the part of the body at `index`, and the index after that part."""
        token, parameters = body[index], use.macro.parameters or {}
        following = body[index + 1] if index + 1 < len(body) else token
        if token.type == "HASH" and following.value in parameters:
            return [self._stringify(use.arguments[parameters[following.value]], use.span)], index + 2
        if token.value == "__VA_OPT__" and use.macro.variadic and following.type == "LPAREN":
            close = closing_parenthesis(body, index + 1)
            optional = body[index + 2 : close] if self._argument(use, len(parameters) - 1) else []
            return self._substitute_with_operators(optional, use), close + 1
        if token.value not in parameters:
            return [Token(token.type, token.value, token.gap, use.span)], index + 1
        if pasting or following.type == "PASTE":
            self.spend(len(use.arguments[parameters[token.value]]), use.span)
            return use.arguments[parameters[token.value]], index + 1
        return self._argument(use, parameters[token.value]), index + 1

    @staticmethod
    def _is_variadic(macro: Macro, name: str) -> bool:
        parameters = macro.parameters or {}
        return macro.variadic and parameters.get(name) == len(parameters) - 1

    def _paste(self, left: list[Token], right: Token, span: Span) -> list[Token]:
        text = spell(left) + right.value
        self.spend(len(text) // 16, span)  # a name can double in length as a list of tokens can
        gap = left[0].gap if left else ""
        if text.isidentifier():
            return [Token(token_type(text), text, gap, span)]
        return _with_gap(tokenize(text, span), gap)

    def _stringify(self, tokens: list[Token], span: Span) -> Token:
        text = spell([_escaped(token) if token.value[0] in "\"'" else token for token in tokens])
        self.spend(len(text) // 16, span)
        return Token("STRING_LITERAL", f'"{text}"', "", span)


def _escaped(token: Token) -> Token:
    return Token(token.type, token.value.replace("\\", "\\\\").replace('"', '\\"'), token.gap, token.span)


def _with_gap(tokens: list[Token], gap: str) -> list[Token]:
    """The tokens, spaced as what they replace was. Only `#` and header names can tell."""
    if not tokens or bool(tokens[0].gap) == bool(gap):
        return tokens
    first = tokens[0]
    return [type(first)(first.type, first.value, gap, first.span), *tokens[1:]]

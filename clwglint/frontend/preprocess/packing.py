"""`#pragma pack`, passed on to the parser as an attribute of each struct that it governs."""

from __future__ import annotations

from clwglint.frontend.tokens import Token, tokenize

PACK_ATTRIBUTE = "pragma_pack"


class Packing:
    def __init__(self) -> None:
        self._stack: list[str | None] = [None]  # the largest alignment of a member, if there is one

    def follow(self, pragma: list[Token]) -> None:
        words = [token.value for token in pragma]
        if "push" in words:
            self._stack.append(self._stack[-1])
        elif "pop" in words and len(self._stack) > 1:
            self._stack.pop()
        number = next((token.value for token in pragma if token.type == "NUMBER"), None)
        if number or words == ["pack", "(", ")"]:
            self._stack[-1] = number

    def mark(self, tokens: list[Token]) -> list[Token]:
        if self._stack[-1] is None:
            return tokens
        attribute = f"__attribute__(({PACK_ATTRIBUTE}({self._stack[-1]})))"
        marked = []
        for token in tokens:
            marked += [token, *tokenize(attribute, token.span)] if token.type == "STRUCT" else [token]
        return marked

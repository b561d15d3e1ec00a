"""Reading past undefined macros: what an undeclared name must be, judging by its neighbours.

Nothing here applies to a name that is declared or built in, so valid code is never guessed at.
"""

from __future__ import annotations

from functools import cached_property

from clwglint.frontend.parse.cursor import Cursor
from clwglint.frontend.parse.portable_names import is_placeholder, keyword_meant
from clwglint.frontend.tokens import Token
from clwglint.ir.builtins import find_builtin
from clwglint.ir.named_types import ENUMERATORS
from clwglint.ir.program import Problem, Trouble

TYPE_START = frozenset({"INT", "STRUCT", "ENUM", "TYPEOF", "_ATOMIC"})
MODIFIERS = frozenset({"CONST", "INLINE", "STATIC"})
SPECIFIERS = TYPE_START | MODIFIERS
_AFTER_VARIABLE = frozenset({"SEMI", "EQUALS", "COMMA", "LBRACKET"})
_POINTER_TO_ARRAY = ["LPAREN", "TIMES", "ID", "RPAREN", "LBRACKET"]
_OPERAND_ONLY = frozenset({"ID", "NUMBER", "CHAR_CONST", "NOT", "SIZEOF", "LBRACE", "LPAREN"})
_OPERAND_START = _OPERAND_ONLY - {"LBRACE"} | {"SIGN", "TIMES"}
_STATEMENT_START = SPECIFIERS | {
    *("ID", "LBRACE", "RBRACE", "IF", "ELSE", "SWITCH", "CASE", "DEFAULT", "WHILE", "DO", "FOR"),
    *("GOTO", "BREAK", "CONTINUE", "RETURN", "ASM"),
}


class Guesser(Cursor):
    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens)
        self._guessed_types: set[str] = set()
        self._naming_macros: set[str] = set()  # those that made the name of a function

    @cached_property
    def _spellings(self) -> set[str]:
        return {token.value for token in self._all}

    def _is_unknown(self, index: int) -> bool:
        name = self._all[index].value
        return (
            self._types[index] == "ID"
            and name not in self._names
            and find_builtin(name) is None
            and name not in ENUMERATORS
        )

    def _is_unknown_macro(self, index: int) -> bool:
        return _is_conspicuous(self._all[index].value) and self._is_unknown(index)

    def _is_type(self, index: int) -> bool:
        return self._types[index] in TYPE_START or self._names.get(self._all[index].value, False)

    def _past_macro(self, index: int) -> int:
        """The position after a name and its arguments, if it has any."""
        has_arguments = self._types[index + 1] == "LPAREN" and not self._starts_pointer(index + 1)
        return self._closers.get(index + 1, index) + 1 if has_arguments else index + 1

    def _starts_pointer(self, index: int) -> bool:
        """Whether a declarator such as `*p` or `(*rows)[4]` starts here."""
        return self._types[index] == "TIMES" or self._types[index : index + 5] == _POINTER_TO_ARRAY

    def _skip_macro(self, kind: Trouble = Trouble.UNKNOWN_MACRO, reading: str = "") -> Token:
        token = self._all[self._at]
        after = self._past_macro(self._at)
        self.problems.append(Problem(kind, token.span, token.value, (), after > self._at + 1, reading))
        self._at = after
        return token

    def _computed_name(self, index: int) -> str | None:
        """The text of `NAME(a, b)`, where an undefined macro makes the name that a `(` follows."""
        if self._types[index + 1] != "LPAREN" or not self._is_unknown(index):
            return None
        after = self._past_macro(index)
        if after == index + 1 or self._types[after] != "LPAREN":
            return None
        return "".join(token.value for token in self._all[index:after])

    def _is_operator_macro(self, index: int) -> bool:
        """Whether the name here, which follows an operand, is an undefined macro for a binary operator."""
        following = self._types[index + 1]
        if not self._is_unknown(index) or following not in _OPERAND_START or self._is_type(index + 1):
            return False
        # At the start of a line, a forgotten semicolon is as likely.
        if self._starts_line(index) and not is_placeholder(self._all[index].value):
            is_statement = (
                self._starts_line(index + 1) or following == "LPAREN" or self._is_unknown(index + 1)
            )
            if is_statement or not self._is_unknown_macro(index):
                return False
        end = index
        while self._is_unknown_macro(end):
            end = self._past_macro(end)
        # In a call, macros that reach to the end of an argument stand for further arguments.
        return self._types[end] != "COMMA" and end not in self._call_ends

    @cached_property
    def _call_ends(self) -> set[int]:
        return {closer for opener, closer in self._closers.items() if self._types[opener - 1] == "ID"}

    def _past_stars(self, index: int) -> int:
        while self._types[index] in ("TIMES", "CONST"):
            index += 1
        return index

    def _unknown_type_at(self, abstract: bool) -> int | None:
        """Among the specifiers that start here, the position of the one that is the type, known or not.

        None if there is no more than the declared name. An `abstract` declaration has no such name.
        """
        words, index = [], self._at
        while not self._is_type(index):
            if self._types[index] in MODIFIERS:
                index += 1
            elif self._types[index] == "ID":
                words.append(index)
                index = self._past_macro(index)
            else:
                break
        else:
            return index
        if not abstract and not self._starts_pointer(index):
            del words[-2 if self._ends_in_macro(words) else -1 :]
        candidates = [word for word in words if self._is_unknown(word)]
        plain = [word for word in candidates if not _is_modifier(self._all[word].value)]
        return (plain or candidates)[-1] if candidates else None

    def _ends_in_macro(self, words: list[int]) -> bool:
        """Whether they read as `T name MACRO`, and not as `MACRO T NAME`."""
        if len(words) < 3 or not self._is_macro_beside(words[-1], words[-2]):
            return False
        return not _is_modifier(self._all[words[-3]].value) and self._types[words[-1] + 1] != "LBRACKET"

    def _is_macro_beside(self, index: int, name: int) -> bool:
        """Of two names side by side in a declarator, whether the one at `index` is the macro."""
        word, other = self._all[index].value, self._all[name].value
        stands_out = _is_modifier(word) or (_is_conspicuous(word) and not _is_conspicuous(other))
        return stands_out and self._is_unknown(index)

    def _starts_guessed_declaration(self) -> bool:
        """Whether the statement that starts with an unknown name here declares something."""
        after = self._past_macro(self._at)
        if self._types[after] == "TIMES":
            name = self._past_stars(after)
            if self._types[name] != "ID":
                return False
            if self._starts_line(after) and self._all[name].value in self._names:
                return False
            return self._types[name + 1] in _AFTER_VARIABLE or self._types[name + 1] == "ID"
        if self._starts_pointer(after):
            return self._is_unknown(after + 2)
        if self._types[after] in SPECIFIERS or self._is_type(after):
            return not self._starts_line(after)
        if self._types[after] != "ID":
            return False
        if self._starts_line(after):
            return self._is_unknown(after) and self._types[after + 1] in _AFTER_VARIABLE
        following = self._types[after + 1]
        return following in _AFTER_VARIABLE or following in ("ID", "CONST") or self._starts_pointer(after + 1)

    def _starts_statement_macro(self) -> bool:
        """Whether the unknown name here is a statement by itself, with no semicolon."""
        after = self._past_macro(self._at)
        name = self._all[self._at].value
        if self._types[after] in ("TIMES", "STEP", "LPAREN"):
            return _is_conspicuous(name) and self._starts_line(after)
        # After `helper(x)`, a forgotten semicolon is likelier.
        looks_like_macro = (
            after == self._at + 1 or name[0] == "_" or not name.islower() or is_placeholder(name)
        )
        return self._types[after] == "LBRACE" or (self._types[after] in _STATEMENT_START and looks_like_macro)

    def _starts_type_name(self, index: int) -> bool:
        """Whether a type name starts at `index`, just after a parenthesis."""
        kind = self._types[index]
        if kind != "ID":
            return kind in TYPE_START or kind == "CONST"
        is_type = self._names.get(self._all[index].value)
        if is_type is not None or not self._is_unknown(index):
            return bool(is_type)
        after = self._past_macro(index)
        kind = self._types[after]
        if kind == "TIMES":
            return self._types[self._past_stars(after)] == "RPAREN"
        if kind != "RPAREN":
            return kind == "ID" or kind in SPECIFIERS
        if self._types[after + 1] in ("SIGN", "TIMES"):
            return self._all[index].value in self._guessed_types
        return self._types[after + 1] in _OPERAND_ONLY


def _is_conspicuous(name: str) -> bool:
    return name.isupper() or is_placeholder(name)


def _is_modifier(name: str) -> bool:
    return keyword_meant(name) is not None or name.strip("_").lower().endswith(
        ("restrict", "inline", "const")
    )

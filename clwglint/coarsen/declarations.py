"""The parts of a variable's declaration, and how to declare it once for each item."""

from __future__ import annotations

from functools import cached_property

from clwglint.coarsen.draft import Draft
from clwglint.coarsen.syntax import ATTRIBUTES
from clwglint.ir import nodes as ir
from clwglint.ir.types import Array, Pointer, Type

_CONST = ("const", "__const", "__const__")
RESTRICT = ("restrict", "__restrict", "__restrict__")  # untrue of an array whose pointers may be equal
_NO_PART_OF_A_TYPE = ("register", "static", "extern", "inline", "__inline", "__inline__", "__forceinline")


class Declaration:
    """One variable or parameter. `tokens` run from its specifiers to the end of its initialiser."""

    def __init__(self, draft: Draft, variable: ir.Variable, tokens: range) -> None:
        self._draft = draft
        self._variable = variable
        self.name = draft.at(variable)
        self.equals = draft.syntax.find("=", tokens.start, tokens.stop)
        self.initializer = range(self.equals + 1, tokens.stop)
        self.front = range(tokens.start, self.name)

    @cached_property
    def decayed(self) -> range:
        """The first brackets of a parameter that is written as an array, and is in truth a pointer."""
        after = self.name + 1
        if self._variable.is_parameter and self._draft.values[after] == "[":
            return range(after, self._draft.syntax.closer[after] + 1)
        return range(after, after)

    def writable(self, name: str, lengths: str = "") -> str:
        """The declaration under another name and with leading `lengths`, with no initialiser or `const`."""
        draft, variable = self._draft, self._variable
        front = list(self.front) if self.decayed else writable_type(draft, self.front)
        is_const = "const" in variable.qualifiers and not isinstance(_element(variable.type), Pointer)
        has_const = any(draft.values[index] in _CONST for index in self.front)
        is_aligned = variable.align and variable.type.size % variable.align
        if (is_const and not has_const) or is_aligned or "{" in draft.values[self.front.start : self.name]:
            reason = f"`{variable.name}` needs an element for each item, which its type does not allow"
            advice = "give it a named type that is neither const nor over-aligned"
            raise draft.refusal(self.name, "declaration", reason, advice)
        rest = draft.expansion.spelled(range(self.decayed.stop, self.equals))
        if isinstance(variable.type, Array) and rest.replace(" ", "").startswith("[]"):
            rest = f"[{variable.type.length}{rest[rest.index(']') :]}"
        declarator = name + lengths
        if self.decayed:
            declarator = f"(*{declarator})" if rest.startswith("[") else f"*{declarator}"
        return declare(draft.expansion.spelled(front), declarator + " " * rest[:1].isidentifier() + rest)


def declare(type_: str, declarator: str) -> str:
    """`int x` or `int *x`."""
    return type_ + declarator if type_.endswith(("*", "(")) else f"{type_} {declarator}"


def writable_type(draft: Draft, tokens: range) -> list[int]:
    """The tokens before a declared name, but for storage classes and the `const` of the thing itself."""
    values = draft.values
    star = max((index for index in tokens if values[index] == "*"), default=-1)
    return [
        index
        for index in tokens
        if values[index] not in _NO_PART_OF_A_TYPE
        and not (values[index] in (*_CONST, *RESTRICT) and index > star)
    ]


def result_tokens(draft: Draft, function: ir.Function) -> list[int]:
    """The tokens of a function's return type."""
    front = range(draft.extent(function).start, draft.at(function))
    kept = (i for i in draft.syntax.top_level(front) if draft.values[i] not in (*ATTRIBUTES, "("))
    return [index for index in kept if draft.values[index] not in _NO_PART_OF_A_TYPE]


def result_type(draft: Draft, function: ir.Function) -> str:
    """The type of a variable that can take a function's result."""
    writable = writable_type(draft, range(draft.extent(function).start, draft.at(function)))
    return draft.expansion.spelled([index for index in result_tokens(draft, function) if index in writable])


def parameters(draft: Draft, function: ir.Function) -> dict[ir.Variable, Declaration]:
    """The declaration of each parameter."""
    written = draft.syntax.split(draft.syntax.inside(draft.at(function) + 1))
    return {p: Declaration(draft, p, tokens) for p, tokens in zip(function.parameters, written, strict=False)}


def _element(type_: Type) -> Type:
    return _element(type_.element) if isinstance(type_, Array) else type_

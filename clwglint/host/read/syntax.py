"""The small syntax tree that C, C++ and Python are all reduced to.

Each node's `at` is a range of offsets in its unit: the Python file, or the preprocessed C text.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

from clwglint.host.text import Text
from clwglint.ir.program import Gap
from clwglint.source import Source, Span

Range: TypeAlias = tuple[int, int]
Binding: TypeAlias = Literal["instance", "static", "class", "property"]
_CHANGES_LAYOUT = re.compile(
    r"[pP]ragma\W+pack|pshpack|__attribute__\W+(?:packed|aligned)|PACKED|ALIGN|[aA]lign(?:as)?\s*\("
    r"|\bvirtual\b|\b(?:union|struct)\s*\{[^}]*\}\s*;"
)


class CType(NamedTuple):
    """A type of C or C++, as far as sizes depend on it."""

    name: str  # without template arguments: "size_t", "unsigned int", "std::vector", "cl::Kernel"
    arguments: tuple[Expr, ...] = ()
    pointers: int = 0
    lengths: tuple[Expr | None, ...] = ()  # of an array, outermost first
    const: bool = False
    reference: bool = False


@dataclass(slots=True, eq=False)
class Expr:
    at: Range


@dataclass(slots=True, eq=False)
class Constant(Expr):
    value: int | float | Text | None


@dataclass(slots=True, eq=False)
class Name(Expr):
    name: str


@dataclass(slots=True, eq=False)
class Imported(Expr):
    """A Python module, or a name in one, by its full path."""

    path: str


@dataclass(slots=True, eq=False)
class TypeName(Expr):
    type: CType


@dataclass(slots=True, eq=False)
class Member(Expr):
    """`a.b` or `a->b`."""

    base: Expr
    name: str


@dataclass(slots=True, eq=False)
class Index(Expr):
    """`a[i]`; `*p` is `p[0]`."""

    base: Expr
    index: Expr


@dataclass(slots=True, eq=False)
class Slice(Expr):
    base: Expr
    bounds: tuple[Expr, Expr, Expr]


@dataclass(slots=True, eq=False)
class AddressOf(Expr):
    place: Expr


@dataclass(slots=True, eq=False)
class Unary(Expr):
    op: str
    operand: Expr


@dataclass(slots=True, eq=False)
class Binary(Expr):
    op: str
    left: Expr
    right: Expr


@dataclass(slots=True, eq=False)
class Logical(Expr):
    op: Literal["&&", "||"]
    left: Expr
    right: Expr


@dataclass(slots=True, eq=False)
class Conditional(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr


@dataclass(slots=True, eq=False)
class Assign(Expr):
    target: Expr
    value: Expr
    op: str | None = None
    postfix: bool = False


@dataclass(slots=True, eq=False)
class Call(Expr):
    callee: Expr
    arguments: tuple[Expr, ...]
    keywords: tuple[tuple[str, Expr], ...] = ()
    template: tuple[Expr, ...] = ()


@dataclass(slots=True, eq=False)
class Spread(Expr):
    """`*items`, or `**items` as the keyword `**`."""

    operand: Expr


@dataclass(slots=True, eq=False)
class Cast(Expr):
    type: CType
    operand: Expr


@dataclass(slots=True, eq=False)
class SizeOf(Expr):
    operand: Expr


@dataclass(slots=True, eq=False)
class Construct(Expr):
    """`T(a, b)`, `T{a, b}` or `(T){a, b}`."""

    type: CType
    initializer: ItemList
    on_heap: bool = False


@dataclass(slots=True, eq=False)
class ItemList(Expr):
    """A tuple, a list, a dictionary, a braced initialiser, or the arguments of a constructor."""

    kind: Literal["tuple", "list", "dict", "braces", "parentheses"]
    items: tuple[Expr, ...]
    keys: tuple[Expr | None, ...] = ()  # of a dictionary, or designators


@dataclass(slots=True, eq=False)
class Comprehension(Expr):
    element: Expr
    target: Expr
    iterable: Expr


@dataclass(slots=True, eq=False)
class Interpolation(Expr):
    """An f-string."""

    parts: tuple[Expr, ...]


@dataclass(slots=True, eq=False)
class Lambda(Expr):
    function: Function


@dataclass(slots=True, eq=False)
class StatementExpr(Expr):
    """Statements that run for their effects, and then a result. With no result, the value is unknown."""

    first: tuple[Stmt, ...]
    result: Expr | None = None


def unknown(at: Range) -> Expr:
    """An expression of which nothing is known."""
    return StatementExpr(at, ())


@dataclass(slots=True, eq=False)
class Declare:
    at: Range
    name: str
    type: CType
    initializer: Expr | None = None
    storage: str = ""  # static or extern


@dataclass(slots=True, eq=False)
class Block:
    """A scope of C."""

    body: tuple[Stmt, ...]
    end: Range | None = None  # its closing brace


@dataclass(slots=True, eq=False)
class If:
    condition: Expr
    then: tuple[Stmt, ...]
    otherwise: tuple[Stmt, ...] = ()


@dataclass(slots=True, eq=False)
class Loop:
    condition: Expr
    body: tuple[Stmt, ...]
    step: tuple[Stmt, ...] = ()
    tests_first: bool = True


@dataclass(slots=True, eq=False)
class ForEach:
    target: Expr
    iterable: Expr
    body: tuple[Stmt, ...]


@dataclass(slots=True, eq=False)
class Region:
    """Statements that a `Jump` with this label leaves, for their end."""

    label: str
    body: tuple[Stmt, ...]


@dataclass(slots=True, eq=False)
class Jump:
    label: str  # return, break, continue or a C label; any other ends the path
    value: Expr | None = None


@dataclass(slots=True, eq=False)
class Nonlocal:
    """Python's `global` and `nonlocal`."""

    names: tuple[str, ...]


class Parameter(NamedTuple):
    name: str
    type: CType | None = None
    default: Expr | None = None
    gathers: str = ""  # * or **


@dataclass(eq=False, kw_only=True)
class Function:
    at: Range
    name: str
    parameters: tuple[Parameter, ...]
    lower: Callable[[], tuple[Stmt, ...]]
    owner: str = ""  # the class, for a method defined outside it
    result: CType | None = None
    binding: Binding = "instance"

    @cached_property
    def body(self) -> tuple[Stmt, ...]:
        """The statements, lowered on first use, since most functions of a large file are never needed."""
        return self.lower()


@dataclass(slots=True, eq=False)
class Class:
    name: str
    bases: tuple[str, ...]
    fields: tuple[Declare, ...]
    body: tuple[Stmt, ...]  # methods, and whatever else belongs to the class itself


Stmt: TypeAlias = Expr | Declare | Block | If | Loop | ForEach | Region | Jump | Nonlocal | Function | Class
STOP = "stop the program"


@dataclass(kw_only=True)
class Unit:
    """One parsed host file. `locate` maps a range of `text` to the place where it was written."""

    source: Source
    language: Literal["c", "c++", "python"]
    text: str
    locate: Callable[[Range], Span]
    body: Sequence[Stmt] = ()
    kernel_strings: Sequence[Expr] = ()  # every string that may hold a kernel
    rewritten: frozenset[str] = frozenset()  # the names that are given a value more than once
    macros: frozenset[str] = frozenset()  # the names of those that are defined at its end
    included: frozenset[str] = frozenset()  # the file names of the headers that it includes, found or not
    gaps: list[Gap] = field(default_factory=list)
    headers: list[Source] = field(default_factory=list)
    dependencies: set[str] = field(default_factory=set)

    def spelling(self, at: Range) -> str:
        return self.text[at[0] : at[1]]

    @cached_property
    def may_change_layouts(self) -> bool:
        """Whether anything that the syntax tree leaves out may move the members of a struct."""
        return bool(self.gaps) or any(_CHANGES_LAYOUT.search(s.text) for s in (self.source, *self.headers))

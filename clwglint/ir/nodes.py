"""The typed tree that analyses and rules read.

It is small, because lowering reduces C's many spellings to few forms:

- A *place* is a `VarRef`, `Index`, `Member` or `Swizzle`. A place is read wherever it stands, except as
  the target of a plain `Assign`, the operand of `AddressOf`, or the base of another place. The base of
  an `Index` is read if it is a pointer.
- `*p` is `p[0]`, `p->f` is `p[0].f`, and `p + i` is `&p[i]`. An array used as a value is `&a[0]`.
- `x++` and `x += 1` are both an `Assign`. `for`, `while` and `do` are all a `Loop`.
- Every conversion is a `Cast`, so the operands of a `Binary` have one type. The exceptions are a
  shift's count, and operands of unknown type.
- `sizeof`, enumerators, the `CLK_` constants and integer arithmetic on constants are an `IntLiteral`.

Nodes compare and hash by identity, and the tree shares none.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeVar, dataclass_transform

from clwglint.ir.types import Field, Space, Type
from clwglint.source import Span

if TYPE_CHECKING:
    from clwglint.ir.builtins import Builtin

_Class = TypeVar("_Class")

# Among a variable's qualifiers. Either may have been an address space, so the one given is not certain.
GUESSED = "unknown"  # an undefined macro or type stands in the declaration
ELIDED = "elided"  # the preprocessor removed part of a parameter


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def _node(cls: type[_Class]) -> type[_Class]:
    cls.__doc__ = cls.__doc__ or cls.__name__  # or `dataclass` makes one up, which slows start-up
    return dataclass(slots=True, eq=False, repr=False)(cls)


@_node
class Node:
    span: Span

    def children(self) -> Sequence[Node]:
        """The nodes directly below this one, in order of evaluation."""
        return ()


@_node
class Variable:
    """A variable or a parameter. An array parameter has a pointer type, as in C."""

    name: str
    type: Type
    space: Space  # where the variable itself lives: private for `__local int *p`
    span: Span  # its name in the declaration
    is_parameter: bool = False
    qualifiers: frozenset[str] = frozenset()  # const, volatile, restrict, static, read_only, ...
    align: int | None = None  # from an `aligned` attribute
    initializer: Expr | None = None  # only at program scope; elsewhere `Declare` holds it
    runtime_length: Span | None = None  # an array's length, if it is certainly not a constant


# Expressions


@_node
class Expr(Node):
    type: Type


@_node
class IntLiteral(Expr):
    value: int
    folded_from: Binary | Logical | None = None  # kept for `&`, `&&` and `||`, which may be slips for `|`


@_node
class FloatLiteral(Expr):
    value: float


@_node
class StringLiteral(Expr):
    value: str


@_node
class UnknownName(Expr):
    """An undeclared name that is never assigned: most likely a macro that a `-D` would define."""

    name: str


@_node
class VarRef(Expr):
    variable: Variable


@_node
class Index(Expr):
    """An element of an array or a vector, or the target of a pointer."""

    base: Expr
    index: Expr

    def children(self) -> Sequence[Node]:
        return self.base, self.index


@_node
class Member(Expr):
    """A field. On a base of unknown type, each distinct name gets an invented offset of its own."""

    base: Expr
    field: Field

    def children(self) -> Sequence[Node]:
        return (self.base,)


@_node
class Swizzle(Expr):
    base: Expr
    components: tuple[int, ...]

    def children(self) -> Sequence[Node]:
        return (self.base,)


@_node
class AddressOf(Expr):
    place: Expr

    def children(self) -> Sequence[Node]:
        return (self.place,)


@_node
class Unary(Expr):
    op: str  # - ~ !
    operand: Expr

    def children(self) -> Sequence[Node]:
        return (self.operand,)


@_node
class Binary(Expr):
    """Arithmetic or a comparison; also `p - q`, and `&&` and `||` on vectors."""

    op: str
    left: Expr
    right: Expr

    def children(self) -> Sequence[Node]:
        return self.left, self.right


@_node
class Logical(Expr):
    """`&&` or `||` on scalars: the right side may not run."""

    op: str
    left: Expr
    right: Expr

    def children(self) -> Sequence[Node]:
        return self.left, self.right


@_node
class Conditional(Expr):
    condition: Expr
    then: Expr
    otherwise: Expr

    def children(self) -> Sequence[Node]:
        return self.condition, self.then, self.otherwise


@_node
class Cast(Expr):
    """A conversion of the value, which also widens a scalar to a vector."""

    operand: Expr
    implicit: bool

    def children(self) -> Sequence[Node]:
        return (self.operand,)


@_node
class Assign(Expr):
    """`target = value`, or with an `op`, `target = target op value` computed in `operation_type`."""

    target: Expr
    value: Expr
    op: str | None = None
    operation_type: Type | None = None  # the pointer's own type for `p += i`
    postfix: bool = False  # the result is the old value

    def children(self) -> Sequence[Node]:
        return self.value, self.target


@_node
class Call(Expr):
    """A call of a function that the program defines."""

    function: Function
    arguments: tuple[Expr, ...]  # exactly one per parameter, converted to its type

    def children(self) -> Sequence[Node]:
        return self.arguments


@_node
class BuiltinCall(Expr):
    """A call of a built-in. The arguments are as written: any number, with only arrays converted."""

    builtin: Builtin
    arguments: tuple[Expr, ...]

    def children(self) -> Sequence[Node]:
        return self.arguments


@_node
class UnknownCall(Expr):
    """A call of a function with no body in sight, a block or its call, or inline assembly (`asm`)."""

    name: str
    arguments: tuple[Expr, ...]  # the outputs of inline assembly are passed by address

    def children(self) -> Sequence[Node]:
        return self.arguments


@_node
class VectorLiteral(Expr):
    parts: tuple[Expr, ...]  # scalars and vectors of the element type, in order

    def children(self) -> Sequence[Node]:
        return self.parts


@_node
class Aggregate(Expr):
    """A braced initialiser or compound literal, flattened. Whatever it leaves out is zero."""

    items: tuple[tuple[int, Expr], ...]  # byte offset, value

    def children(self) -> Sequence[Node]:
        return [value for _, value in self.items]


@_node
class Sequenced(Expr):
    """`a, b` or `({ a; b; })`."""

    first: Stmt
    result: Expr

    def children(self) -> Sequence[Node]:
        return self.first, self.result


# Statements


class Stmt(Node):
    __slots__ = ()


@_node
class Block(Stmt):
    statements: tuple[Stmt, ...]

    def children(self) -> Sequence[Node]:
        return self.statements


@_node
class Declare(Stmt):
    """One variable. `int a, b;` gives two, directly in the enclosing block."""

    variable: Variable
    initializer: Expr | None

    def children(self) -> Sequence[Node]:
        return () if self.initializer is None else (self.initializer,)


@_node
class Evaluate(Stmt):
    expression: Expr

    def children(self) -> Sequence[Node]:
        return (self.expression,)


@_node
class If(Stmt):
    condition: Expr
    then: Stmt
    otherwise: Stmt | None

    def children(self) -> Sequence[Node]:
        if self.otherwise is None:
            return self.condition, self.then
        return self.condition, self.then, self.otherwise


@_node
class Loop(Stmt):
    """Any loop. Its span is the header alone, or the `while (...)` of a `do` loop."""

    init: Stmt | None
    condition: Expr | None
    step: Expr | None
    body: Stmt
    tests_first: bool  # False for `do`

    def children(self) -> Sequence[Node]:
        return [part for part in (self.init, self.condition, self.body, self.step) if part is not None]


@_node
class Case(Node):
    """The statements from one run of labels to the next. Control falls through to the next case."""

    ranges: tuple[tuple[int, int] | None, ...]  # inclusive; None for a label whose value is unknown
    is_default: bool
    body: Block

    def children(self) -> Sequence[Node]:
        return (self.body,)


@_node
class Switch(Stmt):
    value: Expr
    cases: tuple[Case, ...]

    def children(self) -> Sequence[Node]:
        return self.value, *self.cases


class Break(Stmt):
    __slots__ = ()


class Continue(Stmt):
    __slots__ = ()


@_node
class Return(Stmt):
    value: Expr | None

    def children(self) -> Sequence[Node]:
        return () if self.value is None else (self.value,)


@_node
class Goto(Stmt):
    label: str


@_node
class Label(Stmt):
    """Stands directly in a `Block`, before the statement that it names."""

    name: str


class Unread(Stmt):
    """A statement lost to a parse error, or an undefined macro used as one. It could do anything."""

    __slots__ = ()


@_node
class Function(Node):
    """A function with a body. Its span is its name."""

    name: str
    return_type: Type
    parameters: tuple[Variable, ...]
    body: Block
    is_kernel: bool = False
    attributes: dict[str, Attribute] = field(default_factory=dict)  # by name, without underscores around
    is_guessed: bool = False  # an undefined macro stands in its head, and may have been `kernel`
    # What its body holds, at any depth, to spare a walk.
    variables: list[Variable] = field(default_factory=list)
    builtin_calls: list[BuiltinCall] = field(default_factory=list)

    def children(self) -> Sequence[Node]:
        return (self.body,)

    @property
    def required_size(self) -> tuple[int, int, int] | None:
        """`reqd_work_group_size`, if it is present and all three sizes are known."""
        attribute = self.attributes.get("reqd_work_group_size")
        match attribute.values if attribute else ():
            case (int(x), int(y), int(z)):
                return x, y, z
        return None


@_node
class Attribute:
    span: Span
    values: tuple[int | None, ...]  # None: not an integer constant

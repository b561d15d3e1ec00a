"""The base of lowering: scopes, and the types that declarations give."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import compress
from typing import NamedTuple, TypeAlias

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.limits import MAX_DERIVATIONS, LimitReached, too_deep
from clwglint.frontend.preprocess.packing import PACK_ATTRIBUTE
from clwglint.ir.conversions import integer_type
from clwglint.ir.folding import constant_value, wrap
from clwglint.ir.layout import Slot, lay_out
from clwglint.ir.named_types import ENUMERATORS, NAMED_TYPES, WIDTHS
from clwglint.ir.nodes import ELIDED, GUESSED, Expr, Variable
from clwglint.ir.program import Problem, Program, Trouble
from clwglint.ir.types import (
    DOUBLE,
    INT,
    SCALARS,
    UINT,
    Array,
    Opaque,
    Pointer,
    Scalar,
    Space,
    Struct,
    Type,
    UnknownType,
    Vector,
)
from clwglint.source import Span

SPACES = {space.value: space for space in Space}
BLOCK, PIPE, FUNCTION = Opaque("block"), Opaque("pipe"), Opaque("function")
_LARGEST_ALIGNMENT = 128  # that of long16, which a bare `aligned` asks for


class Qualified(NamedTuple):
    """A type as declared. A typedef's name stands for one."""

    type: Type
    qualifiers: frozenset[str] = frozenset()
    align: int | None = None

    @property
    def space(self) -> Space | None:
        return next((space for name, space in SPACES.items() if name in self.qualifiers), None)

    def pointer(self, qualifiers: Iterable[str]) -> Qualified:
        """A pointer to this. What cannot qualify a target, such as `read_only`, passes to the pointer."""
        own = self.qualifiers
        pointer = Pointer(self.type, self.space or Space.GENERIC, "const" in own, "volatile" in own)
        return Qualified(pointer, own.difference(SPACES, ("const", "volatile", "restrict")).union(qualifiers))


# What a name may stand for. An enumerator is its value, or None if that is unknown; a tag is `struct name`.
Meaning: TypeAlias = Variable | Qualified | Struct | int | None
_BUILT_IN: dict[str, Meaning] = {**{n: Qualified(kind) for n, kind in NAMED_TYPES.items()}, **ENUMERATORS}


class TypeLowering:
    def __init__(self, program: Program) -> None:
        self._program = program
        self._scopes: list[dict[str, Meaning]] = [_BUILT_IN, {}]
        self._constants = program.constants
        self._defined: dict[c_ast.Node, Struct | None] = {}  # `struct {...} a, b;` shares one node
        self._with_body: set[Struct] = set()  # read or being read, so another body makes another type

    def expression(self, node: c_ast.Node) -> Expr:
        raise NotImplementedError

    def _look_up(self, name: str) -> Meaning:
        for scope in reversed(self._scopes):
            if name in scope:
                return scope[name]
        return None

    def _note(self, kind: Trouble, span: Span, subject: str) -> None:
        self._program.problems.append(Problem(kind, span, subject))

    def _integer(self, node: c_ast.Node) -> int | None:
        self._program.size_spans.append(node.coord)
        value = constant_value(self.expression(node), self._constants)
        return value if isinstance(value, int) else None

    def _declared_type(self, declaration: c_ast.Node) -> Qualified:
        """The type of a `Decl`, a `Typedef` or a `Typename`, with what its attributes add."""
        declared = self._type(declaration.type)
        for attribute in attributes_of(declaration):
            if attribute.name == "aligned":
                declared = declared._replace(align=self._alignment([attribute]))
            elif attribute.name in (ELIDED, GUESSED):
                declared = declared._replace(qualifiers=declared.qualifiers | {attribute.name})
            elif attribute.name in ("ext_vector_type", "vector_size") and attribute.arguments:
                declared = declared._replace(type=self._vector_type(declared.type, attribute))
        return declared

    def _vector_type(self, element: Type, attribute: c_ast.Attribute) -> Type:
        count = self._integer(attribute.arguments[0]) or 0
        if not isinstance(element, Scalar):
            return element
        count //= element.size if attribute.name == "vector_size" else 1
        return Vector(element, count) if count in WIDTHS else UnknownType(f"{element}{count}")

    def _alignment(self, attributes: list[c_ast.Attribute], name: str = "aligned") -> int | None:
        values = [
            self._integer(attribute.arguments[0]) if attribute.arguments else _LARGEST_ALIGNMENT
            for attribute in attributes
            if attribute.name == name
        ]
        return max((value for value in values if value and value > 0), default=None)

    def _type(self, node: c_ast.Node) -> Qualified:
        kind = type(node)
        if kind is c_ast.TypeDecl:
            base = self._type(node.type)
            if not node.quals:
                return base
            qualifiers = base.qualifiers.union(node.quals)
            return Qualified(PIPE if "pipe" in qualifiers else base.type, qualifiers, base.align)
        if kind is c_ast.IdentifierType:
            return self._named_type(node.names)
        if kind is c_ast.PtrDecl:
            if "^" in node.quals:
                return Qualified(BLOCK)
            return _within_limit(self._type(node.type).pointer(node.quals[1:]), node)
        if kind is c_ast.ArrayDecl:
            element = self._type(node.type)
            length = self._integer(node.dim) if node.dim else None
            array = Array(element.type, length if length is not None and length >= 0 else None)
            return _within_limit(element._replace(type=array), node)
        if kind is c_ast.TypeOf:
            is_type = type(node.expr) is c_ast.Typename
            return self._declared_type(node.expr) if is_type else Qualified(self.expression(node.expr).type)
        if kind is c_ast.Enum:
            self._define_enumerators(node)
            return Qualified(INT)
        return Qualified(FUNCTION if kind is c_ast.FuncDecl else self._struct(node))

    def _named_type(self, names: list[str]) -> Qualified:
        if len(names) == 1 and isinstance(meaning := self._look_up(names[0]), Qualified):
            return meaning
        if "double" in names:
            return Qualified(DOUBLE)
        # What is left is `unsigned char`, `long long int` and the like, or a type that was never defined.
        words = [name for name in names if name not in ("signed", "__signed__", "unsigned", "int")]
        scalar = SCALARS.get(words[0]) if words else INT
        if scalar is None:
            return Qualified(UnknownType(words[0]), frozenset({GUESSED}))
        return Qualified(integer_type(scalar.size, signed="unsigned" not in names))

    def _define_enumerators(self, node: c_ast.Enum) -> None:
        if node.values is None or node in self._defined:
            return
        self._defined[node] = None
        value: int | None = -1
        for enumerator in node.values.enumerators:
            if enumerator.value:
                value = self._integer(enumerator.value)
            elif value is not None:
                value += 1
            self._scopes[-1][enumerator.name] = value

    def _struct(self, node: c_ast.Struct | c_ast.Union) -> Type:
        if (known := self._defined.get(node)) is not None:
            return known
        keyword = "union" if type(node) is c_ast.Union else "struct"
        tag = f"{keyword} {node.name}" if node.name else keyword
        struct = self._look_up(tag) if node.decls is None else self._scopes[-1].get(tag)
        if not isinstance(struct, Struct) or (node.decls is not None and struct in self._with_body):
            struct = Struct(tag, keyword == "union", size=INT.size, is_complete=False, is_guessed=True)
            self._scopes[-1][tag] = struct
        if node.decls is not None:
            self._defined[node] = struct
            self._with_body.add(struct)
            is_packed = any(attribute.name == "packed" for attribute in node.attributes or ())
            members = [member for member in node.decls if type(member) is c_ast.Decl]
            every_slot = [self._slot(member, is_packed) for member in members]
            slots = list(compress(every_slot, map(_takes_room, members)))
            if most := self._alignment(node.attributes or [], PACK_ATTRIBUTE):
                slots = [slot._replace(align=min(slot.align, most)) for slot in slots]
            lay_out(struct, slots, self._alignment(node.attributes or []) or 1)
            struct.is_complete = True
            # Bit-fields are not OpenCL C; each gets a whole member.
            struct.is_guessed = any(m.bitsize for m in members) or not all(s.type.exact for s in slots)
        return struct

    def _slot(self, member: c_ast.Decl, is_packed: bool) -> Slot:
        declared = self._declared_type(member)
        kind = declared.type
        innermost = kind
        while isinstance(innermost, Array):
            innermost = innermost.element
        if isinstance(innermost, Struct) and not innermost.is_complete:
            kind = UnknownType(innermost.name)  # so that no struct can hold itself
        attributes = attributes_of(member)
        if is_packed or any(attribute.name == "packed" for attribute in attributes):
            return Slot(member.name or "", kind, self._alignment(attributes) or 1)
        return Slot(member.name or "", kind, max(kind.align, declared.align or 1))


def _takes_room(member: c_ast.Decl) -> bool:
    """Whether it is a member. With no name, only a struct or union that has no tag either is one."""
    if member.name or member.bitsize:
        return True
    base = member.type.type if type(member.type) is c_ast.TypeDecl else member.type
    return type(base) in (c_ast.Struct, c_ast.Union) and not base.name


def enumerator_type(value: int) -> Scalar:
    return next((kind for kind in (INT, UINT) if wrap(value, kind) == value), integer_type(8, value < 0))


def attributes_of(declaration: c_ast.Node) -> list[c_ast.Attribute]:
    """Those among its specifiers and all along its declarator."""
    found = list(declaration.attributes or ())
    node = declaration.type
    while type(node) in (c_ast.TypeDecl, c_ast.PtrDecl, c_ast.ArrayDecl, c_ast.FuncDecl):
        found += node.attributes or ()
        node = node.type
    return found


def _within_limit(declared: Qualified, node: c_ast.Node) -> Qualified:
    """Typedefs can pile up more stars and brackets than one declarator may have."""
    kind = declared.type
    for _ in range(MAX_DERIVATIONS + 1):
        if not isinstance(kind, Pointer | Array):
            return declared
        kind = kind.target if isinstance(kind, Pointer) else kind.element
    raise LimitReached(too_deep(node.coord))

"""Braced initialisers, flattened to offsets and values, with designators and optional inner braces."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.lower.expressions import vector_of
from clwglint.ir import nodes as ir
from clwglint.ir.conversions import convert, decay
from clwglint.ir.folding import wrap
from clwglint.ir.layout import field_path
from clwglint.ir.types import UNKNOWN, Array, Scalar, Struct, Type, UnknownType, Vector


class _Entry(NamedTuple):
    designators: list[c_ast.Node]
    value: ir.Expr | c_ast.InitList


class Initializer:
    """Lowers one initialiser."""

    def __init__(
        self, expression: Callable[[c_ast.Node], ir.Expr], integer: Callable[[c_ast.Node], int | None]
    ) -> None:
        self._expression = expression
        self._integer = integer
        self._items: list[tuple[int, ir.Expr]] = []

    def lower(self, node: c_ast.Node, kind: Type) -> ir.Expr:
        """The result has the type given, but with the length of an array filled in."""
        entry = self._entry(node)
        if isinstance(entry.value, ir.Expr) and not _is_text(entry.value, kind):
            return convert(decay(entry.value), kind)
        count = self._fill(kind, 0, deque([entry]))
        if isinstance(kind, Array) and kind.length is None:
            kind = Array(kind.element, count)
        if not isinstance(kind, Array | Struct) and len(self._items) == 1 and self._items[0][1].type == kind:
            return self._items[0][1]
        return ir.Aggregate(node.coord, kind, tuple(self._items))

    def _entry(self, node: c_ast.Node) -> _Entry:
        designators, value = (node.name, node.expr) if type(node) is c_ast.NamedInitializer else ([], node)
        return _Entry(designators, value if type(value) is c_ast.InitList else self._expression(value))

    def _fill(self, kind: Type, offset: int, entries: deque[_Entry]) -> int:
        """Initialise one object from the first entries. Gives the number of elements that they cover."""
        designators, value = entries[0]
        if designators and isinstance(kind, Array | Struct):
            return self._fill_parts(kind, offset, entries, braced=False)
        if not isinstance(value, ir.Expr):
            entries.popleft()
            return self._fill_braced(kind, offset, value)
        if isinstance(value, ir.StringLiteral) and isinstance(kind, Array) and _is_text(value, kind):
            entries.popleft()
            return self._fill_text(kind, offset, value)
        is_whole = value.type is kind or (isinstance(kind, Struct) and isinstance(value.type, UnknownType))
        if isinstance(kind, Array | Struct) and not is_whole and _part(kind, 0):
            return self._fill_parts(kind, offset, entries, braced=False)
        entries.popleft()
        self._items.append((offset, convert(decay(value), kind)))
        return 1

    def _fill_braced(self, kind: Type, offset: int, node: c_ast.InitList) -> int:
        entries = deque([self._entry(item) for item in node.exprs])
        values = [entry.value for entry in entries if isinstance(entry.value, ir.Expr)]
        if isinstance(kind, Vector) and len(values) == len(entries):
            literal = vector_of(node.coord, kind, [decay(value) for value in values])
            if isinstance(literal, ir.VectorLiteral):
                self._items.append((offset, literal))
                return kind.count
        is_compound = isinstance(kind, Array | Struct | Vector | UnknownType)
        if entries and (not is_compound or (len(entries) == len(values) == 1 and _is_text(values[0], kind))):
            return self._fill(kind, offset, entries)
        return self._fill_parts(kind, offset, entries, braced=True)

    def _fill_text(self, kind: Array, offset: int, text: ir.StringLiteral) -> int:
        codes = (text.value + "\0").encode("latin-1", "replace")[: kind.length]
        if isinstance(element := kind.element, Scalar):
            self._items += [
                (offset + i, ir.IntLiteral(text.span, element, wrap(code, element)))
                for i, code in enumerate(codes)
            ]
        return len(codes)

    def _fill_parts(self, kind: Type, offset: int, entries: deque[_Entry], braced: bool) -> int:
        position = count = 0
        while entries:
            if entries[0].designators:
                if count and not braced:
                    break  # it counts from the enclosing braces
                position = self._designated(kind, entries, position)
            elif count and isinstance(kind, Struct) and kind.is_union:
                break
            if (part := _part(kind, position)) is None:
                if not count:
                    entries.popleft()
                break
            self._fill(part[0], offset + part[1], entries)
            position += 1
            count = max(count, position)
        return count

    def _designated(self, kind: Type, entries: deque[_Entry], following: int) -> int:
        """The position that the first entry names. Its designator is used up."""
        (first, *rest), value = entries[0]
        position = None
        if type(first) is c_ast.ArrayDesignator:
            position = self._integer(first.expr)
        elif isinstance(kind, Struct) and (path := field_path(kind, first.name)):
            position = kind.fields.index(path[0])
            rest = [first, *rest] if len(path) > 1 else rest
        entries[0] = _Entry(rest, value)
        return following if position is None or position < 0 else position


def _is_text(value: ir.Expr, kind: Type) -> bool:
    is_bytes = isinstance(kind, Array) and isinstance(kind.element, Scalar) and kind.element.size == 1
    return is_bytes and isinstance(value, ir.StringLiteral)


def _part(kind: Type, position: int) -> tuple[Type, int] | None:
    """The type and offset of an element or a member."""
    match kind:
        case Struct() if position < len(kind.fields):
            return kind.fields[position].type, kind.fields[position].offset
        case Array() if kind.length is None or position < kind.length:
            return kind.element, position * kind.element.size
        case Vector() if position < kind.count:
            return kind.element, position * kind.element.size
        case UnknownType():
            return UNKNOWN, 0
    return None

"""Names the loads that give every work-item the same number, such as a flag, a count or an offset.

Such a load is in effect one more scalar argument, so it is guessed, challenged and named like one.
"""

from __future__ import annotations

from clwglint.analysis.structure.accesses import Accesses, goes_through_pointer
from clwglint.ir import nodes as ir
from clwglint.ir.types import Pointer, Scalar, Space

_LONGEST_NAME = 80


class SharedLoads:
    def __init__(self, accesses: Accesses) -> None:
        self._accesses = accesses
        self._outline = accesses.outline
        self._names: set[str | None] = set()
        self._spellings: dict[ir.Expr, str | None] = {}

    def name_of(self, place: ir.Expr) -> str | None:
        """A name such as `done[0]`, if a place is one fixed number in a buffer that the kernel only reads."""
        is_number = type(place.type) is Scalar and isinstance(place, ir.Index | ir.Member | ir.Swizzle)
        name = self._spelling(place) if is_number and self._is_in_unwritten_buffer(place) else None
        self._names.add(name)
        return name

    def is_name(self, name: str) -> bool:
        """True if `name_of` has given this name."""
        return name in self._names

    def _is_in_unwritten_buffer(self, place: ir.Expr) -> bool:
        accesses, roots = self._accesses, self._accesses.roots(place)
        is_read_only = all(root.is_argument and root.space is Space.GLOBAL for root in roots)
        is_written = any(accesses.writers.get(root) or root in accesses.escaped for root in roots)
        return len(roots) == 1 and is_read_only and not is_written

    def _spelling(self, node: ir.Expr) -> str | None:
        """The expression in terms of the kernel's parameters; None if it can change or differ by item."""
        if node not in self._spellings:
            self._spellings[node] = None  # for a variable that is defined by itself
            spelling = self._spell(node)
            self._spellings[node] = spelling if spelling and len(spelling) <= _LONGEST_NAME else None
        return self._spellings[node]

    def _spell(self, node: ir.Expr) -> str | None:
        match node:
            case ir.IntLiteral():
                return str(node.value)
            case ir.UnknownName():
                return node.name
            case ir.VarRef():
                return self._variable(node.variable)
            case ir.Index() if goes_through_pointer(node) and not self._is_in_unwritten_buffer(node):
                return None
            case ir.Index():
                return self._filled("{}[{}]", node.base, node.index)
            case ir.Member():
                return self._filled(f"{{}}.{node.field.name}".rstrip("."), node.base)
            case ir.Swizzle():
                return self._filled("{}.s" + "".join(f"{at:x}" for at in node.components), node.base)
            case ir.AddressOf():
                return self._filled("(&{})", node.place)
            case ir.Binary():
                return self._filled(f"({{}} {node.op} {{}})", node.left, node.right)
            case ir.Cast(type=Pointer(target=target), operand=ir.Expr(type=Pointer(target=old))) if (
                target != old
            ):
                return self._filled(f"(({target} *){{}})", node.operand)
            case ir.Cast():
                return self._spelling(node.operand)
        return None

    def _filled(self, pattern: str, *parts: ir.Expr) -> str | None:
        for part in parts:
            if (spelling := self._spelling(part)) is None:
                return None
            pattern = pattern.replace("{}", spelling, 1)
        return pattern

    def _variable(self, variable: ir.Variable) -> str | None:
        outline = self._outline
        if variable.space is not Space.PRIVATE or variable in outline.addressed:
            return None
        match outline.assignments.get(variable, []), outline.parameters.get(variable):
            case [ir.Declare(initializer=ir.Expr() as value)], None:
                return self._spelling(value)
            case [], (function, at):
                if function is outline.kernel:
                    return variable.name
                passed = {self._spelling(call.arguments[at]) for call in outline.callers[function]}
                return passed.pop() if len(passed) == 1 else None
        return None

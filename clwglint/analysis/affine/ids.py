"""Recognises work-item ids and sizes behind variables, casts and small helpers.

Only a variable with a single definition is looked through, so what is found holds wherever it is used.
"""

from __future__ import annotations

from math import inf, prod
from typing import NamedTuple

from clwglint.analysis.affine.forms import Atom, Forms, Origin
from clwglint.analysis.affine.polynomials import Form, as_constant
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Scalar
from clwglint.launch import as_shape

SIZE_OF_ID = {
    "get_local_id": "get_local_size",
    "get_global_id": "get_global_size",
    "get_group_id": "get_num_groups",
    "get_sub_group_local_id": "get_sub_group_size",
    "get_sub_group_id": "get_num_sub_groups",
}
_DEEPEST = 3  # divisions and conversions, one inside the other
_LONGEST_CHAIN = 12  # of definitions; it also ends the cycle in `int a = a;`


class IdTerm(NamedTuple):
    """A work-item function plus a constant."""

    name: str
    dimension: int
    offset: int

    def is_same_id(self, other: IdTerm | None) -> bool:
        return other is not None and other[:2] == self[:2]


class Ids:
    """Plain questions about the expressions of one kernel. Get it with `kernel.once(Ids)`."""

    def __init__(self, kernel: LaunchedKernel) -> None:
        self._kernel = kernel
        self._forms = kernel.once(Forms)

    def values(self, variable: ir.Variable) -> list[ir.Expr | None]:
        """Everything that is stored in a variable; None for a value that no one expression gives."""
        outline = self._kernel.outline
        values: list[ir.Expr | None] = [None] if variable in outline.addressed else []
        for each in outline.assignments.get(variable, ()):
            if isinstance(each, ir.Declare):
                values.append(each.initializer)
            else:
                values.append(each.value if each.op is None and type(each.target) is ir.VarRef else None)
        if variable in outline.parameters:
            values += outline.passed_for(variable) or [None]
        return values

    def resolve(self, node: ir.Expr) -> ir.Expr:
        """The expression that gives `node` its value, without conversions between integers."""
        for _ in range(_LONGEST_CHAIN):
            source = self._source(node)
            if source is None:
                break
            node = source
        return node

    def _source(self, node: ir.Expr) -> ir.Expr | None:
        match node:
            case ir.Cast(type=Scalar(is_float=False)):
                return node.operand
            case ir.BuiltinCall(arguments=(operand,), type=Scalar(is_float=False)):
                return (
                    operand if node.builtin.kind is Kind.CONVERT and "sat" not in node.builtin.name else None
                )
            case ir.VarRef():
                values = self.values(node.variable)
                return values[0] if len(values) == 1 else None
            case ir.Call(function=ir.Function(body=ir.Block(statements=(ir.Return(value=value),)))):
                return value
            case ir.Swizzle(base=ir.VarRef(), components=(component,)):
                vector = self._source(node.base)
                if type(vector) is ir.VectorLiteral and all(
                    type(part.type) is Scalar for part in vector.parts
                ):
                    return vector.parts[component] if component < len(vector.parts) else None
        return None

    def term(self, node: ir.Expr) -> IdTerm | None:
        """The id or size that an expression is, apart from a constant."""
        match self._forms.sole_atom(self._forms.widened(self._forms.form_of(node))):
            case Atom(origin=Origin.QUERY) as atom, offset:
                return IdTerm(atom.name, atom.dimension, offset)
        return None

    def constant(self, node: ir.Expr) -> int | None:
        """The value of an expression, if that is the same under every launch."""
        return as_constant(self._forms.widened(self._forms.form_of(node)))

    def largest(self, node: ir.Expr, unknown_group: int) -> float | None:
        """The largest value of an expression that rises with the ids and sizes in it; else None.

        A local size that is not known counts as `unknown_group`, and a global one as infinite.
        """
        return self._largest(self._forms.form_of(node), unknown_group, 0)

    def _largest(self, form: Form, unknown_group: int, depth: int) -> float | None:
        total: float = 0
        for term, factor in form.items():
            atoms = [self._largest_atom(self._forms.atoms[number], unknown_group, depth) for number in term]
            if None in atoms or (term and factor < 0):
                return None
            total += 0 if 0 in atoms else factor * prod(filter(None, atoms))
        return total

    def _largest_atom(self, atom: Atom, unknown_group: int, depth: int) -> float | None:
        if atom.origin is Origin.QUERY:
            return self._largest_id(atom, unknown_group)
        if not atom.operands or depth > _DEEPEST:
            return None
        value = self._largest(atom.operands[0], unknown_group, depth + 1)
        if value is None or atom.origin is Origin.NARROWED:
            return value
        by = as_constant(atom.operands[-1])
        if atom.name not in ("/", ">>") or not by or by < 0:
            return None
        return value if value == inf else value // (by if atom.name == "/" else 2 ** min(by, 64))

    def _largest_id(self, term: Atom, unknown_group: int) -> float | None:
        launch, local_size = self._kernel.launch, self._kernel.local_size
        local = max(local_size[term.dimension], 1) if local_size else unknown_group
        total = as_shape(launch.global_size)[term.dimension] if launch.global_size else inf
        groups = inf if total == inf else -(-total // local)
        largest = {
            "get_local_size": local,
            "get_enqueued_local_size": local,
            "get_local_id": local - 1,
            "get_global_size": total,
            "get_global_id": total - 1 + as_shape(launch.global_offset or (), 0)[term.dimension],
            "get_num_groups": groups,
            "get_group_id": groups - 1,
        }
        return largest.get(term.name)

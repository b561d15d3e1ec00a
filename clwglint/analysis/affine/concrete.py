"""Works out a condition for one work-item from its form, without running the kernel."""

from __future__ import annotations

from clwglint.analysis.affine.facts import Point
from clwglint.analysis.affine.forms import Atom, Forms, Origin
from clwglint.analysis.affine.polynomials import Form
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir import nodes as ir
from clwglint.ir.folding import COMPARISONS, fold_binary, wrap
from clwglint.ir.types import Scalar
from clwglint.launch import as_shape

_OPERATORS = (*COMPARISONS, "/", "%", "&", "|", "^", "<<", ">>")


def value_at(kernel: LaunchedKernel, node: ir.Expr, point: Point) -> int | None:
    """The value of an expression for one item; None if it takes more than ids, sizes and arguments."""
    match node:
        case ir.Unary(op="!"):
            value = value_at(kernel, node.operand, point)
            return None if value is None else int(not value)
        case ir.Logical():
            sides = [value_at(kernel, side, point) for side in (node.left, node.right)]
            settling = node.op == "||"
            if any(side is not None and bool(side) == settling for side in sides):
                return int(settling)
            return None if None in sides else int(not settling)
    return _Evaluator(kernel, point).value(kernel.once(Forms).form_of(node))


class _Evaluator:
    def __init__(self, kernel: LaunchedKernel, point: Point) -> None:
        self._forms = kernel.once(Forms)
        self._point = point
        self._offset = as_shape(kernel.launch.global_offset or (), 0)
        self._values: dict[int, int | None] = {}

    def value(self, form: Form) -> int | None:
        total = 0
        for term, product in form.items():
            for number in term:
                if number not in self._values:
                    self._values[number] = self._atom(self._forms.atoms[number])
                if (value := self._values[number]) is None:
                    return None
                product *= value
            total += product
        return total

    def _atom(self, atom: Atom) -> int | None:
        if (given := self._forms.given(atom)) is not None:
            return given
        if atom.origin is Origin.QUERY:
            return self._query(atom.name, atom.dimension)
        if atom.origin in (Origin.ARGUMENT, Origin.UNDEFINED):
            value = self._point.inputs.get(atom.name)
            return None if value is None else int(value)
        match atom.origin, atom.type, [self.value(operand) for operand in atom.operands]:
            case Origin.NARROWED, Scalar() as type_, [int(value)]:
                return wrap(value, type_)
            case Origin.OPERATION, Scalar(is_float=False) as type_, [int(left), int(right)] if (
                atom.name in _OPERATORS
            ):
                return fold_binary(atom.name, wrap(left, type_), wrap(right, type_), type_)
        return None

    def _query(self, name: str, dimension: int) -> int | None:
        local_id, group, size, _ = self._point
        values = {
            "get_local_id": local_id[dimension],
            "get_group_id": group[dimension],
            "get_local_size": size[dimension],
            "get_global_id": self._offset[dimension]
            + group[dimension] * size[dimension]
            + local_id[dimension],
            "get_local_linear_id": (local_id[2] * size[1] + local_id[1]) * size[0] + local_id[0],
        }
        return values.get(name)

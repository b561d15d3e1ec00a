"""Recognises the commonest kernel, in which each work-item writes only an element of its own.

Tracing such a kernel at guessed sizes finds nothing, so it is skipped. An element is an item's own if
its index is `x + y * pitch + z * plane`, or its pixel is `(x, y)`, over all the ids that the kernel uses.
"""

from __future__ import annotations

from clwglint.analysis.affine import polynomials
from clwglint.analysis.affine.ids import Ids
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Pointer, Scalar

_DEEPEST = 12
_SIZES = ("get_global_size", "get_global_offset")
# Atoms 1 to 3 are the global ids; later ones are values that all items share.
_IDS = (1, 2, 3)


def writes_only_own_elements(kernel: LaunchedKernel, sites: list[Site]) -> bool:
    launch = kernel.launch
    if kernel.local_size or launch.global_size or launch.arguments or any(site.is_local for site in sites):
        return False
    asked = [call for call in kernel.calls(Kind.WORK_ITEM) if call.builtin.name not in _SIZES]
    return _Indices(kernel, asked).are_own(sites)


def is_shared_out(kernel: LaunchedKernel, buffer: Storage) -> bool:
    """Whether each item keeps to its own element of one buffer, whatever else the kernel does."""
    asked = [call for call in kernel.calls(Kind.WORK_ITEM) if call.builtin.name == "get_global_id"]
    sites = [site for site in kernel.accesses.sites if buffer in site.storages]
    return bool(asked) and _Indices(kernel, asked).are_own(sites)


class _Indices:
    def __init__(self, kernel: LaunchedKernel, asked: list[ir.BuiltinCall]) -> None:
        self._kernel = kernel
        self._ids = Ids(kernel)
        self._atoms: dict[object, int] = {}
        self._used = [self._form(call) for call in asked]

    def are_own(self, sites: list[Site]) -> bool:
        indices: dict[Storage, object] = {}
        for site in sites:
            index = self._pixel(site) if site.kind is Kind.IMAGE_WRITE else self._element(site)
            if index is None or any(indices.setdefault(storage, index) != index for storage in site.storages):
                return False
        return True

    def _element(self, site: Site) -> polynomials.Form | None:
        place = site.node
        while isinstance(place, ir.Member | ir.Swizzle):
            place = place.base
        if type(place) is not ir.Index or not isinstance(place.base.type, Pointer):
            return None
        index = self._form(place.index) if self._is_argument(place.base) else None
        if index is None:
            return None
        terms = [term for term in index if term and term[0] in _IDS]
        dimensions, strides = [polynomials.atom(term[0]) for term in terms], {term[1:] for term in terms}
        is_linear = not any(stride and stride[0] in _IDS for stride in strides)
        is_spread = len(strides) == len(terms) and is_linear
        return index if is_spread and self._are_all_ids(dimensions) else None

    def _pixel(self, site: Site) -> list[polynomials.Form | None] | None:
        call = site.node
        at = (
            self._ids.resolve(call.arguments[1])
            if isinstance(call, ir.BuiltinCall) and call.arguments[1:]
            else None
        )
        if type(at) is not ir.VectorLiteral:
            return None
        axes = [self._form(part) for part in at.parts]
        return axes if self._are_all_ids([axis for axis in axes if axis != {}]) else None

    def _are_all_ids(self, found: list[polynomials.Form] | list[polynomials.Form | None]) -> bool:
        return all(form is not None and found.count(form) == 1 for form in self._used) and all(
            form in self._used for form in found
        )

    def _is_argument(self, node: ir.Expr) -> bool:
        return (
            type(node) is ir.VarRef
            and self._ids.definitions[node.variable] == [None]
            and (node.variable in self._kernel.function.parameters)
        )

    def _shared(self, key: object) -> polynomials.Form:
        return polynomials.atom(self._atoms.setdefault(key, len(_IDS) + 1 + len(self._atoms)))

    def _form(self, node: ir.Expr, depth: int = 0) -> polynomials.Form | None:
        if not isinstance(node.type, Scalar) or node.type.is_float or node.type.size < 4 or depth > _DEEPEST:
            return None
        match node:
            case ir.IntLiteral():
                return polynomials.constant(node.value)
            case ir.Cast():
                return self._form(node.operand, depth + 1)
            case ir.VarRef() if self._is_argument(node):
                return self._shared(node.variable)
            case ir.VarRef() if len(values := self._ids.definitions[node.variable]) == 1 and values[0]:
                return self._form(values[0], depth + 1)
            case ir.BuiltinCall(arguments=(ir.IntLiteral(value=0 | 1 | 2 as dimension),)):
                if node.builtin.name == "get_global_id":
                    return polynomials.atom(_IDS[dimension])
                return self._shared((node.builtin.name, dimension)) if node.builtin.name in _SIZES else None
            case ir.Binary(op="+" | "*"):
                left, right = self._form(node.left, depth + 1), self._form(node.right, depth + 1)
                if left is not None and right is not None:
                    form = (
                        polynomials.add(left, right) if node.op == "+" else polynomials.multiply(left, right)
                    )
                    return form if polynomials.is_small(form) else None
        return None

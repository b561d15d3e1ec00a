"""Recognises the commonest kernel, in which each work-item writes only an element of its own.

Tracing such a kernel at guessed sizes finds nothing, so it is skipped. An element is an item's own if
its index is `x + y * pitch + z * plane`, or its pixel is `(x, y)`, over all the ids that the kernel uses.
"""

from __future__ import annotations

from clwglint.analysis.affine import polynomials
from clwglint.analysis.affine.forms import Forms, Origin
from clwglint.analysis.affine.ids import Ids
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Pointer

_SIZES = ("get_global_size", "get_global_offset")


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
        self._ids = kernel.once(Ids)
        self._forms = kernel.once(Forms)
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
        is_argument = type(place.base) is ir.VarRef and self._forms.is_argument(place.base.variable)
        index = self._form(place.index) if is_argument else None
        if index is None:
            return None
        ids = {n for term in index for n in term if self._forms.atoms[n].name == "get_global_id"}
        terms = [sorted(term, key=lambda number: number not in ids) for term in index if ids & set(term)]
        dimensions, strides = [polynomials.atom(t[0]) for t in terms], {tuple(t[1:]) for t in terms}
        is_linear = not any(stride and stride[0] in ids for stride in strides)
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

    def _form(self, node: ir.Expr) -> polynomials.Form | None:
        """The form of an index that is made of global ids, global sizes and arguments alone."""
        form = self._forms.form_of(node)
        atoms = self._forms.atoms_in(form)
        is_plain = all(a.origin is Origin.ARGUMENT or a.name in (*_SIZES, "get_global_id") for a in atoms)
        return form if is_plain else None

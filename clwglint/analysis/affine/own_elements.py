"""Recognises the commonest kernel, in which each work-item writes only an element of its own.

Tracing such a kernel at guessed sizes finds nothing, so it is skipped. An element is an item's own if
its index is `x + y * pitch + z * plane`, or its pixel is `(x, y)`, over all the ids that the kernel uses.
That is certain where the pitch is the global size of the row. Where it is an argument, it is assumed
to be wide enough, unless the kernel's own tests on the ids suggest otherwise.
"""

from __future__ import annotations

from collections import Counter
from functools import cached_property
from itertools import pairwise, permutations
from typing import Literal, NamedTuple, TypeAlias

from clwglint.analysis.affine.forms import Forms, Origin
from clwglint.analysis.affine.ids import Ids
from clwglint.analysis.affine.polynomials import Form, add
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.structure.places import base_of
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind

_SIZES = ("get_global_size", "get_global_offset")
_Ownership: TypeAlias = Literal["certain", "assumed"] | None


class _Axis(NamedTuple):
    """One term of an index: a global id times its stride."""

    id: int  # the atom's number
    factor: int
    stride: Counter[int]  # the other atoms


def writes_only_own_elements(kernel: LaunchedKernel, sites: list[Site]) -> bool:
    """Whether no two items meet at these sites, given that any pitch is wide enough.

    False if the launch gives sizes or arguments, since a trace can then tell.
    """
    launch = kernel.launch
    if kernel.local_size or launch.global_size or launch.arguments or any(site.is_local for site in sites):
        return False
    return kernel.once(_indices_over_all_ids).are_own(sites)


def stores_with_assumed_pitch(kernel: LaunchedKernel, sites: list[Site]) -> list[Site]:
    """Of sites that `writes_only_own_elements` cleared, the stores that a narrow pitch would make collide."""
    indices = kernel.once(_indices_over_all_ids)
    return [site for site in sites if site.writes and indices.ownership(site) == "assumed"]


def is_shared_out(kernel: LaunchedKernel, buffer: Storage) -> bool:
    """Whether each item keeps to its own element of one buffer, whatever else the kernel does."""
    asked = [call for call in kernel.calls(Kind.WORK_ITEM) if call.builtin.name == "get_global_id"]
    sites = [site for site in kernel.accesses.sites if buffer in site.storages]
    return bool(asked) and _Indices(kernel, asked).are_own(sites)


def _indices_over_all_ids(kernel: LaunchedKernel) -> _Indices:
    return _Indices(kernel, [c for c in kernel.calls(Kind.WORK_ITEM) if c.builtin.name not in _SIZES])


class _Indices:
    def __init__(self, kernel: LaunchedKernel, asked: list[ir.BuiltinCall]) -> None:
        """An index must tell apart all items that differ in the ids which these calls ask for."""
        self._kernel = kernel
        self._forms = kernel.once(Forms)
        self._asked = {self._as_id(self._forms.form_of(call)) for call in asked}

    def are_own(self, sites: list[Site]) -> bool:
        """Whether each buffer is used at one index throughout, which is the item's own."""
        first: dict[Storage, list[Form]] = {}
        for site in sites:
            index = self._coordinates(site)
            if not self.ownership(site) or any(first.setdefault(s, index) != index for s in site.storages):
                return False
        return True

    def ownership(self, site: Site) -> _Ownership:
        """How sure it is that no two items have the same index at a site."""
        coordinates = self._coordinates(site)
        if not coordinates or None in self._asked:
            return None
        if site.kind is Kind.IMAGE_WRITE:
            return "certain" if {self._as_id(each) for each in coordinates if each} == self._asked else None
        axes = self._axes(coordinates[0])
        if axes is None or len(axes) != len(self._asked) or {axis.id for axis in axes} != self._asked:
            return None
        found = {self._ownership_in_order(order) for order in permutations(axes)}
        return "certain" if "certain" in found else "assumed" if "assumed" in found else None

    def _coordinates(self, site: Site) -> list[Form]:
        """The index into an argument's buffer, or the pixel that is written; empty for anything else."""
        match base_of(site.node):
            case ir.Index(base=ir.VarRef(variable=buffer), index=index) if self._forms.is_argument(buffer):
                return [self._forms.form_of(index)]
            case ir.BuiltinCall(arguments=(_, at, *_)) if site.kind is Kind.IMAGE_WRITE:
                pixel = self._kernel.once(Ids).resolve(at)
                return list(map(self._forms.form_of, pixel.parts)) if type(pixel) is ir.VectorLiteral else []
        return []

    def _as_id(self, form: Form) -> int | None:
        """The atom's number, if the form is just a global id."""
        match list(form.items()):
            case [((number,), 1)] if self._forms.atoms[number].name == "get_global_id":
                return number
        return None

    def _axes(self, index: Form) -> list[_Axis] | None:
        """None unless the index is linear in the global ids, and has only sizes and arguments besides."""
        axes, atoms = [], self._forms.atoms
        for term, factor in index.items():
            ids = [number for number in term if atoms[number].name == "get_global_id"]
            rest = [number for number in term if number not in ids]
            # An offset is usually 0, so it cannot serve as a stride.
            sizes = _SIZES[:1] if ids else _SIZES
            if ids[1:] or not all(atoms[n].origin is Origin.ARGUMENT or atoms[n].name in sizes for n in rest):
                return None
            axes += [_Axis(number, factor, Counter(rest)) for number in ids]
        return axes

    def _ownership_in_order(self, axes: tuple[_Axis, ...]) -> _Ownership:
        """For axes from the fastest to the slowest: whether each steps over all of those before it."""
        atoms = self._forms.atoms
        is_assumed = any(atoms[number].origin is Origin.ARGUMENT for axis in axes for number in axis.stride)
        if len({frozenset(axis.stride.items()) for axis in axes}) < len(axes):
            return None
        for row, outer in pairwise(axes):
            extra = outer.stride - row.stride
            pitches = [number for number in extra if atoms[number].origin is Origin.ARGUMENT]
            if pitches and not any(self._is_doubtful(pitch, row.id, outer.id) for pitch in pitches):
                continue
            spanned = {atoms[n].dimension for n in extra if atoms[n].name == "get_global_size"}
            is_multiple = row.stride <= outer.stride and abs(outer.factor) >= abs(row.factor)
            if not is_multiple or atoms[row.id].dimension not in spanned:
                return None
        return "assumed" if is_assumed else "certain"

    def _is_doubtful(self, pitch: int, row_id: int, outer_id: int) -> bool:
        """Whether a test such as `x <= w` lets a row outrun its pitch, or the pitch bounds the wrong id."""
        if (row_id, pitch) in self._bounds:
            return self._bounds[row_id, pitch] > 0
        return (outer_id, pitch) in self._bounds

    @cached_property
    def _bounds(self) -> dict[tuple[int, int], int]:
        """By the atoms of an id and an argument: the largest `c` for which `id < argument + c` is tested."""
        found: dict[tuple[int, int], int] = {}
        for test in self._kernel.outline.of(ir.Binary):
            if test.op in ("<", "<=", ">", ">="):
                gap = add(self._forms.form_of(test.left), self._forms.form_of(test.right), -1)
                offset = gap.pop((), 0)
                match sorted(gap.items(), key=lambda entry: entry[1]):
                    case [((right,), -1), ((left,), 1)]:
                        excess = (test.op in ("<=", ">")) - offset
                        key, excess = (
                            ((left, right), excess) if left in self._asked else ((right, left), 1 - excess)
                        )
                        found[key] = max(excess, found.get(key, excess))
        return found

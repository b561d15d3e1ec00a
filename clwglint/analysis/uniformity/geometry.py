"""What the shape of a launch says about forms: their range, and which items agree on them.

A global id is `group * size + local id`. A test such as `id < bound` is the same for a set of items if
their ids cannot lie on both sides of the bound, which settles `lid < 64` in a group of 64, `gid / size`
and `for (i = lid; i < 256; i += 64)` alike.
"""

from __future__ import annotations

from collections.abc import Hashable
from math import gcd, inf, prod
from typing import NamedTuple

from clwglint.analysis.affine import polynomials
from clwglint.analysis.affine.polynomials import ANY, ANYTHING, Form, Term, add, atom, constant, multiply
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.uniformity.facts import Sizes
from clwglint.ir.builtins import Kind, Scope
from clwglint.launch import as_shape

LOCAL_ID, SIZE, GROUP_ID, GROUPS = (1, 2, 3), (4, 5, 6), (7, 8, 9), (10, 11, 12)
LANE, WIDTH, _ASSUMED_LANE = 13, 14, 15
# With no width declared, code that splits a group at a multiple of this is taken to know its device.
_ASSUMED_WIDTH = 16
_LARGEST_GROUP, _WIDEST_SUB_GROUP = 8192, 128


class _Atom(NamedTuple):
    """What is known of one variable of the polynomials."""

    scope: Scope
    low: float = -inf
    high: float = inf


def known_sizes(kernel: LaunchedKernel) -> Sizes:
    """The local size in each dimension, as far as the attribute or the launch gives it."""
    if kernel.local_size:
        return tuple(size if size > 0 else None for size in kernel.local_size)
    required = kernel.function.attributes.get("reqd_work_group_size")
    if required and len(required.values) == 3:
        return tuple(size or None for size in required.values)
    launch = kernel.launch
    if launch.global_size:
        return tuple(1 if size == 1 else None for size in as_shape(launch.global_size))
    return tuple(None if dimension < (launch.work_dim or 3) else 1 for dimension in range(3))


def _sub_group_width(kernel: LaunchedKernel) -> int | None:
    """The size of a sub-group, if the attribute, the settings or the targets leave just one."""
    required = kernel.function.attributes.get("intel_reqd_sub_group_size")
    width = required.values[0] if required and required.values else kernel.lock_step
    if width is None and len(kernel.sub_group_sizes) == 1:
        return kernel.sub_group_sizes[0]
    return width if width and width > 0 else None


def _lanes_run_across(kernel: LaunchedKernel) -> bool:
    """Whether the kernel's sub-groups lie along dimension 1 or 2 rather than 0.

    It then finds its place in that dimension from the group's id and the lane, and has no use for a
    group or local id in dimension 0.
    """
    asked = {
        (call.builtin.name, getattr(call.arguments[0], "value", None) if call.arguments else None)
        for call in kernel.calls(Kind.WORK_ITEM)
    }
    return (
        ("get_sub_group_local_id", None) in asked
        and asked.isdisjoint((("get_group_id", 0), ("get_local_id", 0)))
        and any(("get_group_id", d) in asked for d in (1, 2))
    )


class Geometry:
    """The ids and sizes of one launch as atoms of polynomials, each with its scope and range."""

    def __init__(self, kernel: LaunchedKernel, sizes: Sizes) -> None:
        self.sizes = sizes
        self.width = _sub_group_width(kernel)
        self._offsets = as_shape(kernel.launch.global_offset or (), 0)
        totals = as_shape(kernel.launch.global_size) if kernel.launch.global_size else (0, 0, 0)
        self._totals = totals
        counts = [
            -(-total // size) if total > 0 and size else None
            for total, size in zip(totals, sizes, strict=True)
        ]
        # A split that leaves the widest sub-groups whole leaves the narrower ones whole too.
        widest = self.width or max(kernel.sub_group_sizes, default=None)
        width = widest or _ASSUMED_WIDTH
        row_scope = Scope.ITEM if sizes[0] and sizes[0] % width else Scope.SUB_GROUP
        first_scope = Scope.SUB_GROUP if sizes[0] is None and _lanes_run_across(kernel) else Scope.ITEM
        self._atoms = [
            _Atom(Scope.GROUP),
            *(_Atom(row_scope if d else first_scope, 0, (sizes[d] or _LARGEST_GROUP) - 1) for d in range(3)),
            *(_Atom(Scope.GROUP, 1, _LARGEST_GROUP) for _ in range(3)),
            *(_Atom(Scope.GROUP, 0, (count or inf) - 1) for count in counts),
            *(_Atom(Scope.LAUNCH, 1) for _ in range(3)),
            _Atom(Scope.ITEM, 0, (widest or _WIDEST_SUB_GROUP) - 1),
            _Atom(Scope.GROUP, 1, _WIDEST_SUB_GROUP),
            _Atom(Scope.ITEM, 0, width - 1),
        ]
        self._named: dict[Hashable, Form] = {}
        self._missing: set[Term] = set()
        self.local_id = [{} if sizes[d] == 1 else atom(LOCAL_ID[d]) for d in range(3)]
        self.size = [constant(size) if size else atom(SIZE[d]) for d, size in enumerate(sizes)]
        self.group_id = [{} if counts[d] == 1 else atom(GROUP_ID[d]) for d in range(3)]
        self.groups = [constant(count) if count else atom(GROUPS[d]) for d, count in enumerate(counts)]
        self.sub_group_size = constant(self.width) if self.width else atom(WIDTH)
        limits = zip(
            (*LOCAL_ID, *GROUP_ID, LANE), (*self.size, *self.groups, self.sub_group_size), strict=True
        )
        self._last = {number: add(limit, constant(-1)) for number, limit in limits}
        self._in_sub_groups = self._sub_group_view(width)

    def _sub_group_view(self, width: int) -> dict[int, Form]:
        """Replacements under which the local linear id is a multiple of the width plus a lane."""
        whole: Form = {(ANY,): width}
        first = add(whole, atom(_ASSUMED_LANE))
        if self.sizes[0]:
            first = add(first, add(self.local_linear_id(), self.local_id[0], -1), -1)
        return {LOCAL_ID[0]: first, SIZE[0]: whole, WIDTH: whole}

    def global_id(self, dimension: int) -> Form:
        start = multiply(self.group_id[dimension], self.size[dimension])
        return add(add(start, constant(self._offsets[dimension])), self.local_id[dimension])

    def global_size(self, dimension: int) -> Form:
        if self._totals[dimension] > 0 and self.sizes[dimension]:
            return constant(self._totals[dimension])
        return multiply(self.groups[dimension], self.size[dimension])

    def global_offset(self, dimension: int) -> Form:
        return constant(self._offsets[dimension])

    def local_linear_id(self) -> Form:
        plane = add(multiply(self.local_id[2], self.size[1]), self.local_id[1])
        return add(multiply(plane, self.size[0]), self.local_id[0])

    def global_linear_id(self) -> Form:
        x, y, z = (add(self.global_id(d), self.global_offset(d), -1) for d in range(3))
        return add(multiply(add(multiply(z, self.global_size(1)), y), self.global_size(0)), x)

    def sub_group_id(self) -> Form:
        if self.width and all(self.sizes) and prod(filter(None, self.sizes)) <= self.width:
            return {}
        return self.named(LANE, Scope.SUB_GROUP, 0)

    def named(self, name: Hashable, scope: Scope, low: float = -inf, high: float = inf) -> Form:
        """An atom for a value that is the same wherever `name` is mentioned."""
        if name not in self._named:
            self._named[name] = atom(len(self._atoms))
            self._atoms.append(_Atom(scope, low, high))
        return self._named[name]

    def missing(self, name: str) -> Form:
        """An atom for a name that has no definition."""
        form = self.named(name, Scope.LAUNCH)
        self._missing.update(form)
        return form

    def is_missing(self, form: Form) -> bool:
        """Whether a form uses a name that has no definition."""
        return any((number,) in self._missing for term in form for number in term)

    def _term_scope(self, term: Term) -> Scope:
        scope = Scope.LAUNCH
        for number in term:
            if self._atoms[number].scope < scope:
                scope = self._atoms[number].scope
        return scope

    def scope(self, form: Form) -> Scope:
        return min(map(self._term_scope, form), default=Scope.LAUNCH)

    def varying_part(self, form: Form, within: Scope = Scope.GROUP) -> Form:
        """The terms of a form that differ among a set of items."""
        return {term: factor for term, factor in form.items() if self._term_scope(term) < within}

    def bounds(self, form: Form) -> tuple[float, float]:
        """The least and the greatest value that a form can take."""
        low: float = 0
        high: float = 0
        for term, factor in form.items():
            atoms = [self._atoms[number] for number in term]
            if any(each.low < 0 for each in atoms):
                return -inf, inf
            ends = factor * prod(each.low for each in atoms), factor * prod(each.high for each in atoms)
            low, high = low + min(ends), high + max(ends)
        return low, high

    def is_negative(self, form: Form) -> bool:
        """Whether the form is below zero for every item, given that each id is below its size."""
        if not polynomials.is_exact(form):
            return False
        if self.bounds(self._at_last_global_ids(form))[1] < 0:
            return True
        if not any(factor < 0 and term and self._is_size(term[-1]) for term, factor in form.items()):
            return False
        rising = {term: factor for term, factor in form.items() if factor > 0}
        highest = add(add(form, rising, -1), polynomials.substitute(rising, self._last))
        return self.bounds(highest)[1] < 0

    def _at_last_global_ids(self, form: Form) -> Form:
        """The form with each rising global id at its largest, where the global size is known."""
        for dimension, total in enumerate(self._totals):
            scale = form.get((LOCAL_ID[dimension],), 0)
            if total <= 0 or scale <= 0:
                continue
            place = add(multiply(self.group_id[dimension], self.size[dimension]), self.local_id[dimension])
            if all(form.get(term) == scale * factor for term, factor in place.items()):
                form = add(add(form, place, -scale), constant(scale * (total - 1)))
        return form

    @staticmethod
    def _is_size(number: int) -> bool:
        return number in SIZE or number in GROUPS or number == WIDTH

    def sign(self, form: Form) -> bool | None:
        """Whether `form < 0`, if that is the same everywhere."""
        if self.is_negative(form):
            return True
        return False if self.is_negative(add(constant(-1), form, -1)) else None

    def sign_scope(self, form: Form) -> Scope:
        """The items that agree on whether `form < 0`."""
        if not self._may_straddle(form, Scope.GROUP) or self.sign(form) is not None:
            return max(Scope.GROUP, self.scope(form))
        if self._may_straddle(form, Scope.SUB_GROUP) and self._may_straddle(
            polynomials.substitute(form, self._in_sub_groups), Scope.SUB_GROUP
        ):
            return Scope.ITEM
        return Scope.SUB_GROUP

    def _may_straddle(self, form: Form, within: Scope) -> bool:
        """Whether the form may be negative for some of a set of items, and not for others."""
        varying = self.varying_part(form, within)
        if not varying:
            return False
        offset = form.get((), 0)
        shared = {term: factor for term, factor in form.items() if term and term not in varying}
        if self._steps_by_whole_groups(varying, shared, offset):
            return False
        low, high = self.bounds(varying)
        if high - low == inf:
            return True
        # Items disagree when the shared part lies in [-high, -low), and it moves in multiples of `step`.
        step = gcd(*shared.values())
        nearest = -high + (offset + high) % step if step else offset
        return -high <= nearest < -low

    @staticmethod
    def _steps_by_whole_groups(varying: Form, shared: Form, offset: int) -> bool:
        """Whether the form is an id plus a multiple of its size, which need not be known."""
        for number, size in zip((*LOCAL_ID, LANE), (*SIZE, WIDTH), strict=True):
            if varying.keys() == {(number,)}:
                scale = varying[number,]
                aligned = 0 <= offset < scale if scale > 0 else scale <= offset < 0
                return aligned and not polynomials.remainder(shared, {(size,): scale})
        return False

    def quotient_scope(self, form: Form, divisor: Form) -> Scope:
        """The items that agree on `form / divisor`: those with no multiple of it between them."""
        return self.sign_scope(add(form, multiply(divisor, ANYTHING)))

    def modulo(self, form: Form, divisor: Form) -> Form | None:
        """`form % divisor`, where that is simply what is left without the multiples: `gid % size`."""
        rest = polynomials.remainder(form, divisor)
        return rest if self.sign(rest) is False and self.is_negative(add(rest, divisor, -1)) else None

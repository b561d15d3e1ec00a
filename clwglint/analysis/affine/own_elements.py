"""Shows that each work-item keeps to bytes of its own in a buffer, so that no run need look for races there.

All the accesses to the buffer must share one numeral (see `digits`), in which each stride steps over all
that the lower digits can add up to. Different digits then mean different bytes, and it is left to check
that the digits tell every two items apart. Where no launch is given, a stride that is an argument is
assumed to be wide enough, unless the kernel's own tests on the ids suggest otherwise.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from enum import IntEnum
from functools import cached_property

from clwglint.analysis.affine.digits import IDS, Digit, Digits, Numeral
from clwglint.analysis.affine.exact_forms import ExactForms
from clwglint.analysis.affine.footprints import Footprints
from clwglint.analysis.affine.forms import Origin
from clwglint.analysis.affine.polynomials import Form, add, as_constant, atom, constant, multiply, substitute
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope

_PLAIN_QUERIES = ("get_global_id", "get_global_size", "get_global_offset")
_MOST_DIGITS = 6
# Beyond these, an index may wrap around.
_LONGEST_SPAN, _LONGEST_OPEN_STRIDE = 1 << 32, 1 << 16


class _Ownership(IntEnum):
    UNKNOWN = 0
    ASSUMED = 1  # given that a pitch is wide enough
    CERTAIN = 2


def writes_only_own_elements(kernel: LaunchedKernel, sites: list[Site]) -> bool:
    """Whether no two items collide at these sites or others of their buffers, if any pitch is wide enough."""
    prover = kernel.once(_prover_for_the_launch)
    return all(prover.ownership(buffer) for site in sites for buffer in site.storages)


def stores_with_assumed_pitch(kernel: LaunchedKernel, sites: list[Site]) -> list[Site]:
    """Of sites that `writes_only_own_elements` cleared, the stores that a narrow pitch would make collide."""
    prover = kernel.once(_prover_for_the_launch)
    return [s for s in sites if s.writes and _Ownership.ASSUMED in map(prover.ownership, s.storages)]


def is_shared_out(kernel: LaunchedKernel, buffer: Storage) -> bool:
    """Whether each item keeps to its own elements of one buffer, under any launch."""
    asks = any(call.builtin.name == "get_global_id" for call in kernel.calls(Kind.WORK_ITEM))
    return asks and bool(_Prover(kernel, uses_launch=False).separation(buffer))


def _prover_for_the_launch(kernel: LaunchedKernel) -> _Prover:
    return _Prover(kernel, uses_launch=True)


class _Prover:
    def __init__(self, kernel: LaunchedKernel, *, uses_launch: bool) -> None:
        self._kernel = kernel
        self._forms = ExactForms(kernel, uses_launch=uses_launch)
        self._footprints = Footprints(kernel.outline, self._forms)
        self._digits = Digits(kernel.outline, self._forms)
        self._queries = kernel.calls(Kind.WORK_ITEM)
        self._ownership: dict[Storage, _Ownership] = {}
        # With a launch, a run can tell. One is also worth its cost for a kernel that works in groups.
        is_launched = kernel.local_size or kernel.launch.global_size or kernel.launch.arguments
        is_plain = all(call.builtin.name in _PLAIN_QUERIES for call in self._queries)
        self._may_assume = not uses_launch or (is_plain and not is_launched)

    def ownership(self, buffer: Storage) -> _Ownership:
        """How sure it is that no two items collide in a buffer. Atomics never do, wherever they go."""
        if buffer not in self._ownership:
            are_atomic = all(not s.is_local and s.atomic_scope is Scope.LAUNCH for s in self._sites(buffer))
            self._ownership[buffer] = _Ownership.CERTAIN if are_atomic else self.separation(buffer)
        return self._ownership[buffer]

    def separation(self, buffer: Storage) -> _Ownership:
        """How sure it is that no two items touch the same byte or pixel of a buffer."""
        sites = self._sites(buffer)
        if any(site.is_local or len(site.storages) > 1 for site in sites) or not self._has_exact_forms:
            return _Ownership.UNKNOWN
        axes: list[list[Numeral | None]] = []
        for site in sites:
            numerals = [self._digits.numeral(each, site.node) for each in self._footprints.of(site)]
            if not any(numerals):
                return _Ownership.UNKNOWN
            axes.append(numerals)
        found = [self._along(list(axis)) for axis in zip(*axes, strict=False)]
        for level in (_Ownership.CERTAIN, _Ownership.ASSUMED):
            if self._tell_items_apart(
                {number for sure, digits in found if sure >= level for number in digits}
            ):
                return level
        return _Ownership.UNKNOWN

    def _sites(self, buffer: Storage) -> list[Site]:
        return [site for site in self._kernel.accesses.sites if buffer in site.storages]

    @cached_property
    def _has_exact_forms(self) -> bool:
        outline, local, total = self._kernel.outline, self._forms.local_size, self._forms.global_size
        if (
            outline.of(ir.Goto)
            or outline.callers[outline.kernel]
            or min((*(local or ()), *(total or ()), 1)) < 1
        ):
            return False
        return not (local and total and any(items % size for items, size in zip(total, local, strict=True)))

    def _along(self, numerals: list[Numeral | None]) -> tuple[_Ownership, list[int]]:
        """The digits that two accesses must agree on if they meet along one axis, and how sure that is."""
        atoms, known = self._forms.atoms, [each for each in numerals if each]
        counters = {d.atom for each in known for d in each.digits if atoms[d.atom].origin is Origin.PASSES}
        # A short loop mostly fills the item's own stretch, but it may also step over all the items.
        for folded in ([counters, set()] if counters else [set()]) if len(known) == len(numerals) else ():
            whole: Numeral | None = known[0].folded(folded)
            for other in known[1:]:
                whole = whole and whole.joined(other.folded(folded))
            if whole and len(whole.digits) <= _MOST_DIGITS and (sure := self._nesting(whole, counters)):
                return sure, [digit.atom for digit in whole.digits]
        return _Ownership.UNKNOWN, []

    def _nesting(self, numeral: Numeral, counters: set[int]) -> _Ownership:
        """How sure it is that the digits of a numeral have an order in which none carries into the next."""
        digits = [
            digit._replace(stride=add({}, digit.stride, -1)) if max(digit.stride.values()) < 0 else digit
            for digit in numeral.digits
            if constant(1) not in digit.counts
        ]
        # An access was made, so a count that is one atom is at least 1.
        positive = {
            term[0]
            for d in digits
            for count in d.counts
            if len(count) == 1
            for term in count
            if len(term) == 1
        }
        width = constant(numeral.high - numeral.low)
        if self._nest(digits, width, None, positive, may_assume=False):
            return _Ownership.CERTAIN
        may_assume = self._may_assume and counters.isdisjoint(digit.atom for digit in digits)
        is_assumed = may_assume and self._nest(digits, width, None, positive, may_assume=True)
        return _Ownership.ASSUMED if is_assumed else _Ownership.UNKNOWN

    def _nest(
        self,
        digits: list[Digit],
        span: Form | None,
        row: Digit | None,
        positive: set[int],
        *,
        may_assume: bool,
    ) -> bool:
        """Whether digits can be stacked on lower ones, of which `row` is the last, that cover a `span`."""
        if not digits:
            return row is None or _cannot_wrap(row)
        for digit in digits:
            pitches: set[int] = set()
            if span is None or not self._is_at_least(digit.stride, span, positive):
                pitches = set(self._pitches(digit, span, row)) if may_assume else set()
                if not pitches:
                    continue
            others = [other for other in digits if other is not digit]
            spans: list[Form | None] = (
                [multiply(digit.stride, count) for count in digit.counts] if others else []
            )
            for covered in spans or [None]:
                if self._nest(others, covered, digit, positive | pitches, may_assume=may_assume):
                    return True
        return False

    def _is_at_least(self, stride: Form, span: Form, positive: set[int]) -> bool:
        """Whether a stride is no less than a span, given that sizes and some other atoms are at least 1."""
        gap = add(stride, span, -1)
        numbers = {number for term in gap for number in term}
        if not all(number in positive or self._digits.is_size(number) for number in numbers):
            return False
        from_one = substitute(gap, {number: add(atom(number), constant(1)) for number in numbers})
        return all(factor > 0 for factor in from_one.values())

    def _pitches(self, outer: Digit, span: Form | None, row: Digit | None) -> Iterator[int]:
        """The arguments that make a stride longer than that of the row below, if none is in doubt."""
        if len(outer.stride) > 1 or (row and len(row.stride) > 1):
            return
        ((term, factor),) = outer.stride.items()
        if row is None and factor < (as_constant(span) or 0):
            return
        extra = Counter(term) - Counter(next(iter(row.stride)) if row else ())
        pitches = [number for number in extra if self._forms.atoms[number].origin is Origin.ARGUMENT]
        if row is None or not any(self._is_doubtful(pitch, row, outer) for pitch in pitches):
            yield from pitches

    def _is_doubtful(self, pitch: int, row: Digit, outer: Digit) -> bool:
        """Whether a test such as `x <= w` lets a row outrun its pitch, or the pitch bounds the wrong id."""
        if (row.atom, pitch) in self._tested_bounds:
            return self._tested_bounds[row.atom, pitch] > 0
        is_in_a_count = any(pitch in term for count in (*row.counts, *outer.counts) for term in count)
        return is_in_a_count or (outer.atom, pitch) in self._tested_bounds

    @cached_property
    def _tested_bounds(self) -> dict[tuple[int, int], int]:
        """By the atoms of an id and an argument: the largest `c` for which `id < argument + c` is tested."""
        found: dict[tuple[int, int], int] = {}
        for test in self._kernel.outline.of(ir.Binary):
            if test.op in ("<", "<=", ">", ">="):
                gap = add(self._forms.form_of(test.left), self._forms.form_of(test.right), -1)
                offset = gap.pop((), 0)
                match sorted(gap.items(), key=lambda entry: entry[1]):
                    case [((right,), -1), ((left,), 1)]:
                        excess = (test.op in ("<=", ">")) - offset
                        is_turned = self._forms.atoms[left].origin is Origin.ARGUMENT
                        key, excess = ((right, left), 1 - excess) if is_turned else ((left, right), excess)
                        found[key] = max(excess, found.get(key, excess))
        return found

    def _tell_items_apart(self, digits: set[int]) -> bool:
        """Whether two items that agree on these digits are the same item."""
        atoms, known = self._forms.atoms, set(digits)
        # A quotient and its remainder give back what was divided, which is the older atom.
        halves = {n: found for n in reversed(range(len(atoms))) if (found := self._digits.division(n))}
        for divided in sorted({divided for divided, _ in halves.values()}, reverse=True):
            own = [
                (atoms[n].name, by) for n, (whole, by) in halves.items() if whole == divided and n in known
            ]
            if any(name == "/" and ("%", by) in own for name, by in own):
                known.add(divided)
        ids = {(atoms[n].name, atoms[n].dimension) for n in known if atoms[n].origin is Origin.QUERY}
        return all(("get_global_id", d) in ids or self._are_parts_known(ids, d) for d in self._dimensions)

    def _are_parts_known(self, ids: set[tuple[str, int]], dimension: int) -> bool:
        """Whether the local id and the group id are each among some ids, or have only one value."""
        parts = (("get_local_id", "get_local_size"), ("get_group_id", "get_num_groups"))
        return all(
            (name, dimension) in ids or self._forms.query(size, dimension) == constant(1)
            for name, size in parts
        )

    @cached_property
    def _dimensions(self) -> set[int]:
        """The dimensions in which items differ: those that the launch has, or else the kernel asks about."""
        forms = self._forms
        found = {
            d for sizes in (forms.local_size, forms.global_size) for d in range(3) if sizes and sizes[d] > 1
        }
        for call in () if forms.global_size else self._queries:
            name = call.builtin.name
            if name in IDS and call.arguments:
                dimension = as_constant(forms.widened(forms.form_of(call.arguments[0])))
                found |= {0, 1, 2} if dimension is None else {dimension} & {0, 1, 2}
            elif "linear" in name or "sub_group" in name:
                found |= {0, 1, 2} if "linear" in name else {0}
        # Atomics are there for several items, even in a kernel that asks for no id.
        return found or ({0} if self._kernel.calls(Kind.ATOMIC) else set())


def _cannot_wrap(highest: Digit) -> bool:
    """Whether the highest digit of a numeral stays clear of the end of a 32-bit index."""
    stride, counts = max(highest.stride.values()), list(filter(None, map(as_constant, highest.counts)))
    return stride * min(counts) <= _LONGEST_SPAN if counts else stride <= _LONGEST_OPEN_STRIDE

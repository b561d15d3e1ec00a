"""Reads an offset as a number in mixed radix, such as `(y * width + x) * 3 + colour`.

Its *digits* are the ids, their quotients and remainders, and the passes of loops. Each has a stride, and
counts of values that the launch or the guards on the way to the access allow it.
"""

from __future__ import annotations

from collections import defaultdict
from typing import NamedTuple

from clwglint.analysis.affine.conditions import Conditions
from clwglint.analysis.affine.exact_forms import ExactForms
from clwglint.analysis.affine.footprints import Footprint
from clwglint.analysis.affine.forms import Origin
from clwglint.analysis.affine.ids import SIZE_OF_ID
from clwglint.analysis.affine.polynomials import Form, add, as_constant, constant
from clwglint.analysis.structure.outline import Outline
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope

IDS = ("get_global_id", "get_local_id", "get_group_id")
_SIZES = ("get_local_size", "get_num_groups")
_WRAPPED = 1 << 30  # a larger constant may be a negative one that was made unsigned


class Digit(NamedTuple):
    atom: int
    stride: Form
    counts: list[Form]  # it has no more values than any one of these


class Numeral(NamedTuple):
    """The offsets of one or more accesses: what all items share, the digits, and a constant range."""

    base: Form
    digits: list[Digit]
    low: int
    high: int  # the first byte past the range

    def folded(self, atoms: set[int]) -> Numeral:
        """The numeral with those of some digits in its range whose stride and count are constants."""
        digits, low, high = [], self.low, self.high
        for digit in self.digits:
            stride, count = as_constant(digit.stride), _least_constant(digit.counts)
            if digit.atom in atoms and stride and count:
                low, high = low + min(stride * (count - 1), 0), high + max(stride * (count - 1), 0)
            else:
                digits.append(digit)
        return Numeral(self.base, digits, low, high)

    def joined(self, other: Numeral) -> Numeral | None:
        """One numeral that covers two; None unless they have the same base, digits and strides."""
        if self.base != other.base or [d[:2] for d in self.digits] != [d[:2] for d in other.digits]:
            return None
        digits = [
            own._replace(counts=_common_counts(own.counts, theirs.counts))
            for own, theirs in zip(self.digits, other.digits, strict=True)
        ]
        return Numeral(self.base, digits, min(self.low, other.low), max(self.high, other.high))


def _least_constant(counts: list[Form]) -> int | None:
    return min(filter(None, map(as_constant, counts)), default=None)


def _common_counts(first: list[Form], second: list[Form]) -> list[Form]:
    common = [count for count in first if count in second and as_constant(count) is None]
    own, theirs = _least_constant(first), _least_constant(second)
    return [constant(max(own, theirs)), *common] if own and theirs else common


class Digits:
    def __init__(self, outline: Outline, forms: ExactForms) -> None:
        self._forms = forms
        self._conditions = Conditions(outline)
        self._bounds: dict[tuple[ir.Binary, bool], tuple[int, Form] | None] = {}

    def numeral(self, footprint: Footprint, access: ir.Node) -> Numeral | None:
        """None unless the offset is linear in its digits, and all items agree on everything else in it."""
        base: Form = {}
        strides: dict[int, Form] = defaultdict(dict)
        for term, factor in footprint.start.items():
            match [number for number in term if not self._is_shared(number)]:
                case []:
                    base[term] = factor
                case [number] if self._is_digit(number):
                    strides[number][tuple(each for each in term if each != number)] = factor
                case _:
                    return None
        bounds = [
            found for test in self._conditions.comparisons_before(access) if (found := self._bound(test))
        ]
        digits = [
            Digit(number, stride, [*(count for n, count in bounds if n == number), *self._own_count(number)])
            for number, stride in sorted(strides.items())
        ]
        low = base.pop((), 0)
        return Numeral(base, digits, low, low + footprint.size)

    def is_size(self, number: int) -> bool:
        """Whether an atom is a size of the launch, and so at least 1."""
        atom = self._forms.atoms[number]
        return atom.origin is Origin.QUERY and atom.name in _SIZES

    def division(self, number: int) -> tuple[int, Form] | None:
        """For a quotient or a remainder that is a digit: the digit that is divided, and the divisor."""
        atom = self._forms.atoms[number]
        if atom.origin is not Origin.OPERATION or atom.name not in ("/", "%"):
            return None
        dividend, divisor = atom.operands
        match list(dividend.items()):
            case [((divided,), 1)] if self._is_digit(divided) and self._is_count(divisor):
                return divided, divisor
        return None

    def _is_digit(self, number: int) -> bool:
        atom = self._forms.atoms[number]
        is_id = atom.origin is Origin.QUERY and atom.name in IDS
        return is_id or atom.origin is Origin.PASSES or self.division(number) is not None

    def _is_shared(self, number: int) -> bool:
        """Whether all items get the same value for an atom, each time."""
        atom = self._forms.atoms[number]
        return atom.is_fixed and atom.scope is Scope.LAUNCH

    def _is_count(self, form: Form) -> bool:
        """Whether all items agree on a form, and it is not plainly 0, negative or wrapped around."""
        is_shared = all(self._is_shared(number) for term in form for number in term)
        return is_shared and max(form.values(), default=0) > 0 and max(map(abs, form.values())) < _WRAPPED

    def _own_count(self, number: int) -> list[Form]:
        atom = self._forms.atoms[number]
        if atom.origin is Origin.QUERY:
            return [self._forms.query(SIZE_OF_ID[atom.name], atom.dimension)]
        return [atom.operands[1]] if atom.name == "%" else []

    def _bound(self, test: tuple[ir.Binary, bool]) -> tuple[int, Form] | None:
        """For a comparison that limits a digit from above: the digit, and how many values it leaves."""
        if test not in self._bounds:
            self._bounds[test] = self._solve(*test)
        return self._bounds[test]

    def _solve(self, test: ir.Binary, outcome: bool) -> tuple[int, Form] | None:
        sides = [self._forms.form_of(test.left), self._forms.form_of(test.right)]
        lesser, greater = sides if (test.op[0] == "<") == outcome else sides[::-1]
        match [entry for entry in lesser.items() if not all(map(self._is_shared, entry[0]))]:
            case [((number,), step)] if 0 < step < _WRAPPED and self._is_count(greater):
                room = add(add(greater, lesser, -1), {(number,): step})
            case _:
                return None
        if (len(test.op) == 2) == outcome:
            room = add(room, constant(1))
        if (amount := as_constant(room)) is not None:
            room = constant(-(-amount // step))
        elif step > 1:
            return None
        return (number, room) if self._is_count(room) else None

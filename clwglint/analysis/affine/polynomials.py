"""Integers as polynomials, so that `gid - lid` cancels and `i += 64` keeps its remainder.

A form maps each product of atoms to its coefficient, and is never changed once built. Whoever numbers
the atoms, `Forms` or the uniformity pass's `Geometry`, says what they stand for. The exception is `ANY`:
some integer that the group agrees on, a different one at each mention. So `lid + 64 * ANY` is a loop
counter that starts at `lid` and steps by 64.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import gcd
from typing import TypeAlias

Term: TypeAlias = tuple[int, ...]  # atoms, sorted; empty for the constant term
Form: TypeAlias = dict[Term, int]

ANY = 0
ANYTHING: Form = {(ANY,): 1}
_MOST_TERMS = 10
_HIGHEST_DEGREE = 5
_LARGEST_COEFFICIENT = 1 << 64


def constant(value: int) -> Form:
    return {(): value} if value else {}


def atom(number: int) -> Form:
    return {(number,): 1}


def as_constant(form: Form | None) -> int | None:
    if form is None or len(form) > 1:
        return None
    return form.get(()) if form else 0


def is_exact(form: Form) -> bool:
    """Whether the form names one value, rather than a family of them."""
    return not any(ANY in term for term in form)


def is_small(form: Form) -> bool:
    """Whether the form is worth keeping. Without a limit, repeated squaring would never end."""
    return len(form) <= _MOST_TERMS and all(
        len(term) <= _HIGHEST_DEGREE and abs(factor) <= _LARGEST_COEFFICIENT for term, factor in form.items()
    )


def _accumulate(form: Form, term: Term, factor: int) -> None:
    if ANY in term:
        form[term] = gcd(form.get(term, 0), factor)
    elif total := form.get(term, 0) + factor:
        form[term] = total
    else:
        del form[term]


def add(left: Form, right: Form, scale: int = 1) -> Form:
    """`left + scale * right`, for a scale other than 0."""
    total = dict(left)
    for term, factor in right.items():
        _accumulate(total, term, scale * factor)
    return total


def multiply(left: Form, right: Form) -> Form:
    product: Form = {}
    for first, a in left.items():
        for second, b in right.items():
            atoms = sorted(first + second)
            _accumulate(product, tuple(atoms[1:] if atoms[:2] == [ANY, ANY] else atoms), a * b)
    return product


def substitute(form: Form, replacements: Mapping[int, Form]) -> Form:
    total: Form = {}
    for term, factor in form.items():
        product = constant(factor)
        for number in term:
            product = multiply(product, replacements.get(number, atom(number)))
        total = add(total, product)
    return total


def remainder(form: Form, divisor: Form) -> Form:
    """What is left of `form` without the plain multiples of `divisor`, which has one term."""
    ((atoms, size),) = divisor.items()
    return {
        term: factor
        for term, factor in form.items()
        if factor % size or not all(number in term for number in atoms)
    }

"""Binary operators on any two values, and the marks that they leave of divisions and tests of limits."""

from __future__ import annotations

from dataclasses import replace

from clwglint.host import numbers, text
from clwglint.host.models import formatting
from clwglint.host.models.library_numpy import same_shape
from clwglint.host.models.library_python import named_values
from clwglint.host.models.opencl import CONSTANTS
from clwglint.host.numbers import Division, LimitCheck, Mark, Number, constant
from clwglint.host.read import syntax
from clwglint.host.state.machine import Machine
from clwglint.host.state.paths import is_null
from clwglint.host.state.values import (
    TEXT,
    Array,
    External,
    FileContents,
    Pointer,
    Record,
    Store,
    Unknown,
    Value,
)
from clwglint.host.text import Text
from clwglint.ir.folding import COMPARISONS

_DIVISIONS = {"/", "//", "true/", "%", ">>", "&"}


def operate(machine: Machine, op: str, left: Value, right: Value, at: syntax.Range) -> Value:
    """The result of a binary operator, whatever the kinds of its operands."""
    if isinstance(left, Number | Unknown) and isinstance(right, Number | Unknown):
        a, b = machine.number(left), machine.number(right)
        return (a and b and _arithmetic(machine, op, a, b, at)) or Unknown()
    arrays = [side for side in (left, right) if isinstance(side, Array) and side.kind == "numpy"]
    if arrays and left is not None and right is not None:
        for array in arrays:
            machine.use_memory(array, "read", at)
        return same_shape(machine, arrays[0], Unknown()) if len(arrays) == 1 else Unknown()
    if op in ("==", "!="):
        equal = _equal(machine, left, right, at)
        return numbers.negation(equal) if op == "!=" else equal
    if op == "<<" and isinstance(left, Record) and TEXT in left.slots:
        machine.write(left, TEXT, machine.concatenate([left, right], at[0]))
        return left
    if isinstance(left, Text | FileContents) or isinstance(right, Text | FileContents):
        return _on_strings(machine, op, left, right, at)
    return (
        _on_sequences(machine, op, left, right)
        if machine.is_python
        else _on_pointers(machine, op, left, right)
    )


def _arithmetic(machine: Machine, op: str, left: Number, right: Number, at: syntax.Range) -> Number | None:
    """The result of an operator on numbers, marked if it drops a remainder or tests a limit."""
    result = numbers.combine(op, left, right)
    if result is None:
        return None
    if op == "/" and left.marks and _is_multiple(left, right, result):
        return constant(result[0])
    marks: list[Mark] = []
    if op in _DIVISIONS:
        marks += _division(machine, op, left, right, at)
    elif op in COMPARISONS or op in ("min", "-"):
        for whole, part in ((left, right), (right, left)) if op != "min" else ():
            machine.note_remainder(part, whole)
        if op != "-":
            marks += _limit_checks(machine, op, left, right, at)
    return result.marked(marks) if marks else result


def _is_multiple(left: Number, right: Number, quotient: Number) -> bool:
    """Whether this is like `sizeof table / sizeof table[0]`, with an entry of unknown size."""
    whole = numbers.combine("*", right, constant(quotient[0]))
    return bool(left.symbols) and left.symbols == right.symbols and whole is not None and whole.same(left)


def _division(machine: Machine, op: str, left: Number, right: Number, at: syntax.Range) -> list[Division]:
    """A mark for a division, shift or mask, if it can leave a remainder."""
    divisor: Number | None = right
    takes_remainder = op == "%" or (op == "&" and right[0] > 0 and right[0] < 1 << 16)
    if op == ">>":
        divisor = numbers.combine("<<", numbers.ONE, right)
    elif op == "&":
        divisor = numbers.compute(lambda mask: mask + 1 if takes_remainder else mask & -mask, right)
    remainder = numbers.combine("%", left, divisor)
    if divisor is None or remainder is None or not any(remainder.samples):
        return []
    division = Division(left, divisor, machine.unit.locate(at))
    if takes_remainder:
        machine.program.remainders.append(division)
    return [division]


def _limit_checks(
    machine: Machine, op: str, left: Number, right: Number, at: syntax.Range
) -> list[LimitCheck]:
    """Marks for a comparison with a limit on the group. Also notes how the host deals with limits."""
    checks = []
    for value, bound in ((left, right), (right, left)):
        if value.constant == CONSTANTS["CL_INVALID_WORK_GROUP_SIZE"]:
            machine.tests_for_refusal = True
            machine.program.retries |= machine.loop_depth > 0
        if value.marks and value.limits("kernel") and bound.limits("group", "item"):
            machine.program.compares_kernel_limit = True
        for limit in bound.limits("group", "item")[:1] if bound.marks and op not in ("==", "!=") else ():
            if bound.same(numbers.limit(limit.kind, limit.span)) and not value.same(bound):
                checks.append(LimitCheck(value, limit, bound, machine.unit.locate(at)))
    machine.program.limit_checks += checks
    return checks


def _equal(machine: Machine, left: Value, right: Value, at: syntax.Range) -> Number:
    """`left == right`, where they are not both numbers."""
    if is_null(left) or is_null(right):
        other = right if is_null(left) else left
        if other is None or isinstance(other, Unknown | FileContents):
            return numbers.negation(machine.truth(other))
        return machine.unknown_number() if isinstance(other, External) else constant(False)
    if isinstance(left, Text) and isinstance(right, Text) and left.whole and right.whole:
        return constant(left.value == right.value)
    for side in (left, right):
        if isinstance(side, Array) and side.kind == "vector":
            machine.use_memory(side, "read", at)
    return machine.unknown_number()


def _on_strings(machine: Machine, op: str, left: Value, right: Value, at: syntax.Range) -> Value:
    is_offset = isinstance(left, Number) or isinstance(right, Number) or isinstance(left, Pointer)
    if op == "+" and not is_offset and not (isinstance(left, Array) and left.kind in ("heap", "list")):
        return machine.concatenate([left, right], at[0])
    if op in ("/", "true/") and isinstance(right, Text):
        return machine.concatenate([left, text.generated("/", at[0]), right], at[0])
    if op == "%" and isinstance(left, Text):
        is_tuple = isinstance(right, Array) and right.kind == "tuple"
        values = (machine.items(right) or []) if is_tuple else [right]
        return formatting.percent(machine, left, values, named_values(right))
    if op == "%" and isinstance(left, FileContents):
        return replace(left, altered=True)
    return machine.element(left, Unknown()) if isinstance(left, Array) else Unknown()


def _on_sequences(machine: Machine, op: str, left: Value, right: Value) -> Value:
    items = machine.items(left)
    if not isinstance(left, Array) or items is None:
        return Unknown()
    if op == "+" and (more := machine.items(right)) is not None:
        return Array(left.kind, items + more)
    if op == "*" and isinstance(right, Number) and right.integer is not None and right.integer >= 0:
        return Array(left.kind, items * right.integer) if len(items) * right.integer <= 64 else Unknown()
    return Unknown()


def _on_pointers(machine: Machine, op: str, left: Value, right: Value) -> Value:
    if not isinstance(left, Pointer | Array):
        return Unknown()
    if op in ("+", "-") and (step := machine.number(right)):
        return machine.element(left, step if op == "+" else numbers.combine("-", numbers.ZERO, step))
    if isinstance(right, Pointer | Store):
        one, other = machine.element(left, numbers.ZERO), machine.element(right, numbers.ZERO)
        if one.store is other.store and isinstance(one.key, Number) and isinstance(other.key, Number):
            return numbers.combine(op, one.key, other.key) or Unknown()
    return Unknown()

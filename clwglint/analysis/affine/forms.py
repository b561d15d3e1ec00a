"""Any integer expression as a polynomial of ids, sizes, arguments and unknowns.

    forms = kernel.once(Forms)
    gap = polynomials.add(forms.form_of(first), forms.form_of(second), -1)
    if forms.is_fixed(gap) and forms.scope(gap) >= Scope.GROUP: ...

A form holds wherever its expression is evaluated, under every launch, provided that no sum or product
overflows 32 bits. It looks through conversions, variables with one definition, loop counters and helpers
that only return a value. Whatever is no polynomial becomes an atom, so every expression has a form.
"""

from __future__ import annotations

from collections.abc import Hashable, Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

from clwglint.analysis.affine import polynomials
from clwglint.analysis.affine.polynomials import Form, add, as_constant, constant, is_small, multiply
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.places import holder
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.ir.folding import wrap
from clwglint.ir.types import LONG, Pointer, Scalar, Space, Type, UnknownType
from clwglint.launch import as_shape

_DEEPEST = 48  # operators and definitions, one inside the other
MOST_ASSIGNMENTS = 64  # of a variable that may still be a counter


class Origin(Enum):
    """What an atom stands for."""

    QUERY = auto()  # an id or a size; the name is the built-in's
    ARGUMENT = auto()  # a scalar argument of the kernel, or a field of one under its dotted name
    UNDEFINED = auto()  # a name with no definition
    OPERATION = auto()  # `a / b`, `min(a, b)`; the name is the operator's or the built-in's
    NARROWED = auto()  # its operand, converted to the type named, which has under 32 bits
    LOAD = auto()  # from the buffer named, which the kernel never writes; the operand is the index
    PASSES = auto()  # how often a counter has been stepped
    UNKNOWN = auto()


class Atom(NamedTuple):
    origin: Origin
    name: str = ""
    scope: Scope = Scope.ITEM  # the items that certainly agree on it
    is_fixed: bool = False  # an item gets the same value each time
    dimension: int = 0
    operands: tuple[Form, ...] = ()
    type: Type | None = None  # in which it is computed from them


class Forms:
    """The forms of one kernel. Get it with `kernel.once(Forms)`: atoms are numbered by instance."""

    def __init__(self, kernel: LaunchedKernel) -> None:
        self._kernel = kernel
        self._outline = kernel.outline
        self.atoms = [Atom(Origin.UNKNOWN)]  # by their numbers in a term; no form here uses the first
        self._numbers: dict[Hashable, int] = {}
        self._forms: dict[ir.Expr, Form] = {}
        self._open: set[ir.Expr] = set()

    def form_of(self, node: ir.Expr) -> Form:
        """The value of an expression. Two equal forms that are fixed have the same value in one item."""
        if node not in self._forms:
            if node in self._open or len(self._open) > _DEEPEST:
                return self._unknown(object())
            self._open.add(node)
            form = self._compute(node) if _is_integer(node.type) else None
            self._open.remove(node)
            self._forms[node] = form if form is not None and is_small(form) else self._unknown(node)
        return self._forms[node]

    def query(self, name: str, dimension: int, scope: Scope) -> Form:
        """The form of a work-item function, such as `get_local_id(0)`."""
        return self._atom((name, dimension), Atom(Origin.QUERY, name, scope, True, dimension))

    def scope(self, form: Form) -> Scope:
        """The items that certainly agree on a form."""
        return min((self.atoms[number].scope for term in form for number in term), default=Scope.LAUNCH)

    def is_fixed(self, form: Form) -> bool:
        """Whether an item gets the same value wherever and whenever it evaluates a form."""
        return all(self.atoms[number].is_fixed for term in form for number in term)

    def atoms_in(self, form: Form) -> Iterator[Atom]:
        """Each atom of a form once, and those of their operands."""
        seen: set[int] = set()
        pending = [form]
        while pending:
            for number in sorted({number for term in pending.pop() for number in term} - seen):
                seen.add(number)
                pending += self.atoms[number].operands
                yield self.atoms[number]

    def sole_atom(self, form: Form) -> tuple[Atom, int] | None:
        """The two parts of a form that is one atom plus a constant."""
        match [(term, factor) for term, factor in form.items() if term]:
            case [((number,), 1)]:
                return self.atoms[number], form.get((), 0)
        return None

    def widened(self, form: Form) -> Form:
        """The form if no conversion to `char` or `short` loses anything."""
        narrowed = (n for term in form for n in term if self.atoms[n].origin is Origin.NARROWED)
        wide = {number: self.widened(self.atoms[number].operands[0]) for number in set(narrowed)}
        result = polynomials.substitute(form, wide) if wide else form
        return result if is_small(result) else form

    def at_launch(self, form: Form) -> Form:
        """The form with the arguments and sizes that the launch gives filled in, outside operands."""
        values = {number: self.given(self.atoms[number]) for term in form for number in term}
        return polynomials.substitute(form, {n: constant(v) for n, v in values.items() if v is not None})

    def given(self, atom: Atom) -> int | None:
        """The value of an argument or a size under this launch, if that is known."""
        launch = self._kernel.launch
        if atom.origin is Origin.ARGUMENT:
            value = launch.arguments.get(atom.name)
            return value if isinstance(value, int) else None
        sizes = {"get_local_size": self._kernel.local_size, "get_global_size": launch.global_size}
        known = sizes.get(atom.name) if atom.origin is Origin.QUERY else None
        return as_shape(known)[atom.dimension] if known else None

    def _atom(self, key: Hashable, atom: Atom) -> Form:
        if key not in self._numbers:
            self._numbers[key] = len(self.atoms)
            self.atoms.append(atom)
        return polynomials.atom(self._numbers[key])

    def _unknown(self, key: Hashable) -> Form:
        return self._atom(key, Atom(Origin.UNKNOWN))

    def _applied(self, origin: Origin, name: str, type_: Type, *operands: Form) -> Form:
        key = origin, name, type_, *(frozenset(each.items()) for each in operands)
        scope, is_fixed = min(map(self.scope, operands)), all(map(self.is_fixed, operands))
        return self._atom(key, Atom(origin, name, scope, is_fixed, operands=operands, type=type_))

    def _compute(self, node: ir.Expr) -> Form | None:
        match node:
            case ir.IntLiteral():
                return constant(wrap(node.value, LONG))  # the -1 of `gid + -1` is a huge size_t
            case ir.UnknownName():
                return self._atom(node.name, Atom(Origin.UNDEFINED, node.name, Scope.LAUNCH, True))
            case ir.Cast():
                return self._converted(node.operand, node.type)
            case ir.Unary(op="-"):
                return add({}, self.form_of(node.operand), -1)
            case ir.Binary():
                return self._binary(node)
            case ir.BuiltinCall():
                return self._builtin(node)
            case ir.Call():
                return self._result(node)
            case ir.Index(base=ir.VarRef(type=Pointer(), variable=buffer)):
                return self._load(node, buffer)
            case ir.Swizzle(base=ir.VarRef(variable=vector), components=(at,)):
                return self._component(vector, at)
            case ir.VarRef() | ir.Member() | ir.Index():
                form = self._argument(node)
                return self._variable(node) if form is None and type(node) is ir.VarRef else form
        return None

    def _converted(self, operand: ir.Expr, type_: Type) -> Form:
        form = self.form_of(operand)
        is_narrow = type(type_) is Scalar and type_.size < 4
        return self._applied(Origin.NARROWED, str(type_), type_, form) if is_narrow else form

    def _binary(self, node: ir.Binary) -> Form:
        left, right = self.form_of(node.left), self.form_of(node.right)
        if node.op in ("+", "-") and _is_integer(node.left.type):
            return add(left, right, 1 if node.op == "+" else -1)
        if node.op == "*":
            return multiply(left, right)
        if node.op == "<<" and (count := as_constant(right)) is not None and 0 <= count < 32:
            return multiply(left, constant(1 << count))
        return self._applied(Origin.OPERATION, node.op, node.left.type, left, right)

    def _builtin(self, call: ir.BuiltinCall) -> Form | None:
        builtin = call.builtin
        if builtin.kind is Kind.WORK_ITEM and builtin.result is not None:
            dimension = as_constant(self.widened(self.form_of(call.arguments[0]))) if call.arguments else 0
            return self.query(builtin.name, dimension, builtin.result) if dimension in (0, 1, 2) else None
        if builtin.kind is Kind.CONVERT and len(call.arguments) == 1 and "sat" not in builtin.name:
            return self._converted(call.arguments[0], call.type)
        if builtin.kind not in (Kind.PURE, Kind.CONVERT) or not call.arguments:
            return None
        operands = [self.form_of(argument) for argument in call.arguments]
        if (builtin.name, len(operands)) in (("mul24", 2), ("mad24", 3)):
            return add(multiply(operands[0], operands[1]), operands[2] if operands[2:] else {})
        return self._applied(Origin.OPERATION, builtin.name, call.type, *operands)

    def _result(self, call: ir.Call) -> Form | None:
        match call.function.body.statements:
            case (ir.Return(value=ir.Expr() as value),):
                form = self.form_of(value)
            case _:
                return None
        if len(self._outline.callers[call.function]) == 1:
            return form
        pairs = zip(call.function.parameters, call.arguments, strict=True)
        passed = {self._numbers[each]: self.form_of(value) for each, value in pairs if each in self._numbers}
        if all(number in passed or self.atoms[number].is_fixed for term in form for number in term):
            return polynomials.substitute(form, passed)
        return None

    def is_argument(self, variable: ir.Variable) -> bool:
        """Whether a variable is a parameter of the kernel that keeps the value that the host gave it."""
        outline = self._outline
        is_changed = variable in outline.assignments or variable in outline.addressed
        return variable in self._kernel.function.parameters and not is_changed

    def _argument(self, place: ir.Expr) -> Form | None:
        if type(place) is ir.VarRef:
            name = place.variable.name if self.is_argument(place.variable) else None
        else:
            name = self._kernel.accesses.argument_field(place)
            name = name if (whole := holder(place)) and self.is_argument(whole) else None
        atom = Atom(Origin.ARGUMENT, name or "", Scope.LAUNCH, True)
        return self._atom((Origin.ARGUMENT, name), atom) if name else None

    def _load(self, node: ir.Index, buffer: ir.Variable) -> Form | None:
        accesses = self._kernel.accesses
        if not self.is_argument(buffer) or accesses.has_wild_store:
            return None
        storage = accesses.storage(buffer, is_argument=True)
        if storage.space is Space.LOCAL or accesses.writers.get(storage) or storage in accesses.escaped:
            return None
        return self._applied(Origin.LOAD, buffer.name, node.type, self.form_of(node.index))

    def _component(self, vector: ir.Variable, at: int) -> Form | None:
        match self._outline.assignments.get(vector) if vector not in self._outline.addressed else None:
            case [ir.Declare(initializer=ir.VectorLiteral(parts=parts))] if at < len(parts):
                return self.form_of(parts[at]) if all(type(each.type) is Scalar for each in parts) else None
        return None

    def _variable(self, use: ir.VarRef) -> Form | None:
        variable, outline = use.variable, self._outline
        if isinstance(value := self._kernel.program.constants.get(variable), int):
            return constant(value)
        # What one item puts in a shared variable is not what another would have put there.
        if variable.space is not Space.PRIVATE or variable in outline.addressed:
            return None
        writers = outline.assignments.get(variable, [])
        if variable not in outline.parameters:
            return self._assigned(use, writers) if len(writers) <= MOST_ASSIGNMENTS else None
        if writers or not (passed := outline.passed_for(variable)):
            return None
        return self.form_of(passed[0]) if len(passed) == 1 else self._unknown(variable)

    def _assigned(self, use: ir.VarRef, writers: Sequence[ir.Declare | ir.Assign]) -> Form | None:
        """The first value of a variable, plus some number of equal steps if it is a counter."""
        outline = self._outline
        for loop in outline.loops_around(use) if len(writers) > 2 else ():
            # A `for` loop that sets its counter afresh is not concerned with other loops that use it.
            init = loop.init
            starts = init and any(outline.contains(init, each) and not step_of(each) for each in writers)
            if init and starts and not outline.contains(init, use):
                writers = [each for each in writers if outline.contains(loop, each)]
                break
        match [each for each in writers if not step_of(each)]:
            case [ir.Declare(initializer=ir.Expr() as value)]:
                first = self.form_of(value)
            # An assignment may date from an earlier pass, when its unknowns had other values.
            case [ir.Assign(op=None, target=ir.VarRef(), value=value)] if self.is_fixed(self.form_of(value)):
                first = self.form_of(value)
            case _:
                return None
        steps = [add({}, self.form_of(by), sign) for by, sign in filter(None, map(step_of, writers))]
        if not steps:
            return first
        if any(each != steps[0] for each in steps) or not self.is_fixed(steps[0]) or use.type.size < 4:
            return None
        return add(first, multiply(steps[0], self._atom((Origin.PASSES, use), Atom(Origin.PASSES))))


def _is_integer(type_: Type) -> bool:
    return not type_.is_float if type(type_) is Scalar else type(type_) is UnknownType


def step_of(writer: ir.Declare | ir.Assign) -> tuple[ir.Expr, int] | None:
    """For `i += by`, `i -= by` or `i = i + by`: the amount and its sign."""
    match writer:
        case ir.Assign(op="+" | "-", target=ir.VarRef()):
            return writer.value, 1 if writer.op == "+" else -1
        case ir.Assign(op=None, target=ir.VarRef() as target, value=ir.Binary(op="+" | "-") as new):
            if type(new.left) is ir.VarRef and new.left.variable is target.variable:
                return new.right, 1 if new.op == "+" else -1
    return None

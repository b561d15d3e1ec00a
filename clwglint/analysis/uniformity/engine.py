"""Runs the analysis from a kernel down through its helpers, each once for each kind of arguments."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence

from clwglint.analysis.affine.forms import Forms
from clwglint.analysis.affine.polynomials import as_constant
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.uniformity.arithmetic import is_integer
from clwglint.analysis.uniformity.causes import Cause, Step
from clwglint.analysis.uniformity.facts import Sizes
from clwglint.analysis.uniformity.frame import Callee, Frame
from clwglint.analysis.uniformity.geometry import Geometry
from clwglint.analysis.uniformity.positions import Positions
from clwglint.analysis.uniformity.state import State
from clwglint.analysis.uniformity.values import UNIFORM, Value, blurred, insert, number
from clwglint.ir.builtins import Scope
from clwglint.ir.nodes import Expr, Function, Variable
from clwglint.ir.types import Array, Struct, Type, UnknownType

# After this many kinds of arguments, a helper's further calls are told apart by uniformity alone.
_DETAILED_CALLS = 16
_MOST_GIVEN_ELEMENTS = 16  # of an array in a struct argument
_MOST_STEPS = 500_000  # a few passes over the largest kernel that the front end hands on


class _OutOfSteps(Exception):
    """The kernel needs far more work than any ordinary one."""


class Engine:
    """Holds the frames of one analysis, its budget, and what the frames find out about each node."""

    def __init__(self, kernel: LaunchedKernel, sizes: Sizes) -> None:
        self._kernel = kernel
        self.geometry = Geometry(kernel, sizes)
        self.scopes: dict[Expr, Scope] = {}  # where narrower than the launch
        self.indexes_local_memory_by_id = False
        self._steps = _MOST_STEPS
        self._positions: dict[Function, Positions] = {}
        self._frames: dict[Hashable, Frame] = {}
        self._entered: Counter[Function] = Counter()
        self._running: set[Function] = set()
        self.finished: list[Frame] = []  # callees before their callers

    def run(self) -> Frame | None:
        """Analyse the kernel and return its frame; None if that takes too many steps."""
        function = self._kernel.function
        try:
            return self._run(function, {each: self._kernel_argument(each) for each in function.parameters})
        except (_OutOfSteps, RecursionError):
            return None

    def _kernel_argument(self, parameter: Variable) -> Value:
        """The value of a kernel's parameter: a number if the launch gives it, else a uniform unknown."""
        if not is_integer(parameter.type):
            return self._given_fields(parameter.name, parameter.type)
        launch = self._kernel.launch
        if isinstance(given := launch.arguments.get(parameter.name), int):
            return number(given)
        for dimension, extent in enumerate(launch.extents[:3]):
            if extent and extent.argument == parameter.name and not extent.rounded_up:
                # Groups are whole or the last is smaller; either way no item lies past the end.
                return Value(Scope.LAUNCH, None, self.geometry.global_size(dimension))
        return Value(Scope.LAUNCH, None, self.geometry.named(parameter, Scope.LAUNCH))

    def _given_fields(self, name: str, type_: Type) -> Value:
        """A struct argument, or a part of one, with the integers that the launch gives under dotted names."""
        arguments = self._kernel.launch.arguments
        if is_integer(type_):
            return number(given) if isinstance(given := arguments.get(name), int) else UNIFORM
        parts: list[tuple[str, Type, int]] = []
        if any(key.startswith(name) for key in arguments):
            if type(type_) is Struct and not type_.is_union:
                parts = [(f"{name}.{each.name}".rstrip("."), each.type, each.offset) for each in type_.fields]
            elif type(type_) is Array:
                element, count = type_.element, min(type_.length or 0, _MOST_GIVEN_ELEMENTS)
                parts = [(f"{name}[{at}]", element, at * element.size) for at in range(count)]
        whole = UNIFORM
        for part_name, part_type, start in parts:
            if (part := self._given_fields(part_name, part_type)) is not UNIFORM:
                whole = insert(whole, type_.size, start, start + part_type.size, part)
        return whole

    def given_field(self, place: Expr) -> Value | None:
        """The value that the launch gives for a field of an argument whose type has no definition."""
        if not self._kernel.launch.arguments or type(place.type) is not UnknownType:
            return None
        forms = self._kernel.once(Forms)
        given = as_constant(forms.at_launch(forms.form_of(place)))
        return None if given is None else number(given)

    def _run(self, function: Function, inputs: dict[Variable, Value]) -> Frame:
        frame = Frame(self, function, inputs)
        self._running.add(function)
        frame.run_function()
        self._running.remove(function)
        self.finished.append(frame)
        return frame

    def spend(self, steps: int) -> None:
        self._steps -= steps
        if self._steps < 0:
            raise _OutOfSteps

    def positions(self, function: Function) -> Positions:
        if function not in self._positions:
            self._positions[function] = Positions(function)
        return self._positions[function]

    def enter(self, function: Function, arguments: Sequence[Value], caller: State) -> Callee | None:
        """Analyse a call, or reuse a like one. None for a recursive call, which OpenCL C forbids."""
        if function in self._running:
            return None
        actual = dict(zip(function.parameters, arguments, strict=True))
        reachable = list(arguments)
        for value in reachable:
            for target in value.targets:
                if target.variable not in actual:
                    actual[target.variable] = caller.values.get(target.variable, UNIFORM)
                    reachable.append(actual[target.variable])
        key = function, *((variable, _signature(value)) for variable, value in actual.items())
        if key not in self._frames and self._entered[function] >= _DETAILED_CALLS:
            actual = {variable: value.map(blurred) for variable, value in actual.items()}
            key = function, *((variable, _signature(value)) for variable, value in actual.items())
        if key not in self._frames:
            self._entered[function] += 1
            self._frames[key] = self._run(function, _as_inputs(function, actual))
        causes = [part.cause for value in actual.values() for part in _parts(value) if part.cause]
        return Callee(self._frames[key], causes)

    def note_local_subscript(self, index: Value) -> None:
        """Record whether an index into local memory comes from an id rather than from data."""
        if index.cause and all(each.step is not Step.LOADED for each in index.cause.chain()):
            self.indexes_local_memory_by_id = True


def _parts(value: Value) -> list[Value]:
    return [part for _, _, part in value.cells] or [value]


def _signature(value: Value) -> Hashable:
    """All that is known of a value except why it varies."""
    if value.cells:
        return tuple((end, _signature(part)) for _, end, part in value.cells)
    form = None if value.form is None else frozenset(value.form.items())
    return value.scope, form, value.targets, value.comparisons


def _as_inputs(function: Function, actual: dict[Variable, Value]) -> dict[Variable, Value]:
    """The values with numbered causes, so that the frame serves every caller that passes their like."""
    count = 0

    def numbered(part: Value) -> Value:
        nonlocal count
        if part.cause is None:
            return part
        count += 1
        return part.with_cause(Cause(Step.INPUT, function, input=count - 1))

    return {variable: value.map(numbered) for variable, value in actual.items()}

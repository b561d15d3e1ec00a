"""Runs the program's own functions and constructors, within a budget, and else treats them as unseen."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from clwglint.host.evaluate.expressions import Expressions
from clwglint.host.models import command_line
from clwglint.host.models.unseen import call_unseen
from clwglint.host.numbers import Number
from clwglint.host.read import syntax
from clwglint.host.state.machine import Frame, Invocation
from clwglint.host.state.ordering import ALL_COMMANDS
from clwglint.host.state.paths import HANDLES, Exit, OutOfStepsError, is_null
from clwglint.host.state.values import (
    UNSET,
    Alias,
    Array,
    Class,
    Closure,
    Pointer,
    Record,
    Scope,
    Store,
    Unknown,
    Value,
    pointer_to,
)

_DEEPEST = 12
_NON_OPENCL_STEPS = 3000  # for a function that has nothing to do with OpenCL


class Functions(Expressions):
    """Binds arguments to parameters, and runs bodies in frames of their own."""

    def __init__(self, unit: syntax.Unit) -> None:
        super().__init__(unit)
        self.defined: dict[str, list[Closure]] = {}
        self.entered: set[syntax.Function] = set()
        self.instances: dict[Class, Record] = {}  # the latest of each class
        self.too_long: set[syntax.Function] = set()

    @abstractmethod
    def uses_opencl(self, function: syntax.Function) -> bool: ...

    def instantiate(self, made: Class, call: Invocation) -> Value:
        """A new object of a class, set up by its constructor or else field by field."""
        instance = self.instances[made] = self.new_instance(made)
        constructor = made.slots.get("__init__" if self.is_python else made.name)
        if isinstance(constructor, Closure):
            self.call_closure(constructor._replace(receiver=instance), call)
        else:
            given = dict(zip((field.name for field in made.fields), call.arguments, strict=False))
            for name, value in (given | call.keywords).items():
                self.store(Pointer(instance, name), value)
        return instance

    def call_closure(self, closure: Closure, call: Invocation) -> Value:
        """The result of one of the program's own functions, which is run if that can be afforded."""
        function = self._overload(closure, call)
        if closure.receiver is None and isinstance(closure.scope, Class) and not self.is_python:
            closure = closure._replace(receiver=self._this())
        is_active = any(frame.function is function for frame in self.frames)
        if function is None or is_active or function in self.too_long or len(self.frames) > _DEEPEST:
            return self._skip_call(closure, call)
        if self.uses_opencl(function):
            return self.enter(function, closure, call)
        with self._step_budget(function):
            return self.enter(function, closure, call)
        return self._skip_call(closure, call)

    def _skip_call(self, closure: Closure, call: Invocation) -> Value:
        """Treat one of the program's own functions as unseen. It may also change globals, and wait."""
        self.forget_variables(self.globals)
        if any(map(self.uses_opencl, closure.overloads)):
            self.sight.lose_all()
            self.timeline.wait(ALL_COMMANDS)
        return call_unseen(replace(call, receiver=closure.receiver))

    def forget_variables(self, scope: Scope) -> None:
        """Make unknown the variables of a scope that are assigned more than once."""
        self.spend(len(self.unit.rewritten) >> 5)
        for name in sorted(name for name in self.unit.rewritten if name in scope.slots):
            self.forget(Pointer(scope, name))

    @contextmanager
    def _step_budget(self, function: syntax.Function) -> Iterator[None]:
        """Limit a call's steps. One that runs over is undone, and what it changed is forgotten."""
        limit, assumed, branches = self.step_limit, self.conditions, self.branches
        self.step_limit = min(limit, self.steps + _NON_OPENCL_STEPS)
        with self.checkpoint() as point:
            try:
                yield
            except OutOfStepsError:
                if self.steps > limit:
                    raise
                changed = self.old_values(point)
                self.undo(point)
                self.too_long.add(function)
                self.alive, self.conditions, self.branches, self.step_limit = True, assumed, branches, limit
                for store, key in changed:
                    self.forget(Pointer(store, key) if isinstance(key, str) else store)
            finally:
                self.step_limit = limit

    def _this(self) -> Value:
        this = self.lookup("this")
        return None if this is UNSET else self.pointee(this)

    def _overload(self, closure: Closure, call: Invocation) -> syntax.Function | None:
        """The only overload that takes this many arguments, if there is just one."""
        if len(closure.overloads) == 1:
            return closure.overloads[0]
        count = len(call.arguments)
        fitting = [
            function
            for function in closure.overloads
            if sum(p.default is None for p in function.parameters) <= count <= len(function.parameters)
        ]
        return fitting[0] if len(fitting) == 1 else None

    def enter(self, function: syntax.Function, closure: Closure, call: Invocation | None) -> Value:
        """Run a function's body. With no call, nothing is known of its arguments."""
        self.entered.add(function)
        receiver = closure.receiver
        outer = receiver if isinstance(receiver, Record) and not self.is_python else closure.scope
        scopes: list[Scope] = []

        def body() -> None:
            scope = Scope(outer.parent if self.is_python and isinstance(outer, Class) else outer)
            scopes.append(scope)
            self.frames.append(Frame(scope, function, call.at if call and call.name != "main" else None))
            try:
                self._bind(function, receiver, call)
                self.run(function.body)
            finally:
                self.frames.pop()

        result = self.region("return", body, _successful_exits if self.uses_opencl(function) else list)
        if self.is_python:
            for value in scopes[0].slots.values():
                self.release(value, result)
            return result
        if isinstance(result, Array) and result.is_automatic and result.created_at > scopes[0].created_at:
            self.returned_vector = result
            return result
        return Unknown() if result is None else self.convert(result, function.result, function.at)

    def _bind(self, function: syntax.Function, receiver: Value, call: Invocation | None) -> None:
        """Give the parameters of the running function their values."""
        scope, parameters = self.scope, list(function.parameters)
        if receiver is not None and self.is_python and parameters:
            scope.slots[parameters.pop(0).name] = receiver
        elif isinstance(receiver, Store):
            scope.slots["this"] = pointer_to(receiver)
        for position, parameter in enumerate(parameters):
            declared = parameter.type
            place = call.places[position] if call and position < len(call.places) else None
            if declared:
                decayed = declared._replace(pointers=declared.pointers + 1, lengths=())
                declared = scope.types[parameter.name] = decayed if declared.lengths else declared
            if declared and declared.reference and place and not declared.const:
                scope.slots[parameter.name] = Alias(place)
            else:
                value = self._argument(parameter, position, call) if call else Unknown(parameter.name)
                if call is None and function.name == "main" and parameter.name == "argc":
                    value = command_line.read_input(self, Unknown())
                scope.slots[parameter.name] = self._passed(value, declared, function.at)

    def _passed(self, value: Value, declared: syntax.CType | None, at: syntax.Range) -> Value:
        is_temporary = isinstance(value, Number) or (isinstance(value, Array) and value.kind == "tuple")
        return self.convert(
            value, declared._replace(reference=False) if declared and is_temporary else declared, at
        )

    def _argument(self, parameter: syntax.Parameter, position: int, call: Invocation) -> Value:
        uncounted = "*" in call.keywords or "**" in call.keywords
        if parameter.gathers == "*":
            rest, call.arguments = call.arguments[position:], call.arguments[:position]
            return Unknown() if uncounted else Array("tuple", rest)
        if parameter.gathers:
            return Unknown()
        value = call.get(position, parameter.name, UNSET)
        if value is not UNSET:
            return value
        return self.evaluate(parameter.default) if parameter.default and not uncounted else Unknown()


def _successful_exits(exits: list[Exit]) -> list[Exit]:
    """The returns of a function, less those that give up early with another status than the furthest."""
    best = max(reversed(exits), key=lambda path: len(path.changes))

    def fails(path: Exit) -> bool:
        if isinstance(best.value, (*HANDLES, Record, Pointer)):
            return is_null(path.value)
        status, good = (v.integer if isinstance(v, Number) else None for v in (path.value, best.value))
        if status is None or good not in (0, 1) or status == good:
            return False
        return status < 0 or (status in (0, 1) and len(path.changes) < len(best.changes))

    return [path for path in exits if not fails(path)]

"""Evaluates calls: follows the program's own functions, models known ones, and distrusts the rest."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from clwglint.host.evaluate.expressions import PLACES, Expressions
from clwglint.host.models import api_c, api_cpp, api_python, command_line, library_c, library_python, opencl
from clwglint.host.numbers import Number, compute
from clwglint.host.read import syntax
from clwglint.host.read.c_types import scalar_type
from clwglint.host.records import Buffer, Queue
from clwglint.host.state.machine import Frame, Invocation
from clwglint.host.state.ordering import ALL_COMMANDS
from clwglint.host.state.paths import HANDLES, Exit, OutOfStepsError, is_null
from clwglint.host.state.values import (
    TEXT,
    UNSET,
    Alias,
    Array,
    Class,
    Closure,
    External,
    FileContents,
    Kernel,
    Pointer,
    Program,
    Record,
    Scope,
    Store,
    Unknown,
    Value,
)
from clwglint.host.text import Text

_DEEPEST = 12
_NON_OPENCL_STEPS = 3000  # for a function that has nothing to do with OpenCL
_LOADER_PREFIX = re.compile(
    r"^(?:\w+_|::)(?=cl[A-Z])"
)  # as in my_clFinish, a pointer that is looked up at run time
_C_FUNCTIONS = api_c.FUNCTIONS | api_cpp.FUNCTIONS
_C_API = re.compile(r"cl[A-Z]\w+")


class Calls(Expressions):
    def __init__(self, unit: syntax.Unit) -> None:
        super().__init__(unit)
        self.defined: dict[str, list[Closure]] = {}
        self.entered: set[syntax.Function] = set()
        self.instances: dict[Class, Record] = {}  # the latest of each class
        self.opencl_calls: set[syntax.Range] = set()
        self.too_long: set[syntax.Function] = set()

    @abstractmethod
    def uses_opencl(self, function: syntax.Function) -> bool: ...

    def invocation(
        self,
        name: str,
        arguments: tuple[syntax.Expr, ...],
        at: syntax.Range,
        template: tuple[syntax.Expr, ...],
    ) -> Invocation:
        call = Invocation(self, name, at, [], [argument.at for argument in arguments], template=template)
        if self.unit.language != "c++" or any(isinstance(node, syntax.Spread) for node in arguments):
            call.arguments, whole = self.values(arguments)
            if not whole:
                call.keywords["*"] = Unknown()
            return call
        call.places = [self.place(node) if self._is_place(node) else None for node in arguments]
        for node, place in zip(arguments, call.places, strict=True):
            call.arguments.append(self.load(place, node.at) if place else self.evaluate(node))
        return call

    def _is_place(self, node: syntax.Expr) -> bool:
        return bool(self.find(node.name)) if isinstance(node, syntax.Name) else isinstance(node, PLACES)

    def _Call(self, node: syntax.Call) -> Value:
        receiver: Value = None
        holder, name = None, ""
        if isinstance(node.callee, syntax.Member):
            base, name = node.callee.base, node.callee.name
            holder = self.place(base) if not self.is_python and self._is_place(base) else None
            receiver = self.pointee(self.load(holder) if holder else self.evaluate(base))
            callee = self._method(receiver, node.callee)
        elif isinstance(node.callee, syntax.Name):
            name = node.callee.name if self.is_python else _LOADER_PREFIX.sub("", node.callee.name)
            callee = self.lookup(name) if not self._is_place(node.callee) else self.evaluate(node.callee)
        else:
            callee = self.evaluate(node.callee)
        call = self.invocation(name, node.arguments, node.at, node.template)
        call.receiver, call.holder = receiver, holder
        for keyword, argument in node.keywords:
            value = self.evaluate(argument)
            known = library_python.named_values(value) if keyword == "**" else {keyword: value}
            call.keywords.update(known or {keyword: value})
        return self.call(self.pointee(callee), call)

    def _method(self, receiver: Value, node: syntax.Member) -> Value:
        """What `receiver.name` calls, or `UNSET` for a method of a library's class."""
        if isinstance(receiver, External | Class):
            return self.member(receiver, node)
        if isinstance(receiver, Record | Unknown):
            owner = receiver.parent if isinstance(receiver, Record) else None
            if node.name in receiver.slots or (owner and node.name in owner.slots):
                return self.member(receiver, node)
        methods = api_python.METHODS if self.is_python else api_cpp.METHODS
        is_kernel = self.is_python and node.name not in methods and node.name != "all_kernels"
        return (
            self.member(receiver, node)
            if is_kernel and opencl.as_program(receiver) and not isinstance(receiver, FileContents)
            else UNSET
        )

    def call(self, callee: Value, call: Invocation) -> Value:
        if isinstance(callee, Record) and isinstance(callee.parent, Class):
            method = callee.parent.slots.get("__call__" if self.is_python else "operator()")
            callee = method._replace(receiver=callee) if isinstance(method, Closure) else callee
        if isinstance(callee, Closure):
            return self._call_closure(callee, call)
        if isinstance(callee, Class):
            return self._instantiate(callee, call)
        if isinstance(callee, External):
            call = replace(call, name=callee.path, receiver=None)
            if (converted := library_python.convert(callee, call)) is not None:
                return converted
        if handler := self._opencl_handler(callee, call):
            self.opencl_call_count += 1
            self.opencl_calls.add(call.at)
            return handler(call)
        return self._call_library(callee, call)

    def _opencl_handler(self, callee: Value, call: Invocation) -> Callable[[Invocation], Value] | None:
        """The model of this call, if it is one of OpenCL's."""
        functions, methods = (
            (api_python.FUNCTIONS, api_python.METHODS) if self.is_python else (_C_FUNCTIONS, api_cpp.METHODS)
        )
        if isinstance(call.get(0), api_cpp.EnqueueArgs) and call.name != "cl::EnqueueArgs":
            return partial(api_cpp.call_functor, callee)
        if call.name == "compile" and not isinstance(call.receiver, Program):
            return None  # many other classes have a method of this name
        if handler := (functions if call.receiver is None else methods).get(call.name):
            return handler
        if self.is_python:
            kernel = Unknown() if callee is UNSET and call.receiver is not None else callee
            return (
                partial(api_python.call_kernel, kernel)
                if api_python.looks_like_launch(kernel, call)
                else None
            )
        if isinstance(callee, (*HANDLES, Unknown)) and not call.arguments and call.receiver is None:
            # `queue()` gives the C handle of an object of the bindings.
            return (lambda _: callee) if isinstance(callee, HANDLES) or self._is_binding(call.name) else None
        return api_c.other_function if call.receiver is None and _C_API.fullmatch(call.name) else None

    def _is_binding(self, name: str) -> bool:
        place = self.find(name)
        declared = place and self.type_of(place)
        return bool(declared and declared.name.startswith("cl::"))

    def _call_library(self, callee: Value, call: Invocation) -> Value:
        library = library_python if self.is_python else library_c
        receiver, result = call.receiver, None
        if receiver is None:
            name = call.name.removeprefix("std::")
            if (handler := library.FUNCTIONS.get(name)) and not isinstance(callee, Kernel):
                return handler(call)
            if given := command_line.parsed_input(call):
                return given
            if not self.is_python and scalar_type(syntax.CType(name)) and len(call.arguments) == 1:
                return self.convert(call.get(0), syntax.CType(name), call.at)
        elif isinstance(receiver, Array):
            result = library.array_method(receiver, call)
        elif written := self.text_of(receiver):
            result = library.string_method(written, call)
        elif isinstance(receiver, Unknown):
            result = self._unknown_method(receiver, call)
        elif isinstance(receiver, Number) and call.name == "bit_length":
            result = compute(lambda value: int(value).bit_length(), receiver)
        return self.call_unknown(call) if result is None else result

    def _unknown_method(self, receiver: Unknown, call: Invocation) -> Value | None:
        if not self.is_python:
            return library_c.unknown_method(call)
        model = command_line.parser_method if self.has_no_arguments else command_line.note_option
        return (
            model(receiver, call)
            or api_python.download(receiver, call)
            or library_python.unknown_method(call)
        )

    def call_unknown(self, call: Invocation) -> Value:
        """Model a function that is out of sight. It may change what it reaches, and reads a kernel file."""
        given = [call.receiver, *call.arguments, *call.keywords.values()]
        file = next(filter(None, map(self.file_named, given)), None)
        marks = [mark for value in given if isinstance(value, Number) for mark in value.symbols]
        last = call.name.rpartition("::")[2]
        if self.is_python and library_python.reads_arrays(call.name):
            for value in given:
                self.use_memory(value, "read", call.at)
        elif not library_c.HARMLESS.fullmatch(last) and not call.name.startswith("time."):
            self._assume_side_effects(call, given, file)
        return file or Unknown(marks=marks)

    def _assume_side_effects(
        self, call: Invocation, given: Sequence[Value], file: FileContents | None
    ) -> None:
        """Wait for what an unseen function may wait for, and forget what it may change."""
        reached = [value for argument in given for value in self.reachable(argument)]
        opencl.may_wait(self, reached)
        if not call.name.startswith("std::"):
            self.sight.lose(self.sight.shared)
        is_own = call.receiver is None and "::" not in call.name and "." not in call.name
        has_hidden_queue = any(transfer.command.queue.span is None for transfer in self.timeline.transfers)
        if (is_own and not call.arguments) or (has_hidden_queue and not call.name.startswith("std::")):
            self.timeline.wait(ALL_COMMANDS)
        changed = [value for value in given if isinstance(value, Pointer | Array | Record)]
        if not call.name.startswith("cl::"):
            changed += [place for place in call.places if place and not isinstance(self.load(place), Unknown)]
        if call.holder and file and isinstance(call.receiver, Unknown):
            changed.append(call.holder)
        for value in changed:
            if self.text_of(self.pointee(value)) and not (
                file and self.text_of(self.pointee(value)) == Text("", ())
            ):
                continue
            self.forget(value)
            if file and isinstance(value, Array):
                self.write(value, TEXT, file)
            elif file and isinstance(value, Pointer) and self._takes_text(value):
                self.store(value, file)

    def _takes_text(self, place: Pointer) -> bool:
        declared = self.type_of(place)
        return not isinstance(self.load(place), Array | Record | Queue | Buffer) and not (
            declared and scalar_type(declared)
        )

    # The program's own functions

    def _instantiate(self, made: Class, call: Invocation) -> Value:
        instance = self.instances[made] = self.new_instance(made)
        constructor = made.slots.get("__init__" if self.is_python else made.name)
        if isinstance(constructor, Closure):
            self._call_closure(constructor._replace(receiver=instance), call)
        else:
            given = dict(zip((field.name for field in made.fields), call.arguments, strict=False))
            for name, value in (given | call.keywords).items():
                self.store(Pointer(instance, name), value)
        return instance

    def _call_closure(self, closure: Closure, call: Invocation) -> Value:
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
        return self.call_unknown(replace(call, receiver=closure.receiver))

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
        scope, parameters = self.scope, list(function.parameters)
        if receiver is not None and self.is_python and parameters:
            scope.slots[parameters.pop(0).name] = receiver
        elif isinstance(receiver, Store):
            cell = Record(None)
            cell.slots["value"] = receiver
            scope.slots["this"] = Pointer(cell, "value")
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

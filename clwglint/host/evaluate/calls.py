"""Evaluates calls: follows the program's own functions, models known ones, and distrusts the rest."""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from clwglint.host.evaluate.expressions import PLACES
from clwglint.host.evaluate.functions import Functions
from clwglint.host.models import (
    api_c,
    api_cpp,
    api_python,
    command_line,
    library_c,
    library_numpy,
    library_python,
)
from clwglint.host.models.unseen import call_unseen
from clwglint.host.numbers import Number, compute
from clwglint.host.read import syntax
from clwglint.host.read.c_types import scalar_type
from clwglint.host.state.machine import Invocation
from clwglint.host.state.paths import HANDLES
from clwglint.host.state.values import (
    UNSET,
    Array,
    Class,
    Closure,
    External,
    Kernel,
    Program,
    Record,
    Unknown,
    Value,
)

# As in my_clFinish, a pointer that is looked up at run time.
_LOADER_PREFIX = re.compile(r"^(?:\w+_|::)(?=cl[A-Z])")
_C_FUNCTIONS = api_c.FUNCTIONS | api_cpp.FUNCTIONS
_C_API = re.compile(r"cl[A-Z]\w+")


class Calls(Functions):
    """Decides what each call is a call of, and hands it to its model."""

    def __init__(self, unit: syntax.Unit) -> None:
        super().__init__(unit)
        self.opencl_calls: set[syntax.Range] = set()

    def invocation(
        self,
        name: str,
        arguments: tuple[syntax.Expr, ...],
        at: syntax.Range,
        template: tuple[syntax.Expr, ...],
    ) -> Invocation:
        """A call with these arguments evaluated. In C++, it also keeps the places that they name."""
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
        is_kernel = self.is_python and node.name not in api_python.METHODS and node.name != "all_kernels"
        return self.member(receiver, node) if is_kernel and isinstance(receiver, Program) else UNSET

    def call(self, callee: Value, call: Invocation) -> Value:
        """The result of a call: of the program's own code, of OpenCL, or of a library."""
        if isinstance(callee, Record) and isinstance(callee.parent, Class):
            method = callee.parent.slots.get("__call__" if self.is_python else "operator()")
            callee = method._replace(receiver=callee) if isinstance(method, Closure) else callee
        if isinstance(callee, Closure):
            return self.call_closure(callee, call)
        if isinstance(callee, Class):
            return self.instantiate(callee, call)
        if isinstance(callee, External):
            call = replace(call, name=callee.path, receiver=None)
            if (converted := library_numpy.convert(callee, call)) is not None:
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
            is_launch = api_python.looks_like_launch(kernel, call)
            return partial(api_python.call_kernel, kernel) if is_launch else None
        if isinstance(callee, (*HANDLES, Unknown)) and not call.arguments and call.receiver is None:
            # `queue()` gives the C handle of an object of the bindings.
            return (lambda _: callee) if isinstance(callee, HANDLES) or self._is_binding(call.name) else None
        return api_c.other_function if call.receiver is None and _C_API.fullmatch(call.name) else None

    def _is_binding(self, name: str) -> bool:
        place = self.find(name)
        declared = place and self.type_of(place)
        return bool(declared and declared.name.startswith("cl::"))

    def _call_library(self, callee: Value, call: Invocation) -> Value:
        """The result of a library's function or method, by its model if it has one."""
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
        return call_unseen(call) if result is None else result

    def _unknown_method(self, receiver: Unknown, call: Invocation) -> Value | None:
        if not self.is_python:
            return library_c.unknown_method(call)
        model = (
            command_line.argparse_with_defaults
            if self.has_no_arguments
            else command_line.argparse_with_any_input
        )
        return (
            model(receiver, call)
            or api_python.download(receiver, call)
            or library_python.unknown_method(call)
        )

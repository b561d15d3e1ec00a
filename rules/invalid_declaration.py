"""Parameters and variables that OpenCL C does not allow, in any version or in the one asked for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clwglint.findings import Finding, Level
from clwglint.ir import nodes as ir
from clwglint.ir.types import VOID, Array, Opaque, Pointer, Scalar, Space, Struct, Type, UnknownType, Vector
from clwglint.plugin import FileContext, Rule

_SHARED_SPACES = (Space.GLOBAL, Space.LOCAL, Space.CONSTANT)
_ACCESS = ("read_only", "write_only", "read_write")
_DEVICE_SIZED = ("bool", "size_t", "ptrdiff_t", "intptr_t", "uintptr_t")
_DEVICE_ONLY = ("event_t", "ndrange_t", "reserve_id_t")
_MOVE_LOCAL = "declare it in the outermost block of the kernel"


class _Fault(NamedTuple):
    message: str
    help: str
    level: Level = "error"


class InvalidDeclaration(Rule):
    name = "invalid-declaration"
    level = "error"

    def check_file(self, file: FileContext) -> Iterator[Finding]:
        is_1_x = file.build.version is not None and file.build.version < 200
        for variable in file.program.variables:
            yield from self._report(variable, _variable_fault(variable) or _program_fault(variable, is_1_x))
        for function in file.program.functions:
            returned = function.return_type
            if function.is_kernel and returned is not VOID and not isinstance(returned, UnknownType):
                message = f"kernel `{function.name}` returns `{returned}`, but a kernel must return void"
                advice = "declare it `void`, and store the result in a __global buffer"
                yield self.finding(message, function.span.at(), help=advice)
            for parameter in function.parameters:
                fault = _parameter_fault(parameter, is_1_x)
                if fault is None and function.is_kernel:
                    fault = _kernel_parameter_fault(parameter, is_1_x)
                yield from self._report(parameter, fault)
            outermost = {each.variable: each for each in function.body.statements if type(each) is ir.Declare}
            for variable in function.variables:
                if variable.qualifiers or not isinstance(variable.type, Scalar | Vector):
                    fault = _body_fault(variable, function, outermost.get(variable))
                    yield from self._report(variable, fault or _variable_fault(variable))

    def _report(self, variable: ir.Variable, fault: _Fault | None) -> Iterator[Finding]:
        if fault and ir.GUESSED not in variable.qualifiers:
            yield self.finding(fault.message, variable.span.at(), level=fault.level, help=fault.help)


def _access_fault(variable: ir.Variable) -> _Fault | None:
    access = next((name for name in _ACCESS if name in variable.qualifiers), None)
    kind = variable.type
    if access is None or (isinstance(kind, Opaque) and (kind.is_image or kind.name == "pipe")):
        return None
    return _Fault(
        f"`{variable.name}` is `{access}`, which is only for images and pipes",
        "write `const` instead" if access == "read_only" else f"remove `{access}`",
    )


def _image_fault(variable: ir.Variable) -> _Fault | None:
    kind = variable.type
    while isinstance(kind, Pointer | Array):
        kind = kind.target if isinstance(kind, Pointer) else kind.element
    if not isinstance(kind, Opaque) or not kind.is_image or (variable.is_parameter and kind is variable.type):
        return None
    message = f"`{variable.name}` is declared as `{variable.type}`, but an image can only be a parameter"
    return _Fault(message, f"pass each image as a plain `{kind}` parameter")


def _parameter_fault(parameter: ir.Variable, is_1_x: bool) -> _Fault | None:
    name, kind = parameter.name, parameter.type
    if space := next((space for space in _SHARED_SPACES if space in parameter.qualifiers), None):
        if isinstance(kind, Pointer) and kind.space in _SHARED_SPACES:
            advice = f"remove the `__{space}` after the `*`"
        elif isinstance(kind, Pointer):
            advice = f"move `__{space}` before the `*`, to say where it points"
        else:
            advice = f"remove `__{space}`" + ("" if isinstance(kind, Opaque) else ", or make it a pointer")
        return _Fault(f"parameter `{name}` is itself in `__{space}`, but every parameter is private", advice)
    if is_1_x and "read_write" in parameter.qualifiers and isinstance(kind, Opaque):
        advice = "build with -cl-std=CL2.0, or read one image and write another"
        return _Fault(f"`{name}` is `read_write`, which needs OpenCL C 2.0", advice)
    return _image_fault(parameter) or _access_fault(parameter)


def _kernel_parameter_fault(parameter: ir.Variable, is_1_x: bool) -> _Fault | None:
    name, kind = parameter.name, parameter.type
    if isinstance(kind, Pointer):
        return _pointer_fault(parameter, kind, is_1_x)
    banned = _banned_type(kind, is_1_x, set())
    if banned is None:
        return None
    subject = f"kernel parameter `{name}` {'is' if banned is kind else 'holds'} a `{banned}`"
    if str(banned) in _DEVICE_SIZED:
        fixed = {"bool": "int", "ptrdiff_t": "long", "intptr_t": "long"}.get(str(banned), "ulong")
        return _Fault(
            f"{subject}, whose size the host cannot know", f"use a fixed-size type such as `{fixed}`"
        )
    if isinstance(banned, Pointer):
        return _Fault(f"{subject}, which needs OpenCL C 2.0", "pass the buffer as a parameter of its own")
    return _Fault(f"{subject}, which the host cannot pass", "make it a variable of the kernel")


def _pointer_fault(parameter: ir.Variable, pointer: Pointer, is_1_x: bool) -> _Fault | None:
    subject = f"kernel parameter `{parameter.name}`"
    if pointer.space not in _SHARED_SPACES:
        fault = "points to private memory" if pointer.space is Space.PRIVATE else "names no address space"
        advice = "make it point to `__global`, `__constant` or `__local` memory"
        if ir.ELIDED in parameter.qualifiers:
            advice += "; if the part that the preprocessor removed does so, pass the -D that keeps it"
            return _Fault(f"{subject} {fault}, with these build options", advice, "warning")
        return _Fault(f"{subject} {fault}", advice)
    if is_1_x and isinstance(pointer.target, Pointer):
        advice = "pass one flat buffer and offsets into it"
        return _Fault(f"{subject} is a pointer to a pointer, which needs OpenCL C 2.0", advice)
    return None


def _banned_type(kind: Type, is_1_x: bool, seen: set[Struct]) -> Type | None:
    """The type, or the first within it, that the host cannot pass by value."""
    while isinstance(kind, Array):
        kind = kind.element
    if not isinstance(kind, Struct):
        is_banned = is_1_x if isinstance(kind, Pointer) else str(kind) in _DEVICE_SIZED + _DEVICE_ONLY
        return kind if is_banned else None
    if kind in seen:
        return None
    seen.add(kind)
    return next(filter(None, (_banned_type(member.type, is_1_x, seen) for member in kind.fields)), None)


def _variable_fault(variable: ir.Variable) -> _Fault | None:
    """The fault of a variable that would be one wherever it was declared."""
    if variable.runtime_length is None:
        return _image_fault(variable) or _access_fault(variable)
    advice = "use a constant, or one given with -D"
    if variable.space is Space.LOCAL:
        advice += ", or take a `__local` pointer parameter that the host sizes"
    return _Fault(
        f"the length of `{variable.name}`, `{variable.runtime_length.text}`, is not a constant", advice
    )


def _program_fault(variable: ir.Variable, is_1_x: bool) -> _Fault | None:
    """The fault of a variable at program scope."""
    if variable.space is Space.LOCAL:
        return _Fault(f"`__local` variable `{variable.name}` is declared outside any kernel", _MOVE_LOCAL)
    if variable.space is Space.GLOBAL and is_1_x:
        advice = "make it `__constant` with a value if nothing writes it, or else pass a buffer to the kernel"
        return _Fault(f"`{variable.name}` is a program-scope variable, which needs OpenCL C 2.0", advice)
    return _constant_fault(variable, variable.initializer)


def _constant_fault(variable: ir.Variable, initializer: ir.Expr | None) -> _Fault | None:
    if initializer or "constant" not in variable.qualifiers or "extern" in variable.qualifiers:
        return None
    advice = "give it a value here, or pass it as a `__constant` buffer"
    return _Fault(f"`__constant` variable `{variable.name}` has no initialiser", advice)


def _body_fault(variable: ir.Variable, function: ir.Function, outermost: ir.Declare | None) -> _Fault | None:
    """The fault of a variable in a function. `outermost` is its declaration, unless that is nested."""
    if variable.space is Space.GLOBAL and variable.qualifiers.isdisjoint(("static", "extern")):
        message = f"`__global` variable `{variable.name}` is declared inside a function"
        return _Fault(message, "remove `__global`, or pass a buffer to the kernel")
    if variable.space not in (Space.LOCAL, Space.CONSTANT):
        return None
    if variable.space is Space.CONSTANT:
        return _constant_fault(variable, outermost.initializer) if outermost else None
    subject = f"`__local` variable `{variable.name}`"
    if not function.is_kernel and not function.is_guessed:
        message = f"{subject} is declared in `{function.name}`, which is not a kernel"
        return _Fault(message, f"{_MOVE_LOCAL}, and pass a pointer to it")
    if outermost is None:
        return _Fault(f"{subject} is declared in a nested block", _MOVE_LOCAL)
    if outermost.initializer:
        return _Fault(f"{subject} has an initialiser", "let one work-item assign it, then call a barrier")
    return None

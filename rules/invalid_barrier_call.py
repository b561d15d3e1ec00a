"""A barrier or a fence with missing or impossible flags."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TypeAlias

from clwglint.findings import Finding
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE, Kind
from clwglint.ir.folding import constant_value
from clwglint.ir.named_types import ENUMERATORS
from clwglint.ir.types import Scalar, UnknownType
from clwglint.ir.walk import walk
from clwglint.plugin import FileContext, Rule

_FLAGS = ("CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_IMAGE_MEM_FENCE")
_PASS_FLAGS = "pass CLK_LOCAL_MEM_FENCE, CLK_GLOBAL_MEM_FENCE, or both joined with `|`"
_SCOPES = {value for name, value in ENUMERATORS.items() if name.startswith("memory_scope")}


_Fault: TypeAlias = tuple[str, str]  # the message and the help


class InvalidBarrierCall(Rule):
    name = "invalid-barrier-call"
    level = "error"

    def check_file(self, file: FileContext) -> Iterator[Finding]:
        for function in file.program.functions:
            for call in function.builtin_calls:
                if call.builtin.kind not in (Kind.BARRIER, Kind.FENCE):
                    continue
                error = _wrong_count(call) or _impossible_flags(call, file) or _impossible_scope(call, file)
                if fault := error or _likely_slip(call.arguments[0]):
                    message, advice = fault
                    level = self.level if error else "warning"
                    yield self.finding(message, call.span.at(), level=level, help=advice)


def _is_undefined(argument: ir.Expr) -> bool:
    return any(isinstance(node, ir.UnknownName | ir.UnknownCall) for node in walk(argument))


def _wrong_count(call: ir.BuiltinCall) -> _Fault | None:
    name, given = call.builtin.name, len(call.arguments)
    if given == 0:
        return f"`{name}` is called with no flags", _PASS_FLAGS
    if name == "atomic_work_item_fence":
        # An undefined macro may stand for several arguments.
        if given == 3 or (given < 3 and any(map(_is_undefined, call.arguments))):
            return None
        return f"`{name}` takes 3 arguments, but is given {given}", "pass the flags, an order and a scope"
    takes_scope = call.builtin.kind is Kind.BARRIER and name != "barrier"
    if given <= 1 + takes_scope:
        return None
    takes = "the flags and a scope" if takes_scope else "only the flags"
    are_flags = all(argument.span.macro in _FLAGS for argument in call.arguments)
    advice = "join the flags with `|`, not a comma" if are_flags else f"pass {takes}"
    if name == "barrier" and given == 2 and not are_flags:
        advice += "; for a scope as well, call work_group_barrier(), from OpenCL C 2.0"
    return f"`{name}` takes {takes}, but is given {given} arguments", advice


def _impossible_flags(call: ir.BuiltinCall, file: FileContext) -> _Fault | None:
    name, flags = call.builtin.name, call.arguments[0]
    if isinstance(flags.type, UnknownType) or _is_undefined(flags):
        return None
    if not isinstance(flags.type, Scalar) or flags.type.is_float:
        return f"the flags of `{name}` must be an integer, not `{flags.type}`", _PASS_FLAGS
    value = constant_value(flags, file.program.constants)
    if not isinstance(value, int):
        return None
    if value & ~(LOCAL_FENCE | GLOBAL_FENCE | IMAGE_FENCE):
        return f"the flags of `{name}` are {value}, which is no combination of fence flags", _PASS_FLAGS
    if value == 0 and name == "atomic_work_item_fence":
        return f"`{name}` is undefined with flags of 0", _PASS_FLAGS
    if value & IMAGE_FENCE and (file.build.version or 200) < 200:
        return "CLK_IMAGE_MEM_FENCE needs OpenCL C 2.0", f"build with -cl-std=CL2.0, or {_PASS_FLAGS}"
    return None


def _impossible_scope(call: ir.BuiltinCall, file: FileContext) -> _Fault | None:
    if len(call.arguments) != 2:
        return None
    flags, scope = (constant_value(argument, file.program.constants) for argument in call.arguments)
    if call.arguments[1].span.macro in _FLAGS:
        return f"`{call.builtin.name}` is given a flag as its scope", "join the flags with `|`, not a comma"
    if scope is not None and scope not in _SCOPES:
        return f"{scope} is not a memory scope", "pass memory_scope_work_group, or leave the scope out"
    if isinstance(flags, int) and flags & IMAGE_FENCE and scope == ENUMERATORS["memory_scope_all_devices"]:
        return "an image fence cannot reach all devices", "pass memory_scope_work_group"
    return None


def _likely_slip(flags: ir.Expr) -> _Fault | None:
    """Flags that compile, or may with some -D, but can hardly be what was meant."""
    if isinstance(flags, ir.IntLiteral) and (joined := flags.folded_from):
        names = {joined.left.span.macro, joined.right.span.macro}
        if len(names) == 2 and names.issubset(_FLAGS):
            effect = "only local memory" if flags.value else "no memory"
            return (
                f"flags joined with `{joined.op}` give {flags.value}, which fences {effect}",
                "join them with `|`",
            )
    for node in walk(flags):
        if isinstance(node, ir.UnknownName) and node.name.upper().startswith(("CLK_", "CL_")):
            meant = next((flag for flag in _FLAGS if flag.split("_")[1] in node.name.upper()), None)
            return f"`{node.name}` is not a fence flag", f"write {meant}" if meant else _PASS_FLAGS
    return None

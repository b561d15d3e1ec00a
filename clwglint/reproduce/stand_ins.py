"""Macros that stand in for what Oclgrind or a .sim file lacks: images, sub-groups, `half`, some built-ins.

They change what a kernel computes, but seldom which memory it touches. The search replays the source with
them in place, so a fault that needs the real thing is not passed off as reproduced.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import NamedTuple

from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import SCALARS, VOID, Opaque, Pointer, Type, Vector
from clwglint.plugin.context import KernelContext
from clwglint.reproduce.witnesses import NoReproduction

# As of Oclgrind 21.10: sub-groups, collectives, the atomics of OpenCL C 2.0, pipes, queues and extensions.
_LACKING = re.compile(
    r".*(?:sub_group|_pipe|enqueue_)|work_group_(?!barrier$)|(?:intel|amd|arm|qcom|dot|bitfield)_"
    r"|async_.*(?:_[23]D|fence)|atomic_(?:load|store|init|exchange|compare_|fetch_|flag_|work_item_)"
)
_ITEM = "(get_local_id(0) + get_local_size(0) * (get_local_id(1) + get_local_size(1) * get_local_id(2)))"
_COUNT = "((get_local_size(0) * get_local_size(1) * get_local_size(2) + {width} - 1) / {width})"
_SUB_GROUP_QUERIES = {
    "get_sub_group_id": _ITEM + " / {width}",
    "get_sub_group_local_id": _ITEM + " % {width}",
    "get_sub_group_size": "{width}",
    "get_max_sub_group_size": "{width}",
    "get_num_sub_groups": _COUNT,
    "get_enqueued_num_sub_groups": _COUNT,
}
_ACCESS = ("read_only", "write_only", "read_write")
_WIDTHS = ("", "2", "3", "4", "8", "16")
_IMAGE_SIDE = 256
_HALF_LITERAL = r"((?:\b\d+\.\d*|\.\d+|\b\d+(?=[eE]))(?:[eE][+-]?\d+)?)[hH]\b"
_SAMPLER = r"(?:\b(?:__constant|constant|const|static)\s+)*\bsampler_t(?:\s+const)?\s+(\w+)\s*=([^;]*);"


class StandIns(NamedTuple):
    macros: dict[str, str]  # bodies, by name and parameters
    replaced: list[str]  # for the user: "images", "sub_group_reduce_add"

    def applied_to(self, text: str) -> str:
        """The source with the macros before it, and the literals changed that no macro can reach."""
        if "half" in self.macros:
            text = re.sub(_HALF_LITERAL, r"\1f", text)
        if "sampler_t" in self.macros:
            text = re.sub(_SAMPLER, r"enum { \1 =\2 };", text)
        lines = [f"// Stand-ins for {', '.join(self.replaced)}."] if self.macros else []
        for head, body in self.macros.items():
            lines += (f"#undef {head.partition('(')[0]}", f"#define {head} {body}".rstrip())
        return "".join(f"{line}\n" for line in lines) + text


def stand_ins_for(kernel: KernelContext, sub_group_size: int) -> StandIns:
    """Raises `NoReproduction` for what nothing can stand in for, such as a sub-group's barrier."""
    macros: dict[str, str] = {}
    replaced = []
    types = [
        each.type for function in kernel.program.used_by(kernel.function) for each in function.parameters
    ]
    if opaque := [each.name for each in types if isinstance(each, Opaque) and each.name != "event_t"]:
        if other := next((name for name in opaque if not name.startswith(("image", "sampler"))), None):
            raise NoReproduction(f"a .sim file cannot pass a {other}")
        macros |= dict.fromkeys((*opaque, "sampler_t"), "int")
        macros |= {prefix + word: "" for word in _ACCESS for prefix in ("", "__")}
        replaced.append("images")
    if has_half := any(_is_half(node.type) for node in kernel.nodes if isinstance(node, ir.Expr)):
        macros |= {f"half{width}": f"float{width}" for width in _WIDTHS}
        replaced.append("half")
    for call in kernel.builtin_calls:
        name = call.builtin.name
        if _LACKING.match(name):
            macros.update([_lacking_builtin(call, sub_group_size)])
            replaced.append("sub-groups" if "sub_group" in name else name)
        elif "_image" in name:
            macros.update([_constant(call, _IMAGE_SIDE if name.startswith("get_") else 1)])
        elif has_half:
            macros.update(_on_floats(call))
    return StandIns(macros, list(dict.fromkeys(replaced)))


def _is_half(type_: Type) -> bool:
    return (type_.element if isinstance(type_, Vector) else type_) is SCALARS["half"]


def _constant(call: ir.BuiltinCall, value: int = 1) -> tuple[str, str]:
    """A macro that evaluates the arguments, since the fault may be in one of them, and gives a constant."""
    result = "" if call.type is VOID else f", ({call.type}){value}"
    return f"{call.builtin.name}(...)", f"((void)(__VA_ARGS__){result})"


def _lacking_builtin(call: ir.BuiltinCall, sub_group_size: int) -> tuple[str, str]:
    name, arguments = call.builtin.name, call.arguments
    if name in _SUB_GROUP_QUERIES:
        return f"{name}()", f"((uint)({_SUB_GROUP_QUERIES[name].format(width=sub_group_size)}))"
    takes_values = arguments and not any(isinstance(each.type, Pointer) for each in arguments)
    if takes_values and call.builtin.kind is Kind.PURE:
        return _constant(call)
    if takes_values and call.builtin.kind is Kind.COLLECTIVE and "sub_group" in name:
        return (f"{name}(x, ...)", "(x)") if call.type == arguments[0].type else _constant(call)
    raise NoReproduction(f"Oclgrind lacks {name}")


def _on_floats(call: ir.BuiltinCall) -> Iterator[tuple[str, str]]:
    """The macro, if any, that a built-in needs once `half` means `float`."""
    name = call.builtin.name
    if name.startswith("convert_half"):
        yield name, name.replace("half", "float")
    elif name.startswith("as_") and any(_is_half(each.type) for each in (call, *call.arguments)):
        yield _constant(call)
    elif match := re.match(r"v(load|store)a?_half(\d*)", name):
        if match[2]:
            yield name, f"v{match[1]}{match[2]}"
        else:
            yield (
                (f"{name}(i, p)", "(p)[i]") if match[1] == "load" else (f"{name}(x, i, p)", "((p)[i] = (x))")
            )

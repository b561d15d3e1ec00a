"""Unsafe fixes at the head of a kernel: declare its group size, or clear its local memory."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from clwglint.findings import Fix
from clwglint.ir import nodes as ir
from clwglint.ir.types import Array, Pointer, Scalar, Type, Vector
from clwglint.plugin import KernelContext, Rule
from clwglint.plugin.editing.layout import Layout
from clwglint.plugin.editing.spans import insert_code

from ._barrier_fixes import barrier_call
from ._spots import Spot, fresh_name


def size_attribute(size: Sequence[object]) -> str:
    return f"__attribute__((reqd_work_group_size({', '.join(map(str, size))})))"


def declared_size(rule: Rule, kernel: KernelContext, size: Sequence[int]) -> Fix | None:
    """The fix that gives a kernel `reqd_work_group_size`."""
    source, start, _, macro = kernel.function.span
    if macro or "reqd_work_group_size" in kernel.function.attributes:
        return None
    code = Layout(source).code
    void = re.search(r"\bvoid\s+$", code[max(start - 200, 0) : start])
    attribute = size_attribute(size)
    return rule.fix(
        f"add {attribute}", insert_code(source, start - len(void[0] if void else ""), f"{attribute} ")
    )


def zero_fills(rule: Rule, kernel: KernelContext, variable: ir.Variable) -> Iterator[Fix | None]:
    """The fix that has the group fill a `__local` variable with zeros, soon after it is declared."""
    statements = kernel.function.body.statements
    declared = (
        at for at, each in enumerate(statements) if type(each) is ir.Declare and each.variable is variable
    )
    at = next(declared, -1 if variable in kernel.function.parameters else None)
    if at is None or not (lines := _zeroing_lines(kernel, variable)):
        return
    last = at
    while last + 1 < len(statements) and type(statements[last + 1]) is ir.Declare:
        last += 1
    barrier = barrier_call(kernel, ["CLK_LOCAL_MEM_FENCE"])
    for index in dict.fromkeys((last, at)):
        spot = Spot(statements[max(index, 0)], is_after=index >= 0)
        if spot.is_reached_by_all(kernel):
            yield rule.fix(
                f"fill {variable.name} with zeros first", spot.insert(kernel, *lines, f"{barrier};")
            )


def _zeroing_lines(kernel: KernelContext, variable: ir.Variable) -> list[str]:
    """The lines that clear a variable. An argument's size is unknown, so each item clears one element."""
    item, items = "get_local_id(0)", "get_local_size(0)"
    for dimension in range(1, _dimensions(kernel)):
        item += f" + get_local_id({dimension}) * {items}"
        items += f" * get_local_size({dimension})"
    name, kind, body = variable.name, variable.type, kernel.function.body.span
    if isinstance(kind, Pointer):
        return [f"{name}[{item}] = 0;"] if variable.is_parameter and _is_number(kind.target) else []
    layout, index = Layout(body.source), fresh_name(body.source, "at")
    step = layout.step(layout.next_code(body.start + 1))
    if _is_number(kind):
        return [f"if ({item} == 0)", f"{step}{name} = 0;"]
    count, elements = f"sizeof({name})", f"((__local char *)&{name})"
    if isinstance(kind, Array) and _is_number(kind.element):
        count, elements = f"sizeof({name}) / sizeof({name}[0])", name
    return [
        f"for (size_t {index} = {item}; {index} < {count}; {index} += {items})",
        f"{step}{elements}[{index}] = 0;",
    ]


def _dimensions(kernel: KernelContext) -> int:
    """How many dimensions the launch or the code shows the group to have."""
    asked = [
        call.arguments[0]
        for call in kernel.builtin_calls
        if call.builtin.name == "get_local_id" and call.arguments
    ]
    used = [each.value if type(each) is ir.IntLiteral else 2 for each in asked]
    used += (dimension for dimension, size in enumerate(kernel.local_size or ()) if size > 1)
    return min(max(used, default=0), 2) + 1


def _is_number(kind: Type) -> bool:
    return isinstance(kind, Scalar | Vector)

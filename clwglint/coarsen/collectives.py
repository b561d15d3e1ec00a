"""The code that gives every item its result of a `work_group_*` function."""

from __future__ import annotations

from math import prod

from clwglint.coarsen.draft import Draft
from clwglint.coarsen.item_macros import ItemMacros
from clwglint.ir import nodes as ir

_COMBINED = {
    "add": "{} + {}",
    "mul": "{} * {}",
    "min": "min({}, {})",
    "max": "max({}, {})",
    "logical_and": "{} && {}",
    "logical_or": "{} || {}",
    "logical_xor": "!{} != !{}",
    "and": "{} & {}",
    "or": "{} | {}",
    "xor": "{} ^ {}",
    "all": "{} && {}",
    "any": "{} || {}",
}


def collective_lines(
    draft: Draft, macros: ItemMacros, call: ir.BuiltinCall, arguments: list[str], result: str
) -> list[str]:
    """Statements that fill the array `result`. The first argument is an array too; a tab is one level."""
    name, item, values = call.builtin.name, macros.item, arguments[0]
    total = draft.fresh("total")
    spread = f"{macros.each} {result}[{item}] = {total};"
    if name == "work_group_broadcast":
        return [*_broadcast(draft, macros, call, arguments, total), spread]
    operation = next(each for each in _COMBINED if name.endswith(f"_{each}"))
    combined = _COMBINED[operation].format
    if "scan" not in name:
        return [
            f"{call.type} {total} = {values}[0];",
            f"{macros.each} if ({item} > 0) {total} = {combined(total, f'{values}[{item}]')};",
            f"{total} = {name}({total});",
            spread,
        ]
    # Spare items come last in the group, so nothing that they add reaches a real one.
    own, part, whole = draft.fresh("own"), draft.fresh("part"), draft.fresh("whole")
    index = item if macros.sizes.divides else f"{macros.is_played} ? {item} : 0"
    return [
        f"{call.type} {total} = 0;",
        f"for (int {item} = 0; {item} < {macros.count}; {item}++) {{",
        f"\tconst {call.type} {own} = {values}[{index}];",
        f"\tconst {call.type} {part} = {name}({own});",
        f"\tconst {call.type} {whole} = work_group_reduce_{operation}({own});",
        f"\t{result}[{item}] = {item} == 0 ? {part} : {combined(total, part)};",
        f"\t{total} = {item} == 0 ? {whole} : {combined(total, whole)};",
        "}",
    ]


def _broadcast(
    draft: Draft, macros: ItemMacros, call: ir.BuiltinCall, arguments: list[str], total: str
) -> list[str]:
    (old, new), sender = macros.sizes, draft.fresh("sender")
    place = " + ".join(
        f"{prod(old[:d])} * " * (d > 0) + f"(size_t)({at})" for d, at in enumerate(arguments[1:])
    )
    dimensions = max([len(arguments) - 1, *(d + 1 for d in range(3) if new[d] > 1)])
    ids = [sender + f" / {prod(new[:d])}" * (d > 0) + f" % {new[d]}" for d in range(dimensions)]
    value = f"{arguments[0]}[{sender} / {prod(new)}]"
    return [
        f"const size_t {sender} = {place};",
        f"const {call.type} {total} = work_group_broadcast({value}, {', '.join(ids)});",
    ]

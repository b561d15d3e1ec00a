"""Wording shared by the rules that read a trace: work-items, launches and guesses."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from clwglint.analysis.tracing.facts import Item, Scenario, WitnessAccess
from clwglint.devices.wording import join_words
from clwglint.findings import Level, Location
from clwglint.launch import Shape, as_shape, format_size
from clwglint.plugin import KernelContext

_MOST_ARGUMENTS = 6
_DONE = {
    "read": "read",
    "write": "written",
    "atomic": "updated atomically",
    "copy from": "read",
    "copy to": "written",
}


def level_of(scenario: Scenario) -> Level:
    """An error if the scenario rests on no guess, and otherwise a warning."""
    return "error" if scenario.certain else "warning"


def unless_full_groups(scenario: Scenario) -> str:
    """The end of a message about a fault that needs a partly idle group; empty for any other."""
    if not scenario.ragged:
        return ""
    names = [name for name, _ in scenario.ragged[:_MOST_ARGUMENTS]]
    are_multiples = "is a multiple" if len(names) == 1 else "are multiples"
    return f", unless {join_words(names)} {are_multiples} of the group size"


def _coordinates(ids: Shape, extent: Shape) -> str:
    """`3` or `(3, 1)`: an id in as many dimensions as the extent uses."""
    rank = max((d + 1 for d in range(3) if extent[d] > 1), default=1)
    return str(ids[0]) if rank == 1 else f"({', '.join(map(str, ids[:rank]))})"


def item_name(item: Item, scenario: Scenario, with_group: bool = False) -> str:
    """`3`, `(3, 1)` or `3 of group 2`."""
    name = _coordinates(item.local_id, scenario.local_size)
    if not with_group and (scenario.global_size is None or not any(item.group)):
        return name
    return f"{name} of group {group_name(item, scenario)}"


def group_name(item: Item, scenario: Scenario) -> str:
    totals = zip(scenario.global_size or scenario.local_size, scenario.local_size, strict=True)
    return _coordinates(item.group, as_shape([-(-total // size) for total, size in totals]))


def assignments(values: Iterable[tuple[str, float]]) -> str:
    """`n = 4, i = 1`, for the first few values."""
    shown = [
        f"{name} = {value:g}" if isinstance(value, float) else f"{name} = {value}" for name, value in values
    ]
    return ", ".join(shown[:_MOST_ARGUMENTS]) + (", ..." if len(shown) > _MOST_ARGUMENTS else "")


def access_at(
    access: WitnessAccess, scenario: Scenario, with_group: bool = False, remark: str = ""
) -> Location:
    """The place of an access, labelled with who makes it and in which pass."""
    who = f"item {item_name(access.item, scenario, with_group)}"
    if access.action.startswith("copy"):
        who = "this copy"
    counters = f" ({assignments(access.counters)})" if access.counters else ""
    return access.node.span.at(f"{_DONE[access.action]} by {who}{counters}{remark}")


def calls_to(*accesses: WitnessAccess) -> Iterator[Location]:
    calls = dict.fromkeys(call for access in accesses for call in access.calls)
    return (call.span.at(f"{call.function.name} is called here") for call in calls)


def launch_evidence(kernel: KernelContext, scenario: Scenario) -> dict[str, str]:
    """The launch behind a finding, and each part of it that is a guess."""
    known, guessed = [], []
    local = f"local size {format_size(scenario.local_size)}"
    if kernel.local_size:
        known.append(f"{local}, from {kernel.local_size_origin}")
    else:
        guessed.append(local)
    if scenario.global_size:
        parts = known if kernel.launch.global_size else guessed
        parts.append(f"global size {format_size(scenario.global_size)}")
    if scenario.given:
        known.append(assignments(scenario.given))
    known += (f"{later.name} is the same buffer as {first.name}" for later, first in kernel.aliases.items())
    if scenario.guessed:
        guessed.append(assignments(scenario.guessed))
    if scenario.sub_group_size:
        guessed.append(f"sub-groups of {scenario.sub_group_size}")
    if scenario.guessed_data:
        guessed.append("the contents of buffers")
    return {label: "; ".join(parts) for label, parts in (("launch", known), ("guessed", guessed)) if parts}

"""`clwglint limits` for several kernels: one row each, with those that do not fit first."""

from __future__ import annotations

import os
from collections.abc import Sequence
from math import inf

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.text import Text

from clwglint.devices.wording import format_memory
from clwglint.launch import format_size
from clwglint.report.devices import new_table
from clwglint.report.escape import printable
from clwglint.report.limits import KernelLimits, Target
from clwglint.report.limits_command import command_text
from clwglint.report.terminal import cell_width

VERDICT_COLOURS = {"does not fit": "red", "at risk": "yellow", "fits": "green"}  # the worst first
_HEADINGS = ("kernel", "place", "verdict", "group", "largest", "local memory")
_GAP = 2


def kernel_rows(kernels: Sequence[KernelLimits], width: int) -> RenderableType:
    """A table, or a list where that would be cramped; then what to change in each that does not fit."""
    ordered = sorted(kernels, key=lambda kernel: [-_count(kernel, verdict) for verdict in VERDICT_COLOURS])
    rows = [_cells(kernel, kernels) for kernel in ordered]
    colours = [VERDICT_COLOURS[worst_target(kernel).verdict] for kernel in ordered]
    parts = [_table(rows, colours, width) or _list(rows, colours)]
    for kernel, (name, place, *_) in zip(ordered, rows, strict=True):
        target = worst_target(kernel)
        if target.verdict == "does not fit" or target.knob or target.coarsen_command:
            lines = ["; ".join(target.reasons), f"help: {'; '.join(target.advice)}"]
            parts += "", Text.assemble((name, "bold"), printable(f"  {place}, on {target.device}"))
            parts += [Padding.indent(printable(line), _GAP) for line in lines]
            parts += [command_text(target.coarsen_command, width)] if target.coarsen_command else []
    return Group(*parts)


def _table(rows: list[tuple[str, ...]], colours: list[str], width: int) -> RenderableType | None:
    """The rows with their places, or else with only their files' names; None if neither fits."""
    for shown in rows, [(name, os.path.basename(place), *rest) for name, place, *rest in rows]:
        columns = zip(_HEADINGS, *shown, strict=True)
        if sum(max(map(cell_width, column)) + _GAP for column in columns) <= width:
            table = new_table(*_HEADINGS)
            for (name, place, verdict, *figures), colour in zip(shown, colours, strict=True):
                table.add_row(name, place, Text(verdict, colour), *figures)
            return table
    return None


def _list(rows: list[tuple[str, ...]], colours: list[str]) -> RenderableType:
    parts: list[RenderableType] = []
    for (name, place, verdict, group, largest, memory), colour in zip(rows, colours, strict=True):
        summary = Text.assemble((verdict, colour), f": group {group}, largest {largest}, memory {memory}")
        parts += Text.assemble((name, "bold"), f"  {place}"), Padding.indent(summary, _GAP)
    return Group(*parts)


def worst_target(kernel: KernelLimits) -> Target:
    """Of the targets with the worst verdict, the one that gives the smallest group."""
    return min(kernel.targets, key=_gravity)


def _count(kernel: KernelLimits, verdict: str) -> int:
    return sum(target.verdict == verdict for target in kernel.targets)


def _gravity(target: Target) -> tuple[int, float]:
    return list(VERDICT_COLOURS).index(target.verdict), target.largest_group or inf


def _cells(kernel: KernelLimits, kernels: Sequence[KernelLimits]) -> tuple[str, ...]:
    builds = [other.defines for other in kernels if (other.path, other.name) == (kernel.path, kernel.name)]
    own = [f"-D{define}" for define in kernel.defines if not all(define in build for build in builds)]
    target, tie = worst_target(kernel), kernel.size_assumption
    alike = _count(kernel, target.verdict)
    size = kernel.local_size or (tie.size if tie and tie.kind != "power of two" else None)
    bound = (
        {"at most": "up to ", "at least": "from "}.get(tie.kind, "") if tie and not kernel.local_size else ""
    )
    memory = format_memory(kernel.local_memory_bytes)
    return (
        printable(" ".join((kernel.name, *own))),
        printable(f"{kernel.path}:{kernel.line}"),
        target.verdict + (f" on {alike} of {len(kernel.targets)}" if len(kernel.targets) > 1 else ""),
        bound + format_size(size) if size else "not given",
        "unknown" if target.largest_group is None else str(target.largest_group),
        memory
        if kernel.local_memory_is_complete
        else f"over {memory}"
        if kernel.local_memory_bytes
        else "not given",
    )

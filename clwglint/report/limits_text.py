"""`clwglint limits` for people: for each kernel, what it needs and then a table of its targets."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from math import prod

from rich.console import Group, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from clwglint.devices.wording import format_bytes, join_words
from clwglint.launch import format_size
from clwglint.report.devices import draw, new_table
from clwglint.report.escape import printable
from clwglint.report.limits import KernelLimits, Limits, LocalArgument, Storage, Target, Tie
from clwglint.report.limits_command import command_text
from clwglint.report.limits_rows import VERDICT_COLOURS, kernel_rows
from clwglint.report.summary import count
from clwglint.report.terminal import cell_width

_INDENT = 2
_LEAST_WHY = 30  # columns; with fewer left over, the reasons go below each verdict
_VERDICT_AND_GROUP = 28  # columns, with the gaps
_ABOUT_KNOBS = (
    "A macro's new value ran clean, but its results were not compared with the old one's. "
    "Give the host the same value."
)
_ABOUT_ROWS = "--kernel NAME describes one kernel in full, and --long all of them."
_WHY_A_LIMIT = (
    "A group runs whole on one compute unit and shares its registers and local memory. So a device has a "
    "largest group, and each kernel gets a limit of its own that may be lower: CL_KERNEL_WORK_GROUP_SIZE, "
    "which --probe reads from the drivers on this machine."
)


def render_text(limits: Limits, width: int, colour: bool, *, long: bool = False) -> str:
    """Each kernel in full; or one row each if there are several, unless `long` is asked for."""
    has_rows = not long and len({(kernel.path, kernel.line, kernel.name) for kernel in limits.kernels}) > 1
    parts: list[RenderableType] = [kernel_rows(limits.kernels, width), ""] if has_rows else []
    for kernel in () if has_rows else limits.kernels:
        heading = Text.assemble((printable(kernel.name), "bold"), printable(f"  {kernel.path}:{kernel.line}"))
        parts += heading, Padding.indent(_needs(kernel, limits), _INDENT), ""
        parts += Padding.indent(_targets(kernel.targets, width), _INDENT), ""
        parts += _commands(kernel.targets, width)
    parts += [Text(f"warning: {printable(warning)}", "yellow") for warning in limits.warnings]
    if any(target.knob for kernel in limits.kernels for target in kernel.targets):
        parts.append(_ABOUT_KNOBS)
    if limits.kernels:
        parts.append(Text(_ABOUT_ROWS if has_rows else _WHY_A_LIMIT, "dim"))
    return draw(parts, width, colour)


def _needs(kernel: KernelLimits, limits: Limits) -> Table:
    counts = (
        count(kernel.barriers, "barrier"),
        count(kernel.atomics, "atomic"),
        count(kernel.image_reads, "image read"),
    )
    has_other_builds = any(
        other.name == kernel.name and other.defines != kernel.defines for other in limits.kernels
    )
    size = kernel.local_size
    rows = {
        "build": [" ".join(f"-D{define}" for define in kernel.defines) or "no macros"]
        if has_other_builds
        else [],
        "local size": [f"{format_size(size)}, from {kernel.local_size_origin}" if size else "not given"],
        "local memory": list(_local_memory(kernel)),
        "private arrays": [_storage(array, kernel) for array in kernel.private_arrays],
        "live values": [f"about {kernel.estimated_live_values} at the peak, 32 bits each (a rough estimate)"],
        "calls": [", ".join(counts)],
        "sizes tried": list(_trials(kernel)),
        "smaller groups": [_smaller_groups(kernel)],
    }
    table = Table.grid(padding=(0, _INDENT))
    table.add_column(style="bold", no_wrap=True)
    table.add_column(overflow="fold")
    for label, lines in rows.items():
        if lines:
            table.add_row(label, "\n".join(map(printable, lines)))
    return table


def _local_memory(kernel: KernelLimits) -> Iterator[str]:
    total = format_bytes(kernel.local_memory_bytes)
    yield total if kernel.local_memory_is_complete else f"{total}, plus the sizes that are not given"
    yield from (_storage(variable, kernel) for variable in kernel.local_variables)
    yield from map(_argument, kernel.local_arguments)
    for unused in kernel.unused_local_variables:
        yield f"{unused.name}: never used, so not counted"


def _place(item: Storage | Tie, kernel: KernelLimits) -> str:
    return f"line {item.line}" if item.path == kernel.path else f"{item.path}:{item.line}"


def _storage(storage: Storage, kernel: KernelLimits) -> str:
    size = "size unknown" if storage.bytes is None else format_bytes(storage.bytes)
    return f"{storage.name}: {size} ({storage.type}, {_place(storage, kernel)})"


def _argument(argument: LocalArgument) -> str:
    said = ["an argument"] if argument.bytes is None else [f"{format_bytes(argument.bytes)} given"]
    if argument.bytes_per_item is not None:
        terms = [f"{argument.bytes_per_item} x items"] * bool(argument.bytes_per_item)
        terms += [str(argument.fixed_bytes)] * bool(argument.fixed_bytes or not terms)
        said.append(f"the kernel uses {' + '.join(terms).replace('+ -', '- ')} bytes")
    elif argument.bytes is None:
        said.append("give its size with --local-arg")
    return f"{argument.name}: {'; '.join(said)}"


def _trials(kernel: KernelLimits) -> Iterator[str]:
    by_problem: dict[str, list[str]] = {}
    for trial in kernel.sizes_tried:
        by_problem.setdefault(trial.problem or "ran clean", []).append(format_size(trial.local_size))
    for problem, sizes in by_problem.items():
        yield f"{', '.join(sizes)}: {problem}"


def _smaller_groups(kernel: KernelLimits) -> str:
    if tie := kernel.size_assumption:
        size = format_size(tie.size)
        answer = {
            "at most": f"yes, but the sizes tried above {size} go wrong",
            "at least": f"only down to {size}: the next smaller group went wrong",
            "power of two": "only powers of two",
            "sizes such as": f"only some: it works at {size}, but other sizes tried go wrong",
        }.get(tie.kind, f"no: it works at {size}, but a smaller group went wrong")
        return f"{answer}, because of `{tie.code}` on {_place(tie, kernel)}"
    if kernel.required_size:
        return f"only after changing reqd_work_group_size, which fixes {format_size(kernel.required_size)}"
    clean = [trial.local_size for trial in kernel.sizes_tried if trial.problem is None]
    if not clean:
        return "not known: " + (
            "no size ran clean; see `clwglint check`" if kernel.sizes_tried else "it was not traced"
        )
    if len(clean) < len(kernel.sizes_tried):
        return "not known: some of the sizes tried go wrong; see `clwglint check`"
    return f"likely: nothing ties it to a size, and it ran clean down to {format_size(min(clean, key=prod))}"


def _targets(targets: list[Target], width: int) -> RenderableType:
    """A table, or a list where that would be cramped. Targets with the same answer share an entry."""
    rows: list[tuple[Target, list[str]]] = []
    for target in targets:
        anonymous = replace(target, device="")
        if (row := next((row for row in rows if row[0] == anonymous), None)) is None:
            rows.append(row := (anonymous, []))
        row[1].append(printable(target.device))
    longest = max((cell_width(name) for _, names in rows for name in names), default=0)
    if width - _INDENT - longest - _VERDICT_AND_GROUP < _LEAST_WHY:
        return Group(*(_entry(target, names) for target, names in rows))
    table = new_table("target", "verdict", "largest\ngroup", "why, and what to change")
    for column in table.columns[:-1]:
        column.no_wrap = True
    for target, names in rows:
        table.add_row(
            "\n".join(names), _verdict(target), _largest(target, "\n"), _why(target), end_section=True
        )
    return table


def _commands(targets: list[Target], width: int) -> Iterator[RenderableType]:
    """Each command that rewrites the kernel. They stand outside the table, which would break them."""
    served: dict[tuple[str, ...], list[str]] = {}
    for target in targets:
        if target.coarsen_command:
            served.setdefault(tuple(target.coarsen_command), []).append(printable(target.device))
    for command, names in served.items():
        yield from (f"To rewrite it for {join_words(names)}:", command_text(command, width), "")


def _entry(target: Target, names: list[str]) -> RenderableType:
    heading = Text.assemble((", ".join(names), "bold"), ": ", _verdict(target))
    largest = Text(f"largest group: {_largest(target, ', ')}")
    return Group(heading, Padding.indent(Group(largest, _why(target)), _INDENT))


def _verdict(target: Target) -> Text:
    return Text(target.verdict, VERDICT_COLOURS[target.verdict])


def _largest(target: Target, separator: str) -> str:
    return (
        "unknown" if target.largest_group is None else f"{target.largest_group}{separator}{target.certainty}"
    )


def _why(target: Target) -> Text:
    lines = [Text(printable(reason)) for reason in target.reasons]
    if target.driver_work_group_size is not None:
        lines.append(Text(f"CL_KERNEL_WORK_GROUP_SIZE: {target.driver_work_group_size}"))
    if target.driver_local_memory_bytes is not None:
        lines.append(Text(f"CL_KERNEL_LOCAL_MEM_SIZE: {target.driver_local_memory_bytes}"))
    if target.advice:
        lines.append(Text.assemble(("help: ", "bold"), printable("; ".join(target.advice))))
    return Text("\n").join(lines)

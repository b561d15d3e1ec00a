"""Tables for a terminal, and the one that lists device profiles."""

from __future__ import annotations

import io
from collections.abc import Iterable

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from clwglint.devices.profile import Device
from clwglint.report.escape import printable
from clwglint.report.terminal import cell_width

_GAP = 2
_LEAST_TITLE = 22  # columns


def new_table(*headings: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in headings:
        table.add_column(heading, overflow="fold")
    return table


def draw(parts: Iterable[RenderableType], width: int, colour: bool) -> str:
    """Strings are never read as markup, so users' text stays text."""
    page = io.StringIO()
    console = Console(
        file=page,
        width=width,
        height=1,  # or rich ignores the width on a dumb terminal
        color_system="standard" if colour else None,
        markup=False,
        emoji=False,
        highlight=False,
    )
    for part in parts:
        console.print(part, crop=False)
    return "".join(f"{line.rstrip()}\n" for line in page.getvalue().splitlines())


def render_devices(devices: Iterable[Device], width: int, colour: bool) -> str:
    """A table of profiles. On a narrow page, each title stands below its row."""
    rows = [(_figures(device), printable(device.title)) for device in devices]
    headings = ("name", "group", "each dimension", "local memory")
    columns = zip(headings, *(figures for figures, _ in rows), strict=True)
    widths = [max(map(cell_width, column)) for column in columns]
    parts: list[RenderableType] = []
    if width - sum(widths) - _GAP * len(widths) >= _LEAST_TITLE:
        table = new_table(*headings, "device")
        for column in table.columns[:-1]:
            column.no_wrap = True
        for figures, title in rows:
            table.add_row(*figures, title)
        parts.append(table)
    else:
        for figures, title in [(headings, ""), *rows]:
            parts.append((" " * _GAP).join(map(str.ljust, figures, widths)).rstrip())
            parts += [Padding.indent(Text(title, "dim"), _GAP)] if title else []
    footer = "? is unknown. `clwglint devices NAME` shows a profile, with its quirks and sources."
    return draw([*parts, "", footer], width, colour)


def _figures(device: Device) -> tuple[str, ...]:
    sizes = device.max_work_item_sizes
    return (
        printable(device.name),
        str(device.max_work_group_size or "?"),
        "x".join(map(str, sizes)) if sizes else "?",
        f"{device.local_mem_size / 1024:g} KiB" if device.local_mem_size else "?",
    )

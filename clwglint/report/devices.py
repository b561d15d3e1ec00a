"""Tables for a terminal, and the one that lists device profiles."""

from __future__ import annotations

import io
from collections.abc import Iterable

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table

from clwglint.devices.profile import Device
from clwglint.report.escape import printable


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
        color_system="standard" if colour else None,
        markup=False,
        emoji=False,
        highlight=False,
    )
    for part in parts:
        console.print(part)
    return "".join(f"{line.rstrip()}\n" for line in page.getvalue().splitlines())


def render_devices(devices: Iterable[Device], width: int, colour: bool) -> str:
    table = new_table("name", "group", "each dimension", "local memory", "device")
    for column in table.columns[:-1]:
        column.no_wrap = True
    for device in devices:
        sizes = device.max_work_item_sizes
        table.add_row(
            printable(device.name),
            str(device.max_work_group_size or "?"),
            "x".join(map(str, sizes)) if sizes else "?",
            f"{device.local_mem_size / 1024:g} KiB" if device.local_mem_size else "?",
            printable(device.title),
        )
    footer = "? is unknown. `clwglint devices NAME` shows a profile, with its quirks and sources."
    return draw([table, "", footer], width, colour)

"""An id or a size kept in a `char` or `short` that may be too small for it."""

from __future__ import annotations

from collections.abc import Iterator
from math import inf

from clwglint.analysis.affine.facts import NarrowedId
from clwglint.findings import Finding, Level
from clwglint.ir.nodes import Cast
from clwglint.ir.types import Vector
from clwglint.launch import format_size
from clwglint.plugin import KernelContext, Rule

from ._lines import distinct

_LARGEST_INT = 2**31 - 1


class NarrowId(Rule):
    name = "narrow-id"
    level = "note"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for overflows in (True, False):
            if alike := [each for each in kernel.narrowed_ids if each.overflows is overflows]:
                yield self._finding(kernel, alike)

    def _finding(self, kernel: KernelContext, alike: list[NarrowedId]) -> Finding:
        variable, value, limit, largest, overflows = alike[0]
        level: Level = "warning" if overflows else "note"
        outcome = (
            f"this launch takes it to {int(largest):,}" if overflows else "a larger launch wraps it round"
        )
        location = value.span.at(f"narrowed to {variable.type}")
        others = (each.value.span.at(f"so is `{each.variable.name}`") for each in alike[1:])
        return self.finding(
            f"`{variable.name}` is a {variable.type}, which holds an id or size up to {limit:,}; {outcome}",
            location,
            level=level,
            related=distinct(others, location),
            evidence=_launch(kernel) if overflows else None,
            help=_help(alike[0]),
        )


def _help(narrowed: NarrowedId) -> str:
    variable, value = narrowed.variable, narrowed.value
    wider = "int or size_t"
    if type(variable.type) is Vector:
        wider = f"int{variable.type.count}"
    elif _LARGEST_INT < narrowed.largest < inf:
        wider = "size_t"
    is_implicit = type(value) is Cast and value.implicit and type(variable.type) is not Vector
    cast = "" if is_implicit else ", and widen any cast or variable that its value goes through"
    return f"declare `{variable.name}` as {wider}{cast}"


def _launch(kernel: KernelContext) -> dict[str, str]:
    sizes = (("global", kernel.launch.global_size), ("local", kernel.local_size))
    return {"launch": ", ".join(f"{name} size {format_size(size)}" for name, size in sizes if size)}

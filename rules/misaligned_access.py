"""A pointer that is cast to a wider type, and used at an address that is not aligned for it."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.findings import Finding
from clwglint.ir.types import Pointer, Vector
from clwglint.plugin import KernelContext, Rule

from ._contract import actor, guessed_sizes, touch_evidence, verb


class MisalignedAccess(Rule):
    name = "misaligned-access"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for touch in kernel.access_faults.misaligned:
            assert touch.cast and isinstance(touch.cast.type, Pointer)
            kind, variable = touch.cast.type.target, touch.variable
            message = (
                f"{actor(kernel, touch)} {verb(touch)} {variable.name} as {kind}, which must be aligned to "
                f"{kind.align} bytes, at an offset that is {touch.offset} past a multiple of {touch.size}"
            )
            access, cast = touch.node.span.at("not aligned"), touch.cast.span.at(f"cast to {kind} here")
            if reason := guessed_sizes(kernel):
                yield self.dismissal("excused", message, reason, access)
                continue
            evidence = touch_evidence(kernel, touch)
            is_placed = variable.is_parameter or (variable.align or variable.type.align) >= touch.size
            if not is_placed:
                evidence["assumed"] = f"{variable.name} itself starts at an aligned address"
            lanes = kind.count if isinstance(kind, Vector) else "n"
            builtin = f"vstore{lanes}" if touch.writes else f"vload{lanes}"
            yield self.finding(
                message,
                access,
                level="error" if touch.is_certain and is_placed else "warning",
                related=[cast] if cast.line != access.line else [],
                evidence=evidence,
                help=f"use {builtin} on the pointer as it was before the cast, which "
                f"needs only its element's alignment; or pad the data to a multiple of {kind.align} bytes",
            )

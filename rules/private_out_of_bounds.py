"""An index outside a private or `__constant` array."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._contract import guessed_sizes, outside, touch_evidence


class PrivateOutOfBounds(Rule):
    name = "private-out-of-bounds"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for touch in kernel.access_faults.outside_arrays:
            variable = touch.variable
            message = outside(kernel, touch, variable.name)
            places = touch.node.span.at("out of bounds"), variable.span.at(f"is a {variable.type}")
            if reason := guessed_sizes(kernel):
                yield self.dismissal("excused", message, reason, *places)
                continue
            yield self.finding(
                message,
                places[0],
                level="error" if touch.is_certain else "warning",
                related=places[1:],
                evidence=touch_evidence(kernel, touch),
                help="correct the index or the loop's bound (sizeof counts bytes, not elements)"
                + ("" if touch.offset < 0 else f"; if they are right, make {variable.name} larger"),
            )

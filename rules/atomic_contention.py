"""Many work-items updating one global address, or a few, with atomics."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.uniformity.facts import ContendedAtomic
from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._lines import distinct


class AtomicContention(Rule):
    name = "atomic-contention"
    level = "note"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        if not (hot := kernel.contended_atomics):
            return
        worst, outline = max(hot, key=lambda each: each.repeats), kernel.outline
        call, addresses, repeats, _ = worst
        location = call.span.at("the device serves these one at a time")
        others = [each.call.span.at("also contended") for each in hot]
        others += [each.span.at("through this call") for each in outline.callers[outline.function_of(call)]]
        where = "one global address" if addresses == 1 else f"at most {addresses} global addresses"
        yield self.finding(
            f"many work-items update {where} with {call.builtin.name}(){', in a loop' if repeats else ''}",
            location,
            related=distinct(others, location),
            help=_help(worst),
        )


def _help(atomic: ContendedAtomic) -> str:
    if atomic.addresses > 1:
        return "count in a __local copy of the cells, and after a barrier add each to global memory once"
    if atomic.hands_out_slots:
        return "hand out slots from a __local counter, and let one item reserve the whole range"
    private = "accumulate in a private variable, " if atomic.repeats else ""
    return f"{private}combine the group's values in local memory, and let one item make the global update"

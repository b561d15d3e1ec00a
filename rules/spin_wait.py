"""A loop that waits for another work-item or work-group."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.barriers.facts import Wait
from clwglint.findings import Finding, Location
from clwglint.ir.nodes import Call
from clwglint.ir.types import Space
from clwglint.plugin import KernelContext, Rule

from ._lines import distinct


class SpinWait(Rule):
    name = "spin-wait"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for wait in kernel.waits:
            if wait.is_for_host:
                continue
            message, help_ = _wording(wait)
            location = wait.loop.span.at("repeats until someone else changes shared memory")
            poll = wait.poll.span.at("tries to take the lock" if wait.is_lock else "polls shared memory")
            yield self.finding(
                message,
                location,
                related=distinct([poll, *_callers(kernel, wait)], location),
                help=help_,
            )


def _callers(kernel: KernelContext, wait: Wait) -> Iterator[Location]:
    around = kernel.outline.enclosing([wait.loop])
    return (call.span.at("waits in this call") for call in kernel.outline.of(Call) if call.function in around)


def _wording(wait: Wait) -> tuple[str, str]:
    """The message and the help."""
    if wait.is_lock:
        return (
            "this loop spins on a lock, and can hang: its holder may not run while others spin",
            "make the update with one atomic or a compare-exchange retry loop, or reduce in a second kernel",
        )
    if wait.space is Space.LOCAL:
        return (
            "this loop waits for another work-item, and can hang: items need not run independently",
            "replace the loop with barrier(CLK_LOCAL_MEM_FENCE), which all items reach after the write",
        )
    return (
        "this loop waits for another work-item or group, and can hang: groups may run one after another",
        "wait for another group by ending the kernel, and doing the rest in a second one; "
        "within a group, replace the loop with barrier(CLK_GLOBAL_MEM_FENCE)",
    )

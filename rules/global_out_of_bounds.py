"""An access outside a buffer whose size is known."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._contract import outside_buffer
from ._host import reach_of

if TYPE_CHECKING:
    from clwglint.analysis.contract.facts import BadTouch
    from clwglint.host.facts import Overrun
    from clwglint.plugin.host_context import HostContext

_BEFORE = "correct the index, or keep the first work-items from the access"
_PAST = "correct the index or the global size, or make the buffer larger: its size is in bytes, not elements"
_CLAMPED = "the index can equal the length: hold it to the length less one"


class GlobalOutOfBounds(Rule):
    name = "global-out-of-bounds"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        """Judge a launch from the settings or a recording."""
        if kernel.launch.site is None:
            faults = kernel.access_faults.outside_buffers
            yield from (self._report(kernel, touch) for touch in faults if not touch.is_padding)

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        """Judge a host's launches, leaving the overruns of rounded-up ones to unguarded-global-id."""
        reported = {overrun.launch for overrun in host.buffer_overruns}
        for launch, kernel in host.kernels.items():
            faults = kernel.access_faults.outside_buffers
            for touch in (each for each in faults if launch not in reported or each.offset < 0):
                finding = self._report(kernel, touch)
                yield replace(finding, related=(*finding.related, *kernel.launch.callers))
            if faults:
                reported.add(launch)
        yield from (self._sampled(each) for each in host.sampled_overruns if each.launch not in reported)

    def _report(self, kernel: KernelContext, touch: BadTouch) -> Finding:
        advice = _CLAMPED if touch.is_clamped else _BEFORE if touch.offset < 0 else _PAST
        return replace(outside_buffer(self, kernel, touch, advice), kernel=kernel.function.name)

    def _sampled(self, overrun: Overrun) -> Finding:
        """The warning for an overrun at sizes that are not constants."""
        launch, world, name = overrun.launch, overrun.world, overrun.parameter.name
        verb, made = "writes" if overrun.writes else "reads", overrun.argument.sized_at
        if overrun.is_before:
            where = f"{-overrun.needed[world]} bytes before the start of {name}"
        else:
            where = f"past the end of {name}: for example, {reach_of(overrun)}"
        return self.finding(
            f"{launch.kernel_name} {verb} {where}",
            launch.site.span.at("launched here"),
            level="warning",
            related=[
                overrun.access.at(f"{verb} it here"),
                *([made.at("the buffer is made here")] if made else []),
                *launch.site.caller_locations(),
            ],
            help=_BEFORE if overrun.is_before else _PAST,
        )

"""An async copy that is used before it is waited for, or is never waited for."""

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import Fault
from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._copy_fixes import new_waits
from ._lines import line_of
from ._races import accesses, collision
from ._verdicts import dismissals
from ._witness import launch_evidence, level_of


class AsyncCopyWait(Rule):
    name = "async-copy-wait"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        yield from dismissals(self, kernel, Fault.UNFINISHED_COPY)
        early = [race for race in kernel.trace.races if race.fault is Fault.UNFINISHED_COPY]
        for race in early:
            copy, use, *related = accesses(race, ", before the wait")
            yield self.finding(
                f"the copy has not been waited for: {collision(race)}",
                use,
                level=level_of(race.scenario),
                related=[copy, *related],
                evidence=launch_evidence(kernel, race.scenario),
                help="pass the copy's event to wait_group_events before "
                f"{line_of(race.place.after.span, use)}; a barrier does not wait for a copy",
                fixes=new_waits(self, kernel, race.first.node, race.place.after),
            )
        for wait in kernel.trace.miscounted_waits:
            yield self.finding(
                f"this waits for {wait.wanted} events, but the pointer into {wait.events.name} "
                f"leads to only {wait.available}",
                wait.call.span.at(f"reads past the end of {wait.events.name}"),
                level=level_of(wait.scenario),
                evidence=launch_evidence(kernel, wait.scenario),
                help="pass the number of events, not of copies: copies that share an event count once",
            )
        reported = {access.node for race in early for access in (race.first, *race.others)}
        for call, scenario in kernel.trace.unawaited_copies:
            if call not in reported:
                yield self.finding(
                    "the kernel ends without waiting for this copy",
                    call.span.at("its event never reaches wait_group_events"),
                    level=level_of(scenario),
                    evidence=launch_evidence(kernel, scenario),
                    help="keep the copy's event, and pass it to wait_group_events on every path",
                    fixes=new_waits(self, kernel, call, None),
                )

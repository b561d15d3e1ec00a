from collections.abc import Iterator

from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._races import accesses, collision
from ._witness import launch_evidence, level_of


class AsyncCopyWait(Rule):
    name = "async-copy-wait"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        early = [race for race in kernel.trace.races if race.kind == "copy"]
        for race in early:
            copy, use, *related = accesses(race, ", before the wait")
            yield self.finding(
                f"the copy has not been waited for: {collision(race)}",
                use,
                level=level_of(race.scenario),
                related=[copy, *related],
                evidence=launch_evidence(kernel, race.scenario),
                help=f"pass the copy's event to wait_group_events before line {race.divide.after.span.line}; "
                "a barrier does not wait for a copy",
            )
        reported = {touch.node for race in early for touch in (race.first, *race.others)}
        for call, scenario in kernel.trace.unawaited_copies:
            if call not in reported:
                yield self.finding(
                    "the kernel ends without waiting for this copy",
                    call.span.at("its event never reaches wait_group_events"),
                    level=level_of(scenario),
                    evidence=launch_evidence(kernel, scenario),
                    help="keep the copy's event, and pass it to wait_group_events on every path",
                )

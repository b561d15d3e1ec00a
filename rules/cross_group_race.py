"""Work-items of different groups that collide in global memory."""

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import Fault, Race
from clwglint.findings import Finding, Location
from clwglint.plugin import KernelContext, Rule

from ._lines import line_of
from ._races import accesses, collision, is_one_store, is_update
from ._verdicts import dismissals
from ._witness import launch_evidence, level_of


class CrossGroupRace(Rule):
    name = "cross-group-race"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        yield from dismissals(self, kernel, Fault.CROSS_GROUP)
        for race in kernel.trace.races:
            if race.fault is not Fault.CROSS_GROUP:
                continue
            first, *related = accesses(race)
            if kernel.launch.is_one_group:
                reason = f"the host launches a single group, at {kernel.launch.origin}"
                yield self.dismissal("refuted", collision(race), reason, first, *related)
                continue
            related += [call.span.at("this orders the items of one group only") for call in race.barriers]
            advice = _advice(race, first)
            if not kernel.launch.global_size:
                advice += (
                    ". If the kernel always runs as one group, say so with --global-size or in the settings"
                )
            yield self.finding(
                collision(race),
                first,
                level=level_of(race.scenario),
                related=related,
                evidence=launch_evidence(kernel, race.scenario),
                help=advice,
            )


def _advice(race: Race, at: Location) -> str:
    if race.first.action == race.second.action == "atomic":
        return "the scope of the atomic leaves out other groups: use memory_scope_device"
    if race.barriers:
        line = line_of(race.barriers[0].span, at)
        return f"nothing inside a kernel orders different groups: split it at {line} into two kernels"
    if is_update(race):
        return (
            "use an atomic, or let each group write a result of its own and combine them in a second kernel"
        )
    if is_one_store(race):
        return "make the index differ between groups, or let only one group write"
    return "groups run in any order: write to another buffer, or move one of the accesses to a second kernel"

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import Race
from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._races import accesses, collision, is_one_store, is_update
from ._witness import launch_evidence, level_of


class CrossGroupRace(Rule):
    name = "cross-group-race"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for race in kernel.trace.races:
            if race.kind != "cross-group":
                continue
            first, *related = accesses(race)
            if kernel.launch.is_one_group:
                reason = f"the host launches a single group, at {kernel.launch.origin}"
                yield self.dismissal("refuted", collision(race), reason, first, *related)
                continue
            related += [call.span.at("this orders the items of one group only") for call in race.barriers]
            advice = _advice(race)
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


def _advice(race: Race) -> str:
    if race.first.action == race.second.action == "atomic":
        return "an atomic of work-group scope is not atomic to other groups: use memory_scope_device"
    if race.barriers:
        line = race.barriers[0].span.line
        return f"nothing inside a kernel orders different groups: split it at line {line} into two kernels"
    if is_update(race):
        return (
            "use an atomic, or let each group write a result of its own and combine them in a second kernel"
        )
    if is_one_store(race):
        return "make the index differ between groups, or let only one group write"
    return "groups run in any order: write to another buffer, or move one of the accesses to a second kernel"

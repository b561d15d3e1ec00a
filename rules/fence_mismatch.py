"""A barrier whose flags or scope leave out the memory that two work-items share across it."""

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import Fault
from clwglint.findings import Finding
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Space
from clwglint.plugin import KernelContext, Rule

from ._barrier_fixes import fence_flag, wider_barriers
from ._races import accesses, collision
from ._verdicts import dismissals
from ._witness import launch_evidence, level_of


class FenceMismatch(Rule):
    name = "fence-mismatch"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        yield from dismissals(self, kernel, Fault.UNFENCED)
        for race in kernel.trace.races:
            if race.fault is not Fault.UNFENCED:
                continue
            barrier, *others = (call for call in race.barriers if call.builtin.kind is Kind.BARRIER)
            memory = "images" if race.is_image else f"{race.space} memory"
            label, advice = f"lacks {fence_flag(race)}", f"add {fence_flag(race)} to the barrier's flags"
            if race.space is not Space.LOCAL and race.has_narrow_barrier:
                label = "its scope is narrower than the work-group"
                advice = f"give the barrier memory_scope_work_group, and {fence_flag(race)} among its flags"
            yield self.finding(
                f"this barrier does not fence {memory}, so {collision(race)}",
                barrier.span.at(label),
                level=level_of(race.scenario),
                related=[*accesses(race), *(call.span.at("lacks it too") for call in others)],
                evidence=launch_evidence(kernel, race.scenario),
                help=advice,
                fixes=wider_barriers(self, race),
            )

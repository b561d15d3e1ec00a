from collections.abc import Iterator

from clwglint.findings import Finding
from clwglint.ir.builtins import Kind
from clwglint.plugin import KernelContext, Rule

from ._races import accesses, collision, fence_flag
from ._witness import launch_evidence, level_of


class FenceMismatch(Rule):
    name = "fence-mismatch"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for race in kernel.trace.races:
            if race.kind != "unfenced":
                continue
            barrier, *others = (call for call in race.barriers if call.builtin.kind is Kind.BARRIER)
            memory = "images" if race.is_image else f"{race.space} memory"
            yield self.finding(
                f"this barrier does not fence {memory}, so {collision(race)}",
                barrier.span.at(f"lacks {fence_flag(race)}"),
                level=level_of(race.scenario),
                related=[*accesses(race), *(call.span.at("lacks it too") for call in others)],
                evidence=launch_evidence(kernel, race.scenario),
                help=f"add {fence_flag(race)} to the barrier's flags",
            )

"""A barrier that fences global memory, though no two work-items share any across it."""

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import Fault
from clwglint.findings import Finding
from clwglint.ir.builtins import GLOBAL_FENCE
from clwglint.plugin import KernelContext, Rule


class NeedlessGlobalFence(Rule):
    name = "needless-global-fence"
    level = "note"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        needless = kernel.needless_global_fences
        if not needless:
            return
        mismatched = {
            call for race in kernel.trace.races if race.fault is Fault.UNFENCED for call in race.barriers
        }
        for barrier in [call for call in needless if call not in mismatched][:1]:
            is_alone = kernel.ids.constant(barrier.arguments[0]) == GLOBAL_FENCE
            edit = (
                "replace CLK_GLOBAL_MEM_FENCE with CLK_LOCAL_MEM_FENCE"
                if is_alone
                else "leave CLK_GLOBAL_MEM_FENCE out"
            )
            yield self.finding(
                "no two work-items can share global memory across this barrier",
                barrier.span.at("CLK_GLOBAL_MEM_FENCE orders nothing here"),
                related=[call.span.at("nor here") for call in needless if call is not barrier],
                help=f"{edit}: on some devices a global fence waits for all pending stores",
            )

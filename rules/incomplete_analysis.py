from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import FileContext, KernelContext, Rule

if TYPE_CHECKING:
    from clwglint.ir.program import Gap
    from clwglint.plugin.host_context import HostContext

_MOST_SHOWN = 5


class IncompleteAnalysis(Rule):
    name = "incomplete-analysis"
    level = "note"

    def check_file(self, file: FileContext) -> Iterator[Finding]:
        return self._report(file.program.gaps)

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        return self._report(host.gaps)

    def _report(self, gaps: Iterable[Gap]) -> Iterator[Finding]:
        for gap in gaps:
            yield self.finding(
                gap.reason, gap.span.at(), level="warning" if gap.whole else "note", help=gap.advice
            )

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        name, trace = kernel.function.name, kernel.trace
        if kernel.uniformity.gave_up:
            yield self.finding(
                f"the barriers of kernel {name} were not checked for divergence: it is too involved",
                kernel.function.span.at(),
                level="warning",
                help="check its helpers from a smaller kernel",
            )
        elif trace.gave_up:
            yield self.finding(
                f"kernel {name} was {'only partly' if trace.ran else 'not'} checked for races: "
                f"it {trace.gave_up}",
                kernel.function.span.at(),
                level="note" if trace.ran else "warning",
                help="check the rest of its memory accesses by other means, such as a run on Oclgrind",
            )
        if trace.unreached:
            first, *others = trace.unreached
            yield self.finding(
                f"part of kernel {name} was not checked for races: no launch that was tried gets here",
                first.span.at("never reached"),
                related=[node.span.at("nor this") for node in others[:_MOST_SHOWN]],
                help="name one that does, with --local-size, --global-size and --arg or in the settings",
            )

"""Code that was not checked, or was checked only in part, with the reason."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.ir.nodes import UnknownCall, Unread
from clwglint.ir.program import Trouble
from clwglint.plugin import FileContext, KernelContext, Rule

from ._definitions import listed
from ._verdicts import suspicion

if TYPE_CHECKING:
    from clwglint.analysis.tracing.facts import Verdict
    from clwglint.ir.program import Gap
    from clwglint.plugin.host_context import HostContext

_MOST_SHOWN = 5
_ADVICE_FOR_UNSEEN = "give the missing definitions, with -D, -I or --include or in the settings"
_ADVICE_FOR_LIMITS = "give the launch, with --local-size, --global-size and --arg, or check this on Oclgrind"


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
        if trace.unfollowed:
            first, *others = trace.unfollowed
            yield self.finding(
                f"part of kernel {name} was not checked for races: the memory that this touches is not known",
                first.span.at("not followed"),
                related=[node.span.at("nor this") for node in others[:_MOST_SHOWN]],
                help="check these accesses by other means, such as a run on Oclgrind",
            )
        yield from self._unchecked_suspects(kernel)
        yield from self._usual_limits(kernel)

    def _unchecked_suspects(self, kernel: KernelContext) -> Iterator[Finding]:
        """One note for each reason that left suspects without a decision."""
        by_ground: dict[str, list[Verdict]] = {}
        for verdict in kernel.trace.verdicts:
            if verdict.outcome == "unchecked":
                by_ground.setdefault(verdict.ground, []).append(verdict)
        for ground, (first, *others) in by_ground.items():
            at, *related = dict.fromkeys(node for each in (first, *others) for node in each.accesses)
            names = _undefined_statements(kernel) if ground == "unseen-barrier" else ()
            note = self.finding(
                f"{suspicion(first)}, and that was not checked: {first.reason}",
                at.span.at("not checked"),
                related=[node.span.at("nor this") for node in related[:_MOST_SHOWN]],
                help=_ADVICE_FOR_UNSEEN if ground.startswith("unseen") else _ADVICE_FOR_LIMITS,
                evidence={"undefined": listed(names)} if names else None,
            )
            yield replace(note, lacks=names)

    def _usual_limits(self, kernel: KernelContext) -> Iterator[Finding]:
        """Notes on what nearly every trace leaves out, for --show-excused alone."""
        trace = kernel.trace
        for loop in trace.cut_loops:
            reason = "a long loop is left after a few passes"
            yield self.dismissal("unchecked", "the later passes of this loop", reason, loop.span.at())
        if trace.groups_run and kernel.launch.global_size:
            reason = f"{trace.groups_run} groups stand for a launch that is too large to run whole"
            yield self.dismissal("unchecked", "the other groups", reason, kernel.function.span.at())


def _undefined_statements(kernel: KernelContext) -> tuple[str, ...]:
    """The undefined macros and functions that stand in a kernel where a barrier could."""
    starts = {node.span[:2] for node in kernel.nodes if isinstance(node, Unread | UnknownCall)}
    problems = (problem for problem in kernel.program.problems if problem.kind is not Trouble.SYNTAX)
    return tuple(dict.fromkeys(problem.subject for problem in problems if problem.span[:2] in starts))

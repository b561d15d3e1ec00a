"""A barrier, collective or async copy that not every work-item reaches, or not equally often.

The uniformity pass finds the candidates. The trace then clears one, or shows it with a witness.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from clwglint.analysis.affine.facts import Point
from clwglint.findings import Finding, Level
from clwglint.ir.nodes import BuiltinCall, Switch
from clwglint.plugin import KernelContext, Rule

from . import _divergence as wording
from ._declaration_fixes import declared_size, size_attribute
from ._divergence_fixes import cures_for

if TYPE_CHECKING:
    from clwglint.analysis.tracing.facts import Divergence
    from clwglint.analysis.uniformity.facts import DivergentBranch, Sizes


class BarrierDivergence(Rule):
    name = "barrier-divergence"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        if not any(call.builtin.converges for call in kernel.builtin_calls):
            return
        declared = kernel.uniformity
        if not declared.divergent_branches:
            return
        likely = declared.as_likely_meant
        by_call: dict[BuiltinCall, list[DivergentBranch]] = {}
        for branch in likely.divergent_branches:
            if causes := _uncleared(kernel, branch):
                by_call.setdefault(causes[0].sites[0].call, []).extend(causes)
        for call, causes in by_call.items():
            yield self._divergent(kernel, call, causes)
        reported = {site.call for branch in likely.divergent_branches for site in branch.sites}
        for branch in declared.divergent_branches:
            if reported.isdisjoint(site.call for site in branch.sites):
                yield self._assumption(kernel, branch, declared.sizes, likely.sizes)

    def _divergent(self, kernel: KernelContext, call: BuiltinCall, causes: list[DivergentBranch]) -> Finding:
        """One finding for a call, with every branch at which items part before it."""
        witness = kernel.trace.divergences.get(call)
        direct = [branch for branch in causes if branch.sites[0].call is call]
        first = min(direct, key=lambda branch: _witness_rank(kernel, branch, witness))
        others = [branch for branch in causes if branch is not first]
        size_is_known = kernel.local_size is not None
        level: Level = "warning"
        if witness and witness.scenario.certain:
            level = "error"
        elif not size_is_known and all(branch.spares_usual_sizes for branch in causes):
            level = "note"
        places = wording.places(first, others, kernel.launch.site)
        direct = [first, *(branch for branch in direct if branch.branch is not first.branch)]
        return self.finding(
            wording.fault(first) + ("" if level == "error" else wording.proviso(direct, size_is_known)),
            places.location,
            level=level,
            related=places.related,
            flow=places.flow,
            evidence=wording.evidence(kernel, direct, witness),
            help=wording.remedy(first) + wording.further_causes(direct[1:], places.location),
            fixes=cures_for(self, kernel, first),
        )

    def _assumption(
        self, kernel: KernelContext, branch: DivergentBranch, declared: Sizes, likely: Sizes
    ) -> Finding:
        """The note for a branch that divides no group of the size that the code suggests."""
        changed = [d for d in range(3) if likely[d] != declared[d]]
        tested = [
            d for d in changed if any(each.bound and each.dimension == d for each in branch.comparisons)
        ]
        sizes = " and ".join(f"{likely[d]} in dimension {d}" for d in tested or changed)
        attribute = size_attribute([size or ("X", 1, 1)[d] for d, size in enumerate(likely)])
        meaning = "" if likely[0] else ", where X is the size in dimension 0"
        places = wording.places(branch, branch.others, None)
        return self.finding(
            f"{wording.fault(branch)}, unless the local size is {sizes}",
            places.location,
            level="note",
            related=places.related,
            flow=places.flow,
            help=f"the code suggests that it is; declare it: {attribute}{meaning}",
            fixes=[] if meaning else [declared_size(self, kernel, [size or 1 for size in likely])],
        )


def _uncleared(kernel: KernelContext, blamed: DivergentBranch) -> list[DivergentBranch]:
    """A branch and the other causes of its sites, without the sites that a trace shows all items to reach."""
    # The trace runs only a few groups, and a bound on the global id divides just one.
    cleared = () if blamed.tests_a_bound else kernel.trace.converged
    branches = (
        replace(branch, sites=[site for site in branch.sites if site.call not in cleared])
        for branch in (blamed, *blamed.others)
    )
    return [branch for branch in branches if branch.sites]


def _witness_rank(kernel: KernelContext, branch: DivergentBranch, witness: Divergence | None) -> int:
    """0 if the two items of the witness part at a branch, 2 if they do not, and 1 if that is unknown."""
    if witness is None:
        return 1
    scenario = witness.scenario
    inputs = dict((*scenario.guessed, *scenario.given))
    points = (Point(*item, scenario.local_size, inputs) for item in (witness.present, witness.absent))
    first, second = (kernel.value_at(branch.condition, point) for point in points)
    if first is None or second is None:
        return 1
    return 2 * (first == second if type(branch.branch) is Switch else bool(first) == bool(second))

"""A barrier, collective or async copy that not every work-item reaches, or not equally often.

The uniformity pass finds the candidates. The trace then clears one, or shows it with a witness.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from clwglint.findings import Finding, Level
from clwglint.plugin import KernelContext, Rule

from . import _divergence as wording

if TYPE_CHECKING:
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
        for branch in likely.divergent_branches:
            # The trace runs only a few groups, and a bound on the global id divides just one.
            cleared = () if branch.tests_a_bound else kernel.trace.converged
            if sites := [site for site in branch.sites if site.call not in cleared]:
                yield self._divergent(kernel, replace(branch, sites=sites))
        reported = {site.call for branch in likely.divergent_branches for site in branch.sites}
        for branch in declared.divergent_branches:
            if reported.isdisjoint(site.call for site in branch.sites):
                yield self._assumption(branch, declared.sizes, likely.sizes)

    def _divergent(self, kernel: KernelContext, branch: DivergentBranch) -> Finding:
        witness = kernel.trace.divergences.get(branch.sites[0].call)
        size_is_known = kernel.local_size is not None
        level: Level = "warning"
        if witness and witness.scenario.certain:
            level = "error"
        elif not size_is_known and branch.spares_usual_sizes:
            level = "note"
        places = wording.places(branch, kernel.launch.site)
        return self.finding(
            wording.fault(branch) + ("" if level == "error" else wording.proviso(branch, size_is_known)),
            places.location,
            level=level,
            related=places.related,
            flow=places.flow,
            evidence=wording.evidence(kernel, branch, witness),
            help=wording.remedy(branch),
        )

    def _assumption(self, branch: DivergentBranch, declared: Sizes, likely: Sizes) -> Finding:
        changed = [d for d in range(3) if likely[d] != declared[d]]
        tested = [
            d for d in changed if any(each.bound and each.dimension == d for each in branch.comparisons)
        ]
        sizes = " and ".join(f"{likely[d]} in dimension {d}" for d in tested or changed)
        shape = ", ".join(str(size or ("X", 1, 1)[d]) for d, size in enumerate(likely))
        places = wording.places(branch, None)
        return self.finding(
            f"{wording.fault(branch)}, unless the local size is {sizes}",
            places.location,
            level="note",
            related=places.related,
            flow=places.flow,
            help=f"the code suggests that it is; declare it: __attribute__((reqd_work_group_size({shape})))",
        )

"""A barrier, collective or async copy that not every work-item reaches, or not equally often."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding, Level
from clwglint.plugin import KernelContext, Rule

from . import _divergence as wording

if TYPE_CHECKING:
    from clwglint.analysis.uniformity.facts import DivergentBranch
    from clwglint.analysis.uniformity.geometry import Sizes


class BarrierDivergence(Rule):
    name = "barrier-divergence"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        if not any(call.builtin.converges for call in kernel.builtin_calls):
            return
        declared = kernel.uniformity
        if not declared.divergent_branches:
            return
        likely = declared.as_likely_meant
        alarming = {site.call for branch in likely.divergent_branches for site in branch.sites}
        for branch in likely.divergent_branches:
            yield self._divergent(kernel, branch)
        for branch in declared.divergent_branches:
            if alarming.isdisjoint(site.call for site in branch.sites):
                yield self._assumption(branch, declared.sizes, likely.sizes)

    def _divergent(self, kernel: KernelContext, branch: DivergentBranch) -> Finding:
        size_is_known = kernel.local_size is not None
        level: Level = "warning"
        evidence = wording.launch_evidence(kernel, branch)
        if size_is_known and branch.is_certain:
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
            evidence=evidence,
            help=wording.remedy(branch),
        )

    def _assumption(self, branch: DivergentBranch, declared: Sizes, likely: Sizes) -> Finding:
        guessed = [
            f"{size} in dimension {dimension}"
            for dimension, size in enumerate(likely)
            if size != declared[dimension]
        ]
        shape = ", ".join(str(size or ("X", 1, 1)[dimension]) for dimension, size in enumerate(likely))
        places = wording.places(branch, None)
        return self.finding(
            f"{wording.fault(branch)}, unless the local size is {' and '.join(guessed)}",
            places.location,
            level="note",
            related=places.related,
            flow=places.flow,
            help=f"declare the size: __attribute__((reqd_work_group_size({shape})))",
        )

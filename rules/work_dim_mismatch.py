"""A kernel that indexes by a dimension which its launch lacks, or that ignores one which it has."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

if TYPE_CHECKING:
    from clwglint.plugin.host_context import HostContext


class WorkDimMismatch(Rule):
    name = "work-dim-mismatch"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for launch, call in host.missing_dimensions:
            dimensions = "one dimension" if launch.work_dim == 1 else f"{launch.work_dim} dimensions"
            yield self.finding(
                f"{launch.kernel_name} uses {call.span.text}, which is always 0 in a launch of {dimensions}",
                launch.site.span.at(f"launched in {dimensions}"),
                related=[call.span.at("0 for every work-item"), *launch.site.caller_locations()],
                help="launch it with a size for each dimension that it uses",
            )
        for launch, dimension in host.unused_dimensions:
            yield self.finding(
                f"{launch.kernel_name} uses no id of dimension {dimension}, so the work-items along it all "
                "do the same, and none gets to the end of the data",
                launch.site.span.at(f"launched in {launch.work_dim} dimensions"),
                related=launch.site.caller_locations(),
                help="launch it with the number of elements as its one size, or index by every dimension",
            )

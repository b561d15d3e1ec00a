"""A global size that is held to a limit on the size of one work-group."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

from ._host import query_name

if TYPE_CHECKING:
    from clwglint.plugin.host_context import HostContext


class GlobalSizeLimitCheck(Rule):
    name = "global-size-limit-check"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for launch, check, clamps in host.limited_global_sizes:
            effect = (
                "larger inputs are cut short"
                if clamps
                else "launches that would work are taken for too large"
            )
            yield self.finding(
                f"the global size is {'clamped to' if clamps else 'compared with'} "
                f"{query_name(check.limit)}, which limits only the local size: {effect}",
                check.span.at("this is the global size" if clamps else "tests the global size"),
                related=[
                    check.limit.span.at("the limit for one work-group"),
                    launch.global_size.span.at("used as the global size"),
                ],
                help="apply the limit to the local size; a global size can be as large as size_t allows",
            )

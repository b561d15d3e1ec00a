"""Host memory that is used while a non-blocking transfer may still be running."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

from ._lines import line_of

if TYPE_CHECKING:
    from clwglint.plugin.host_context import HostContext


class ReadBeforeComplete(Rule):
    name = "read-before-complete"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for site, action, memory, transfer in host.program.early_uses:
            line = line_of(transfer.site.span, site.span.at())
            yield self.finding(
                f"{memory or 'host memory'} is {action} before the non-blocking {transfer.kind} on {line} "
                "is known to be complete",
                site.span.at(f"{action} here"),
                related=[
                    transfer.site.span.at("returns at once"),
                    *site.caller_locations(),
                    *transfer.site.caller_locations(),
                ],
                help=f"make the {transfer.kind} blocking, or first wait for its event or finish its queue; "
                "a flush, or polling the event's status, is not enough",
            )

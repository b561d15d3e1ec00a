"""Host memory that is used while a non-blocking transfer may still be running."""

from __future__ import annotations

import os
from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

if TYPE_CHECKING:
    from clwglint.plugin.host_context import HostContext


class ReadBeforeComplete(Rule):
    name = "read-before-complete"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for site, action, memory, transfer in host.program.early_uses:
            started = transfer.site.span.at()
            line = f"line {started.line}"
            if started.path != site.span.at().path:
                line += f" of {os.path.basename(started.path)}"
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

"""A transfer that goes past its buffer or its host array, or that counts in the wrong element size."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.devices.error_codes import INVALID_VALUE
from clwglint.findings import Finding
from clwglint.plugin import Rule

from ._host import example_lead

if TYPE_CHECKING:
    from clwglint.host.facts import BadTransfer
    from clwglint.plugin.host_context import HostContext


class TransferSize(Rule):
    name = "transfer-size"
    level = "error"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        return map(self._report, host.bad_transfers)

    def _report(self, fault: BadTransfer) -> Finding:
        transfer, lead = fault.transfer, example_lead(fault.moved, fault.capacity)
        moved, capacity = fault.moved[fault.world], fault.capacity[fault.world]
        buffer, array = transfer.use.buffer, transfer.memory.name or "the host's array"
        subject = "the new buffer" if transfer.kind == "creation" else f"this {transfer.kind}"
        related = transfer.site.caller_locations()
        if fault.cause == "buffer":
            message = (
                f"{subject} goes past the end of {buffer.name or 'its buffer'}: {lead}it needs {moved} "
                f"bytes, and the buffer has {capacity}; expect {INVALID_VALUE}"
            )
            advice = "make the offset plus the size fit the buffer, or enlarge the buffer; all are in bytes"
            related[:0] = [buffer.span.at(f"{capacity} bytes")] if buffer.span else []
        elif fault.cause == "host":
            message = f"{subject} goes past the end of {array}: {lead}it takes {moved} bytes of {capacity}"
            advice = f"take the size from {array} itself, or enlarge it"
        else:
            element = transfer.memory.element
            assert element
            message = (
                f"{subject} counts {fault.unit} byte{'s' * (fault.unit > 1)} for each element of {array}, "
                f"but a {element.name} has {element.size}: {lead}it takes {moved} bytes of {capacity}"
            )
            advice = f"the size is in bytes: multiply the count by sizeof({element.name})"
        level = "warning" if lead or fault.cause == "unit" else self.level
        return self.finding(message, transfer.site.span.at(), level=level, related=related, help=advice)

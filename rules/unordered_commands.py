"""Commands that share a written buffer, with nothing to order them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._contract import buffer_finding
from ._host import command_name

if TYPE_CHECKING:
    from clwglint.host.facts import Hazard
    from clwglint.plugin.host_context import HostContext

_UNMAP = "unmap the buffer before the launch, and map it again afterwards"


class UnorderedCommands(Rule):
    name = "unordered-commands"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        """Judge a launch that no host shows, of which only the state of each buffer is known."""
        for touch in kernel.access_faults.mapped_writes if kernel.launch.site is None else ():
            message = f"{kernel.function.name} writes {touch.variable.name} while the host has it mapped"
            yield buffer_finding(self, kernel, touch, message, "", _UNMAP)

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for hazard in host.hazards:
            earlier, earlier_writes, later, later_writes, buffer, is_mapped = hazard
            if is_mapped:
                yield self._still_mapped(hazard)
                continue
            name = buffer.name or "a buffer"
            if earlier.queue is later.queue:
                cause, queues = "the queue is out of order", [(later.queue, "an out-of-order queue")]
                other_cure = "enqueue a barrier between them, or make the queue in order"
            else:
                cause = "they are on different queues"
                queues = [
                    (earlier.queue, "the earlier command's queue"),
                    (later.queue, "the later command's queue"),
                ]
                other_cure = "finish the first queue in between; a flush does not wait"
            again = earlier.site == later.site
            first = "its previous round" if again else command_name(earlier)
            other_use = earlier.site.span.at(f"{'writes' if earlier_writes else 'reads'} {name}")
            yield self.finding(
                f"{command_name(later)} may {'write' if later_writes else 'read'} {name} before {first} has "
                f"finished {'writing' if earlier_writes else 'reading'} it: {cause}, and nothing orders them",
                later.site.span.at("does not wait for it"),
                related=[
                    *([] if again else [other_use]),
                    *(queue.span.at(label) for queue, label in queues if queue.span),
                    *later.site.caller_locations(),
                ],
                help=f"put the earlier command's event in the later one's wait list, or {other_cure}",
            )

    def _still_mapped(self, hazard: Hazard) -> Finding:
        site, purpose = hazard.later.site, "writing" if hazard.earlier_writes else "reading"
        return self.finding(
            f"{command_name(hazard.later)} {'writes' if hazard.later_writes else 'reads'} "
            f"{hazard.buffer.name or 'a buffer'} while the host has it mapped for {purpose}",
            site.span.at("launched here"),
            related=[hazard.earlier.site.span.at("mapped here, and not unmapped"), *site.caller_locations()],
            help=_UNMAP,
        )

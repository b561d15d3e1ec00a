"""Commands that share a written buffer, with nothing to order them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

from ._host import command_name

if TYPE_CHECKING:
    from clwglint.plugin.host_context import HostContext


class UnorderedCommands(Rule):
    name = "unordered-commands"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for earlier, earlier_writes, later, later_writes, buffer in host.hazards:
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
            yield self.finding(
                f"{command_name(later)} may {'write' if later_writes else 'read'} {name} before {first} has "
                f"finished {'writing' if earlier_writes else 'reading'} it: {cause}, and nothing orders them",
                later.site.span.at("does not wait for it"),
                related=[
                    *(
                        []
                        if again
                        else [earlier.site.span.at(f"{'writes' if earlier_writes else 'reads'} {name}")]
                    ),
                    *(queue.span.at(label) for queue, label in queues if queue.span),
                    *later.site.caller_locations(),
                ],
                help=f"put the earlier command's event in the later one's wait list, or {other_cure}",
            )

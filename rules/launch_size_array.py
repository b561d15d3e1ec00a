"""Sizes that the runtime cannot read as `work_dim` values of `size_t`."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

if TYPE_CHECKING:
    from clwglint.host.records import HostLaunch, SizeList
    from clwglint.plugin.host_context import HostContext


class LaunchSizeArray(Rule):
    name = "launch-size-array"
    level = "error"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for launch in host.program.launches:
            lists = {
                "global size": launch.global_size,
                "local size": launch.local_size,
                "offset": launch.offset,
            }
            for role, sizes in lists.items():
                if sizes and (fault := _fault(launch, role, sizes, host.program.is_python)):
                    declared = [sizes.declared.at("declared here")] if sizes.declared else []
                    yield self.finding(
                        fault[0],
                        launch.site.span.at(),
                        related=[sizes.span.at(f"the {role}"), *declared, *launch.site.caller_locations()],
                        help=fault[1],
                    )


def _fault(launch: HostLaunch, role: str, sizes: SizeList, in_python: bool) -> tuple[str, str] | None:
    """What is wrong, and what to do."""
    if sizes.element:
        return (
            f"the {role} is given as {sizes.element}, but the runtime reads it as size_t: a 64-bit host gets "
            "other sizes than these",
            "declare it as size_t, and drop the cast",
        )
    length, work_dim = sizes.length, launch.work_dim
    if (
        length is None
        or work_dim not in (1, 2, 3)
        or not (length < work_dim or (in_python and length > work_dim))
    ):
        return None
    effect = "PyOpenCL refuses it" if in_python else "the runtime reads past its end"
    return (
        f"the {role} has {length} {'entry' if length == 1 else 'entries'}, but the launch has {work_dim} "
        f"{'dimension' if work_dim == 1 else 'dimensions'}: {effect}",
        "give it one entry for each dimension",
    )

"""What a rule is given for a host program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clwglint.host.records import HostGap, HostLaunch, HostProgram
    from clwglint.plugin.context import KernelContext


@dataclass(frozen=True, kw_only=True)
class HostContext:
    """One host program, and the kernel of each launch that could be linked to one."""

    program: HostProgram
    kernels: dict[HostLaunch, KernelContext]

    @property
    def gaps(self) -> list[HostGap]:
        """What was not checked. Each has a `span`, a `reason`, `advice` and `whole`."""
        return self.program.gaps

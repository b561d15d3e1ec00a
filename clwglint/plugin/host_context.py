"""What a rule is given for a host program."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clwglint.host.records import HostLaunch, HostProgram
    from clwglint.ir.program import Gap
    from clwglint.plugin.context import KernelContext


@dataclass(frozen=True, kw_only=True)
class HostContext:
    """One host program, and the kernel of each launch that could be linked to one."""

    program: HostProgram
    kernels: dict[HostLaunch, KernelContext]

    @property
    def gaps(self) -> list[Gap]:
        """What was not checked."""
        return self.program.gaps

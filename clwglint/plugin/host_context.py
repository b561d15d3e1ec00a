"""What a rule is given for a host program. Each check runs on first use, and is imported only then."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from clwglint.host import facts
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

    @cached_property
    def buffer_overruns(self) -> list[facts.Overrun]:
        from clwglint.host.checks.overruns import find_buffer_overruns

        return list(find_buffer_overruns(self.kernels))

    @cached_property
    def sampled_overruns(self) -> list[facts.Overrun]:
        from clwglint.host.checks.overruns import find_sampled_overruns

        return list(find_sampled_overruns(self.kernels))

    @cached_property
    def bad_transfers(self) -> list[facts.BadTransfer]:
        from clwglint.host.checks.transfers import find_bad_transfers

        return list(find_bad_transfers(self.program))

    @cached_property
    def unused_dimensions(self) -> list[facts.UnusedDimension]:
        from clwglint.host.checks.dimensions import find_unused_dimensions

        return list(find_unused_dimensions(self.program, self.kernels))

    @cached_property
    def local_overruns(self) -> list[facts.Overrun]:
        from clwglint.host.checks.overruns import find_local_overruns

        return list(find_local_overruns(self.kernels))

    @cached_property
    def truncations(self) -> list[facts.Truncation]:
        from clwglint.host.checks.truncations import find_truncations

        return list(find_truncations(self.program, self.kernels))

    @cached_property
    def missing_dimensions(self) -> list[facts.MissingDimension]:
        from clwglint.host.checks.dimensions import find_missing_dimensions

        return list(find_missing_dimensions(self.program, self.kernels))

    @cached_property
    def limited_global_sizes(self) -> list[facts.LimitedGlobalSize]:
        from clwglint.host.checks.limit_use import find_limited_global_sizes

        return list(find_limited_global_sizes(self.program, self.kernels))

    @cached_property
    def device_sized_launches(self) -> list[facts.DeviceSizedLaunch]:
        from clwglint.host.checks.limit_use import find_device_sized_launches

        return list(find_device_sized_launches(self.program))

    @cached_property
    def hazards(self) -> list[facts.Hazard]:
        from clwglint.host.checks.hazards import find_hazards

        return list(find_hazards(self.program, self.kernels))

"""So much local memory that only one or two groups fit a compute unit."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

from clwglint.devices.portable import PORTABLE_LOCAL_MEMORY, TYPICAL_UNIT_MEMORY
from clwglint.devices.wording import format_bytes, join_names
from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._sizes import part_locations

_FEW_GROUPS = 2
_FULL_UNIT = 2048  # items; groups that hold this many between them keep a unit busy however few they are


class LocalMemoryPressure(Rule):
    name = "local-memory-pressure"
    level = "note"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        used = kernel.resources.local_memory()
        total, devices = used.bytes, kernel.file.devices
        # Memory that does not fit at all is for local-memory-size to report.
        if not total or any(map(used.overflows, devices)):
            return
        units = {device: memory for device in devices if (memory := device.unit_memory)}
        if units:
            memory = min(units.values())
            tightest = [device for device in units if units[device] == memory]
            where = f"a compute unit of {join_names(tightest)}"
            is_known = all(device.local_mem_per_unit for device in tightest)
        elif devices or total > PORTABLE_LOCAL_MEMORY:
            return
        else:
            memory, where, is_known = TYPICAL_UNIT_MEMORY, "a typical GPU's compute unit", True
        groups = memory // total
        if not 0 < groups <= _FEW_GROUPS or groups * prod(kernel.local_size or (0,)) >= _FULL_UNIT:
            return
        location, *related = part_locations(used)
        size = (
            format_bytes(memory) if is_known else f"at least {format_bytes(memory)}, the device's stated size"
        )
        yield self.finding(
            f"{format_bytes(total)} of local memory {'leave' if is_known else 'may leave'} room for only "
            f"{'one group' if groups == 1 else 'two groups'} on {where}",
            location,
            related=related,
            evidence={"compute unit": size},
            help=f"get down to {format_bytes(memory // (_FEW_GROUPS + 1))} to fit {_FEW_GROUPS + 1} groups, "
            "so that one can run while another waits; then measure",
        )

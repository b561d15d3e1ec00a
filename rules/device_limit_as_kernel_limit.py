"""A local size that follows the device's maximum, where the kernel's own may be lower."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from clwglint.findings import Finding
from clwglint.plugin import Rule

from ._host import kernel_name, query_name

if TYPE_CHECKING:
    from clwglint.plugin.host_context import HostContext


class DeviceLimitAsKernelLimit(Rule):
    name = "device-limit-as-kernel-limit"

    def check_host(self, host: HostContext) -> Iterator[Finding]:
        for launch, limit in host.device_sized_launches:
            yield self.finding(
                f"the local size follows {query_name(limit)}, but {kernel_name(launch)} may have a lower "
                "limit of its own: expect CL_INVALID_WORK_GROUP_SIZE (-54) where it does",
                launch.site.span.at("launched at a size taken from the device"),
                related=[limit.span.at("the most that any kernel can have"), *launch.site.caller_locations()],
                help="ask clGetKernelWorkGroupInfo for CL_KERNEL_WORK_GROUP_SIZE, go no higher, and keep "
                "the global size a multiple of the local size",
            )

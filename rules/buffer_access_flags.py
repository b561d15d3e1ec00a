"""A kernel that writes a READ_ONLY buffer, or reads a WRITE_ONLY one."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._contract import buffer_finding, verb


class BufferAccessFlags(Rule):
    name = "buffer-access-flags"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for touch in kernel.access_faults.forbidden:
            flag = "CL_MEM_READ_ONLY" if touch.writes else "CL_MEM_WRITE_ONLY"
            yield buffer_finding(
                self,
                kernel,
                touch,
                f"{kernel.function.name} {verb(touch)} {touch.variable.name}, whose buffer is {flag}",
                f"made {flag}",
                "make the buffer CL_MEM_READ_WRITE: the flags say what kernels may do with it, not the host",
            )

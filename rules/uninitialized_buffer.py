"""A kernel that reads a buffer which nothing has filled."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._contract import buffer_finding


class UninitializedBuffer(Rule):
    name = "uninitialized-buffer"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for touch in kernel.access_faults.unset_reads:
            yield buffer_finding(
                self,
                kernel,
                touch,
                f"{kernel.function.name} reads {touch.variable.name} before anything has filled its buffer",
                "made with no contents",
                "a new buffer need not hold zeros: fill it, write to it or make it with CL_MEM_COPY_HOST_PTR "
                "before the launch; or have the kernel store before it reads",
            )

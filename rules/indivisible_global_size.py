"""A global size that the local size does not divide, where groups must be uniform."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.fit.launch_sizes import (
    accepts_ragged,
    build_allows_ragged,
    ragged_dimensions,
    rounded_up,
)
from clwglint.devices.error_codes import INVALID_WORK_GROUP_SIZE
from clwglint.devices.wording import join_names, join_words
from clwglint.findings import Finding, Level
from clwglint.launch import as_shape, format_size
from clwglint.plugin import FileContext, KernelContext, Rule

from ._sizes import at_launch, launch_evidence, size_source


class IndivisibleGlobalSize(Rule):
    name = "indivisible-global-size"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        size, global_size = kernel.local_size, kernel.launch.global_size
        dimensions = ragged_dimensions(kernel)
        if not (size and global_size and dimensions and (judged := _why_uniform(kernel.file))):
            return
        level, reason = judged
        whole = as_shape(global_size)
        location, related = at_launch(kernel, f"global size {format_size(whole)}", size_source(kernel))
        remainders = join_words(f"{whole[d]} % {size[d]} = {whole[d] % size[d]}" for d in dimensions)
        outcome = "expect" if level == "error" else "some drivers give"
        yield self.finding(
            f"global size {format_size(whole)} is not a multiple of local size {format_size(size)} "
            f"({remainders}): {outcome} {INVALID_WORK_GROUP_SIZE}",
            location,
            level=level,
            related=related,
            evidence=launch_evidence(kernel) | {"groups": reason},
            help=f"round the global size up to {format_size(rounded_up(whole, size))}, and make the kernel "
            "skip the items past the end",
        )


def _why_uniform(file: FileContext) -> tuple[Level, str] | None:
    """How firmly, and why, the last group may not be a smaller one."""
    if file.build.uniform_groups:
        return "error", "-cl-uniform-work-group-size makes them all the same size"
    if not build_allows_ragged(file.build):
        return "error", "they are all the same size unless the kernel is built with -cl-std=CL2.0 or later"
    if refusing := [device for device in file.devices if accepts_ragged(file.build, device) is False]:
        return "error", f"they are always the same size on {join_names(refusing)}"
    if any(accepts_ragged(file.build, device) is None for device in file.devices or (None,)):
        return "note", "a smaller last group is optional in OpenCL 3.0; name your target with --device"
    return None

"""A global size that the local size does not divide, where groups must be uniform."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.devices.error_codes import INVALID_WORK_GROUP_SIZE
from clwglint.devices.wording import join_names, join_words
from clwglint.findings import Finding, Level
from clwglint.launch import as_shape, format_size, round_up
from clwglint.plugin import Rule
from clwglint.plugin.launch_context import LaunchContext

from ._size_fixes import sizes_rounded_up
from ._sizes import at_launch, local_size_evidence, size_source


class IndivisibleGlobalSize(Rule):
    name = "indivisible-global-size"
    level = "error"

    def check_launch_sizes(self, sizes: LaunchContext) -> Iterator[Finding]:
        size, global_size, dimensions = sizes.local_size, sizes.launch.global_size, sizes.ragged_dimensions
        if sizes.launch.input_size == "local":
            return
        if not (size and global_size and dimensions and (judged := _why_uniform(sizes))):
            return
        level, reason = judged
        whole = as_shape(global_size)
        location, related = at_launch(sizes, f"global size {format_size(whole)}", *size_source(sizes))
        remainders = join_words(f"{whole[d]} % {size[d]} = {whole[d] % size[d]}" for d in dimensions)
        outcome = "expect" if level == "error" else "some drivers give"
        evidence, lead = local_size_evidence(sizes) | {"groups": reason}, ""
        padded = format_size(round_up(whole, size))
        if sizes.launch.is_example:
            padded = "a multiple of the local size"
            lead = "the local size follows a limit of the device: for example, "
            if sizes.launch.input_size:
                lead = "the global size follows the program's input: for example, "
        elif level == "error" and sizes.build.has_unread:
            evidence["build"] = "assumes that the options which could not be read make no difference"
        if level == "error" and (lead or sizes.build.has_unread):
            level = "warning"
        yield self.finding(
            f"{lead}global size {format_size(whole)} is not a multiple of local size {format_size(size)} "
            f"({remainders}): {outcome} {INVALID_WORK_GROUP_SIZE}",
            location,
            level=level,
            related=related,
            evidence=evidence,
            help=f"round the global size up to {padded}; the items past the end must then do nothing",
            fixes=[sizes_rounded_up(self, sizes.kernel)] if sizes.kernel else [],
        )


def _why_uniform(sizes: LaunchContext) -> tuple[Level, str] | None:
    """How firmly, and why, the last group may not be a smaller one."""
    if sizes.build.uniform_groups:
        return "error", "-cl-uniform-work-group-size makes them all the same size"
    if not sizes.build_allows_ragged:
        return "error", "they are all the same size unless the kernel is built with -cl-std=CL2.0 or later"
    if refusing := [device for device in sizes.devices if sizes.accepts_ragged(device) is False]:
        return "error", f"they are always the same size on {join_names(refusing)}"
    if any(sizes.accepts_ragged(device) is None for device in sizes.devices or (None,)):
        return "note", "a smaller last group is optional in OpenCL 3.0; name your target with --device"
    return None

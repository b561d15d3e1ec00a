"""More local memory than a device has."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.fit.local_memory import LocalMemory, LocalPart
from clwglint.devices.catalogue import catalogued_gpus
from clwglint.devices.error_codes import OUT_OF_RESOURCES
from clwglint.devices.portable import PORTABLE_LOCAL_MEMORY
from clwglint.devices.wording import format_bytes, join_names, join_words
from clwglint.findings import Finding, Level
from clwglint.plugin import KernelContext, Rule

from ._sizes import at_launch, local_size_evidence, part_locations, refused_by

_OUTCOME = f"that can fail the build, or give {OUT_OF_RESOURCES}"


class LocalMemorySize(Rule):
    name = "local-memory-size"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        given = kernel.resources.local_memory()
        if not kernel.file.devices:
            if given.bytes > PORTABLE_LOCAL_MEMORY:
                yield self._on_any_gpu(kernel, given)
        elif finding := self._on_targets(kernel, given, "error") or self._as_traced(kernel):
            yield finding

    def _as_traced(self, kernel: KernelContext) -> Finding | None:
        """The warning if the arguments that the launch leaves open cannot fit what the kernel touches."""
        sized = kernel.launch.local_arguments
        if not kernel.local_size or all(
            argument.name in sized for argument in kernel.resources.local_arguments
        ):
            return None
        reached = {
            argument.name: use.bytes for argument, use in kernel.trace.local_use.items() if not use.guessed
        }
        return self._on_targets(kernel, kernel.resources.local_memory(reached), "warning")

    def _on_targets(self, kernel: KernelContext, memory: LocalMemory, level: Level) -> Finding | None:
        sizes = {
            device: device.local_mem_size or 0 for device in kernel.file.devices if memory.overflows(device)
        }
        if not sizes:
            return None
        tightest = min(sizes, key=sizes.__getitem__)
        limit, needed = sizes[tightest], memory.bytes_on(tightest)
        evidence = {}
        if (kept := needed - memory.bytes) > 0:
            evidence["driver"] = f"{format_bytes(kept)} of that are its own, and padding after them"
        if others := [f"{d.name} ({format_bytes(size)})" for d, size in sizes.items() if size != limit]:
            evidence["also too much for"] = ", ".join(others)
        names = join_names(device for device, size in sizes.items() if size == limit)
        message = f"{_needs(kernel, memory, needed)}, above the {limit:,} of {names}: {_OUTCOME}"
        return self._report(kernel, memory, message, level, _advice(kernel, memory, needed - limit), evidence)

    def _on_any_gpu(self, kernel: KernelContext, memory: LocalMemory) -> Finding:
        """The finding for a lot of local memory when no target is named."""
        gpus = [gpu for gpu in catalogued_gpus() if gpu.local_mem_size]
        refusing = [gpu for gpu in gpus if memory.overflows(gpu)]
        total = memory.bytes
        needs = _needs(kernel, memory, total)
        advice = (
            f"{_advice(kernel, memory, total - PORTABLE_LOCAL_MEMORY)}; or name your target with --device"
        )
        if len(refusing) == len(gpus):
            message = f"{needs}, more than any catalogued GPU has: {_OUTCOME}"
            return self._report(kernel, memory, message, "warning", advice, {})
        message = (
            f"{needs}, above the {PORTABLE_LOCAL_MEMORY:,} that many GPUs stop at; "
            f"they give {OUT_OF_RESOURCES}"
        )
        return self._report(kernel, memory, message, "note", advice, {"devices": refused_by(refusing, gpus)})

    def _report(
        self,
        kernel: KernelContext,
        memory: LocalMemory,
        message: str,
        level: Level,
        advice: str,
        evidence: dict[str, str],
    ) -> Finding:
        arguments = [part.variable.name for part in memory.parts if part.variable.is_parameter]
        if given := [name for name in arguments if name in kernel.launch.local_arguments]:
            evidence["arguments"] = f"the size of {join_words(given)} is from {kernel.launch.origin}"
        if traced := [name for name in arguments if name not in given]:
            evidence |= local_size_evidence(kernel)
            evidence["traced"] = f"the size of {join_words(traced)} is what the kernel touches of it"
        inside = *part_locations(memory), *kernel.launch.local_argument_sites
        location, related = at_launch(kernel, f"launches {kernel.function.name}", *inside)
        return self.finding(message, location, level=level, related=related, evidence=evidence, help=advice)


def _needs(kernel: KernelContext, memory: LocalMemory, size: int) -> str:
    bound = "" if memory.is_complete else "at least "
    return f"{kernel.function.name} needs {bound}{format_bytes(size)} of local memory"


def _advice(kernel: KernelContext, memory: LocalMemory, excess: int) -> str:
    """Advice to drop what an argument never uses, or else to shrink as many parts as saves `excess` bytes."""
    for variable, given in memory.largest_first:
        use = kernel.trace.local_use.get(variable) if variable.is_parameter else None
        if use and not use.guessed and given - use.bytes >= excess:
            return f"give `{variable.name}` only the {format_bytes(use.bytes)} that the kernel touches of it"
    chosen: list[LocalPart] = []
    for part in memory.largest_first:
        if sum(each.bytes for each in chosen) <= excess:
            chosen.append(part)
    names, them = join_words(f"`{part.variable.name}`" for part in chosen), "them" if chosen[1:] else "it"
    how = "work in several passes"
    if chosen[0].variable.is_parameter:
        how = "launch smaller groups that still divide the global size"
    return f"save {format_bytes(excess)}: {how} and shrink {names}, or keep {them} in global memory"

"""What the user must know before running a coarsened kernel."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from clwglint.coarsen.rewrite import Coarsened
from clwglint.launch import format_size

_MOST_NAMED = 4
_REGISTERS = (
    "A device that is short of registers may refuse the new size too; `clwglint limits --probe` asks it."
)


def advice(result: Coarsened) -> Iterator[str]:
    """One paragraph for each topic."""
    sizes, name = result.sizes, result.old.function.name
    old, new = map(format_size, sizes)
    yield f"{name} now runs in groups of {new}: each work-item plays {sizes.played} items of the old {old}."
    yield f"launch: {_launch(result)}"
    yield f"private memory: {_private_memory(result)}"
    local = result.old.resources.local_memory()
    if local.parts or result.old.resources.local_arguments:
        yield "local memory: unchanged, so a device that is short of it gains nothing."
    yield f"checked: {_check(result)}"
    for assumption in result.assumptions:
        yield f"assumed: {assumption}."


def _launch(result: Coarsened) -> str:
    (old, new), launch = result.sizes, result.old.launch
    dimensions = max(
        len(launch.local_size or ()), len(launch.global_size or ()), len(format_size(old).split("x"))
    )
    axes = list(zip(old, new, "xyz", strict=True))[:dimensions]
    total = _listed(
        [
            f"{f'old_{axis}' if dimensions > 1 else 'old'}" + f" / {was} * {now}" * (was != now)
            for was, now, axis in axes
        ]
    )
    if launch.global_size and len(launch.global_size) == dimensions:
        scaled = [items // was * now for items, (was, now, _) in zip(launch.global_size, axes, strict=True)]
        total = f"{_listed(scaled)}, which is {total}"
    return (
        f"keep the number of groups, so change both sizes: local size {_listed(new[:dimensions])}, "
        f"and global size {total}. The old global size must be a multiple of the old local size. "
        "Leave the offset and all arguments as they are. The old local size now fails with -54; "
        "the old global size would run too many groups, with no error."
    )


def _listed(sizes: Sequence[object]) -> str:
    return str(sizes[0]) if len(sizes) == 1 else f"({', '.join(map(str, sizes))})"


def _private_memory(result: Coarsened) -> str:
    if not result.arrays:
        return f"no variable had to be kept for each item. {_REGISTERS}"
    each = sum(result.arrays.values())
    names = sorted(result.arrays, key=lambda name: -result.arrays[name])
    named = ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED} more" * (
        len(names) > _MOST_NAMED
    )
    growth = f"from {each:,} to {each * result.sizes.items:,} bytes in each work-item"
    return f"what is kept for each item ({named}) grows {growth}. {_REGISTERS}"


def _check(result: Coarsened) -> str:
    if not result.stores_compared:
        return "both forms were traced, but neither stored anything; give real arguments with --arg."
    if result.follows_an_order:
        return (
            f"both forms were traced on made-up data, and made as many stores ({result.stores_compared:,}). "
            "Their values may differ, since they rest on the order of atomics or of a floating-point "
            "collective, which OpenCL leaves open."
        )
    return f"both forms were traced on made-up data, and made the same {result.stores_compared:,} stores."

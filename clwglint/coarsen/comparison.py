"""Checks a rewrite by tracing both forms of the kernel, and comparing what they store.

It guards against slips of the rewrite and proves nothing, since it runs a few groups on made-up data.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from math import prod

from clwglint.coarsen.refusal import Refusal
from clwglint.coarsen.sizes import Sizes
from clwglint.coarsen.stores import FullRunner, Trial
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Opaque, Pointer, Scalar
from clwglint.plugin.context import KernelContext

_STEPS = (2_000, 40_000)  # of one run of the original; the second if no short run stores anything
_MOST_STEPS = 2_000_000
_ENOUGH_TRIALS = 2


def require_same_stores(old: KernelContext, new: KernelContext, sizes: Sizes) -> int:
    """Raise `Refusal` if the forms differ or cannot be run. Returns how many stores were compared."""
    before, after = FullRunner(old), FullRunner(new)
    compared: list[int] = []
    for steps, trial in product(_STEPS, _trials(old, sizes)):
        if sum(map(bool, compared)) >= (_ENOUGH_TRIALS if steps == _STEPS[0] else 1):
            break
        expected = before.stores(trial, steps, if_sound=True)
        if expected is None or (compared and not expected.counts):
            continue
        found = after.stores(trial, min(steps * 8 * sizes.items, _MOST_STEPS))
        if found is None:
            continue
        if found != expected and not (follows_an_order(old) and found.counts == expected.counts):
            names = {*found.checksums, *expected.checksums}
            name = min(
                (each for each in names if found.checksums[each] != expected.checksums[each]), default=""
            )
            given = ", ".join(f"{key}={value}" for key, value in trial.arguments.items())
            reason = f"the rewritten kernel stores other values in `{name}`" + f", with {given}" * bool(given)
            advice = "if the kernel is not meant for such arguments, give real ones with --arg"
            raise Refusal(old.function.span, "self-check", reason, advice)
        compared.append(expected.counts.total())
    if not compared:
        reason = "no trial run of both forms came to a clean end, so the rewrite could not be checked"
        raise Refusal(old.function.span, "self-check", reason, "give small, real arguments with --arg")
    return sum(compared)


def follows_an_order(kernel: KernelContext) -> bool:
    """Whether results rest on an order that OpenCL leaves open: of atomics, or of adding floats."""
    return any(
        type(kernel.outline.parent[call]) is not ir.Evaluate or call.builtin.operation in ("xchg", "store")
        for call in kernel.calls(Kind.ATOMIC)
    ) or any(
        isinstance(call.type, Scalar) and call.type.is_float and call.builtin.name.endswith(("add", "mul"))
        for call in kernel.calls(Kind.COLLECTIVE)
    )


def _trials(kernel: KernelContext, sizes: Sizes) -> Iterator[Trial]:
    """Launches with arguments that leave a group partly idle, fill it, or make loops short."""
    x, y, z = (2 if side > 1 else 1 for side in sizes.old)
    groups, last, width = (max(x, 2), y, z), (1, y - 1, z - 1), max(sizes.old)
    inputs = [each for each in kernel.function.parameters if not isinstance(each.type, Pointer | Opaque)]
    first = (0, 0, 0)
    for number, step, group, data_range in (
        (2 * width - 3, 0, last, 1000),
        (2 * width, 0, first, 61),
        (4 * prod(sizes.old), 0, last, 61),
        (width, 0, first, 8),
        (3, 1, first, 61),
        (4, 0, first, 4),
        (1, 0, first, 2),
        (0, 0, first, 2),
    ):
        guesses = {
            each.name: 0.75 + at / 8 if getattr(each.type, "is_float", False) else number + step * at
            for at, each in enumerate(inputs)
        }
        yield Trial(groups, group, {**guesses, **kernel.launch.arguments}, data_range)

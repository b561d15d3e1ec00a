"""What the driver adds to exploring: which kernels of a made-up build are new, and the words for it."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace

from clwglint.findings import Finding
from clwglint.frontend.preprocess.arms import MOST_BUILDS, Arm, Left, MadeUpBuild
from clwglint.ir.nodes import Function
from clwglint.ir.program import Gap, Program
from clwglint.ir.walk import walk

REASONS = {
    Left.NEEDS_SIZE: "it needs a size, and none is made up",
    Left.NOT_FOUND: "no options were found that select it",
    Left.OVER_THE_CAP: f"exploring reached its cap of {MOST_BUILDS} builds, or of work, for one file",
}
NOT_EXPLORED = "exploring is off"
ADVICE = "state the options that the host builds it with, under `builds` in the settings"
_LOCK_STEP_MACRO = re.compile(r"(?i)warp|wave|lock_?step|simd")
_USUAL_WARP = 32


class SeenCode:
    """The code that each kernel has been checked with, so that a build costs only the kernels it adds to."""

    def __init__(self) -> None:
        self._nodes: dict[str, set[object]] = {}

    def add(self, program: Program, kernel: Function) -> bool:
        """Take in a kernel and its helpers. Returns whether any of their nodes is new."""
        seen = self._nodes.setdefault(kernel.name, set())
        before = len(seen)
        for function in program.used_by(kernel):
            seen.update((type(node), node.span.source, node.span.start) for node in walk(function))
        return len(seen) > before


def assumed_lock_step(build: MadeUpBuild) -> int | None:
    """The width that a build is for, if it sets a macro such as WARPS_ARE_ATOMIC."""
    for name, choice in build.choices.items():
        if choice.is_defined and _LOCK_STEP_MACRO.search(name):
            return choice.value if choice.value in (8, 16, 64, 128) else _USUAL_WARP
    return None


def as_guess(finding: Finding, build: MadeUpBuild, functions: Collection[str], width: int | None) -> Finding:
    """The finding as one of a made-up build, which it names by the options that its `functions` needed."""
    flags = build.flags(functions)
    note = f"{flags}, a build made up to reach this code"
    if width:
        note += f", and taken to be for devices that run {width} items in lock-step"
    return replace(
        finding,
        level="note" if finding.level == "note" else "warning",
        evidence=(*finding.evidence, ("holds in", note)),
        build=flags,
    )


def gaps_of_arms(left: Mapping[Arm, Left]) -> Iterator[Gap]:
    """One gap for the kernels that exploring could not reach, and one for the other code."""
    arms = [arm for arm, why in left.items() if why is not Left.OFF]
    if with_kernels := [arm for arm in arms if arm.heads or arm.makes_kernels]:
        first = with_kernels[0]
        reason = f"{_kernels_in(with_kernels)} not checked: {REASONS[left[first]]}"
        yield Gap(first.span, reason, ADVICE, whole=True)
    elif arms:
        others = len({arm.test for arm in arms}) - 1
        where = f"this conditional{f' and {others} more' if others else ''}"
        yield Gap(
            arms[0].span, f"the code under {where} was not checked: {REASONS[left[arms[0]]]}", ADVICE, False
        )


def _kernels_in(arms: Iterable[Arm]) -> str:
    names = [head.name for arm in arms for head in arm.heads]
    if not names:
        return "the kernels under this conditional were"
    return f"kernel {names[0]} and {len(names) - 1} more were" if names[1:] else f"kernel {names[0]} was"

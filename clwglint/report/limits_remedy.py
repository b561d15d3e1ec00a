"""Chooses and words the way out for a kernel that a device is too small for."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import prod

from clwglint.analysis.fit.results import Fit
from clwglint.analysis.fit.shortfall import Shortfall, find_shortfall, follows_its_launch
from clwglint.coarsen.refusal import Refusal
from clwglint.coarsen.sizes import Sizes
from clwglint.devices.probe import DriverAnswer
from clwglint.devices.wording import format_line, format_memory, format_new_size, join_words
from clwglint.driver.inputs.files import shown_path
from clwglint.driver.knobs.search import Knob, KnobSearch
from clwglint.driver.knobs.size_macros import Definition, SizeMacros
from clwglint.launch import Shape, format_size
from clwglint.plugin.context import KernelContext
from clwglint.report.limits_command import is_in_a_file_of_its_own, rehearsed_command

_MOST_NAMED = 3


@dataclass(frozen=True)
class MacroSetting:
    name: str
    value: int
    old_value: int
    path: str | None  # of the #define to edit; None if -D sets it
    line: int | None


@dataclass(frozen=True, kw_only=True)
class KnobSetting:
    macros: list[MacroSetting]
    verdict: str
    local_size: Shape | None
    local_memory_bytes: int
    other_kernels: tuple[str, ...]


@dataclass(frozen=True, kw_only=True)
class Remedy:
    knob: KnobSetting | None = None
    command: list[str] | None = None
    advice: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)  # to what was tried


class Remedies:
    """The ways out for one kernel. What is tried for one device serves the next."""

    def __init__(self, kernel: KernelContext, macros: SizeMacros) -> None:
        self._kernel = kernel
        self._knobs = KnobSearch(kernel, macros)
        self._rewrite = cache(partial(_rewrite, kernel))

    def for_target(self, fit: Fit, answer: DriverAnswer | None) -> Remedy:
        """A macro to change, or else a rewrite; nothing if a smaller launch is all that it takes."""
        kernel = self._kernel
        short = find_shortfall(kernel, kernel.size_survey, fit)
        if short is None or _needs_only_a_launch(kernel, fit, short):
            return Remedy()
        knob, objections = self._knobs.find(fit, short, answer)
        if knob:
            return Remedy(knob=_knob_setting(knob), advice=_knob_advice(kernel, short, knob))
        # A coarsened kernel needs as much local memory as before.
        if short.lacks_memory or not (short.size and short.allowed) or (fit.cap and fit.cap.cause == "code"):
            return Remedy(objections=objections)
        rewrite = self._rewrite(Sizes(short.size, short.allowed))
        return replace(rewrite, objections=objections + rewrite.objections)


def _rewrite(kernel: KernelContext, sizes: Sizes) -> Remedy:
    if not is_in_a_file_of_its_own(kernel):
        return Remedy(advice=["or put the kernel in a file of its own, and see if it can be coarsened"])
    try:
        command = rehearsed_command(kernel, sizes)
    except Refusal as refusal:
        line = format_line(refusal.span, kernel.function.span)
        return Remedy(objections=[f"it cannot be coarsened, because of {line}: {refusal.reason}"])
    how = (
        f"or let the coarsen command rewrite it for groups of {format_size(sizes.new)}, with the same results"
    )
    return Remedy(command=command, advice=[how])


def _knob_setting(knob: Knob) -> KnobSetting:
    return KnobSetting(
        macros=[_setting(*change) for change in knob.changes],
        verdict=knob.fit.verdict,
        local_size=knob.kernel.local_size,
        local_memory_bytes=knob.fit.local_bytes,
        other_kernels=knob.other_kernels,
    )


def _needs_only_a_launch(kernel: KernelContext, fit: Fit, short: Shortfall) -> bool:
    if kernel.function.required_size or "local-memory" in fit.refusals or not follows_its_launch(kernel):
        return False
    smaller = kernel.resources.smaller_groups
    return bool(short.size and short.allowed and smaller.within(short.size, prod(short.allowed), fit.device))


def _setting(old: Definition, value: int) -> MacroSetting:
    at = old.digits.at() if old.digits else None
    return MacroSetting(
        old.name, value, old.value, shown_path(at.path) if at else None, at.line if at else None
    )


def _knob_advice(kernel: KernelContext, short: Shortfall, knob: Knob) -> list[str]:
    changes = join_words(
        f"`#define {old.name} {value}` on {format_line(old.digits, kernel.function.span)}"
        if old.digits
        else f"-D{old.name}={value}"
        for old, value in knob.changes
    )
    size = knob.kernel.local_size
    needs = [f"{format_size(size)} item{'s' * (prod(size) > 1)}"] if size else []
    needs += [format_memory(knob.fit.local_bytes)] if knob.fit.local_bytes else []
    fits = "fits" if knob.fit.verdict == "fits" else "keeps to the known limits"
    advice = [f"with {changes} it {fits}" + (f": {', '.join(needs)}" if needs else "")]
    if size:
        advice.append(
            f"launch it with local size {format_new_size(size, short.size, kernel.launch.global_size)}"
        )
    if others := knob.other_kernels:
        named = join_words(others) if len(others) <= _MOST_NAMED else f"{len(others)} other kernels"
        advice.append(f"that also changes {named}")
    return advice

"""Chooses and words the way out for a kernel that a device is too small for."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod

from clwglint.analysis.fit.results import Fit
from clwglint.analysis.fit.shortfall import Shortfall, follows_its_launch
from clwglint.devices.probe import DriverAnswer
from clwglint.devices.wording import format_line, format_memory, format_new_size, join_words
from clwglint.driver.files import shown_path
from clwglint.driver.knobs import Knob, KnobSearch
from clwglint.driver.size_macros import Definition
from clwglint.launch import Shape, format_size
from clwglint.plugin.context import KernelContext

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
    advice: list[str] = field(default_factory=list)
    objections: list[str] = field(default_factory=list)  # to the macros that were tried


def find_remedy(
    kernel: KernelContext, fit: Fit, short: Shortfall, answer: DriverAnswer | None, knobs: KnobSearch
) -> Remedy:
    """A macro to change, unless a smaller launch is all that it takes."""
    if _needs_only_a_launch(kernel, fit, short):
        return Remedy()
    knob, objections = knobs.find(fit, short, answer)
    if knob is None:
        return Remedy(objections=objections)
    setting = KnobSetting(
        macros=[_setting(*change) for change in knob.changes],
        verdict=knob.fit.verdict,
        local_size=knob.kernel.local_size,
        local_memory_bytes=knob.fit.local_bytes,
        other_kernels=knob.other_kernels,
    )
    return Remedy(knob=setting, advice=_knob_advice(kernel, short, knob))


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

"""Finds a knob: a smaller value of a macro, with which a kernel fits a device and runs clean.

Each value is read, judged and traced. Nothing shows that the results stay the same, so a macro is passed
over where it seems to be more than a matter of tuning: the kernel works in smaller groups without it, or
it is the length of a table.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf, prod

from clwglint.analysis.fit.device_fit import judge
from clwglint.analysis.fit.results import Fit
from clwglint.analysis.fit.scaled_sizes import scaled_sizes
from clwglint.analysis.fit.shortfall import Shortfall, is_clean, is_table
from clwglint.analysis.tracing.facts import SizeSurvey
from clwglint.devices.probe import DriverAnswer
from clwglint.driver.knobs.size_macros import Changes, Definition, SizeMacros
from clwglint.ir.nodes import Function
from clwglint.ir.printer import show
from clwglint.ir.program import Program
from clwglint.launch import Launch, Shape, round_up
from clwglint.plugin.context import KernelContext

_LARGEST_DIVISOR = 16
_MOST_FAILURES = 3  # values of one macro that fit but go wrong, before it is given up


@dataclass(frozen=True)
class Knob:
    """New values of one or more macros with which a kernel fits a device."""

    changes: Changes  # a definition has no digits if -D sets the macro
    kernel: KernelContext  # with the new values, under the launch that goes with them
    fit: Fit
    other_kernels: tuple[str, ...]  # that change too


class KnobSearch:
    """Searches for the knobs of one kernel. What is read and traced for one device serves the next."""

    def __init__(self, kernel: KernelContext, macros: SizeMacros) -> None:
        self._kernel = kernel
        self._macros = macros
        self._changed_kernels: dict[tuple[Changes, Shape | None], KernelContext | None] = {}

    def find(self, old: Fit, short: Shortfall, answer: DriverAnswer | None) -> tuple[Knob | None, list[str]]:
        """The best knob; and if there is none, why the macros that came close will not do."""
        knobs, objections = [], []
        for group in self._groups(short.size):
            found = self._try_smaller_values(group, old, short, answer)
            if isinstance(found, Knob):
                knobs.append(found)
            elif found and len(group) == 1:
                objections.append(found)

        def merit(knob: Knob) -> tuple[bool, int, int, int]:
            """A knob's rank. One that sets the size is likeliest for tuning; a square is best left square."""
            size = knob.kernel.local_size or (1, 1, 1)
            return size != (short.size or size), len(knob.changes), prod(size), -max(size)

        return (max(knobs, key=merit), []) if knobs else (None, objections)

    def _groups(self, size: Shape | None) -> Iterator[tuple[Definition, ...]]:
        """The macros to change at once: each alone, then those that seem the sides of a square or cube."""
        yield from ((definition,) for definition in self._in_force)
        for side in set(size or ()):
            sides = (size or ()).count(side)
            equal = [definition for definition in self._in_force if definition.value == side]
            if len(equal) > sides:
                equal = [each for each in equal if self._changes_kernel(each, sizes_only=True)]
            if len(equal) == sides > 1:
                yield tuple(equal)

    @cached_property
    def _in_force(self) -> list[Definition]:
        """The definitions that affect this kernel in this build."""
        return [each for each in self._macros.of(self._kernel.function) if self._changes_kernel(each)]

    def _changes_kernel(self, definition: Definition, *, sizes_only: bool = False) -> bool:
        """Whether halving a macro changes the kernel's code, or with `sizes_only`, its sizes."""
        changed = self._changed_kernel(((definition, definition.value // 2),), None)
        if changed is None:
            return not sizes_only
        if sizes_only:
            return _sizes(changed) != _sizes(self._kernel)
        return _code(changed) != _code(self._kernel)

    def _try_smaller_values(
        self, group: tuple[Definition, ...], old: Fit, short: Shortfall, answer: DriverAnswer | None
    ) -> Knob | str | None:
        """The largest value that fits and is clean, or an objection; None if the macro is no knob."""
        name, failed = group[0].name, []
        for value in _smaller_values(group[0].value):
            changes = tuple((definition, value) for definition in group)
            launches = list(self._launches(changes, short.size))
            if not any(_is_within_limits(_judged(each, old, answer)) for each in launches):
                continue
            # The first that is clean tells which sides follow the macro, whether or not it fits.
            kernel = next((each for each in launches if is_clean(each.trace, self._kernel.trace)), None)
            if kernel is None:
                failed.append(value)
                if len(failed) < _MOST_FAILURES:
                    continue
                break
            if not short.lacks_memory and kernel.local_size == short.size:
                return None
            if not _is_within_limits(fit := _judged(kernel, old, answer)):
                continue
            if table := self._shrunk_table(kernel):
                return f"{name} is also the length of {table}, whose indices come from data or arguments"
            return Knob(self._as_options(changes), kernel, fit, self._others_changed(kernel))
        if failed and self._changes_kernel(group[0], sizes_only=True):
            return f"with {name} at {', '.join(map(str, failed))} it does not run clean"
        return None

    def _launches(self, changes: Changes, size: Shape | None) -> Iterator[KernelContext]:
        """The changed kernel at each size that may go with the change, the likeliest first."""
        if (unlaunched := self._changed_kernel(changes, None)) is None:
            return
        required = unlaunched.function.required_size
        old, new = changes[0][0].value, changes[0][1]
        shapes = (
            scaled_sizes(self._kernel, unlaunched, size, old, new) if size and not required else [required]
        )
        yield from filter(None, (self._changed_kernel(changes, shape) for shape in shapes))

    def _changed_kernel(self, changes: Changes, size: Shape | None) -> KernelContext | None:
        """The kernel with these changes and this size; None if they keep it from being read."""
        if (changes, size) not in self._changed_kernels:
            file, launch = self._macros.read(changes), self._kernel.launch
            named = [kernel for kernel in file.program.kernels if kernel.name == self._kernel.function.name]
            is_read = named and _count_unread(file.program) <= _count_unread(self._macros.read(()).program)
            launch = _resized(launch, size) if size and min(size) > 0 else launch
            self._changed_kernels[changes, size] = KernelContext(file, named[0], launch) if is_read else None
        return self._changed_kernels[changes, size]

    def _shrunk_table(self, changed: KernelContext) -> str | None:
        """An array that the change shortens, though runs cannot show how much of it is needed."""
        after = {variable.name: variable.type.size for variable in changed.resources.local_variables}
        shrunk = (v for v in self._kernel.resources.local_variables if after.get(v.name, inf) < v.type.size)
        return next((array.name for array in shrunk if is_table(self._kernel, changed, array)), None)

    def _as_options(self, changes: Changes) -> Changes:
        """The same changes, as -D options wherever those have the same effect."""
        for index, (definition, value) in enumerate(changes):
            tried = (*changes[:index], (definition._replace(digits=None), value), *changes[index + 1 :])
            by_option, by_edit = self._changed_kernel(tried, None), self._changed_kernel(changes, None)
            if by_option and by_edit and _code(by_option) == _code(by_edit):
                changes = tried
        return changes

    def _others_changed(self, changed: KernelContext) -> tuple[str, ...]:
        """The names of the file's other kernels that the same changes affect."""
        before, after = (
            {kernel.name: _code_of(each.program, kernel) for kernel in each.program.kernels}
            for each in (self._kernel, changed)
        )
        return tuple(
            name for name in before if name != changed.function.name and before[name] != after.get(name)
        )


def _smaller_values(old: int) -> list[int]:
    """Divisors, which keep dividing what the old value divided, and powers of two; the largest first."""
    divisors = {old // k for k in range(2, _LARGEST_DIVISOR + 1) if old % k == 0}
    return sorted(divisors | {1 << bits for bits in range((old - 1).bit_length())}, reverse=True)


def _resized(launch: Launch, size: Shape) -> Launch:
    """The launch with another local size, and its global size rounded up to that."""
    used = [dimension + 1 for dimension in range(3) if size[dimension] > 1]
    dimensions = max(len(launch.global_size or launch.local_size or ()), *used, 1)
    total = round_up(launch.global_size, size) if launch.global_size else None
    return replace(launch, local_size=size[:dimensions], null_local_size=False, global_size=total)


def _count_unread(program: Program) -> int:
    return len(program.problems) + len(program.gaps)


def _code(kernel: KernelContext) -> object:
    return _code_of(kernel.program, kernel.function)


def _code_of(program: Program, kernel: Function) -> object:
    """All of a kernel that a macro's value can change, in a form that compares across readings."""
    functions = program.used_by(kernel)
    sizes = [variable.type.size for function in functions for variable in function.variables]
    return kernel.required_size, sizes, [show(function.body) for function in functions]


def _sizes(kernel: KernelContext) -> object:
    return kernel.function.required_size, kernel.resources.local_memory().bytes


def _judged(kernel: KernelContext, old: Fit, answer: DriverAnswer | None) -> Fit:
    """The verdict from sizes alone. A survey is costly, and needed only to size `__local` arguments."""
    survey = kernel.size_survey if kernel.resources.local_arguments else SizeSurvey()
    return judge(
        kernel, kernel.resources, replace(survey, assumption=None), kernel.file.build, old.device, answer
    )


def _is_within_limits(fit: Fit) -> bool:
    return fit.verdict != "does not fit" and not fit.exceeds_cap

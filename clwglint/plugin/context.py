"""What a rule is given. Each analysis runs on first use, and is imported only then."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from clwglint.analysis.kernel import LaunchedKernel

if TYPE_CHECKING:
    from clwglint.analysis.affine.facts import IdleGuard, NarrowedId, Point
    from clwglint.analysis.affine.ids import Ids
    from clwglint.analysis.barriers.facts import Wait
    from clwglint.analysis.contract.facts import AccessFaults, Miscount, Mismatch
    from clwglint.analysis.fit.resources import Resources
    from clwglint.analysis.tracing.facts import SizeSurvey, Trace
    from clwglint.analysis.uniformity import Uniformity
    from clwglint.analysis.uniformity.facts import ContendedAtomic
    from clwglint.build import BuildOptions
    from clwglint.devices.profile import Device
    from clwglint.ir.nodes import BuiltinCall, Expr, Function
    from clwglint.ir.program import Problem, Program
    from clwglint.launch import Launch


class Supply(NamedTuple):
    """Options that were added to a build on a guess, since the project has what the source lacks."""

    options: BuildOptions
    source: str  # where that was found, in words
    cures: tuple[Problem, ...]


@dataclass(frozen=True, kw_only=True)
class FileContext:
    """One build of one kernel source."""

    program: Program
    build: BuildOptions
    devices: tuple[Device, ...] = ()  # empty if the user named no target
    lock_step: int | None = None
    supplies: tuple[Supply, ...] = ()  # for built-in rules only

    @property
    def sub_group_sizes(self) -> tuple[int, ...]:
        """The sizes that the targets may give a sub-group; none unless every target states its own."""
        stated = [device.sub_group_sizes for device in self.devices]
        return tuple(sorted(set().union(*stated))) if all(stated) else ()


class KernelContext(LaunchedKernel):
    """One kernel under one launch, of which nothing may be known."""

    def __init__(self, file: FileContext, function: Function, launch: Launch) -> None:
        super().__init__(file.program, function, launch, file.lock_step, file.sub_group_sizes)
        self.file = file

    def forget_analyses(self) -> None:
        """Drop their results, which refer back to this context, so that all is freed without a collector."""
        unanalysed = vars(KernelContext(self.file, self.function, self.launch))
        vars(self).clear()
        vars(self).update(unanalysed)

    @cached_property
    def ids(self) -> Ids:
        from clwglint.analysis.affine.ids import Ids

        return self.once(Ids)

    def value_at(self, expression: Expr, point: Point) -> int | None:
        """What an expression is for one work-item, if that follows from ids, sizes and arguments."""
        from clwglint.analysis.affine.concrete import value_at

        return value_at(self, expression, point)

    @cached_property
    def idle_guards(self) -> list[list[IdleGuard]]:
        from clwglint.analysis.affine.id_guards import find_idle_guards

        return list(find_idle_guards(self))

    @cached_property
    def narrowed_ids(self) -> list[NarrowedId]:
        from clwglint.analysis.affine.narrow_ids import find_narrowed_ids

        return find_narrowed_ids(self)

    @cached_property
    def access_faults(self) -> AccessFaults:
        from clwglint.analysis.contract.access_faults import find_access_faults

        return find_access_faults(self)

    @cached_property
    def mismatches(self) -> list[Mismatch]:
        from clwglint.analysis.contract.arguments import find_mismatches

        return list(find_mismatches(self))

    @cached_property
    def miscount(self) -> Miscount:
        from clwglint.analysis.contract.arguments import find_miscount

        return find_miscount(self)

    @cached_property
    def waits(self) -> list[Wait]:
        from clwglint.analysis.barriers.waits import find_waits

        return self.once(find_waits)

    @cached_property
    def needless_global_fences(self) -> list[BuiltinCall]:
        from clwglint.analysis.barriers.fences import needless_global_fences

        return needless_global_fences(self)

    @cached_property
    def contended_atomics(self) -> list[ContendedAtomic]:
        from clwglint.analysis.uniformity.contention import find_contended_atomics

        return list(find_contended_atomics(self, self.uniformity))

    @cached_property
    def uniformity(self) -> Uniformity:
        from clwglint.analysis.uniformity import analyse_uniformity

        return analyse_uniformity(self)

    @cached_property
    def resources(self) -> Resources:
        from clwglint.analysis.fit.resources import Resources

        return Resources(self)

    @cached_property
    def trace(self) -> Trace:
        from clwglint.analysis.tracing import trace_kernel

        return trace_kernel(self, self.uniformity)

    @cached_property
    def size_survey(self) -> SizeSurvey:
        """Costs a trace for each of many sizes, so rules use it only once they have a suspect."""
        from clwglint.analysis.tracing import survey_sizes

        return survey_sizes(self, self.uniformity)

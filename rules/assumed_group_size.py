"""A kernel that works at only some group sizes, and does not say so."""

from collections.abc import Iterator
from math import prod

from clwglint.analysis.tracing.facts import LostPartial, SizeAssumption
from clwglint.findings import Finding
from clwglint.launch import Launch, Shape, format_size, round_up
from clwglint.plugin import KernelContext, Rule

from ._declaration_fixes import declared_size, size_attribute
from ._witness import access_at, launch_evidence, level_of


class AssumedGroupSize(Rule):
    name = "assumed-group-size"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        if lost := kernel.trace.lost_partial:
            yield self._lost_partial(kernel, lost)
        elif assumption := kernel.trace.assumption:
            yield self._assumption(kernel, assumption)

    def _lost_partial(self, kernel: KernelContext, lost: LostPartial) -> Finding:
        return self.finding(
            f"this reduction halves {lost.partials} partial results, and so leaves out {lost.element}",
            lost.span.at("works only for a power of two"),
            level=level_of(lost.scenario),
            related=[access_at(lost.store, lost.scenario, remark=", and never read")],
            evidence=launch_evidence(kernel, lost.scenario),
            help="start the stride at a power of two, and skip each partner that lies past the last element",
        )

    def _assumption(self, kernel: KernelContext, assumption: SizeAssumption) -> Finding:
        """A note on the size that a kernel is tied to, or an alarm if its launch has or may get another."""
        places = [
            trial.span.at(f"at local size {format_size(trial.local_size)} this {trial.problem}")
            for trial in assumption.trials
            if trial.span
        ]
        tried = ", ".join(
            f"{format_size(trial.local_size)} ({trial.problem or 'clean'})" for trial in assumption.trials
        )
        size = _size_to_advise(kernel, assumption)
        attribute = size_attribute(size)
        needs = f"kernel {kernel.function.name} {_demand(assumption)}"
        if (launch := assumption.broken_by) is None:
            # An assumption is a fault once the host lets the runtime or the device choose the size.
            if unfit := _unfit_size(kernel.launch, assumption):
                cause = "follows a limit of the device"
                if kernel.launch.null_local_size:
                    cause = "is left to the runtime"
                needs += f", but it {cause}, and may be {format_size(unfit)}"
            return self.finding(
                needs,
                places[0],
                level="warning" if unfit else "note",
                related=places[1:],
                evidence={"sizes tried": tried},
                help=f"declare the size that you launch, such as {attribute}, so that any other is refused",
                fixes=[declared_size(self, kernel, size)],
            )
        return self.finding(
            f"{needs}, but it is {format_size(launch.local_size)}",
            places[0],
            level=level_of(launch),
            related=[span.at("this goes wrong too") for span in assumption.others],
            evidence=launch_evidence(kernel, launch) | {"sizes tried": tried},
            help=f"{_relaunch(kernel.launch, size)} and declare {attribute}, "
            "or make the code follow get_local_size",
        )


def _size_to_advise(kernel: KernelContext, assumption: SizeAssumption) -> Shape:
    """The size at which the kernel ran clean, or a smaller one that does too if a target refuses that."""
    size, devices = assumption.size, kernel.file.devices
    most = min((d.max_required_size or d.max_work_group_size or prod(size) for d in devices), default=None)
    if most is None or prod(size) <= most:
        return size
    return kernel.resources.smaller_groups.within(size, most, *devices) or size


def _unfit_size(launch: Launch, assumption: SizeAssumption) -> tuple[int, ...] | None:
    """The least local size that the launch leaves open and that is too large for the kernel."""
    failed = (trial.local_size for trial in assumption.trials if trial.problem)
    fails_if_larger = any(prod(size) > prod(assumption.size) for size in failed)
    sizes = launch.open_local_sizes if fails_if_larger else ()
    return min((size for size in sizes if prod(size) > prod(assumption.size)), key=prod, default=None)


def _demand(assumption: SizeAssumption) -> str:
    """What the runs showed; it completes "kernel k ..."."""
    size = format_size(assumption.size)
    if assumption.kind == "sizes such as":
        return f"needs its local size to be one that suits it, such as {size}"
    demand = "a power of two" if assumption.kind == "power of two" else f"{assumption.kind} {size}"
    return f"works only if its local size is {demand}"


def _relaunch(launch: Launch, size: Shape) -> str:
    """The advice to launch at another local size, with the change to the global size that this needs."""
    advice = f"launch it with local size {format_size(size)}"
    if not launch.global_size:
        return f"{advice}, of which the global size must be a multiple,"
    if (rounded := round_up(launch.global_size, size)) != launch.global_size:
        return f"{advice}, round the global size up to {format_size(rounded)} with the spare items idle,"
    return advice

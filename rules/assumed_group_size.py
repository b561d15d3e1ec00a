from collections.abc import Iterator
from math import prod

from clwglint.analysis.tracing.facts import SizeAssumption
from clwglint.findings import Finding
from clwglint.launch import Launch, format_size
from clwglint.plugin import KernelContext, Rule

from ._witness import launch_evidence, level_of


class AssumedGroupSize(Rule):
    name = "assumed-group-size"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        assumption = kernel.trace.assumption
        if assumption is None:
            return
        places = [
            trial.span.at(f"at local size {format_size(trial.local_size)} this {trial.problem}")
            for trial in assumption.trials
            if trial.span
        ]
        tried = ", ".join(
            f"{format_size(trial.local_size)} ({trial.problem or 'clean'})" for trial in assumption.trials
        )
        attribute = f"__attribute__((reqd_work_group_size({', '.join(map(str, assumption.size))})))"
        needs = f"kernel {kernel.function.name} works only if its local size is {_demand(assumption)}"
        if (launch := assumption.broken_by) is None:
            # An assumption is a fault once the host lets the runtime or the device choose the size.
            if unfit := _unfit_size(kernel.launch, assumption):
                cause = "follows a limit of the device"
                if kernel.launch.null_local_size:
                    cause = "is left to the runtime"
                needs += f", but it {cause}, and may be {format_size(unfit)}"
            yield self.finding(
                needs,
                places[0],
                level="warning" if unfit else "note",
                related=places[1:],
                evidence={"sizes tried": tried},
                help=f"declare the size that you launch, such as {attribute}, so that any other is refused",
            )
            return
        yield self.finding(
            f"{needs}, but it is {format_size(launch.local_size)}",
            places[0],
            level=level_of(launch),
            related=[span.at("this goes wrong too") for span in assumption.others],
            evidence=launch_evidence(kernel, launch) | {"sizes tried": tried},
            help=f"launch it with local size {format_size(assumption.size)} and declare {attribute}, "
            "or make the code follow get_local_size",
        )


def _unfit_size(launch: Launch, assumption: SizeAssumption) -> tuple[int, ...] | None:
    """The least local size that the launch leaves open and that is too large for the kernel."""
    sizes = launch.open_local_sizes if assumption.kind in ("exactly", "at most") else ()
    return min((size for size in sizes if prod(size) > prod(assumption.size)), key=prod, default=None)


def _demand(assumption: SizeAssumption) -> str:
    if assumption.kind == "power of two":
        return "a power of two"
    return f"{assumption.kind} {format_size(assumption.size)}"

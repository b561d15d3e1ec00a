"""Runs a kernel for all the items of a few groups, and finds the accesses that collide.

It finds bugs and proves nothing: each result is a witness from one concrete launch. The stages are the
folders: `execute` compiles and runs a launch, `detect` reads suspects off its log, `explore` proposes
launches, `judge` gives each suspect its verdict, and `sizes` tries other group sizes. `conclusions` turns
all that into `facts`. NumPy is loaded only once a kernel needs a run.
"""

from collections.abc import Iterator
from math import prod

from clwglint.analysis.affine.own_elements import stores_with_assumed_pitch, writes_only_own_elements
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.reuse import reused
from clwglint.analysis.tracing.facts import Fault, SizeSurvey, Trace, Verdict
from clwglint.analysis.uniformity import Uniformity

_MOST_ITEMS = 8192  # no known device runs larger groups


def _is_traceable(kernel: LaunchedKernel) -> bool:
    return kernel.local_size is None or (
        min(kernel.local_size) > 0 and prod(kernel.local_size) <= _MOST_ITEMS
    )


def trace_kernel(kernel: LaunchedKernel, uniformity: Uniformity) -> Trace:
    """All that runs of a kernel show. A kernel whose items keep to their own elements is not run."""
    sites = kernel.accesses.contested
    synchronises = any(call.builtin.converges is not None for call in kernel.builtin_calls)
    if not synchronises and (
        not sites or (_is_traceable(kernel) and writes_only_own_elements(kernel, sites))
    ):
        return Trace(verdicts=list(_assumed_pitches(kernel)), unfollowed=kernel.accesses.unfollowed)
    if not _is_traceable(kernel):
        return Trace(gave_up="has a group size that no device can run")
    from clwglint.analysis.tracing.conclusions import conclude

    return reused(conclude, kernel, uniformity)


def _assumed_pitches(kernel: LaunchedKernel) -> Iterator[Verdict]:
    reason = "its rows would overlap only if the pitch were less than the width of the launch"
    sites = kernel.accesses.contested
    for store in stores_with_assumed_pitch(kernel, sites) if sites else ():
        for buffer in sorted(store.storages, key=hash):
            yield Verdict(
                "excused", Fault.RACE, buffer.variable, buffer.space, (store.node,), "wide-pitch", reason
            )


def survey_sizes(kernel: LaunchedKernel, uniformity: Uniformity) -> SizeSurvey:
    """What goes wrong in a kernel at local sizes around its own."""
    if not _is_traceable(kernel):
        return SizeSurvey()
    from clwglint.analysis.tracing.sizes.size_sweep import survey

    return reused(survey, kernel, uniformity)

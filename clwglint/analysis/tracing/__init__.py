"""Runs a kernel for all the items of a few groups, and finds the accesses that collide.

It finds bugs and proves nothing: each result is a witness from one concrete launch. The stages are the
folders: `execute` compiles and runs a launch, `detect` reads suspects off its log, `explore` proposes
launches, `judge` gives each suspect its verdict, and `sizes` tries other group sizes. `conclusions` turns
all that into `facts`. NumPy is loaded only once a kernel needs a run.
"""

from math import prod

from clwglint.analysis.affine.own_elements import writes_only_own_elements
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing.facts import SizeSurvey, Trace
from clwglint.analysis.uniformity import Uniformity

_MOST_ITEMS = 8192  # no known device runs larger groups


def _is_traceable(kernel: LaunchedKernel) -> bool:
    return kernel.local_size is None or (
        min(kernel.local_size) > 0 and prod(kernel.local_size) <= _MOST_ITEMS
    )


def trace_kernel(kernel: LaunchedKernel, uniformity: Uniformity) -> Trace:
    sites, meets = (
        kernel.accesses.contested,
        any(c.builtin.converges is not None for c in kernel.builtin_calls),
    )
    if not meets and (not sites or writes_only_own_elements(kernel, sites)):
        return Trace(unfollowed=kernel.accesses.unfollowed)
    if not _is_traceable(kernel):
        return Trace(gave_up="has a group size that no device can run")
    from clwglint.analysis.tracing.conclusions import conclude

    return conclude(kernel, uniformity)


def survey_sizes(kernel: LaunchedKernel, uniformity: Uniformity) -> SizeSurvey:
    if not _is_traceable(kernel):
        return SizeSurvey()
    from clwglint.analysis.tracing.sizes.size_sweep import survey

    return survey(kernel, uniformity)

"""Runs a kernel for all the items of a few groups, and finds the accesses that collide.

It finds bugs and proves nothing: each result is a witness from one concrete launch. The way through:
`shapes` proposes launches, `runner` compiles and runs them (`compiler`, `machine`), `collisions` and
`local_memory` read the log, `search` lets `policies` judge what they suspect, and `conclusions` gives
the `facts`. NumPy is loaded only once a kernel needs a run.
"""

from math import prod

from clwglint.analysis.subject import Subject
from clwglint.analysis.tracing.facts import SizeSurvey, Trace

_MOST_ITEMS = 8192  # no known device runs larger groups


def _is_traceable(kernel: Subject) -> bool:
    return kernel.local_size is None or (
        min(kernel.local_size) > 0 and prod(kernel.local_size) <= _MOST_ITEMS
    )


def trace_kernel(kernel: Subject) -> Trace:
    shares = any(site.writes or site.is_local for site in kernel.accesses.sites)
    if not shares and not any(call.builtin.converges is not None for call in kernel.builtin_calls):
        return Trace()
    if not _is_traceable(kernel):
        return Trace(gave_up="has a group size that no device can run")
    from clwglint.analysis.tracing.conclusions import conclude

    return conclude(kernel)


def survey_sizes(kernel: Subject) -> SizeSurvey:
    if not _is_traceable(kernel):
        return SizeSurvey()
    from clwglint.analysis.tracing.conclusions import survey

    return survey(kernel)

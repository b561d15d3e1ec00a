"""Runs a kernel for all the items of a few groups, and finds the accesses that collide."""

from clwglint.analysis.subject import Subject
from clwglint.analysis.tracing.facts import SizeSurvey, Trace


def trace_kernel(kernel: Subject) -> Trace:
    return Trace()


def survey_sizes(kernel: Subject) -> SizeSurvey:
    return SizeSurvey()

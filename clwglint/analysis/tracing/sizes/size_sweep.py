"""Runs a kernel at many group sizes, to say which work and how much local memory each takes."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod

import numpy as np

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Storage
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.explore.shapes import is_power_of_two
from clwglint.analysis.tracing.facts import SizeSurvey
from clwglint.analysis.tracing.judge.candidates import uses_data
from clwglint.analysis.tracing.judge.verdicts import judge_kernel
from clwglint.analysis.tracing.sizes.assumptions import Sizes
from clwglint.analysis.uniformity import Uniformity
from clwglint.ir.nodes import Variable
from clwglint.launch import Shape

_WIDTHS = (16, 32, 48, 64, 128, 256, 512, 1024)


@np.errstate(all="ignore")
def survey(kernel: LaunchedKernel, uniformity: Uniformity) -> SizeSurvey:
    """Run a kernel at sizes around its own, and say what goes wrong at each."""
    judge = judge_kernel(kernel, uniformity)
    search, sizes, base = judge.search, Sizes(judge), judge.search.base
    assumption = (sizes.broken() if kernel.local_size else None) or sizes.tied_to
    own = base.sample.local_size
    runs = [base if shape == own else sizes.run(shape) for shape in _shapes_around(own, sizes)]
    runs = [run for run in runs if run.failure is None]
    reference = sizes.run(assumption.size) if assumption and assumption.broken_by else base
    return SizeSurvey(
        trials=[sizes.trial(run, reference, only_new=False) for run in runs],
        assumption=assumption,
        local_growth=dict(_growth(search.runner, base.local_arguments, runs)),
    )


def _shapes_around(shape: Shape, sizes: Sizes) -> list[Shape]:
    x, y, z = shape
    others = list(map(sizes.widened, _WIDTHS))
    if x > 1 and y > 1:
        others = [(max(x >> (step + 1) // 2, 1), max(y >> step // 2, 1), z) for step in range(1, 5)]
        others += [(2 * x, y, z), (2 * x, 2 * y, z)]
    return sorted({shape, *(other for other in others if prod(other) <= _WIDTHS[-1])}, key=prod)


def _growth(
    runner: Runner, arguments: list[Storage], runs: list[Run]
) -> Iterator[tuple[Variable, tuple[int, int]]]:
    for storage in arguments:
        addresses = runner.slicer.addresses(site for site in runner.sites if storage in site.storages)
        points = [(run.sample.items, run.extent(storage)[0]) for run in runs if storage in run.by_storage]
        points = [(items, size) for items, size in points if is_power_of_two(items)] or points
        if points and not runner.guessed(addresses) and not uses_data(addresses):
            (least, start), (most, end) = points[0], points[-1]
            slope = (end - start) // (most - least) if most > least else 0
            if all(size == start + slope * (items - least) for items, size in points):
                yield storage.variable, (slope, start - slope * least)

"""One run: look in the cache, check the other files, and merge the results.

Nothing that reads or analyses code is imported unless a file has to be checked.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeAlias

from clwglint.driver.catalogue import Catalogue
from clwglint.driver.exclusion import without_excluded
from clwglint.driver.files import Failure, Found, Input
from clwglint.driver.merge import merge_results
from clwglint.driver.project import Project
from clwglint.driver.results import FileResult, Report
from clwglint.driver.unused_settings import warn_of_unused
from clwglint.settings.lookup import Settings
from clwglint.settings.values import unknown

if TYPE_CHECKING:
    from clwglint.driver.cache import Cache

Progress: TypeAlias = Callable[[int, int], None]  # files done, files in all


def run_checks(
    found: Found,
    settings: Settings,
    catalogue: Catalogue,
    *,
    jobs: int | None = 1,
    cache: Cache | None = None,
    progress: Progress | None = None,
    list_dismissed: bool = False,
) -> Report:
    """Check the files found. With `jobs` None, their number follows from the amount of work."""
    inputs = found.inputs
    for entry in inputs:
        settings.for_path(entry.path)  # a mistake in the settings stops the run before any work
    kernel_files = [entry.path for entry in inputs if not entry.is_host and entry.data is None]
    hosts = [entry.path for entry in inputs if entry.is_host and entry.data is None]
    project = Project(found.folders, kernel_files, hosts)
    results = {
        entry: cached for entry in inputs if cache and (cached := cache.load(entry, settings, project))
    }
    if missing := [entry for entry in inputs if entry not in results]:
        for entry, result in _check_all(missing, settings, project, jobs):
            results[entry] = result
            if cache:
                cache.store(entry, settings, project, result)
            if progress:
                progress(len(results), len(inputs))
        if cache:
            cache.prune()
    ordered = [results[entry] for entry in inputs]
    is_excluded = functools.cache(settings.excludes)
    report = merge_results([without_excluded(result, is_excluded) for result in ordered])
    errors = [*map(Failure, catalogue.failures), *found.failures, *report.errors]
    errors += _unmatched_kernels(settings.flags.only_kernels, ordered)
    return replace(
        report,
        dismissed=report.dismissed if list_dismissed else (),
        errors=tuple(errors),
        warnings=(*found.warnings, *warn_of_unused(settings, inputs, ordered)),
        excluded=len(found.excluded),
        not_opencl=found.not_opencl,
    )


def _check_all(
    inputs: Sequence[Input], settings: Settings, project: Project, jobs: int | None
) -> Iterator[tuple[Input, FileResult]]:
    from clwglint.driver.checker import check_file

    check = functools.partial(check_file, settings, project)
    if jobs == 1 or len(inputs) == 1:
        return ((entry, check(entry)) for entry in inputs)
    from clwglint.driver.workers import check_in_workers

    return check_in_workers(check, inputs, jobs)


def _unmatched_kernels(wanted: Sequence[str], results: Sequence[FileResult]) -> list[Failure]:
    """A failure for each name given to `--kernel` that no checked kernel has."""
    checked = {name for result in results for _, name in result.kernels}
    present = {name for result in results for name in result.function_names}
    return [
        Failure(unknown("kernel", name, sorted(present - {name}), "none of the files defines it"))
        for name in wanted
        if name not in checked
    ]

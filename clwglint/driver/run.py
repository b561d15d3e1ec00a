"""One run: look in the cache, check the other files, and merge the results.

Nothing that reads or analyses code is imported unless a file has to be checked.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Protocol, TypeAlias

from clwglint.driver.catalogue import Catalogue
from clwglint.driver.inputs.files import Failure, Found, Input
from clwglint.driver.inputs.project import Project
from clwglint.driver.merging.exclusion import without_excluded
from clwglint.driver.merging.merge import merge_results
from clwglint.driver.merging.recorded import prefer_recordings
from clwglint.driver.results import FileResult, Report
from clwglint.driver.unused_settings import warn_of_unused
from clwglint.settings.lookup import Settings
from clwglint.settings.values import unknown

Progress: TypeAlias = Callable[[int, int], None]  # files done, files in all


class Store(Protocol):
    """Keeps the results of files, as `Cache` does."""

    def load(self, entry: Input, settings: Settings, project: Project) -> FileResult | None: ...
    def store(self, entry: Input, settings: Settings, project: Project, result: FileResult) -> None: ...
    def prune(self) -> None: ...


def run_checks(
    found: Found,
    settings: Settings,
    catalogue: Catalogue,
    *,
    jobs: int | None = 1,
    cache: Store | None = None,
    progress: Progress | None = None,
    list_dismissed: bool = False,
    offers_fixes: bool = True,
    fixes_notes: bool = False,
) -> Report:
    """Check the files found. With `jobs` None, their number follows from the amount of work.

    Without `offers_fixes`, findings keep their unchecked proposals. `fixes_notes` gives notes fixes too.
    Either changes the results, so neither goes with the cache on the disk.
    """
    inputs = [*found.inputs, *found.recordings]
    for entry in inputs:
        settings.for_path(entry.path)  # a mistake in the settings stops the run before any work
    kernel_files = [entry.path for entry in found.inputs if not entry.is_host and entry.data is None]
    hosts = [entry.path for entry in inputs if entry.is_host and entry.data is None]
    project = Project(found.folders, kernel_files, hosts)
    results = {
        entry: cached for entry in inputs if cache and (cached := cache.load(entry, settings, project))
    }
    if missing := [entry for entry in inputs if entry not in results]:
        check = functools.partial(_check_one, settings, project, offers_fixes, fixes_notes)
        for entry, result in _check_all(missing, check, jobs):
            results[entry] = result
            if cache:
                cache.store(entry, settings, project, result)
            if progress:
                progress(len(results), len(inputs))
        if cache:
            cache.prune()
    ordered = [results[entry] for entry in inputs]
    is_excluded = functools.cache(settings.excludes)
    report = merge_results(prefer_recordings([without_excluded(result, is_excluded) for result in ordered]))
    errors = [*map(Failure, catalogue.failures), *found.failures, *report.errors]
    errors += _unmatched_kernels(settings.flags.only_kernels, ordered)
    return replace(
        report,
        dismissed=report.dismissed if list_dismissed else (),
        errors=tuple(errors),
        warnings=(*found.warnings, *warn_of_unused(settings, found.inputs, ordered)),
        excluded=len(found.excluded),
        not_opencl=found.not_opencl,
    )


def _check_one(
    settings: Settings, project: Project, offers_fixes: bool, fixes_notes: bool, entry: Input
) -> FileResult:
    from clwglint.driver.checker import check_file

    result = check_file(settings, project, entry)
    if offers_fixes and any(finding.proposals for finding in (*result.findings, *result.suppressed)):
        from clwglint.driver.fixing.offers import with_fixes

        return with_fixes(settings, project, entry, result, fixes_notes)
    return result


def _check_all(
    inputs: Sequence[Input], check: Callable[[Input], FileResult], jobs: int | None
) -> Iterator[tuple[Input, FileResult]]:
    import_module("clwglint.driver.checker")  # once, before the workers are forked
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

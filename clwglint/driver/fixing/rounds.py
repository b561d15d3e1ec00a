"""Makes the fixes of a run in memory, round by round, and then saves the files that changed."""

from __future__ import annotations

import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol

from clwglint.analysis.reuse import reusing_results
from clwglint.driver.fixing.comparison import newly_harmful
from clwglint.driver.fixing.drafts import content_of, drafts_after, may_edit, with_draft
from clwglint.driver.fixing.patching import EditError, by_path
from clwglint.driver.fixing.saving import save, why_not_writable
from clwglint.driver.inputs.files import Failure, Found, Input, shown_path
from clwglint.driver.inputs.project import Project
from clwglint.driver.merging.baseline import Baseline
from clwglint.driver.results import FileResult, Report
from clwglint.driver.run import Store
from clwglint.findings import Finding, Fix
from clwglint.settings.lookup import Settings
from clwglint.source import unsaved_files

MOST_ROUNDS = 50


class Run(Protocol):
    """`run_checks`, with the options of this run."""

    def __call__(self, found: Found, *, cache: Store, jobs: int | None = ...) -> Report: ...


class Change(NamedTuple):
    """What the fixes make of one file."""

    path: str
    old: bytes
    new: bytes


class Fixed(NamedTuple):
    report: Report  # of the files as they are after the changes
    changes: Sequence[Change]


@reusing_results()
def fix_files(
    found: Found,
    settings: Settings,
    run: Run,
    cache: Store | None,
    baseline: Baseline | None,
    *,
    unsafe: bool,
    saves: bool,
) -> Fixed:
    """Check the files, and fix the findings that the baseline does not hold. Piped text is never saved."""
    fixer = _Fixer(found, settings, run, _Memory(cache), saves)
    for _ in range(MOST_ROUNDS):
        report = baseline.apply(fixer.report) if baseline else fixer.report
        findings = [f for f in report.findings if f.fix and (unsafe or f.fix.is_safe)]
        if not fixer.advance(findings):
            break
    else:
        fixer.warn(f"stopped fixing after {MOST_ROUNDS} rounds; run it again for the rest")
    return fixer.finish()


class _Memory:
    """Keeps each file's result, so that a round checks only the files that read a changed one."""

    def __init__(self, cache: Store | None, results: Mapping[Input, FileResult] | None = None) -> None:
        self._cache = cache
        self._results = dict(results or {})

    def without(self, paths: Iterable[str]) -> _Memory:
        """A memory of the results that rest on none of these files. It leaves the disk's cache alone."""
        changed = set(map(os.path.realpath, paths))
        kept = {
            entry: result
            for entry, result in self._results.items()
            if changed.isdisjoint(map(os.path.realpath, result.dependencies))
        }
        return _Memory(None, kept)

    def load(self, entry: Input, settings: Settings, project: Project) -> FileResult | None:
        if self._cache and (cached := self._cache.load(entry, settings, project)):
            self._results[entry] = cached
        return self._results.get(entry)

    def store(self, entry: Input, settings: Settings, project: Project, result: FileResult) -> None:
        self._results[entry] = result
        if self._cache:
            self._cache.store(entry, settings, project, result)

    def prune(self) -> None:
        if self._cache:
            self._cache.prune()


class _Fixer:
    def __init__(self, found: Found, settings: Settings, run: Run, memory: _Memory, saves: bool) -> None:
        self._started = time.time_ns()
        self._found, self._settings, self._run, self._memory = found, settings, run, memory
        self._piped = {shown_path(entry.path) for entry in found.inputs if entry.data is not None}
        self._saves = saves and found.piped is None
        self._originals: dict[str, bytes] = {}
        self._drafts: dict[str, bytes] = {}
        self._cured: list[Fix] = []  # one for each finding
        self._refused: set[object] = set()
        self._failures: dict[str, str] = {}  # by path, why it was not fixed
        self._warnings: list[str] = []
        self.report = run(found, cache=memory)

    def warn(self, message: str) -> None:
        self._warnings.append(message)

    def advance(self, findings: Sequence[Finding]) -> bool:
        """Make one fix in each kernel that has one, since it may cure others too. False if none is left."""
        findings = [
            f for f in findings if f.fix and _identity(f) not in self._refused and self._allows(f.fix)
        ]
        batch = _independent(findings)
        for attempt in [batch, *([finding] for finding in batch if len(batch) > 1)] if batch else []:
            fixes = [finding.fix for finding in attempt if finding.fix]
            if self._make(fixes):
                self._cured += (finding.fix for finding in findings if finding.fix and finding.fix in fixes)
                break
            if len(attempt) == 1:
                self._refused.add(_identity(attempt[0]))
        return bool(batch)

    def finish(self) -> Fixed:
        """Save the drafts if that is wanted, and report on the files as they then are."""
        for path, draft in self._drafts.items() if self._saves else ():
            try:
                save(path, self._originals[path], draft)
            except OSError as error:
                self._failures[path] = (error.strerror or str(error)).lower()
        if unsaved := self._failures.keys() & self._drafts.keys():
            self.report = self._run(self._found, cache=self._memory.without(unsaved), jobs=1)
        report = replace(
            self.report,
            findings=tuple(
                replace(f, fix=None) if _identity(f) in self._refused else f for f in self.report.findings
            ),
            fixed=sum(unsaved.isdisjoint(by_path(fix.edits)) for fix in self._cured),
            errors=(
                *self.report.errors,
                *(Failure(f"did not fix {path}: {reason}", path) for path, reason in self._failures.items()),
            ),
            warnings=(*self.report.warnings, *self._warnings),
        )
        paths = sorted(self._drafts.keys() - unsaved)
        return Fixed(report, [Change(path, self._originals[path], self._drafts[path]) for path in paths])

    def _allows(self, fix: Fix) -> bool:
        paths = by_path(fix.edits).keys()
        if self._found.piped is not None:
            return paths <= self._piped
        for path in paths - self._drafts.keys() if self._saves else ():
            if reason := why_not_writable(path, self._started):
                self._failures[path] = reason
        return paths.isdisjoint(self._failures) and may_edit(fix, self._settings, self._found.inputs)

    def _make(self, fixes: Sequence[Fix]) -> bool:
        """Keep these fixes, unless one of the run's files that read the code then has a new alarm."""
        edits, inputs = [edit for fix in fixes for edit in fix.edits], self._found.inputs
        try:
            with unsaved_files(self._drafts):
                old = {path: content_of(path, inputs) for path in by_path(edits)}
                new = drafts_after(edits, inputs)
        except EditError:
            return False
        found = replace(self._found, inputs=[with_draft(entry, new) for entry in inputs])
        memory = self._memory.without(new)
        with unsaved_files(self._drafts | new):
            report = self._run(found, cache=memory, jobs=1)
        has_failed = not set(report.errors) <= set(self.report.errors)
        if has_failed or new == old or newly_harmful(self.report.findings, edits, report.findings):
            return False
        self._found, self._memory, self.report = found, memory, report
        self._originals = old | self._originals
        self._drafts |= new
        return True


def _independent(findings: Sequence[Finding]) -> list[Finding]:
    """One finding for each kernel and function: safe fixes first, and of those the earliest."""

    def order(finding: Finding) -> tuple[bool, object]:
        assert finding.fix
        return not finding.fix.is_safe, min(edit.location.place for edit in finding.fix.edits)

    chosen: list[Finding] = []
    taken: set[tuple[str, str | None]] = set()
    for finding in sorted(findings, key=order):
        assert finding.fix
        names = {finding.kernel, finding.fix.function}
        touched = {(path, name) for path in by_path(finding.fix.edits) for name in names}
        if taken.isdisjoint(touched):
            chosen.append(finding)
            taken |= touched
    return chosen


def _identity(finding: Finding) -> object:
    """What a finding is known by from round to round, while its lines move."""
    return finding.rule, finding.kernel, finding.location.path, finding.location.code

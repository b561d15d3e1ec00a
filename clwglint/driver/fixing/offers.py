"""Tries the proposals of one file's findings in memory, and gives each finding the best that holds."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

from clwglint.analysis.reuse import reusing_results
from clwglint.driver.checker import check_file
from clwglint.driver.fixing.comparison import is_gone, newly_harmful
from clwglint.driver.fixing.drafts import content_of, drafts_after, may_edit, with_draft
from clwglint.driver.fixing.patching import EditError, line_end_at
from clwglint.driver.inputs.files import Input
from clwglint.driver.inputs.project import Project
from clwglint.driver.results import FileResult
from clwglint.findings import RULES_ON_PAIRS, Edit, Finding, Fix
from clwglint.settings.lookup import Settings
from clwglint.settings.resolved import FileSettings
from clwglint.source import unsaved_files

_MOST_CHECKS = 16  # of one file; each tries a fix in every kernel that has one
# These show whether an edit does harm, so they run even if the user has turned them off.
_WATCHING = (
    *RULES_ON_PAIRS,
    *("parse-error", "missing-definition", "incomplete-analysis", "invalid-declaration"),
    *("barrier-divergence", "invalid-barrier-call", "async-copy-wait", "uninitialized-local"),
    *("local-out-of-bounds", "required-size-mismatch", "unguarded-global-id"),
)
_STATES = ("none", "part", "full")


def with_fixes(
    settings: Settings, project: Project, entry: Input, result: FileResult, fixes_notes: bool = False
) -> FileResult:
    """The result with a checked fix on each alarm that has one, and with no proposals left."""
    wanting = [f for f in result.findings if f.proposals and (fixes_notes or f.level != "note")]
    trials = _Trials(settings, project, entry, result)
    if wanting and not result.errors:
        trials.run(wanting)
    chosen = {id(finding): trials.best_for(finding) for finding in wanting}
    return result._replace(
        findings=[replace(f, proposals=(), fix=chosen.get(id(f))) for f in result.findings],
        suppressed=[replace(finding, proposals=()) for finding in result.suppressed],
    )


class _Trial(NamedTuple):
    fix: Fix
    kernel: str | None  # the only one that the fix can affect; None for the whole file


class _Harmless(NamedTuple):
    """A trial that brought no new alarm."""

    trial: _Trial
    edits: Sequence[Edit]  # its own, and those tried with it in other kernels
    remaining: Sequence[Finding]  # the findings and the dismissed suspects after them

    def cures(self, finding: Finding, before: Sequence[Finding]) -> bool:
        is_in_reach = self.trial.kernel in (None, finding.kernel)
        standing = (other for other in self.remaining if other.verdict in ("reported", "unchecked"))
        return is_in_reach and is_gone(finding, before, self.edits, standing)


def _left_in(kernel: str | None, findings: Iterable[Finding]) -> tuple[int, int]:
    """How many alarms with a proposal a kernel has, and how many races in a group that were only excused."""
    own = [finding for finding in findings if finding.kernel == kernel]
    return (
        sum(finding.level != "note" and bool(finding.proposals) for finding in own),
        sum(f.verdict == "excused" and f.rule in ("local-race", "global-race") for f in own),
    )


class _TrialSettings(Settings):
    """The user's settings, with the watching rules on at their own levels, for some kernels or all."""

    def __init__(self, settings: Settings, kernels: tuple[str, ...]) -> None:
        vars(self).update(vars(settings))
        self._kernels = kernels

    def for_path(self, path: str) -> FileSettings:
        own = super().for_path(path)
        rules = tuple(dict.fromkeys((*own.rules, *_WATCHING)))
        return replace(own, rules=rules, levels={}, kernels=self._kernels)


class _Trials:
    def __init__(self, settings: Settings, project: Project, entry: Input, result: FileResult) -> None:
        self._settings, self._project, self._entry, self._result = settings, project, entry, result
        self._tried: set[tuple[Edit, ...]] = set()
        self._harmless: list[_Harmless] = []
        self._unedited: dict[tuple[str, ...], FileResult] = {}  # by the kernels that were checked

    def run(self, findings: Sequence[Finding]) -> None:
        """Try the first proposal of each finding, then the second, until each has one that leaves nothing."""
        rows = zip_longest(*([(finding, fix) for fix in finding.proposals] for finding in findings))
        waiting = [
            (finding, _Trial(fix, self._reach(finding, fix)))
            for row in rows
            for finding, fix in filter(None, row)
            if may_edit(fix, self._settings, [self._entry])
        ]
        # A trial of the whole file leaves most kernels as the last one did.
        with nullcontext() if all(trial.kernel for _, trial in waiting) else reusing_results():
            self._try_in_turn(waiting)

    def _try_in_turn(self, waiting: Sequence[tuple[Finding, _Trial]]) -> None:
        for _ in range(_MOST_CHECKS):
            waiting = [
                (f, each) for f, each in waiting if each.fix.edits not in self._tried and self._wants(f)
            ]
            if not waiting:
                return
            by_kernel: dict[str | None, _Trial] = {}
            for _, trial in waiting:
                by_kernel.setdefault(trial.kernel, trial)
            first = waiting[0][1]
            self._try([each for each in by_kernel.values() if each.kernel] if first.kernel else [first])

    def best_for(self, finding: Finding) -> Fix | None:
        """Of the safest fixes that cure a finding, the one that leaves least. It may be another's."""

        def rank(each: _Harmless) -> tuple[object, ...]:
            fix = each.trial.fix
            return not fix.is_safe, _left_in(finding.kernel, each.remaining), fix not in finding.proposals

        best = min(self._cures(finding), key=rank, default=None)
        if best is None:
            return None
        fix = best.trial.fix
        return replace(fix, line_end=line_end_at(self._content(fix), fix.edits[0].location.line))

    def _content(self, fix: Fix) -> bytes:
        """That of the file of a fix's first edit; nothing if it has gone."""
        try:
            return content_of(fix.edits[0].location.path, [self._entry])
        except EditError:
            return b""

    def _cures(self, finding: Finding) -> Iterator[_Harmless]:
        return (each for each in self._harmless if each.cures(finding, self._result.findings))

    def _wants(self, finding: Finding) -> bool:
        """Whether a further proposal could be better than those that were tried."""
        has_safe = any(fix.is_safe for fix in finding.proposals)
        good = (each for each in self._cures(finding) if each.trial.fix.is_safe or not has_safe)
        enough = _left_in(finding.kernel, self._result.dismissed)
        return all(_left_in(finding.kernel, each.remaining) > enough for each in good)

    def _reach(self, finding: Finding, fix: Fix) -> str | None:
        """The finding's kernel, if the fix stays inside it and no other kernel calls it."""
        if not finding.kernel or fix.function != finding.kernel:
            return None
        text = self._content(fix).decode(errors="replace")
        is_called = re.search(rf"(?:[;{{}})]|\belse)\s*{re.escape(finding.kernel)}\s*\(", text)
        return None if is_called else finding.kernel

    def _try(self, trials: Sequence[_Trial]) -> None:
        self._tried.update(trial.fix.edits for trial in trials)
        edits = [edit for trial in trials for edit in trial.fix.edits]
        kernels = tuple(trial.kernel for trial in trials if trial.kernel)
        try:
            after = self._check(edits, kernels)
        except EditError:
            return
        if after.errors:
            return
        new = newly_harmful(_all_of(self._result), edits, _all_of(after))
        if not all(map(self._was_looked_for, new)):
            if kernels not in self._unedited:
                self._unedited[kernels] = self._check((), kernels)
            new = newly_harmful(_all_of(self._unedited[kernels]), edits, new)
        harmed = {finding.kernel or finding.function for finding in new} | self._less_checked(after, kernels)
        remaining = [*_all_of(after), *after.dismissed]
        self._harmless += (
            _Harmless(trial, edits, remaining)
            for trial in trials
            if not harmed or (trial.kernel and trial.kernel not in harmed and harmed <= set(kernels))
        )

    def _was_looked_for(self, finding: Finding) -> bool:
        """Whether the user's own check would have had a trial's finding, had the fault been there."""
        settings = map(self._settings.for_path, self._result.settings_used)
        return bool(finding.kernel and not finding.build) and all(
            finding.rule in own.rules and finding.rule not in own.levels and not own.kernels
            for own in settings
        )

    def _less_checked(self, after: FileResult, kernels: Sequence[str]) -> set[str]:
        """The kernels of which less was checked than before: a finding must not go because its code did."""
        states = {(each.path, each.name): each.state for each in after.coverage}
        return {
            each.name
            for each in self._result.coverage
            if each.state in _STATES[1:] and (each.name in kernels or not kernels)
            if states.get((each.path, each.name)) not in _STATES[_STATES.index(each.state) :]
        }

    def _check(self, edits: Sequence[Edit], kernels: tuple[str, ...]) -> FileResult:
        drafts = drafts_after(edits, [self._entry])
        with unsaved_files(drafts):
            settings = _TrialSettings(self._settings, kernels)
            return check_file(settings, self._project, with_draft(self._entry, drafts))


def _all_of(result: FileResult) -> list[Finding]:
    return [*result.findings, *result.suppressed]

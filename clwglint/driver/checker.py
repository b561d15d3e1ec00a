"""Checks one file, of either kind, and applies its suppressions. It never raises on bad input."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial

from clwglint.driver.apply import apply_rule, describe_crash
from clwglint.driver.builds.build_check import Checked
from clwglint.driver.builds.kernel_check import check_source
from clwglint.driver.inputs.files import Input, shown_path
from clwglint.driver.inputs.project import Project
from clwglint.driver.outcome import FunctionIndex, Outcome
from clwglint.driver.results import FileResult
from clwglint.driver.stack import with_room
from clwglint.driver.suppressions import find_suppressions
from clwglint.findings import Edit, Finding, Fix, Level, Location
from clwglint.plugin.discovery import installed_rules
from clwglint.plugin.rule import Rule
from clwglint.plugin.suppression import Suppression
from clwglint.settings.lookup import Settings
from clwglint.settings.resolved import FileSettings
from clwglint.settings.values import SettingsError
from clwglint.source import SourceError


def check_file(settings: Settings, project: Project, entry: Input) -> FileResult:
    """The result for one file. A host program's launches may be linked to any kernel file of the run."""
    return with_room(partial(_check_or_say_why_not, settings, project, entry))


def _check_or_say_why_not(settings: Settings, project: Project, entry: Input) -> FileResult:
    # On the work's own thread, where no signal handler's exception can be taken for a failure.
    try:
        return _check(settings, project, entry)
    except (SourceError, SettingsError) as error:
        message = str(error)
    except (Exception, SystemExit) as error:
        message = f"internal error while checking {entry.path}: {describe_crash(error)}"
    return FileResult(shown_path(entry.path), is_read=False, errors=[message])


def _check(settings: Settings, project: Project, entry: Input) -> FileResult:
    asked: dict[str, FileSettings] = {}

    def settings_for(path: str) -> FileSettings:
        return asked.setdefault(path, settings.for_path(path))

    own, source, installed = settings_for(entry.path), entry.load(), installed_rules().rules
    rules = [installed[name] for name in own.rules if name in installed]
    if entry.is_recording:
        from clwglint.driver.recording_check import check_recording

        outcome = check_recording(source, settings_for, rules, entry.under)
    elif entry.is_host:
        from clwglint.driver.hosts.host_check import check_host

        outcome = check_host(source, settings_for, rules, project.kernel_files, project)
    else:
        outcome = check_source(source, own, rules, project)
    if isinstance(outcome, Checked):
        outcome.forget_analyses()
    return _to_result(entry, outcome, rules, settings_for)._replace(settings_used=sorted(asked))


def _to_result(
    entry: Input,
    outcome: Outcome,
    rules: Sequence[Rule],
    settings_for: Callable[[str], FileSettings],
) -> FileResult:
    """The outcome as plain data, with suppressions and levels applied."""
    own, functions, show = settings_for(entry.path), FunctionIndex(outcome.functions), cache(shown_path)
    suppressions = find_suppressions(outcome.sources, functions, installed_rules().rules)
    reported = [finding for finding in outcome.findings if finding.verdict == "reported"]
    dismissed = [finding for finding in outcome.findings if finding.verdict != "reported"]
    kept, suppressed, used = _suppress(reported, suppressions)
    if_unused = [
        (_suppression_key(suppression), finding)
        for suppression in suppressions
        if _can_be_judged(suppression, entry, own, outcome)
        for finding in _suppress(_findings_if_unused(suppression, rules, outcome), suppressions)[0]
    ]
    # A kernel file has the same rules and levels, whether it is named or reached through a host program.
    linked = {path for path, _ in outcome.kernels} if entry.is_host or entry.is_recording else set()

    def settings_of(finding: Finding) -> FileSettings:
        return settings_for(finding.location.path) if finding.location.path in linked else own

    def finish(finding: Finding) -> Finding:
        return _as_reported(finding, show, functions, settings_of(finding).levels)

    return FileResult(
        path=show(entry.path),
        findings=[finish(finding) for finding in kept if finding.rule in settings_of(finding).rules],
        suppressed=[finish(finding) for finding in suppressed],
        dismissed=[finish(note) for note in dismissed if note.rule in settings_of(note).rules],
        used_suppressions=sorted(used),
        if_unused=[] if outcome.errors else [(key, finish(finding)) for key, finding in if_unused],
        errors=list(dict.fromkeys(outcome.errors)),
        kernels=sorted((show(path), name) for path, name in outcome.kernels),
        function_names=sorted({lines.name for lines in outcome.functions}) if own.kernels else [],
        launched=sorted((show(path), name) for path, name in outcome.launched),
        launched_as_one_group=sorted((show(path), name) for path, name in outcome.launched_as_one_group),
        unlinked_names=sorted(outcome.unlinked_names),
        rules=own.rules if outcome.launched else (),
        launches_found=sorted((show(path), offset) for path, offset in outcome.launches_found),
        launches_linked=sorted((show(path), offset) for path, offset in outcome.launches_linked),
        undefined=[] if entry.is_host else sorted(outcome.undefined),
        parameters=sorted(outcome.parameters),
        dependencies=sorted({entry.path, *outcome.dependencies}),
        coverage=[kernel._replace(path=show(kernel.path)) for kernel in outcome.coverage],
        cures=[(show(path), key, value) for path, key, value in outcome.cures],
        headers=sorted({show(source.path) for source in outcome.sources} - {show(entry.path)}),
        scopes=sorted(outcome.scopes),
        built_whole=sorted(map(show, outcome.built_whole)),
        recorded=sorted(
            (show(path), first, last, is_whole) for path, first, last, is_whole in outcome.recorded
        ),
        has_stated_builds=own.is_complete or bool(own.explore),
        insists_on_exploring=bool(own.explore),
    )


def _suppression_key(suppression: Suppression) -> str:
    """The place of a suppression, by which the other files of a run know it."""
    at = suppression.location
    return f"{shown_path(at.path)}:{at.line}:{at.column}"


def _suppress(
    findings: Iterable[Finding], suppressions: Sequence[Suppression]
) -> tuple[list[Finding], list[Finding], set[str]]:
    """The findings kept, those hidden, and the suppressions that hid them."""
    kept: list[Finding] = []
    hidden: list[Finding] = []
    used: set[str] = set()
    for finding in findings:
        hiding = [suppression for suppression in suppressions if suppression.hides(finding)]
        (hidden if hiding else kept).append(finding)
        used.update(map(_suppression_key, hiding))
    for suppression in suppressions:
        key = _suppression_key(suppression)
        if key not in used and (moved := next(filter(suppression.hides_earlier_form, kept), None)):
            same = (moved.rule, moved.location.place)
            hidden += (finding for finding in kept if (finding.rule, finding.location.place) == same)
            kept = [finding for finding in kept if (finding.rule, finding.location.place) != same]
            used.add(key)
    return kept, hidden, used


def _can_be_judged(suppression: Suppression, entry: Input, settings: FileSettings, outcome: Outcome) -> bool:
    """Whether all the code that a suppression may serve was checked by its rule."""
    if suppression.location.path != entry.path:
        return False
    if not suppression.is_known:
        return True
    if outcome.is_guessed:
        return False
    is_whole_program = bool(entry.is_host or outcome.kernels) and not settings.kernels
    return is_whole_program and suppression.rule in settings.rules and not suppression.is_conditional


def _findings_if_unused(suppression: Suppression, rules: Sequence[Rule], outcome: Outcome) -> list[Finding]:
    """The findings to report if no file of the run turns out to need this suppression."""
    found = Outcome(errors=outcome.errors)
    for rule in rules:
        apply_rule(rule, partial(rule.check_unused, suppression), found, suppression.location.path)
    return found.findings


def _as_reported(
    finding: Finding,
    show: Callable[[str], str],
    functions: FunctionIndex,
    levels: Mapping[str, Level],
) -> Finding:
    """The finding as reports show it: with the user's level, tidy paths, and its function."""

    def shown(location: Location) -> Location:
        return replace(location, path=show(location.path))

    def placed(fix: Fix) -> Fix:
        around, *others = {functions.around(edit.location) for edit in fix.edits}
        edits = tuple(Edit(shown(edit.location), edit.text) for edit in fix.edits)
        return replace(fix, edits=edits, function=None if others else around)

    return replace(
        finding,
        proposals=tuple(map(placed, finding.proposals)),
        level=levels.get(finding.rule, finding.level) if finding.verdict == "reported" else "note",
        location=shown(finding.location),
        related=tuple(map(shown, finding.related)),
        flow=tuple(map(shown, finding.flow)),
        function=functions.around(finding.location),
    )

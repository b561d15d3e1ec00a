"""Checks one host program: its kernels under the launches that it makes, and then the host rules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial

from clwglint.driver.apply import apply_rule
from clwglint.driver.builds.build_check import Checked, attributed
from clwglint.driver.builds.guesses import with_guesses_named, with_guesses_of_kernels
from clwglint.driver.builds.job import Job
from clwglint.driver.builds.kernel_check import check_job
from clwglint.driver.builds.ledger import unread_sources
from clwglint.driver.hosts.host_link import Build, Linker
from clwglint.driver.hosts.host_plan import Batch, LaunchPlan, SizeCheck
from clwglint.driver.inputs.project import Project
from clwglint.findings import Finding
from clwglint.host.checks.kernel_launch import to_kernel_launch
from clwglint.host.evaluate.evaluator import read_host
from clwglint.host.records import HostLaunch, HostProgram
from clwglint.launch import Launch
from clwglint.notebook import Notebook
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.host_context import HostContext
from clwglint.plugin.launch_context import LaunchContext
from clwglint.plugin.rule import Rule
from clwglint.settings.resolved import FileSettings, overlay
from clwglint.source import Source


def check_host(
    source: Source,
    settings_for: Callable[[str], FileSettings],
    rules: Sequence[Rule],
    kernel_files: Sequence[str],
    project: Project | None = None,
) -> Checked:
    """Apply the rules to a host program, and to the kernels that it embeds or launches.

    `kernel_files` are those of this run, to which a launch may be linked by its kernel's name.
    """
    settings = settings_for(source.path)
    program = read_host(source, settings.builds[0].include_dirs)
    linker = Linker(program, settings_for, kernel_files)
    plan = LaunchPlan(program, linker)
    batches = list(plan.by_reading())
    program.gaps += dict.fromkeys(plan.gaps)
    outcome = Checked(coverage=unread_sources(program.gaps), built_whole=_built_whole(plan))
    for batch, launches in batches:
        if job := _job(batch, launches, linker, settings_for(batch.build.source.path), project):
            checked = check_job(job, rules)
            outcome.absorb(checked if batch.build.is_whole else _lowered_for_unseen_macros(checked))
            outcome.contexts += checked.contexts
    for size_check in plan.size_checks:
        path = size_check.link[0].source.path if size_check.link else source.path
        for sizes in _launch_contexts(size_check, linker, settings_for(path)):
            _apply_size_rules(rules, sizes, outcome, source.path)
    kernels = _contexts_by_call(outcome.contexts, plan.described)
    _apply_host_rules(rules, program, kernels, outcome)
    _count_launches(program, plan, kernels.values(), outcome)
    outcome.findings = list(dict.fromkeys(outcome.findings))
    if isinstance(source, Notebook):
        outcome.findings = [_naming_its_cell(finding, source) for finding in outcome.findings]
    else:
        outcome.sources.append(source)
    outcome.sources += program.headers
    outcome.dependencies |= program.dependencies | linker.dependencies
    return outcome


def _apply_size_rules(rules: Sequence[Rule], sizes: LaunchContext, outcome: Checked, path: str) -> None:
    """Add the findings on the sizes of one launch, with the kernel and the guesses that they rest on."""
    start = len(outcome.findings)
    for rule in rules:
        apply_rule(rule, partial(rule.check_launch_sizes, sizes), outcome, path)
    found = [attributed(each, sizes.kernel_name, sizes.launch) for each in outcome.findings[start:]]
    outcome.findings[start:] = with_guesses_named(found, sizes.kernel.program) if sizes.kernel else found


def _apply_host_rules(
    rules: Sequence[Rule], program: HostProgram, kernels: Mapping[HostLaunch, KernelContext], outcome: Checked
) -> None:
    """Add the findings on the host program itself, with the guesses in its kernels that they rest on."""
    context = HostContext(program=program, kernels={c: k for c, k in kernels.items() if not c.is_default})
    start = len(outcome.findings)
    for rule in rules:
        apply_rule(rule, partial(rule.check_host, context), outcome, program.source.path)
    found = outcome.findings[start:]
    outcome.findings[start:] = [with_guesses_of_kernels(each, kernels.values()) for each in found]


def _count_launches(
    program: HostProgram, plan: LaunchPlan, kernels: Iterable[KernelContext], outcome: Checked
) -> None:
    """Record which launches were found and linked, and which kernels of other files they run."""

    def key(kernel: KernelContext) -> tuple[str, str]:
        return kernel.function.span.at().path, kernel.function.name

    outcome.launched = {key(kernel) for kernel in kernels if kernel.program.source.host is None}
    in_several_groups = {key(kernel) for kernel in outcome.contexts if not kernel.launch.is_one_group}
    outcome.launched_as_one_group = outcome.launched - in_several_groups
    outcome.unlinked_names = plan.unlinked_names
    calls = (*(launch.site.span for launch in program.launches), *program.unreached)
    outcome.launches_found = {(call.source.path, call.start) for call in calls}
    outcome.launches_linked = {(call.source.path, call.start) for call in plan.linked_calls}


def _naming_its_cell(finding: Finding, notebook: Notebook) -> Finding:
    """The finding with its cell in its message, since its lines are those of the notebook's file."""
    place = notebook.cell_and_line(finding.location) if finding.location.path == notebook.path else None
    if place is None:
        return finding
    return replace(finding, message=f"{finding.message} (cell {place[0]}, line {place[1]})")


def _job(
    batch: Batch,
    shown: Mapping[str, Sequence[Launch]],
    linker: Linker,
    settings: FileSettings,
    project: Project | None,
) -> Job | None:
    """The job for the launches that the host shows. None if the settings choose none of its kernels."""
    launches = {
        name: [overlay(own, stated) for own in shown[name] for stated in settings.launches_of(name)]
        or settings.launches_of(name)
        for name in shown
        if settings.chooses(name)
    }
    if shown and not launches:
        return None
    is_complete = settings.is_complete or _has_all_options(batch.build)
    explores = not is_complete if settings.explore is None else settings.explore
    source = batch.build.source
    is_in_the_run = not source.host and project is not None and project.has_kernel_file(source.path)
    return Job(
        read=partial(linker.read, batch.build.source),
        builds=tuple(map(batch.build.options.merged, settings.builds)),
        devices=() if batch.asks_device else settings.devices,
        lock_step=settings.lock_step,
        launches=launches,
        other_launches=() if shown or settings.kernels else (settings.launch,),
        unseen_launches=(settings.launch,) if source.host else (),
        chooses=settings.chooses,
        is_complete=is_complete,
        explores=explores and not is_in_the_run,  # such a file is explored on its own
        project=None if settings.explore is False else project,
    )


def _has_all_options(build: Build) -> bool:
    """Whether the host was seen to define every macro that it does, if not with which value."""
    return build.text_whole and not build.options.has_unread


def _built_whole(plan: LaunchPlan) -> set[str]:
    """The kernel files of whose builds no option is out of sight."""
    builds = [batch.build for batch in plan.batches if batch.build.source.host is None]
    return {b.source.path for b in builds} - {b.source.path for b in builds if not _has_all_options(b)}


def _launch_contexts(check: SizeCheck, linker: Linker, settings: FileSettings) -> Iterator[LaunchContext]:
    """The launch, as each build and each launch in the settings completes it."""
    shown, name = to_kernel_launch(check.call, None), check.call.kernel_name
    if not (shown.local_size or check.link) or not settings.chooses(name or ""):
        return
    devices = () if check.asks_device else settings.devices
    for build in map(linker.options_of(check.call.program).merged, settings.builds):
        for launch in (overlay(shown, stated) for stated in settings.launches_of(name or "")):
            kernel = None
            if check.link and len(settings.builds) == 1:
                program, function = linker.program_of(check.link[0]), check.link[1]
                if not program.macros_deciding(function, sizes_only=True):
                    file = FileContext(program=program, build=build, devices=devices)
                    kernel = KernelContext(file, function, launch)
            yield LaunchContext(launch=launch, build=build, devices=devices, kernel_name=name, kernel=kernel)


def _contexts_by_call(
    contexts: Sequence[KernelContext], described: Mapping[HostLaunch, Launch]
) -> dict[HostLaunch, KernelContext]:
    """The first context of each launch, so that host rules reuse the analyses of the kernel rules."""
    # Rounds of a loop have equal sites, but each launch has an object of its own, which `overlay` keeps.
    by_site = {id(kernel.launch.site): kernel for kernel in reversed(contexts)}
    return {
        call: by_site[id(launch.site)] for call, launch in described.items() if id(launch.site) in by_site
    }


def _lowered_for_unseen_macros(checked: Checked) -> Checked:
    """Lower to warnings the errors that a definition out of sight could undo, whatever their rule."""
    if all(finding.level != "error" for finding in checked.findings):
        return checked
    in_doubt: set[str | None] = {
        kernel.function.name for kernel in checked.contexts if kernel.program.macros_deciding(kernel.function)
    }
    if any(kernel.program.tested_macros for kernel in checked.contexts):
        in_doubt.add(None)  # the findings on the file as a whole
    doubt = ("build", "assumes that the options which could not be read make no difference")
    findings = [
        replace(finding, level="warning", evidence=(*finding.evidence, doubt))
        if finding.level == "error" and finding.kernel in in_doubt
        else finding
        for finding in checked.findings
    ]
    return replace(checked, findings=findings)

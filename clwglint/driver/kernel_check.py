"""Checks one kernel source: each build of it, each kernel in that, each launch of that, by each rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from clwglint.build import BuildOptions, macro_name
from clwglint.driver.apply import apply_rule
from clwglint.driver.guesses import with_guesses_named
from clwglint.driver.job import Job, job_from_settings
from clwglint.driver.outcome import FunctionIndex, FunctionLines, Outcome
from clwglint.findings import Finding
from clwglint.ir.nodes import Function
from clwglint.ir.program import Program, Trouble
from clwglint.launch import Launch
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.launch_context import LaunchContext
from clwglint.plugin.rule import Rule
from clwglint.settings.describe import build_flags
from clwglint.settings.resolved import FileSettings
from clwglint.source import Source

if TYPE_CHECKING:
    from clwglint.devices.profile import Device

_MOST_NAMED = 3
_NOT_NAMES = (Trouble.SYNTAX, Trouble.ERROR_DIRECTIVE)


@dataclass(kw_only=True)
class Checked(Outcome):
    """An outcome, with the contexts that the kernel rules were given, whose analyses have already run."""

    contexts: list[KernelContext] = field(default_factory=list)


def check_source(source: Source, settings: FileSettings, rules: Sequence[Rule]) -> Checked:
    """Apply the rules to a kernel file on its own."""
    return check_job(job_from_settings(source, settings), rules)


def check_job(job: Job, rules: Sequence[Rule]) -> Checked:
    """Apply the rules under each build of a job."""
    outcome = Checked()
    by_build: list[tuple[FileContext, list[Finding]]] = []
    for file in _file_contexts(job):
        checked = _check_build(file, job, rules)
        by_build.append((file, checked.findings))
        outcome.absorb(checked)
        outcome.contexts += checked.contexts
    if len(by_build) > 1:
        outcome.findings = _say_where_they_hold(by_build)
    return outcome


def kernel_contexts(source: Source, settings: FileSettings) -> Iterator[KernelContext]:
    """Each chosen kernel of each build, under each of its launches."""
    job = job_from_settings(source, settings)
    for file in _file_contexts(job):
        yield from _kernels_of(file, job)


def _file_contexts(job: Job) -> Iterator[FileContext]:
    """One context for each build, and for each set of device macros if the code can tell those apart."""
    groups: dict[_Predefined, tuple[Device, ...]] = {}
    for device in job.devices:
        key = _Predefined(device.macros, device.undefined_macros)
        groups[key] = (*groups.get(key, ()), device)
    first, *others = groups or [_Predefined()]
    disputed = {name for other in others for name in first.differences(other)}
    for build in job.builds:
        context = partial(FileContext, build=build, lock_step=job.lock_step)
        program = first.read(job, build)
        if disputed.isdisjoint(program.names_looked_up):
            yield context(program=program, devices=job.devices)
            continue
        yield context(program=program, devices=groups[first])
        for other in others:
            yield context(program=other.read(job, build), devices=groups[other])


class _Predefined(NamedTuple):
    """The macros that a device's compiler has, and the usual ones that it lacks."""

    macros: tuple[str, ...] = ()
    undefined: tuple[str, ...] = ()

    def differences(self, other: _Predefined) -> set[str]:
        differing = (set(self.macros) ^ set(other.macros)) | (set(self.undefined) ^ set(other.undefined))
        return set(map(macro_name, differing))

    def read(self, job: Job, build: BuildOptions) -> Program:
        return job.read(BuildOptions(undefines=self.undefined).merged(build), self.macros)


def _kernels_of(file: FileContext, job: Job) -> Iterator[KernelContext]:
    for function in file.program.kernels:
        for launch in job.launches_of(function.name):
            yield KernelContext(file, function, launch)


def _check_build(file: FileContext, job: Job, rules: Sequence[Rule]) -> Checked:
    program = file.program
    path = program.source.path
    outcome = Checked(
        contexts=list(_kernels_of(file, job)),
        sources=[program.source, *program.headers],
        dependencies=set(program.dependencies),
        undefined={problem.subject for problem in program.problems if problem.kind not in _NOT_NAMES},
        functions={_lines_of(function) for function in program.functions},
    )
    for rule in rules:
        apply_rule(rule, partial(rule.check_file, file), outcome, path)
    if passed_over := {kernel.name for kernel in program.kernels if not job.launches_of(kernel.name)}:
        index = FunctionIndex(outcome.functions)
        outcome.findings = [f for f in outcome.findings if index.around(f.location) not in passed_over]
    for kernel in outcome.contexts:
        name, launch, start = kernel.function.name, kernel.launch, len(outcome.findings)
        outcome.parameters.update(parameter.name for parameter in kernel.function.parameters)
        outcome.kernels.add((kernel.function.span.at().path, name))
        sizes = LaunchContext(
            launch=launch, build=file.build, devices=file.devices, kernel_name=name, kernel=kernel
        )
        for rule in rules:
            for check in partial(rule.check_kernel, kernel), partial(rule.check_launch_sizes, sizes):
                apply_rule(rule, check, outcome, f"{path}, kernel {name}")
        outcome.findings[start:] = [attributed(finding, name, launch) for finding in outcome.findings[start:]]
    outcome.findings = with_guesses_named(outcome.findings, program)
    return outcome


def attributed(finding: Finding, kernel_name: str | None, launch: Launch) -> Finding:
    """The finding, with its kernel's name and the calls that led to the launch."""
    related, site = finding.related, launch.site
    if site and all(at.place != site.place for at in (finding.location, *related)):
        related += (replace(site, label=site.label or "launched here"),)
    return replace(finding, kernel=kernel_name, related=(*related, *launch.callers))


def _lines_of(function: Function) -> FunctionLines:
    name, body = function.span.at(), function.body.span.at()
    last = body.end_line if body.path == name.path else name.line
    return FunctionLines(name.path, name.line, max(name.line, last), function.name)


def _say_where_they_hold(by_build: list[tuple[FileContext, list[Finding]]]) -> list[Finding]:
    """The findings of all the builds, each with a line of evidence that names the builds that have it."""
    labels = _build_labels([file for file, _ in by_build])
    holds: dict[object, dict[int, str]] = {}
    for index, (_, findings) in enumerate(by_build):
        for finding in findings:
            holds.setdefault((finding.rule, finding.location.place, finding.level), {})[index] = labels[index]

    def annotated(finding: Finding) -> Finding:
        where = holds[finding.rule, finding.location.place, finding.level]
        text = "every build" if len(where) == len(labels) else _a_few(list(where.values()), "; ", "builds")
        return replace(finding, evidence=(*finding.evidence, ("holds in", text)))

    return [annotated(finding) for _, findings in by_build for finding in findings]


def _build_labels(files: list[FileContext]) -> list[str]:
    """Name each build by what sets it apart from the others."""
    flags = [build_flags(file.build) for file in files]
    common = set(flags[0]).intersection(*flags)
    labels = []
    for file, own in zip(files, flags, strict=True):
        words = [_a_few([flag for flag in own if flag not in common], " ", "options")]
        if any(other.devices != file.devices for other in files):
            words.append("for " + _a_few([device.name for device in file.devices], ", ", "devices"))
        labels.append(" ".join(words).strip() or "the build with no further options")
    return labels


def _a_few(names: list[str], separator: str, kind: str) -> str:
    """The first names, and a count of the rest if there are several."""
    if len(names) <= _MOST_NAMED + 1:
        return separator.join(names)
    return f"{separator.join(names[:_MOST_NAMED])} and {len(names) - _MOST_NAMED} more {kind}"

"""Checks one kernel source: each build of it, each kernel in that, each launch of that, by each rule."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from clwglint.analysis.reuse import reusing_results
from clwglint.driver.builds.build_check import Checked
from clwglint.driver.builds.job import Job, Predefined, job_from_settings
from clwglint.driver.builds.source_check import SourceCheck
from clwglint.findings import Finding
from clwglint.frontend.preprocess.templates import readings
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.rule import Rule
from clwglint.settings.describe import build_flags
from clwglint.settings.resolved import FileSettings
from clwglint.source import Source

if TYPE_CHECKING:
    from clwglint.devices.profile import Device
    from clwglint.driver.inputs.project import Project

_MOST_NAMED = 3


def check_source(
    source: Source, settings: FileSettings, rules: Sequence[Rule], project: Project | None = None
) -> Checked:
    """Apply the rules to a kernel file on its own; to a template, under each of its readings."""
    first, *others = (
        check_job(job_from_settings(each, settings, project), rules) for each in readings(source)
    )
    for other in others:
        first.absorb(other)
        first.contexts += other.contexts
    return first


def check_job(job: Job, rules: Sequence[Rule]) -> Checked:
    """Apply the rules under each build of a job. The contexts are those of the builds that were given."""
    check, outcome = SourceCheck(job, rules), Checked()
    with reusing_results() if job.builds[1:] or job.devices[1:] else nullcontext():
        for file, predefined in _file_contexts(job):
            check.add(file, predefined)
    by_build: list[tuple[FileContext, list[Finding]]] = []
    for file, checked in check.finish():
        by_build.append((file, checked.findings))
        outcome.absorb(checked)
        outcome.contexts += checked.contexts
    if len(by_build) > 1:
        outcome.findings = _say_where_they_hold(by_build)
    outcome.absorb(check.rest)
    return outcome


def kernel_contexts(source: Source, settings: FileSettings) -> Iterator[KernelContext]:
    """Each chosen kernel of each build, under each of its launches."""
    job = job_from_settings(source, settings)
    for file, _ in _file_contexts(job):
        yield from job.kernels_of(file)


def _file_contexts(job: Job) -> Iterator[tuple[FileContext, Predefined]]:
    """One context for each build, and for each set of device macros if the code can tell those apart."""
    groups: dict[Predefined, tuple[Device, ...]] = {}
    for device in job.devices:
        key = Predefined(device.macros, device.undefined_macros)
        groups[key] = (*groups.get(key, ()), device)
    first, *others = groups or [Predefined()]
    disputed = {name for other in others for name in first.differences(other)}
    for build in job.builds:
        context = partial(FileContext, build=build, lock_step=job.lock_step)
        program = first.read(job, build)
        if disputed.isdisjoint(program.names_looked_up):
            yield context(program=program, devices=job.devices), first
            continue
        yield context(program=program, devices=groups[first]), first
        for other in others:
            yield context(program=other.read(job, build), devices=groups[other]), other


def _say_where_they_hold(by_build: list[tuple[FileContext, list[Finding]]]) -> list[Finding]:
    """The findings of all the builds, each with a line of evidence that names the builds that have it."""
    labels = _build_labels([file for file, _ in by_build])
    holds: dict[object, dict[int, str]] = {}
    for index, (_, findings) in enumerate(by_build):
        for finding in findings:
            holds.setdefault((finding.rule, finding.location.place, finding.level), {})[index] = labels[index]

    def annotated(finding: Finding) -> Finding:
        where = holds[finding.rule, finding.location.place, finding.level]
        text = (
            "every build" if len(where) == len(labels) else _shortened(list(where.values()), "; ", "builds")
        )
        return replace(finding, evidence=(*finding.evidence, ("holds in", text)))

    return [annotated(finding) for _, findings in by_build for finding in findings]


def _build_labels(files: list[FileContext]) -> list[str]:
    """Name each build by what sets it apart from the others."""
    flags = [build_flags(file.build) for file in files]
    common = set(flags[0]).intersection(*flags)
    labels = []
    for file, own in zip(files, flags, strict=True):
        words = [_shortened([flag for flag in own if flag not in common], " ", "options")]
        if any(other.devices != file.devices for other in files):
            words.append("for " + _shortened([device.name for device in file.devices], ", ", "devices"))
        labels.append(" ".join(words).strip() or "the build with no further options")
    return labels


def _shortened(names: list[str], separator: str, kind: str) -> str:
    """The first names, and a count of the rest if there are several."""
    if len(names) <= _MOST_NAMED + 1:
        return separator.join(names)
    return f"{separator.join(names[:_MOST_NAMED])} and {len(names) - _MOST_NAMED} more {kind}"

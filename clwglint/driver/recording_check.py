"""Checks the builds and launches of one recording, with the project's files as they are now."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from clwglint.build import BuildOptions
from clwglint.devices.profile import Device
from clwglint.driver.builds.build_check import Checked, check_whole_file
from clwglint.driver.builds.job import Job
from clwglint.driver.builds.kernel_check import check_job
from clwglint.driver.builds.ledger import unread_sources
from clwglint.driver.outcome import Outcome
from clwglint.findings import SEVERITY, Finding
from clwglint.frontend import read_program
from clwglint.ir.program import Gap, Program, Trouble
from clwglint.launch import Launch
from clwglint.plugin.context import FileContext
from clwglint.plugin.rule import Rule
from clwglint.recording.file import Line, parse_recording
from clwglint.recording.launches import has_same_parameters, launches_of
from clwglint.recording.model import Build, Recording, Text
from clwglint.recording.options import build_options
from clwglint.recording.present import Assembler, Cover, StaleError
from clwglint.settings.resolved import FileSettings
from clwglint.source import Source, Span, relative_path

_NOT_ALL_KEPT = "kernel {} was checked under only some of the launches that the run made"
_NO_SOURCE = "kernel {} was not checked: the run made it from a binary or IL, not from source"


def check_recording(
    source: Source, settings_for: Callable[[str], FileSettings], rules: Sequence[Rule], under: Sequence[str]
) -> Outcome:
    """Apply the rules to each build; with `under`, only to those that use a file under one of those paths."""
    recording = parse_recording(source)
    check = _RecordingCheck(source, _root_of(recording, source.path), settings_for, rules, under)
    for build in recording.builds:
        try:
            check.add(build)
        except StaleError as error:
            check.call_stale(str(error))
    advice = "turn off the program's cache of binaries, and record it again"
    gaps = [
        Gap(Span(source, name.offset, name.offset + len(name)), _NO_SOURCE.format(name), advice, whole=True)
        for name in recording.without_source
        if isinstance(name, Line) and not under and settings_for(source.path).chooses(name)
    ]
    check.add_gaps(source, gaps)
    return check.finish()


class _RecordingCheck:
    def __init__(
        self,
        source: Source,
        root: str,
        settings_for: Callable[[str], FileSettings],
        rules: Sequence[Rule],
        under: Sequence[str],
    ) -> None:
        self._path = source.path
        self._root = root
        self._settings_for = settings_for
        self._rules = rules
        self._under = [Path(path).resolve() for path in under]
        self._assembler = Assembler(source, root)
        self._outcome = Outcome()

    def add(self, build: Build) -> None:
        """Check one build. Raises `StaleError`."""
        paths = [self._in_project(path) for path in _files_of([build.text, *build.headers.values()])]
        try:
            source, covers, excerpts = self._assembler.assemble(build.text)
            for path, text in build.headers.items():
                header = self._assembler.assemble(text)
                source.carried[os.path.abspath(self._in_project(path))] = header.source
                covers, excerpts = covers + header.covers, excerpts + header.excerpts
        except StaleError:
            if self._is_wanted(paths):
                raise
            return
        if not self._is_wanted(paths) and not re.search(r"#\s*include", source.text):
            return
        try:
            options = build_options(build.options, build.device, self._root)
        except ValueError as error:
            self._outcome.errors.append(f"a build in {self._path} was not checked: {error}")
            return
        settings = self._settings_for(paths[-1] if paths else self._path)
        if settings.kernels and not any(
            name in build.kernels or name in source.text for name in settings.kernels
        ):
            return
        read = cache(partial(read_program, source, kernels=settings.kernels))
        program = read(options, ())
        self._outcome.dependencies |= program.dependencies
        covers += (Cover(each.path, 1, len(each.lines), True) for each in program.headers if not each.host)
        if not self._is_wanted([cover.path for cover in covers]):
            return
        job = Job(
            read=read,
            builds=(options,),
            devices=settings.devices or _own_device(build),
            lock_step=settings.lock_step,
            launches=dict(self._launches(build, program, settings)),
            chooses=settings.chooses,
            is_complete=True,
            explores=False,
            project=None,
        )
        self._outcome.absorb(check_job(job, self._rules))
        self._outcome.sources += excerpts
        self._outcome.recorded.update(covers)
        advice = "to check it under another, state that launch in the settings"
        cut = [k for k in program.kernels if k.name in build.kernels and build.kernels[k.name].has_more]
        gaps = [Gap(k.span, _NOT_ALL_KEPT.format(k.name), advice, False) for k in cut if job.chooses(k.name)]
        self.add_gaps(source, gaps)

    def add_gaps(self, source: Source, gaps: list[Gap]) -> None:
        found = Checked(coverage=unread_sources(gaps))
        program = Program(source=source, version=0, gaps=gaps)
        check_whole_file(FileContext(program=program, build=BuildOptions()), found, self._rules)
        self._outcome.absorb(found)

    def call_stale(self, reason: str) -> None:
        self._outcome.errors.append(f"{self._path} is out of date: {reason}; record it again")

    def finish(self) -> Outcome:
        self._outcome.dependencies |= self._assembler.paths_read
        findings = _without_repeats(self._outcome.findings, self._path)
        self._outcome.findings = [_without_edits_of(self._path, finding) for finding in findings]
        return self._outcome

    def _in_project(self, path: str) -> str:
        return os.path.normpath(os.path.join(self._root, path))

    def _is_wanted(self, paths: Sequence[str]) -> bool:
        real = [Path(os.path.realpath(path)) for path in paths]
        return not self._under or any(path.is_relative_to(named) for path in real for named in self._under)

    def _launches(
        self, build: Build, program: Program, settings: FileSettings
    ) -> Iterator[tuple[str, Sequence[Launch]]]:
        """For each kernel that is asked for, its recorded launches and those that the user states."""
        origin = f"the recording {os.path.basename(self._path)}"
        for function in program.kernels:
            name, recorded = function.name, []
            if not settings.chooses(name):
                continue
            if (kernel := build.kernels.get(name)) and has_same_parameters(function, kernel):
                recorded = list(launches_of(function, kernel, origin))
            elif kernel:
                self.call_stale(f"the parameters of kernel {name} have changed")
            stated = [launch for launch in settings.launches_of(name) if launch != Launch()]
            yield name, (recorded + stated) or [Launch()]
        if not program.gaps and all(problem.kind is not Trouble.SYNTAX for problem in program.problems):
            for name in sorted(build.kernels.keys() - {function.name for function in program.kernels}):
                if settings.chooses(name):
                    self.call_stale(f"kernel {name} is no longer in its source")


def _own_device(build: Build) -> tuple[Device, ...]:
    """The recorded device. The host may have taken its sizes from that, so no other is held against them."""
    device = build.device
    limits = device.max_work_group_size or None, device.local_mem_size or None
    return (Device(name=device.name, max_work_group_size=limits[0], local_mem_size=limits[1]),)


def _files_of(texts: Sequence[Text]) -> list[str]:
    parts = (part for text in reversed(texts) for part in (*text.excerpts, *text.pieces))
    return [part.path for part in parts if not isinstance(part, str)]


def _root_of(recording: Recording, path: str) -> str:
    """The folder that the recording's paths start from. If it was moved, that is at or above this one."""
    files = set(_files_of([build.text for build in recording.builds]))
    stated = [os.path.normpath(os.path.join(os.path.dirname(path), recording.root))] if recording.root else []
    folders = [*stated, os.curdir, *(relative_path(str(parent)) for parent in Path.cwd().parents)]
    holding = (each for each in folders if any(os.path.exists(os.path.join(each, file)) for file in files))
    return next(holding, folders[0])


def _without_edits_of(path: str, finding: Finding) -> Finding:
    """The finding without the fixes that would edit the recording, which would mend no program."""
    kept = (fix for fix in finding.proposals if all(edit.location.path != path for edit in fix.edits))
    return replace(finding, proposals=tuple(kept))


def _without_repeats(findings: Sequence[Finding], path: str) -> list[Finding]:
    """One finding for a fault that many generated sources have, since one template made them all."""
    kept: dict[object, Finding] = {}
    for at, finding in enumerate(sorted(findings, key=lambda finding: -SEVERITY[finding.level])):
        is_generated = finding.location.path == path and finding.kernel and finding.level != "note"
        key = (finding.rule, finding.location.code, finding.verdict) if is_generated else at
        kept.setdefault(key, finding)
    return list(kept.values())

"""Finds the run that a finding came from. A finding is plain data, so its file is checked once more."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache

from clwglint.driver.builds.kernel_check import check_source
from clwglint.driver.hosts.host_check import check_host
from clwglint.driver.inputs.files import Found, Input, shown_path
from clwglint.driver.inputs.project import Project
from clwglint.driver.recording_check import check_recording
from clwglint.findings import Finding, Location
from clwglint.plugin.context import KernelContext
from clwglint.plugin.rule import Rule
from clwglint.reproduce.witnesses import WITNESSES, NoReproduction, Witness
from clwglint.settings.lookup import Settings
from clwglint.source import SourceError


class _Collector(Rule):
    """Keeps each kernel that rules are given, under every build and launch."""

    name = "collector"

    def __init__(self) -> None:
        self.kernels: list[KernelContext] = []

    def check_kernel(self, kernel: KernelContext) -> Iterable[Finding]:
        self.kernels.append(kernel)
        return ()


class Origins:
    """The kernels and witnesses behind the findings of one run."""

    def __init__(self, found: Found, settings: Settings) -> None:
        self._found, self._settings = found, settings
        on_disk = [entry for entry in found.inputs if entry.data is None]
        kernel_files = [entry.path for entry in on_disk if not entry.is_host]
        self._project = Project(found.folders, kernel_files, [each.path for each in on_disk if each.is_host])
        self._kernels_of = lru_cache(maxsize=4)(self._check)

    def witness_of(self, finding: Finding) -> tuple[KernelContext, Witness]:
        """Raises `NoReproduction` if the finding has none."""
        if finding.rule not in WITNESSES:
            raise NoReproduction("this rule has no witness that Oclgrind could confirm")
        places = {at.place for at in (finding.location, *finding.related, *finding.flow)}
        matches = (
            [
                (kernel, witness)
                for kernel in kernels
                for witness in WITNESSES[finding.rule](kernel)
                if places.issuperset(_place(node.span.at()) for node in witness.nodes)
            ]
            for kernels in self._kernels_behind(finding, {place[0] for place in places})
        )
        if not (found := next(filter(None, matches), None)):
            raise NoReproduction("it follows from reading the code, and no run showed it")

        def likeness(pair: tuple[KernelContext, Witness]) -> tuple[bool, ...]:
            site, witness = pair[0].launch.site, pair[1]
            is_at = finding.location.place in [_place(node.span.at()) for node in witness.nodes]
            return is_at, site is None or _place(site) in places, witness.is_certain

        return max(found, key=likeness)

    def _kernels_behind(self, finding: Finding, paths: set[str]) -> Iterator[list[KernelContext]]:
        """The finding's kernel as each likely input has it. Real launches come before guessed ones."""
        named = [entry for entry in self._found.inputs if shown_path(entry.path) in paths]
        likely = [*self._found.recordings, *sorted(named, key=lambda entry: not entry.is_host)]
        others = sorted((e for e in self._found.inputs if e not in named), key=lambda entry: entry.is_host)
        is_found = False
        for entry in (*likely, *others):
            if is_found and entry not in likely:
                return
            kernels = [
                each for each in self._kernels_of(entry) if finding.kernel in (None, each.function.name)
            ]
            kernels = [each for each in kernels if paths & _paths_of(each)]
            is_found |= bool(kernels)
            yield kernels

    def _check(self, entry: Input) -> list[KernelContext]:
        collector, project, settings_for = _Collector(), self._project, self._settings.for_path
        with suppress(SourceError):
            if entry.is_recording:
                check_recording(entry.load(), settings_for, [collector], entry.under)
            elif entry.is_host:
                check_host(entry.load(), settings_for, [collector], project.kernel_files, project)
            else:
                check_source(entry.load(), settings_for(entry.path), [collector], project)
        return collector.kernels


def _place(at: Location) -> tuple[str, int, int, int, int]:
    return shown_path(at.path), *at.place[1:]


def _paths_of(kernel: KernelContext) -> set[str]:
    return {shown_path(function.span.at().path) for function in kernel.program.used_by(kernel.function)}

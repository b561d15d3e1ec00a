"""Checks one kernel source: each build of it, each kernel in that, each launch of that, by each rule."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from clwglint.build import BuildOptions, macro_name
from clwglint.driver.apply import apply_rule
from clwglint.driver.outcome import FunctionIndex, FunctionLines, Outcome
from clwglint.findings import Finding
from clwglint.frontend import read_program
from clwglint.ir.nodes import Function
from clwglint.ir.program import Program, Trouble
from clwglint.launch import Launch
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.rule import Rule
from clwglint.settings.describe import build_flags
from clwglint.settings.resolved import FileSettings
from clwglint.source import Source

if TYPE_CHECKING:
    from clwglint.devices.profile import Device

_NOT_NAMES = (Trouble.SYNTAX, Trouble.ERROR_DIRECTIVE)


def check_source(
    source: Source,
    settings: FileSettings,
    rules: Sequence[Rule],
    launches: Mapping[str, Sequence[Launch]] | None = None,
) -> Outcome:
    """Apply the rules to a source. `launches` are those that a host program shows, by kernel."""
    outcome = Outcome()
    by_build: list[tuple[FileContext, list[Finding]]] = []
    for file in _file_contexts(source, settings):
        checked = _check_build(file, settings, rules, launches or {})
        by_build.append((file, checked.findings))
        outcome.absorb(checked)
    if len(by_build) > 1:
        outcome.findings = _say_where_they_hold(by_build)
    return outcome


def kernel_contexts(source: Source, settings: FileSettings) -> Iterator[KernelContext]:
    """Each chosen kernel of each build, under each of its launches."""
    for file in _file_contexts(source, settings):
        yield from _kernels_of(file, settings, {})


def _file_contexts(source: Source, settings: FileSettings) -> Iterator[FileContext]:
    """One for each build, and for each set of device macros if the code can tell those apart."""
    groups: dict[_Predefined, tuple[Device, ...]] = {}
    for device in settings.devices:
        key = _Predefined(device.macros, device.undefined_macros)
        groups[key] = (*groups.get(key, ()), device)
    first, *others = groups or [_Predefined()]
    disputed = {name for other in others for name in first.differences(other)}
    for build in settings.builds:
        context = partial(FileContext, build=build, lock_step=settings.lock_step)
        program = first.read(source, build)
        if not _mentions_any(program, build, disputed):
            yield context(program=program, devices=settings.devices)
            continue
        yield context(program=program, devices=groups[first])
        for other in others:
            yield context(program=other.read(source, build), devices=groups[other])


class _Predefined(NamedTuple):
    """The macros that a device's compiler has, and the usual ones that it lacks."""

    macros: tuple[str, ...] = ()
    undefined: tuple[str, ...] = ()

    def differences(self, other: _Predefined) -> set[str]:
        differing = (set(self.macros) ^ set(other.macros)) | (set(self.undefined) ^ set(other.undefined))
        return set(map(macro_name, differing))

    def read(self, source: Source, build: BuildOptions) -> Program:
        return read_program(source, BuildOptions(undefines=self.undefined).merged(build), self.macros)


def _mentions_any(program: Program, build: BuildOptions, names: set[str]) -> bool:
    texts = [program.source.text, *(header.text for header in program.headers), *build.defines]
    return any(name in text for name in names for text in texts)


def _kernels_of(
    file: FileContext, settings: FileSettings, launches: Mapping[str, Sequence[Launch]]
) -> Iterator[KernelContext]:
    for function in file.program.kernels:
        if not settings.kernels or function.name in settings.kernels:
            for launch in settings.launches_of(function.name, launches.get(function.name, ())):
                yield KernelContext(file, function, launch)


def _check_build(
    file: FileContext, settings: FileSettings, rules: Sequence[Rule], launches: Mapping[str, Sequence[Launch]]
) -> Outcome:
    program = file.program
    path = program.source.path
    outcome = Outcome(
        sources=[program.source, *program.headers],
        dependencies=set(program.dependencies),
        undefined={problem.subject for problem in program.problems if problem.kind not in _NOT_NAMES},
        functions={_lines_of(function) for function in program.functions},
    )
    for rule in rules:
        apply_rule(rule, partial(rule.check_file, file), outcome, path)
    if settings.kernels:
        passed_over = {kernel.name for kernel in program.kernels}.difference(settings.kernels)
        index = FunctionIndex(outcome.functions)
        outcome.findings = [f for f in outcome.findings if index.around(f.location) not in passed_over]
    for kernel in _kernels_of(file, settings, launches):
        name, start = kernel.function.name, len(outcome.findings)
        outcome.parameters.update(parameter.name for parameter in kernel.function.parameters)
        outcome.kernels.add((kernel.function.span.at().path, name))
        for rule in rules:
            apply_rule(rule, partial(rule.check_kernel, kernel), outcome, f"{path}, kernel {name}")
        outcome.findings[start:] = [_attribute(finding, kernel) for finding in outcome.findings[start:]]
    return outcome


def _attribute(finding: Finding, kernel: KernelContext) -> Finding:
    """Add the kernel, and the call that launched it, to a finding."""
    related, site = finding.related, kernel.launch.site
    if site and all(at.place != site.place for at in (finding.location, *related)):
        related += (replace(site, label=site.label or "launched here"),)
    return replace(finding, kernel=kernel.function.name, related=related)


def _lines_of(function: Function) -> FunctionLines:
    name, body = function.span.at(), function.body.span.at()
    last = body.end_line if body.path == name.path else name.line
    return FunctionLines(name.path, name.line, max(name.line, last), function.name)


def _say_where_they_hold(by_build: list[tuple[FileContext, list[Finding]]]) -> list[Finding]:
    labels = _build_labels([file for file, _ in by_build])
    holds: dict[object, dict[str, None]] = {}
    for label, (_, findings) in zip(labels, by_build, strict=True):
        for finding in findings:
            holds.setdefault((finding.rule, finding.location.place, finding.level), {})[label] = None

    def annotated(finding: Finding) -> Finding:
        where = holds[finding.rule, finding.location.place, finding.level]
        text = "every build" if len(where) == len(set(labels)) else "; ".join(where)
        return replace(finding, evidence=(*finding.evidence, ("holds in", text)))

    return [annotated(finding) for _, findings in by_build for finding in findings]


def _build_labels(files: list[FileContext]) -> list[str]:
    """Name each build by what sets it apart from the others."""
    flags = [build_flags(file.build) for file in files]
    common = set(flags[0]).intersection(*flags)
    labels = []
    for file, own in zip(files, flags, strict=True):
        words = [flag for flag in own if flag not in common]
        if any(other.devices != file.devices for other in files):
            words.append(f"for {', '.join(device.name for device in file.devices)}")
        labels.append(" ".join(words) or "the build with no further options")
    return labels

"""Applies the rules to one build of a source: to each kernel under each launch, and to the file."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from clwglint.driver.apply import apply_rule
from clwglint.driver.builds.guesses import with_guesses_named
from clwglint.driver.outcome import FunctionIndex, FunctionLines, Outcome
from clwglint.findings import Finding
from clwglint.ir.nodes import Function
from clwglint.ir.types import Pointer, Scalar, Struct, Type
from clwglint.launch import Launch
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.launch_context import LaunchContext
from clwglint.plugin.rule import Rule


@dataclass(kw_only=True, eq=False, repr=False)
class Checked(Outcome):
    """An outcome, with the contexts that the kernel rules were given, whose analyses have already run."""

    contexts: list[KernelContext] = field(default_factory=list)

    def forget_analyses(self) -> None:
        """Free their memory, once no rule is left to ask for them."""
        for kernel in self.contexts:
            kernel.forget_analyses()


def check_kernels(file: FileContext, kernels: Iterable[KernelContext], rules: Sequence[Rule]) -> Checked:
    program = file.program
    outcome = Checked(
        contexts=list(kernels),
        sources=[program.source, *program.headers],
        dependencies=set(program.dependencies),
        functions={_lines_of(function) for function in program.functions},
    )
    for kernel in outcome.contexts:
        name, launch, start = kernel.function.name, kernel.launch, len(outcome.findings)
        for parameter in kernel.function.parameters:
            outcome.parameters.update(_with_fields(parameter.name, parameter.type))
        outcome.kernels.add((kernel.function.span.at().path, name))
        sizes = LaunchContext(
            launch=launch, build=file.build, devices=file.devices, kernel_name=name, kernel=kernel
        )
        for rule in rules:
            for check in partial(rule.check_kernel, kernel), partial(rule.check_launch_sizes, sizes):
                apply_rule(rule, check, outcome, f"{program.source.path}, kernel {name}")
        outcome.findings[start:] = [attributed(finding, name, launch) for finding in outcome.findings[start:]]
    outcome.findings = with_guesses_named(outcome.findings, program)
    return outcome


def check_whole_file(file: FileContext, checked: Checked, rules: Sequence[Rule]) -> None:
    """Add the findings on the file as a whole, but for those in the kernels that were passed over."""
    found = Outcome(errors=checked.errors)
    for rule in rules:
        apply_rule(rule, partial(rule.check_file, file), found, file.program.source.path)
    if passed_over := {kernel.name for kernel in file.program.kernels} - {
        name for _, name in checked.kernels
    }:
        index = FunctionIndex(checked.functions)
        found.findings = [f for f in found.findings if index.around(f.location) not in passed_over]
    checked.findings[:0] = with_guesses_named(found.findings, file.program)


def attributed(finding: Finding, kernel_name: str | None, launch: Launch) -> Finding:
    """The finding, with its kernel's name and the calls that led to the launch."""
    related, site = finding.related, launch.site
    if site and all(at.place != site.place for at in (finding.location, *related)):
        related += (replace(site, label=site.label or "launched here"),)
    return replace(finding, kernel=kernel_name, related=(*related, *launch.callers))


def _with_fields(name: str, type_: Type) -> Iterator[str]:
    """A parameter's name, and its own fields as `shape.count`; `shape.*` if those could be any."""
    yield name
    if isinstance(type_, Struct) and type_.is_complete and all(member.name for member in type_.fields):
        yield from (f"{name}.{member.name}" for member in type_.fields)
    elif not isinstance(type_, Pointer | Scalar):
        yield f"{name}.*"


def _lines_of(function: Function) -> FunctionLines:
    name, body = function.span.at(), function.body.span.at()
    last = body.end_line if body.path == name.path else name.line
    return FunctionLines(name.path, name.line, max(name.line, last), function.name)

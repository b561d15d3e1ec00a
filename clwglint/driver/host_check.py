"""Checks one host program: its kernels under the launches that it makes, and then the host rules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from math import inf, prod

from clwglint.build import BuildOptions
from clwglint.driver.apply import apply_rule
from clwglint.driver.host_findings import qualified
from clwglint.driver.host_link import Build, Linker
from clwglint.driver.kernel_check import check_source
from clwglint.driver.outcome import Outcome
from clwglint.findings import Finding
from clwglint.frontend import read_program
from clwglint.host.checks.description import describe
from clwglint.host.checks.group_fit import ragged_example
from clwglint.host.evaluate.evaluator import read_host
from clwglint.host.records import HostLaunch, HostProgram
from clwglint.ir.nodes import Call, Function
from clwglint.ir.program import Gap
from clwglint.ir.walk import walk
from clwglint.launch import Launch
from clwglint.plugin.context import KernelContext
from clwglint.plugin.host_context import HostContext
from clwglint.plugin.rule import Rule
from clwglint.settings.resolved import FileSettings
from clwglint.source import Source, Span

_STAND_IN = "kernel void {}(void) {{}}"
_MOST_PER_CALL = 4  # rounds of a host loop that a kernel is checked under; then, only the sizes
_LARGE_KERNEL = 1500  # nodes; such a kernel is checked once for each call, in its smallest groups


def check_host(
    source: Source,
    settings_for: Callable[[str], FileSettings],
    rules: Sequence[Rule],
    kernel_files: Sequence[str],
) -> Outcome:
    """`kernel_files` are those of this run, to which a launch may be linked by its kernel's name."""
    settings = settings_for(source.path)
    program = read_host(source, settings.builds[0].include_dirs)
    linker = Linker(program, settings_for, kernel_files)
    check = _HostCheck(program, linker, rules)
    check.check_kernels()
    outcome, context = check.outcome, HostContext(program=program, kernels=check.contexts)
    for rule in rules:
        apply_rule(rule, partial(rule.check_host, context), outcome, source.path)
    outcome.findings = list(dict.fromkeys(outcome.findings))
    outcome.sources += [source, *program.headers]
    outcome.dependencies |= program.dependencies | linker.dependencies
    return outcome


@dataclass
class _Job:
    """The kernels to check in one build, each with its launches and the calls that make them."""

    launches: dict[str, list[tuple[Launch, list[HostLaunch]]]] = field(default_factory=dict)
    is_stand_in: bool = False


class _Collector(Rule):
    """Keeps the contexts that the kernel rules were given, so that host rules reuse their analyses."""

    name = "collector"

    def __init__(self) -> None:
        self.contexts: dict[int, KernelContext] = {}

    def check_kernel(self, kernel: KernelContext) -> Iterable[Finding]:
        self.contexts.setdefault(id(kernel.launch.site), kernel)
        return ()


class _HostCheck:
    def __init__(self, program: HostProgram, linker: Linker, rules: Sequence[Rule]) -> None:
        self._program = program
        self._linker = linker
        self._rules = rules
        # The key's second part: the host tests the device's limits before these launches.
        self._jobs: dict[tuple[Build, bool], _Job] = {}
        self._per_call: Counter[object] = Counter()
        self._sizes: dict[Function, int] = {}
        self._passed_over: dict[Span, str] = {}  # calls with launches whose sizes alone are checked
        self._least_items = {
            (launch.site.span, launch.kernel_name): _group_items(launch)
            for launch in sorted(
                (*program.launches, *program.default_launches), key=_group_items, reverse=True
            )
        }
        self.outcome = Outcome()
        self.contexts: dict[HostLaunch, KernelContext] = {}

    def check_kernels(self) -> None:
        linked = set()
        for launch in (*self._program.launches, *self._program.default_launches):
            link = self._linker.link(launch)
            if link:
                linked.add(launch.site.span)
            if link and not self._linker.is_fragment(link[0]):
                self._add(launch, *link)
            else:
                self._add_sizes(launch)
            if example := ragged_example(launch):
                self._add_sizes(example)
        calls = {launch.site.span for launch in self._program.launches}
        self.outcome.launches_found = {
            (call.source.path, call.start) for call in (*calls, *self._program.unreached)
        }
        self.outcome.launches_linked = {(call.source.path, call.start) for call in linked}
        for call, name in self._passed_over.items():
            reason = f"kernel {name} was checked under only some of the launches that this call makes"
            advice = "to check it under another, lint its file with --local-size, --global-size and --arg"
            self._program.gaps.append(Gap(call, reason, advice, False))
        self._add_unlaunched()
        for (build, asks_device), job in self._jobs.items():
            self._run(build, asks_device, job)

    def _add_sizes(self, launch: HostLaunch) -> None:
        """Let the size rules judge the sizes alone, by means of an empty kernel placed at the call."""
        if not describe(launch, None).local_size:
            return
        span, text = launch.site.span, _STAND_IN.format(_stand_in_name(launch.kernel_name or ""))
        made = Source(span.source.path, text, span.source, [span.start] * (len(text) + 1))
        source = self._linker.shared(made)
        self._add(launch, Build(source, *self._linker.options_of(launch.program), text_whole=True), None)

    def _add(self, launch: HostLaunch, build: Build, kernel: Function | None) -> None:
        described = describe(launch, kernel)
        if kernel and _may_differ(build):
            described = Launch(origin=described.origin, site=described.site)
            self._add_sizes(launch)
        asks_device = self._program.retries or any(
            test.limits("group", "item", "kernel", "local memory") for test in launch.conditions
        )
        job = self._jobs.setdefault((build, asks_device), _Job(is_stand_in=kernel is None))
        entries = job.launches.setdefault(
            kernel.name if kernel else _stand_in_name(launch.kernel_name or ""), []
        )
        if same := next((calls for known, calls in entries if known == described), None):
            same.append(launch)
        elif kernel and not self._take_round(launch, kernel):
            self._add_sizes(launch)
            self._passed_over[launch.site.span] = kernel.name
        else:
            entries.append((described, [launch]))

    def _take_round(self, launch: HostLaunch, kernel: Function) -> bool:
        if kernel not in self._sizes:
            self._sizes[kernel] = _size_with_helpers(kernel)
        is_large = self._sizes[kernel] > _LARGE_KERNEL
        if is_large and _group_items(launch) > self._least_items[launch.site.span, launch.kernel_name]:
            return False
        call = launch.site.span if is_large else launch.site, kernel
        self._per_call[call] += 1
        return self._per_call[call] <= (1 if is_large else _MOST_PER_CALL)

    def _add_unlaunched(self) -> None:
        launched = {(build.source, name) for (build, _), job in self._jobs.items() for name in job.launches}
        for build in self._linker.embedded_builds():
            if self._linker.is_fragment(build):
                reason = "this kernel was not checked: it does not parse without the parts added at run time"
                advice = "write the finished source to a .cl file, and lint that"
                start = len(build.source.text) - len(build.source.text.lstrip())
                self._program.gaps.append(Gap(Span(build.source, start, start + 1), reason, advice, False))
                continue
            names = [kernel.name for kernel in self._linker.program_of(build).kernels]
            rest = [name for name in names if (build.source, name) not in launched]
            if rest or not names:
                self._jobs.setdefault((build, False), _Job()).launches.update({name: [] for name in rest})

    def _run(self, build: Build, asks_device: bool, job: _Job) -> None:
        settings = self._linker.settings_of(build)
        names = tuple(name for name in job.launches if not settings.kernels or name in settings.kernels)
        if job.launches and not names:
            return
        settings = replace(settings, kernels=names, devices=() if asks_device else settings.devices)
        launches = {name: [launch for launch, _ in entries] for name, entries in job.launches.items()}
        collector = _Collector()
        checked = check_source(build.source, settings, [*self._rules, collector], launches)
        calls = [(launch, hosts) for entries in job.launches.values() for launch, hosts in entries]
        contexts = {
            host: context
            for launch, hosts in calls
            if (context := collector.contexts.get(id(launch.site))) and not _may_differ(build)
            for host in hosts
        }
        checked.findings = list(qualified(checked.findings, build, calls, contexts))
        if job.is_stand_in:
            findings = [_without_stand_in(finding) for finding in checked.findings]
            self.outcome.absorb(Outcome(findings=findings, errors=checked.errors))
            return
        if build.source.host is None and not _may_differ(build):
            checked.launched = set(checked.kernels)
        self.outcome.absorb(checked)
        self.contexts.update({host: context for host, context in contexts.items() if not host.is_default})


@cache
def _stand_in_name(name: str) -> str:
    is_usable = name.isidentifier() and name.isascii()
    parses = is_usable and not read_program(Source("", _STAND_IN.format(name)), BuildOptions()).problems
    return name if parses else "the_kernel"


def _group_items(launch: HostLaunch) -> float:
    return prod(side.integer or inf for side in launch.locals) if launch.locals else inf


def _size_with_helpers(kernel: Function) -> int:
    functions, size = [kernel], 0
    for function in functions:
        for node in walk(function.body):
            size += 1
            if isinstance(node, Call) and node.function not in functions:
                functions.append(node.function)
    return size


def _may_differ(build: Build) -> bool:
    """Whether a definition that is out of sight could replace a default, or choose other code."""
    has_defaults = "#ifndef" in build.source.text or "!defined" in build.source.text
    return has_defaults and not (build.options_whole and build.text_whole)


def _without_stand_in(finding: Finding) -> Finding:
    start = finding.location.line, finding.location.column
    return replace(finding, related=tuple(at for at in finding.related if (at.line, at.column) != start))

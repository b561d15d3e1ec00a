"""Decides how each launch of a host program is checked: with its kernel, or for its sizes alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from math import inf, prod
from typing import NamedTuple

from clwglint.driver.hosts.host_link import Build, Linker
from clwglint.host.checks.input_sizes import input_examples
from clwglint.host.checks.kernel_launch import to_kernel_launch
from clwglint.host.checks.local_sizes import open_local_sizes, ragged_example
from clwglint.host.checks.macro_defaults import is_steered_by_defaults
from clwglint.host.records import HostLaunch, HostProgram
from clwglint.host.text import KERNEL_START
from clwglint.ir.nodes import Call, Function
from clwglint.ir.program import CHECK_BUILT_SOURCE, Gap
from clwglint.ir.walk import walk
from clwglint.launch import Launch
from clwglint.source import Span

_MOST_PER_CALL = 4  # rounds of a host loop that a kernel is checked under; then, only the sizes
_LARGE_KERNEL = 1500  # nodes; such a kernel is checked once for each call, in its smallest groups


class Batch(NamedTuple):
    """What the launches that are checked in one job have in common."""

    build: Build
    asks_device: bool  # the host tests the device's limits first, so the targets' limits do not apply


class SizeCheck(NamedTuple):
    """A launch that gets the rules on sizes, and no others."""

    call: HostLaunch
    asks_device: bool
    link: tuple[Build, Function] | None


class LaunchPlan:
    """Sorts a host's launches into `batches` for full checks and `size_checks` for the rest."""

    def __init__(self, program: HostProgram, linker: Linker) -> None:
        self.batches: dict[Batch, dict[str, list[Launch]]] = {}  # the launches of each kernel
        self.size_checks: list[SizeCheck] = []
        self.described: dict[HostLaunch, Launch] = {}  # those that their kernel is checked under
        self.linked_calls: set[Span] = set()
        # The kernel of each launch that was not linked; "" where it may be any.
        self.unlinked_names: set[str] = {""} if program.unreached else set()
        self.gaps: list[Gap] = []
        self._program = program
        self._linker = linker
        self._rounds: Counter[object] = Counter()
        self._node_count = cache(_count_nodes)
        self._is_in_doubt = cache(self._depends_on_unseen_macros)
        launches = (*program.launches, *program.default_launches)
        self._least_items = {
            (launch.site.span, launch.kernel_name): _group_items(launch)
            for launch in sorted(launches, key=_group_items, reverse=True)
        }
        for launch in launches:
            self._add(launch)
        self._add_unlaunched_kernels()
        self._add_unknown_launches()

    def by_reading(self) -> Iterator[tuple[Batch, dict[str, list[Launch]]]]:
        """The batches, each once for every reading of its source. One that does not parse adds a gap."""
        for batch, launches in self.batches.items():
            usual = {kernel.name for kernel in self._linker.program_of(batch.build).kernels}
            for source in self._linker.readings(batch.build.source):
                build = replace(batch.build, source=source)
                if source.choices and self._linker.is_fragment(build):
                    self._give_up(build, "one form of this kernel")
                    continue
                names = [kernel.name for kernel in self._linker.program_of(build).kernels]
                others: dict[str, list[Launch]] = {name: [] for name in names if name not in usual}
                yield batch._replace(build=build), launches | others if source.host else launches

    def _give_up(self, build: Build, subject: str) -> None:
        """Record a gap for a source that does not parse, at the head of its first kernel."""
        text = build.source.text
        start = head.start() if (head := KERNEL_START.search(text)) else len(text) - len(text.lstrip())
        reason = f"{subject} was not checked: it does not parse without the parts added at run time"
        self.gaps.append(Gap(Span(build.source, start, start + 1), reason, CHECK_BUILT_SOURCE, whole=True))

    def _add(self, call: HostLaunch) -> None:
        """Put one launch into a batch, or else among the size checks, and add examples of its sizes."""
        asks_device = self._program.retries or any(
            test.limits("group", "item", "kernel", "local memory") for test in call.conditions
        )
        if link := self._linker.link(call):
            self.linked_calls.add(call.site.span)
        else:
            self.unlinked_names.add(call.kernel_name or "")
        if not link or self._linker.is_fragment(link[0]):
            self.size_checks.append(SizeCheck(call, asks_device, None))
        elif not self._add_to_batch(call, Batch(link[0], asks_device), link[1]):
            self.size_checks.append(SizeCheck(call, asks_device, link))
        if example := ragged_example(call):
            self.size_checks.append(SizeCheck(example, asks_device, None))
        self.size_checks += (SizeCheck(example, asks_device, None) for example in input_examples(call))

    def _add_to_batch(self, call: HostLaunch, batch: Batch, kernel: Function) -> bool:
        """Have the kernel checked. Returns whether that is under the sizes of this launch."""
        launch, is_in_doubt = to_kernel_launch(call, kernel), self._is_in_doubt(batch.build, kernel)
        if is_in_doubt:
            launch = Launch(origin=launch.origin, site=launch.site, callers=launch.callers)
        elif batch.build.is_whole and not batch.build.has_holes:
            launch = replace(launch, open_local_sizes=open_local_sizes(call))
        elif self._linker.program_of(batch.build).macros_deciding(kernel, sizes_only=True):
            # A definition that is out of sight may change the parameters or their types.
            launch = replace(launch, passed={}, has_every_argument=False)
        launches = self.batches.setdefault(batch, {}).setdefault(kernel.name, [])
        if launch in launches:
            index = launches.index(launch)
            launch = launches[index] = launches[index].covering(launch)
        elif self._take_round(call, kernel):
            launches.append(launch)
        else:
            reason = f"kernel {kernel.name} was checked under only some of the launches that this call makes"
            advice = "to check it under another, lint its file with --local-size, --global-size and --arg"
            self.gaps.append(Gap(call.site.span, reason, advice, whole=False))
            return False
        if not is_in_doubt:
            self.described[call] = launch
        return not is_in_doubt

    def _depends_on_unseen_macros(self, build: Build, kernel: Function) -> bool:
        """Whether a definition that is out of sight could fit the kernel to other sizes than it shows."""
        may_define_more = build.options.has_unread or not build.text_whole
        return may_define_more and is_steered_by_defaults(self._linker.program_of(build), kernel)

    def _take_round(self, call: HostLaunch, kernel: Function) -> bool:
        """Count one more launch by this call. Returns whether the budget allows it a full check."""
        is_large = self._node_count(kernel) > _LARGE_KERNEL
        if is_large and _group_items(call) > self._least_items[call.site.span, call.kernel_name]:
            return False
        key = call.site.span if is_large else call.site, kernel
        self._rounds[key] += 1
        return self._rounds[key] <= (1 if is_large else _MOST_PER_CALL)

    def _add_unlaunched_kernels(self) -> None:
        """Have the embedded kernels that no call was seen to launch checked too, with nothing known."""
        launched = {(batch.build.source, name) for batch, kernels in self.batches.items() for name in kernels}
        for build in self._linker.embedded_builds():
            if self._linker.is_fragment(build):
                self._give_up(build, "this kernel")
                continue
            names = [kernel.name for kernel in self._linker.program_of(build).kernels]
            rest = [name for name in names if (build.source, name) not in launched]
            if rest or not names:
                self.batches.setdefault(Batch(build, False), {}).update({name: [] for name in rest})

    def _add_unknown_launches(self) -> None:
        """Also check with nothing known each kernel seen only in one group, if an unlinked call may run it.

        Such a launch is often a quick test, and says nothing of what goes on between groups.
        """
        for kernels in self.batches.values():
            for name, launches in kernels.items():
                is_tested = launches and all(launch.is_one_group for launch in launches)
                if is_tested and not self.unlinked_names.isdisjoint(("", name)):
                    launches.append(Launch())


def _group_items(launch: HostLaunch) -> float:
    """The items in a group of this launch; infinite if that is not a constant."""
    return prod(side.integer or inf for side in launch.locals) if launch.locals else inf


def _count_nodes(kernel: Function) -> int:
    """The size of a kernel and of the helpers that it calls."""
    functions, size = [kernel], 0
    for function in functions:
        for node in walk(function.body):
            size += 1
            if isinstance(node, Call) and node.function not in functions:
                functions.append(node.function)
    return size

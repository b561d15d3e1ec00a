"""Keeps account of what the builds of one source checked, and of what they left."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import TYPE_CHECKING

from clwglint.driver.coverage import KernelCoverage, State
from clwglint.driver.wording import a_few
from clwglint.frontend.preprocess.arms import Arm
from clwglint.frontend.preprocess.conditions import ALL_REMOVED
from clwglint.ir.builtins import Kind
from clwglint.ir.program import Gap, Problem, Program, Trouble
from clwglint.plugin.context import KernelContext
from clwglint.source import Span

if TYPE_CHECKING:
    from clwglint.frontend.preprocess.contents import Head

_MOST_NAMED = 4
_MOST_REASONS = 30  # for one kernel
_NOT_CHECKED = "not checked"  # in the reason of a gap that stands for a kernel


@dataclass(eq=False, repr=False)
class _Account:
    span: Span
    is_checked: bool = False
    is_behind: str = ""
    functions: set[str] = field(default_factory=set)  # itself and its helpers
    undefined: dict[str, None] = field(default_factory=dict)
    gaps: list[str] = field(default_factory=list)
    left_off: list[str] = field(default_factory=list)
    # By place, whether any run checked it.
    barriers: dict[Span, bool] = field(default_factory=dict)
    accesses: dict[Span, bool] = field(default_factory=dict)
    unread_barriers: int = 0
    unread_accesses: int = 0


class Ledger:
    def __init__(self, chooses: Callable[[str], bool]) -> None:
        self._chooses = chooses
        self._accounts: dict[str, _Account] = {}
        self._read: set[str] = set()  # the kernels that some build has, checked or not
        self._name_places: set[tuple[object, int]] = set()
        self._file_gaps: list[Gap] = []

    @property
    def has_kernels(self) -> bool:
        return bool(self._read)

    def add_build(
        self, program: Program, checked: Sequence[KernelContext], arms: Sequence[Arm] | None = None
    ) -> None:
        """Enter a reading of the source, and its kernels that were checked. A made-up one has its `arms`."""
        self._read.update(kernel.name for kernel in program.kernels)
        self._name_places.update((kernel.span.source, kernel.span.start) for kernel in program.kernels)
        self._file_gaps += (gap for gap in program.gaps if not gap.reason.startswith(ALL_REMOVED))
        owner = _owner_finder(program)
        troubles: dict[str | None, list[Problem | Gap]] = defaultdict(list)
        for problem in program.problems:
            troubles[owner(problem.span)].append(problem)
        for gap in filterfalse(stands_for_kernel, program.gaps):
            troubles[owner(gap.span)].append(gap)
        places = {head.name: arm.place for arm in arms or () for head in arm.heads}
        for kernel in checked:
            function = kernel.function
            new = _Account(function.span)
            if arms is not None:
                new.is_behind = places.get(function.name, "a conditional")
            account = self._accounts.setdefault(function.name, new)
            account.is_checked = True
            used = [helper.name for helper in program.used_by(function)]
            account.functions.update(used)
            for name in (*used, None):
                for trouble in troubles.get(name, ()):
                    _enter_trouble(account, trouble, is_inside=name is not None)
            _enter_analyses(account, kernel)

    def add_lost(self, heads: Iterable[Head]) -> list[Head]:
        """Enter those of these kernels that no build could read, and return them."""
        lost = [head for head in heads if self._chooses(head.name) and not self._was_read(head)]
        for head in lost:
            self._accounts.setdefault(head.name, _Account(head.span)).gaps.append("it could not be read")
        return lost

    def add_arms(self, reasons: Mapping[Arm, str | None]) -> None:
        """Enter the arms that no build took, each with why that is a gap; None if it is not one."""
        for arm in reasons:
            names = [head.name for head in arm.heads if self._chooses(head.name)]
            for name, span in zip(names, (head.span for head in arm.heads), strict=False):
                self._accounts.setdefault(name, _Account(span, is_behind=arm.place, functions={name}))
        users: dict[str, list[str]] = defaultdict(list)  # by function, the kernels that use it
        for name, account in self._accounts.items():
            for function in account.functions:
                users[function].append(name)
        checked = [account for account in self._accounts.values() if account.is_checked]
        for arm, reason in reasons.items():
            place = arm.place
            if arm.makes_kernels and self._chooses(""):
                owners = [self._accounts.setdefault("", _Account(arm.span, is_behind=arm.place))]
            else:
                functions = arm.functions.union(head.name for head in arm.heads)
                owners = [self._accounts[name] for name in sorted({n for f in functions for n in users[f]})]
            if not owners and not arm.heads and self._chooses(""):
                owners = checked if reason else checked[:1]
            for account in owners:
                if reason is None:
                    account.left_off.append(place)
                elif account.is_checked or arm.heads or arm.makes_kernels:
                    account.gaps.append(f"the code under {place} was left out: {reason}")
            for account in owners[:1] if reason else ():
                account.unread_barriers += arm.barriers
                account.unread_accesses += arm.accesses

    def coverage(self) -> list[KernelCoverage]:
        kernels = [_summary(name, account) for name, account in self._accounts.items()]
        # A gap that cost kernels is counted already if they could be named.
        has_lost = any(not each.is_checked and not each.is_behind for each in self._accounts.values())
        return kernels + unread_sources(gap for gap in self._file_gaps if gap.reading or not has_lost)

    def _was_read(self, head: Head) -> bool:
        """A macro may make the name, so the place counts too."""
        source = head.span.source
        return head.name in self._read or any((source, at) in self._name_places for at in head.offsets)


def stands_for_kernel(gap: Gap) -> bool:
    """Whether a gap cost a kernel or a whole source, and not just a part of one."""
    return _NOT_CHECKED in gap.reason if gap.reading else gap.whole


def unread_sources(gaps: Iterable[Gap]) -> list[KernelCoverage]:
    """One kernel that was not checked, for each of these gaps that cost a kernel or a whole source."""
    places = {gap.span.at(): gap.reason for gap in gaps if stands_for_kernel(gap)}
    return [KernelCoverage(at.path, "", at.line, "none", [reason]) for at, reason in places.items()]


def _owner_finder(program: Program) -> Callable[[Span], str | None]:
    """A function that gives the name of the function that holds a place."""
    by_source: dict[object, list[tuple[int, int, str]]] = defaultdict(list)
    for span, name in program.outline if program.problems or program.gaps else ():
        if name:
            by_source[span.source].append((span.start, span.end, name))

    def owner(span: Span) -> str | None:
        functions = by_source.get(span.source, [])
        index = bisect_right(functions, span.start, key=lambda function: function[0]) - 1
        return functions[index][2] if index >= 0 and span.start <= functions[index][1] else None

    return owner


def _enter_trouble(account: _Account, trouble: Problem | Gap, *, is_inside: bool) -> None:
    if isinstance(trouble, Gap):
        account.gaps.append(trouble.reason)
    elif trouble.kind is Trouble.MISSING_HEADER:
        account.gaps.append(f"the header {trouble.subject} was not found")
    elif trouble.kind is Trouble.ERROR_DIRECTIVE:
        account.gaps.append(f"the build reaches the #error on line {trouble.span.line}")
    elif trouble.kind is not Trouble.SYNTAX:
        account.undefined[trouble.subject] = None
    elif is_inside:
        account.gaps.append(f"line {trouble.span.line} could not be read")


def _enter_analyses(account: _Account, kernel: KernelContext) -> None:
    """Only the analyses that the selected rules asked for are consulted."""
    trace = kernel.trace if "trace" in vars(kernel) else None
    missed: set[object] = set()
    is_untraced = bool(trace and trace.gave_up and not trace.ran)
    is_too_involved = "uniformity" in vars(kernel) and bool(kernel.uniformity.gave_up)
    if is_too_involved:
        account.gaps.append("it is too involved to check its barriers for divergence")
    if trace:
        open_verdicts = [verdict for verdict in trace.verdicts if verdict.outcome == "unchecked"]
        missed = {*trace.unreached, *trace.unfollowed, *(n for each in open_verdicts for n in each.accesses)}
        account.gaps += [f"it {trace.gave_up}"] if trace.gave_up else []
        account.gaps += (f"a suspected fault was left open: {verdict.reason}" for verdict in open_verdicts)
    accesses = [site.node for site in kernel.accesses.contested] + trace.unfollowed if trace else []
    for places, nodes, is_skipped in (
        (account.barriers, kernel.calls(Kind.BARRIER), is_too_involved),
        (account.accesses, accesses, is_untraced),
    ):
        for node in nodes:
            places[node.span] = places.get(node.span, False) or not (is_skipped or node in missed)


def _summary(name: str, account: _Account) -> KernelCoverage:
    gaps = _at_most(list(dict.fromkeys(_gaps_of(account))))
    state: State = ("part" if gaps else "full") if account.is_checked else ("none" if gaps else "off")
    at = account.span.at()
    return KernelCoverage(
        at.path,
        name,
        at.line,
        state,
        gaps,
        _at_most(list(dict.fromkeys(account.left_off))),
        sum(account.barriers.values()),
        len(account.barriers) + account.unread_barriers,
        sum(account.accesses.values()),
        len(account.accesses) + account.unread_accesses,
        account.is_behind,
    )


def _gaps_of(account: _Account) -> Iterator[str]:
    if account.undefined:
        yield f"nothing defines {a_few(list(account.undefined), _MOST_NAMED)}"
    yield from account.gaps
    places = (*account.barriers.items(), *account.accesses.items())
    if lines := sorted({span.line for span, is_checked in places if not is_checked}):
        yield f"no run checked line{'s' * (len(lines) > 1)} {a_few(list(map(str, lines)), _MOST_NAMED)}"


def _at_most(reasons: list[str]) -> list[str]:
    more = [f"{len(reasons) - _MOST_REASONS} more places"] if len(reasons) > _MOST_REASONS else []
    return reasons[:_MOST_REASONS] + more

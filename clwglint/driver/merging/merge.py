"""Combines the results of the files of a run, so that each fault is reported once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TypeAlias

from clwglint.driver.coverage import KernelCoverage
from clwglint.driver.inputs.files import Failure
from clwglint.driver.results import FileResult, Report
from clwglint.driver.wording import a_few
from clwglint.findings import SEVERITY, Finding

_MOST_KERNELS_NAMED = 4
_COVERAGE_RANKS = {"off": 0, "none": 1, "part": 2, "full": 3}

# By a kernel's path and name, then by rule: the first host program under whose launches that rule ran.
_Hosts: TypeAlias = Mapping[tuple[str, str], Mapping[str, str]]
_PlaceAndRule: TypeAlias = tuple[tuple[str, int, int, int, int], str]


def merge_results(results: Sequence[FileResult]) -> Report:
    """One report for all the files. It depends on the order of `results`, not on when each was made."""
    built_whole = {path for result in results for path in result.built_whole}
    results = [_as_hosts_build_it(result) if result.path in built_whole else result for result in results]
    included = {path for result in results if result.kernels for path in result.headers}
    results = [_as_a_header(result) if result.path in included else result for result in results]
    hosts = _launching_hosts(results)
    used = {key for result in results for key in result.used_suppressions}
    findings: list[Finding] = []
    suppressed: list[Finding] = []
    dismissed: list[Finding] = []
    for result in results:
        superseded = _superseded(result, hosts)
        for own, merged in ((result.findings, findings), (result.suppressed, suppressed)):
            for finding in own:
                if not finding.build and (host := superseded.get((finding.kernel, finding.rule))):
                    dismissed.append(_excused_by_launch(finding, host))
                else:
                    merged.append(finding)
        findings += (finding for key, finding in result.if_unused if key not in used)
        dismissed += (note for note in result.dismissed if (note.kernel, note.rule) not in superseded)
    reported = {_place_and_rule(finding) for finding in (*findings, *suppressed)}
    notes = _distinct(note for note in dismissed if _place_and_rule(note) not in reported)
    return Report(
        findings=_distinct(findings),
        dismissed=notes,
        errors=tuple(Failure(message, result.path) for result in results for message in result.errors),
        files=sum(result.is_read for result in results),
        kernels=len({kernel for result in results for kernel in result.kernels}),
        launches_found=len({call for result in results for call in result.launches_found}),
        launches_linked=len({call for result in results for call in result.launches_linked}),
        undefined=tuple(Counter(name for result in results for name in result.undefined).most_common()),
        suppressed=len(_distinct(suppressed)),
        excused=sum(note.verdict == "excused" for note in notes),
        dependencies=frozenset(path for result in results for path in result.dependencies),
        coverage=_best_coverage(results),
        cures=tuple(dict.fromkeys(cure for result in results for cure in result.cures)),
    )


def _as_a_header(result: FileResult) -> FileResult:
    """The result for a file that kernels include. If it has none itself, their reading replaces its own."""
    if any(kernel.name for kernel in result.coverage) or result.launches_found:
        return result
    return result._replace(findings=(), undefined=(), coverage=(), cures=())


def _as_hosts_build_it(result: FileResult) -> FileResult:
    """The result for a kernel file without what exploring added, since a host gives all of its options."""
    if result.insists_on_exploring:
        return result
    left_off = {kernel.name: kernel for kernel in result.coverage if kernel.is_behind}
    return result._replace(
        findings=[finding for finding in result.findings if finding.build is None],
        suppressed=[finding for finding in result.suppressed if finding.build is None],
        dismissed=[note for note in result.dismissed if note.build is None],
        kernels=[(path, name) for path, name in result.kernels if name not in left_off],
        coverage=[
            KernelCoverage(*kernel[:3], "off", left_off=[kernel.is_behind]) if kernel.is_behind else kernel
            for kernel in result.coverage
        ],
        cures=[cure for cure in result.cures if cure[1] != "builds"],
    )


def _best_coverage(results: Sequence[FileResult]) -> tuple[KernelCoverage, ...]:
    """Each kernel as seen from the file that got furthest with it. An unreadable file counts as one."""
    best: dict[object, tuple[tuple[bool, int, bool], KernelCoverage]] = {}
    for result in results:
        unread = [] if result.is_read else [KernelCoverage(result.path, "", 1, "none", result.errors)]
        for kernel in (*result.coverage, *unread):
            if result.errors and kernel.state == "full":
                kernel = kernel._replace(state="part", gaps=result.errors)
            # A host that gives all the options knows better than the file alone.
            rank = (
                kernel.path in result.built_whole and kernel.state in ("full", "part"),
                _COVERAGE_RANKS[kernel.state],
                kernel.path == result.path,
            )
            key = kernel.path, kernel.name or kernel.line
            if key not in best or best[key][0] < rank:
                best[key] = rank, kernel
    return tuple(
        sorted((kernel for _, kernel in best.values()), key=lambda kernel: (kernel.path, kernel.line))
    )


def _launching_hosts(results: Sequence[FileResult]) -> _Hosts:
    """The host whose launches were checked, for each kernel and rule."""
    hosts: dict[tuple[str, str], dict[str, str]] = {}
    unlinked = {name for result in results for name in result.unlinked_names}
    for result in results:
        # A launch of one group is often a quick test, and a call that was not linked may make the real one.
        tests = {
            kernel for kernel in result.launched_as_one_group if not unlinked.isdisjoint(("", kernel[1]))
        }
        for kernel in set(result.launched) - tests:
            hosts[kernel] = dict.fromkeys(result.rules, result.path) | hosts.get(kernel, {})
    return hosts


def _superseded(result: FileResult, hosts: _Hosts) -> dict[tuple[str | None, str], str]:
    """By kernel and rule, the host program whose launches replace this file's guessed ones."""
    own = set(result.launched)
    return {
        (name, rule): host
        for path, name in result.kernels
        if (path, name) not in own
        for rule, host in hosts.get((path, name), {}).items()
    }


def _excused_by_launch(finding: Finding, host: str) -> Finding:
    reason = f"{host} launches kernel {finding.kernel}, and the launches that it makes do not show this"
    return finding.excused(reason)


def _place_and_rule(finding: Finding) -> _PlaceAndRule:
    return finding.location.place, finding.rule


def _distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    """One finding for each place and rule, in order of place."""
    groups: dict[_PlaceAndRule, list[Finding]] = {}
    for finding in findings:
        groups.setdefault(_place_and_rule(finding), []).append(finding)
    return tuple(_gravest(groups[key]) for key in sorted(groups))


def _gravest(findings: list[Finding]) -> Finding:
    """The gravest finding at one place, with the kernels and causes of all. Excused outranks refuted."""
    first = max(findings, key=lambda finding: (SEVERITY[finding.level], finding.verdict == "excused"))
    # Another kernel or build may reach the same barrier for a cause of its own.
    related = {
        at.place: at for other in findings if other.flow and other.level != "note" for at in other.related
    }
    for at in (first.location, *first.related):
        related.pop(at.place, None)
    if related:
        first = replace(first, related=(*first.related, *related.values()))
    kernels = [name for name in dict.fromkeys(other.kernel for other in findings) if name]
    if len(kernels) < 2:
        return first
    return replace(first, evidence=(*first.evidence, ("kernels", a_few(kernels, _MOST_KERNELS_NAMED))))

"""Combines the results of the files of a run, so that each fault is reported once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from clwglint.driver.files import Failure
from clwglint.driver.results import FileResult, Report
from clwglint.findings import SEVERITY, Finding

_MOST_KERNELS_NAMED = 4


def merge_results(results: Sequence[FileResult]) -> Report:
    """The report depends on the order of `results` alone, not on when each was made."""
    launched: dict[tuple[str, str], set[str]] = {}
    for result in results:
        for kernel in result.launched:
            launched.setdefault(kernel, set()).update(result.rules)
    used = {key for result in results for key in result.used_suppressions}
    findings: list[Finding] = []
    hidden: list[Finding] = []
    for result in results:
        superseded = _superseded(result, launched)
        findings += (f for f in result.findings if (f.kernel, f.rule) not in superseded)
        findings += (finding for key, finding in result.if_unused if key not in used)
        hidden += (f for f in result.suppressed if (f.kernel, f.rule) not in superseded)
    return Report(
        findings=_distinct(findings),
        errors=tuple(Failure(message, result.path) for result in results for message in result.errors),
        files=sum(result.is_read for result in results),
        kernels=len({kernel for result in results for kernel in result.kernels}),
        launches_found=len({call for result in results for call in result.launches_found}),
        launches_linked=len({call for result in results for call in result.launches_linked}),
        undefined=tuple(Counter(name for result in results for name in result.undefined).most_common()),
        suppressed=len(_distinct(hidden)),
        dependencies=frozenset(path for result in results for path in result.dependencies),
    )


def _superseded(result: FileResult, launched: Mapping[tuple[str, str], set[str]]) -> set[tuple[str, str]]:
    """Each kernel of a file that a host program checked with its real launches, with each rule that ran."""
    own = set(result.launched)
    return {
        (name, rule)
        for path, name in result.kernels
        if (path, name) not in own
        for rule in launched.get((path, name), ())
    }


def _distinct(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    groups: dict[tuple[tuple[str, int, int, int, int], str], list[Finding]] = {}
    for finding in findings:
        groups.setdefault((finding.location.place, finding.rule), []).append(finding)
    return tuple(_gravest(groups[key]) for key in sorted(groups))


def _gravest(findings: list[Finding]) -> Finding:
    first = max(findings, key=lambda finding: SEVERITY[finding.level])
    kernels = [name for name in dict.fromkeys(other.kernel for other in findings) if name]
    if len(kernels) < 2:
        return first
    names = ", ".join(kernels[:_MOST_KERNELS_NAMED])
    if len(kernels) > _MOST_KERNELS_NAMED:
        names += f" and {len(kernels) - _MOST_KERNELS_NAMED} more"
    return replace(first, evidence=(*first.evidence, ("kernels", names)))

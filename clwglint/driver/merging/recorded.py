"""Lets a recording's check of some code take the place of what was guessed about how it is built."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence

from clwglint.driver.coverage import KernelCoverage
from clwglint.driver.results import FileResult
from clwglint.findings import SEVERITY, Finding

# These say that code could not be read. A host's other findings stand, even between its kernel's strings.
_RULES_ON_READING = ("incomplete-analysis", "missing-definition", "parse-error")


def prefer_recordings(results: Sequence[FileResult]) -> list[FileResult]:
    """The results, without what reading a file alone says of code that a recording has built."""
    recorded = _RecordedCode(results)
    return [result if result.recorded else recorded.taken_from(result) for result in results]


class _RecordedCode:
    """The lines and kernels that the recordings of a run have built, and their findings there."""

    def __init__(self, results: Sequence[FileResult]) -> None:
        self._lines: dict[str, list[range]] = defaultdict(list)
        self._whole: set[str] = set()
        self._kernels = {(each.path, each.line) for r in results if r.recorded for each in r.coverage}
        self._levels = {
            (finding.rule, finding.location.place): SEVERITY[finding.level]
            for result in results
            for finding in (result.findings if result.recorded else ())
        }
        for path, first, last, is_whole in (cover for result in results for cover in result.recorded):
            self._lines[path].append(range(first, last + 1))
            self._whole.update([path] if is_whole else [])

    def taken_from(self, result: FileResult) -> FileResult:
        """One file's result, without what the recordings say better."""
        if not self._lines or result.has_stated_builds:
            return result
        if result.path in self._whole and not result.launches_found:
            return FileResult(result.path, if_unused=result.if_unused, errors=result.errors)
        replaced = list(filter(self._has_kernel, result.coverage))
        # A host may make launches that the recorded run did not.
        names = set() if result.launches_found else {kernel.name for kernel in replaced}

        def is_kept(finding: Finding) -> bool:
            is_of_reading = finding.rule in _RULES_ON_READING or finding.build is not None
            if is_of_reading and self._has_line(finding.location.path, finding.location.line):
                return False
            return finding.kernel not in names and not (result.launches_found and self._repeats(finding))

        return result._replace(
            findings=list(filter(is_kept, result.findings)),
            dismissed=list(filter(is_kept, result.dismissed)),
            coverage=[kernel for kernel in result.coverage if kernel not in replaced],
            kernels=[(path, name) for path, name in result.kernels if all(k.name != name for k in replaced)],
            undefined=result.undefined if len(replaced) < len(result.coverage) else (),
        )

    def _repeats(self, finding: Finding) -> bool:
        """Whether a host's finding at a launch is one that a recording gives at the access."""
        levels = (self._levels.get((finding.rule, at.place), -1) for at in finding.related)
        return any(level >= SEVERITY[finding.level] for level in levels)

    def _has_line(self, path: str, line: int) -> bool:
        return any(line in lines for lines in self._lines.get(path, ()))

    def _has_kernel(self, kernel: KernelCoverage) -> bool:
        if kernel.name:
            return (kernel.path, kernel.line) in self._kernels
        return self._has_line(kernel.path, kernel.line)

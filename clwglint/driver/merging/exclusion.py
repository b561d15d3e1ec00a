"""Leaves out the findings in excluded files, which are still read as headers or through a host program."""

from __future__ import annotations

from collections.abc import Callable

from clwglint.driver.results import FileResult
from clwglint.findings import Finding


def without_excluded(result: FileResult, is_excluded: Callable[[str], bool]) -> FileResult:
    """The result without the findings that concern excluded code alone."""
    kernel_paths: dict[str | None, str] = {
        name: path for path, name in result.kernels if not is_excluded(path)
    }

    def is_kept(finding: Finding) -> bool:
        if not is_excluded(finding.location.path):
            return True
        path = kernel_paths.get(finding.kernel)
        return path is not None and _is_caused_by_the_kernel(finding, path, is_excluded)

    return result._replace(
        findings=list(filter(is_kept, result.findings)),
        dismissed=list(filter(is_kept, result.dismissed)),
        coverage=[kernel for kernel in result.coverage if not is_excluded(kernel.path)],
        if_unused=[(key, finding) for key, finding in result.if_unused if is_kept(finding)],
    )


def _is_caused_by_the_kernel(finding: Finding, kernel_path: str, is_excluded: Callable[[str], bool]) -> bool:
    """Whether a finding in an excluded helper comes of how a kernel uses it, and is not the helper's own."""
    if finding.flow:
        return not all(is_excluded(at.path) for at in finding.flow)
    in_kernel = sum(at.path == kernel_path for at in finding.related)
    # Two places of excluded code that clash within one call need nothing from the caller.
    is_self_contained = in_kernel <= 1 and any(is_excluded(at.path) for at in finding.related)
    return finding.level != "note" and not is_self_contained

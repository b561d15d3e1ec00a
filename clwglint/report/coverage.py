"""Coverage for people: one line for the summary, and a table by file."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import floor

from clwglint.driver.coverage import KernelCoverage, totals
from clwglint.driver.results import Report
from clwglint.report.escape import printable
from clwglint.report.terminal import wrap

_HEADING = "in full  in part  not at all   barriers    accesses  file"
_MOST_KERNELS_NAMED = 3


def percentage(share: float) -> str:
    """Rounded down, so that 100% means all."""
    return f"{floor(share * 10) / 10:g}%"


def by_file(report: Report) -> dict[str, list[KernelCoverage]]:
    files: dict[str, list[KernelCoverage]] = {}
    for kernel in report.coverage:
        files.setdefault(kernel.path, []).append(kernel)
    return files


def coverage_line(report: Report) -> list[str]:
    """The sentence for the summary; none if the run met no kernel."""
    sums = totals(report.coverage)
    if not report.coverage:
        return []
    share = f" ({percentage(sums.percent)})" if sums.kernels else ""
    line = f"Kernels checked: {sums.full} in full{share}, {sums.part} in part, {sums.none} not at all"
    return [line + (f"; {sums.off} left off." if sums.off else ".")]


def coverage_table(report: Report, width: int | None) -> str:
    """A row for each file, followed by why its kernels were not checked in full."""
    lines = [_HEADING]
    for path, kernels in by_file(report).items():
        lines.append(_row(kernels, printable(path)))
        lines += (
            line for remark in _remarks(kernels) for line in wrap(printable(remark), width, " " * 9, " " * 11)
        )
    lines.append(_row(report.coverage, f"all files: {percentage(totals(report.coverage).percent)} in full"))
    return "\n".join([*lines, "", ""])


def _row(kernels: Sequence[KernelCoverage], label: str) -> str:
    sums = totals(kernels)
    barriers, accesses = (
        f"{sums.barriers_checked}/{sums.barriers}",
        f"{sums.accesses_checked}/{sums.accesses}",
    )
    return f"{sums.full:>7}  {sums.part:>7}  {sums.none:>10}  {barriers:>9}  {accesses:>10}  {label}"


def _remarks(kernels: Sequence[KernelCoverage]) -> Iterator[str]:
    """Each reason once, with the kernels that it holds for."""
    affected: dict[str, list[str]] = {}
    for kernel in kernels:
        left_off = (f"left off, which is no gap: the code under {place}" for place in kernel.left_off)
        for reason in (*kernel.gaps, *left_off):
            affected.setdefault(reason, []).append(kernel.name or f"line {kernel.line}")
    for reason, names in affected.items():
        more = f" and {len(names) - _MOST_KERNELS_NAMED} more" if len(names) > _MOST_KERNELS_NAMED else ""
        yield f"{', '.join(names[:_MOST_KERNELS_NAMED])}{more}: {reason}"

"""Neighbouring work-items whose accesses to local memory fall in the same bank."""

from collections.abc import Iterator

from clwglint.analysis.tracing.facts import BankConflict as Conflict
from clwglint.findings import Finding
from clwglint.ir.types import Array
from clwglint.plugin import KernelContext, Rule

from ._witness import launch_evidence

_MOST_RELATED = 8


class BankConflict(Rule):
    name = "bank-conflict"
    level = "note"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        conflicts = kernel.trace.bank_conflicts
        for variable in dict.fromkeys(conflict.variable for conflict in conflicts):
            alike = [conflict for conflict in conflicts if conflict.variable is variable]
            worst = max(alike, key=lambda conflict: conflict.ways)
            others = [other.node.span.at(f"{other.ways} ways") for other in alike if other is not worst]
            yield self.finding(
                f"neighbouring work-items access {variable.name} {worst.stride} bytes apart, "
                f"which serialises them {worst.ways} ways",
                worst.node.span.at(f"{worst.ways} items of every 32 wait for the same bank"),
                related=others[:_MOST_RELATED],
                evidence=launch_evidence(kernel, worst.scenario) | {"assumes": "32 banks of 4 bytes"},
                help=_padding(worst),
            )


def _padding(conflict: Conflict) -> str:
    """The advice to pad the rows of the array, or else the stride."""
    name, rows = conflict.variable.name, conflict.variable.type
    while isinstance(rows, Array) and isinstance(row := rows.element, Array):
        if row.size == abs(conflict.stride) and row.length:
            return f"pad the rows of {name} from {row.length} elements to {row.length + 1}"
        rows = row
    elements = abs(conflict.stride) // max(conflict.node.type.size, 1)
    return (
        f"pad the stride from {elements} elements to {elements + 1}, "
        "or lay the data out so that neighbouring items use neighbouring elements"
    )

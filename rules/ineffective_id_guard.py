"""A test on an id that gives the same answer for every work-item, though it was meant to single some out."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.analysis.affine.facts import IdleGuard
from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._lines import distinct, quote


class IneffectiveIdGuard(Rule):
    name = "ineffective-id-guard"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for first, *others in kernel.idle_guards:
            location = first.test.span.at("off by one" if first.flaw == "admits the end" else _outcome(first))
            related = [each.test.span.at(_outcome(each)) for each in others]
            if first.neighbour is not None:
                related.append(first.neighbour.span.at("so this goes past the border"))
            message, help_ = _wording(first)
            yield self.finding(message, location, related=distinct(related, location), help=help_)


def _outcome(guard: IdleGuard) -> str:
    return "always true" if guard.holds else "never true"


def _wording(guard: IdleGuard) -> tuple[str, str]:
    """The message and the help."""
    test = quote(guard.test, "this test")
    id_, bound = quote(guard.id, "the id"), quote(guard.bound, "the size")
    if guard.flaw == "admits the end":
        op = "<" if guard.holds else ">="
        return (
            f"{test} lets through the work-item whose id equals {bound}, one past the end",
            f"the global size is rounded up: to stop that item too, test {id_} {op} {bound}",
        )
    opening = f"{test} is {_outcome(guard)}"
    if guard.flaw == "unsigned":
        return (
            f"{opening}: {id_} is unsigned, so it wraps round instead of going below 0",
            "test the id before subtracting from it, or keep it in an int",
        )
    if guard.flaw == "first":
        return (
            f"{opening}: ids start at 0",
            f"to leave out the first work-item, test {id_} {'> 0' if guard.holds else '== 0'}",
        )
    relation = "is less than" if guard.holds else "equals"
    return (
        f"{opening}: ids end at one less than the size",
        f"to single out the last work-item, test that the id {relation} the size minus 1",
    )

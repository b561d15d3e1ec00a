"""The wording of barrier-divergence: what happens, when, where, and what to do about it."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from clwglint.devices.wording import join_words
from clwglint.findings import Location
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.walk import walk
from clwglint.launch import format_size

from ._lines import distinct, line_of, quote
from ._uniformity import calls, chain, members
from ._witness import assignments, item_name, launch_evidence

if TYPE_CHECKING:
    from clwglint.analysis.tracing.facts import Divergence
    from clwglint.analysis.uniformity.causes import Comparison
    from clwglint.analysis.uniformity.facts import DivergentBranch
    from clwglint.plugin import KernelContext

_MOST_NAMED = 3
_JUMPS: dict[type[ir.Stmt], str] = {
    ir.Return: "return",
    ir.Break: "break out",
    ir.Continue: "continue",
    ir.Goto: "jump away",
}


class Places(NamedTuple):
    location: Location
    related: list[Location]
    flow: list[Location]


def _noun(call: ir.BuiltinCall) -> str:
    return "barrier" if call.builtin.name == "barrier" else f"{call.builtin.name}()"


def _repeats_unequally(branch: DivergentBranch) -> bool:
    """Whether items make different numbers of passes through a loop, rather than skip the call."""
    if branch.jump is None:
        return type(branch.branch) is ir.Loop
    return type(branch.jump) is ir.Break and type(branch.branch) is not ir.Switch


def _is_in_both_arms(branch: DivergentBranch) -> bool:
    """Whether each arm of an `if` has a converging call of its own."""
    if type(branch.branch) is not ir.If or branch.branch.otherwise is None:
        return False
    anchors = {
        (*site.path, site.call)[len(branch.path)]
        for site in branch.sites
        if len(site.path) >= len(branch.path)
    }
    return not any(anchors.isdisjoint(walk(arm)) for arm in (branch.branch.then, branch.branch.otherwise))


def fault(branch: DivergentBranch) -> str:
    """The start of the message: how the items come to miss each other."""
    call = branch.sites[0].call
    items = "work-items of a sub-group" if members(call) == "sub-group" else "work-items"
    if _repeats_unequally(branch):
        return f"some {items} reach this {_noun(call)} more often than others"
    if branch.jump is not None:
        return f"some {items} {_JUMPS[type(branch.jump)]} and miss this {_noun(call)}"
    if _is_in_both_arms(branch):
        return f"some {items} reach this {_noun(call)} while the rest take the other arm"
    return f"only some {items} reach this {_noun(call)}"


def _harmless_if(comparisons: tuple[Comparison, ...], group: str) -> list[str]:
    """The conditions, as clauses, under which none of these comparisons divides a group."""
    bounds: dict[str, list[str]] = {"TAIL": [], "EDGE": []}
    clauses = []
    for each in comparisons:
        bound = quote(each.bound, "the bound") if each.bound else ""
        if each.split.name in bounds:
            bounds[each.split.name].append(bound)
        elif each.limit is None:
            clauses.append(f"{bound} covers the whole {group}")
        else:
            clauses.append(f"the local size is at most {each.limit}")
    for split, singular, plural in (
        ("TAIL", f"is a multiple of the {group} size", f"are multiples of the {group} size"),
        ("EDGE", f"falls between two {group}s", f"fall between {group}s"),
    ):
        if names := list(dict.fromkeys(bounds[split])):
            clauses.append(f"{join_words(names)} {plural if len(names) > 1 else singular}")
    return list(dict.fromkeys(clauses))


def proviso(causes: list[DivergentBranch], size_is_known: bool) -> str:
    """The end of the message: what must hold for no cause to divide the group, or else one that can."""
    for branch in causes:
        avoidable = (
            each.bound is not None and (each.limit is None or (each.limit > 1 and not size_is_known))
            for each in branch.comparisons
        )
        if not branch.comparisons or not all(avoidable):
            return f": {quote(branch.condition, 'the condition')} can differ between them"
    comparisons = tuple(each for branch in causes for each in branch.comparisons)
    return ", unless " + " and ".join(_harmless_if(comparisons, members(causes[0].sites[0].call)))


def _parting(branch: DivergentBranch, label: str) -> list[Location]:
    jump = [] if branch.jump is None else [branch.jump.span.at("some leave here")]
    return [branch.condition.span.at(label), *jump]


def places(branch: DivergentBranch, others: list[DivergentBranch], launch_site: Location | None) -> Places:
    """Where a finding points. Its flow follows one branch; its related places name the others too."""
    first = branch.sites[0]
    location = first.call.span.at(f"needs the whole {members(first.call)}")
    parting = _parting(branch, "work-items part here")
    related = [*parting, *calls(first.path)]
    for other in others:
        related += _parting(other, "they also part here")
    for site in (site for each in (branch, *others) for site in each.sites):
        related += [site.call.span.at("also affected"), *calls(site.path)]
    if launch_site is not None:
        related.append(replace(launch_site, label="launched here"))
    flow = distinct([*parting, *calls(first.path[len(branch.path) :])], location)
    return Places(
        location,
        distinct(related, location),
        [*distinct(chain(branch.cause), location, *flow), *flow, location],
    )


def evidence(
    kernel: KernelContext, causes: list[DivergentBranch], witness: Divergence | None
) -> dict[str, str]:
    """The witness and its launch, and what the host shows of the bounds."""
    evidence = {}
    if witness is not None:
        present, absent = (item_name(item, witness.scenario) for item in (witness.present, witness.absent))
        counters = f" ({assignments(witness.counters)})" if witness.counters else ""
        label = "witness" if witness.scenario.certain else "example"
        evidence[label] = f"item {present} gets there{counters}, and item {absent} does not"
        evidence |= launch_evidence(kernel, witness.scenario)
    elif kernel.local_size:
        evidence["launch"] = f"local size {format_size(kernel.local_size)}, from {kernel.local_size_origin}"
    bounds = {each.bound.span.text for branch in causes for each in branch.comparisons if each.bound}
    for extent in kernel.launch.extents:
        if extent and extent.rounded_up and extent.argument in bounds:
            evidence["host"] = (
                f"the global size is `{extent.argument}` rounded up, so the last group is divided"
            )
    return evidence


def remedy(branch: DivergentBranch) -> str:
    """The help: the edit that lets all items reach the call, for this kind of branch."""
    call = branch.sites[0].call
    noun, condition = _noun(call), quote(branch.condition, "the condition")
    if call.builtin.kind is Kind.ASYNC_COPY:
        return "the group makes one copy together: have every item call it, with the same arguments"
    if _repeats_unequally(branch):
        return (
            f"let every item of the {members(call)} make the same number of passes, and use "
            f"{condition} inside the loop, to skip the work but not the {noun}"
        )
    neutral = "; idle items can pass a neutral value" if call.builtin.kind is Kind.COLLECTIVE else ""
    if branch.jump is not None:
        return f"keep every item going: use {condition} to skip the loads and stores, not the {noun}{neutral}"
    if len(branch.sites[0].path) > len(branch.path):
        helper = branch.sites[0].path[len(branch.path)].function.name
        return f"have every item call {helper}(): use {condition} to skip its work, not its {noun}{neutral}"
    if _is_in_both_arms(branch):
        return f"all items must meet at one call: end the `if` before the {noun}, and start another after it"
    return f"move the {noun} out from under {condition}, and guard only the work before and after it{neutral}"


def further_causes(others: list[DivergentBranch], location: Location) -> str:
    """The end of the help, which names the other branches, since the remedy cures only one."""
    names = list(dict.fromkeys(line_of(branch.condition.span, location) for branch in others))
    if len(names) > _MOST_NAMED:
        names[_MOST_NAMED:] = [f"{len(names) - _MOST_NAMED} more"]
    return f"; items also part at {join_words(names)}, which must be cured too" if names else ""

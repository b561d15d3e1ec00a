"""A legal barrier that makes some compilers shrink the group."""

from __future__ import annotations

from collections.abc import Iterator
from math import prod
from typing import TYPE_CHECKING

from clwglint.devices.error_codes import INVALID_WORK_GROUP_SIZE
from clwglint.devices.wording import ASK_THE_DRIVER, format_items, join_names
from clwglint.findings import Finding, Location
from clwglint.ir.nodes import Conditional, If, Loop, Stmt, Switch
from clwglint.plugin import KernelContext, Rule

from ._sizes import local_size_evidence

if TYPE_CHECKING:
    from clwglint.devices.profile import BarrierLimit


class BarrierLimitsGroupSize(Rule):
    name = "barrier-limits-group-size"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        resources = kernel.resources
        limits = {
            device: device.barrier_limit
            for device in kernel.file.devices
            if device.barrier_limit and resources.caps_on(device).barrier
        }
        if not limits:
            return
        assumption = None if kernel.local_size else kernel.trace.assumption
        size = resources.smaller_groups.size_needed(assumption)
        items = prod(size) if size else None
        # A size that the device refuses outright is for illegal-group-size to warn of.
        exceeded = {
            d: limit
            for d, limit in limits.items()
            if (items or 0) > limit.size and not resources.caps_on(d).excess
        }
        limits = exceeded or limits
        limit = min(limits.values(), key=lambda limit: limit.size)
        names = join_names(device for device in limits if limits[device] == limit)

        holds = "holds" if limit.certainty == "exact" else "may hold"
        message = f"a barrier {holds} this kernel to groups of {format_items(limit.size)} on {names}"
        if exceeded:
            needs = "the launch has" if kernel.local_size else "it needs"
            message += f", but {needs} {items}: that gives {INVALID_WORK_GROUP_SIZE}"
        evidence = local_size_evidence(kernel) | _grounds(limit)
        if others := [f"{device.name} ({other.size})" for device, other in limits.items() if other != limit]:
            evidence["also limited on"] = ", ".join(others)

        first, *rest = resources.barriers
        branches = resources.nearby_branches if limit.needs_branches else []
        ties = [assumption.span.at(f"needs {items} items")] if assumption and exceeded else []
        yield self.finding(
            message,
            first.span.at("legal, but it counts against the group size"),
            level="warning" if exceeded else "note",
            related=[
                *ties,
                *(_branch_location(branch, branch in resources.selectable_branches) for branch in branches),
                *(call.span.at("another barrier") for call in rest),
            ],
            evidence=evidence,
            help=_advice(kernel, limit, branches),
        )


def _grounds(limit: BarrierLimit) -> dict[str, str]:
    """The evidence that says how well a limit is known."""
    if limit.certainty == "exact":
        grounds = {"certainty": "documented by the vendor"}
    elif limit.needs_branches:
        grounds = {"certainty": "reported; it happens when the optimiser copies a barrier into two paths"}
    else:
        grounds = {"certainty": "only reported by users"}
    return grounds | ({"the compiler may say": "; ".join(limit.compiler_says)} if limit.compiler_says else {})


def _branch_location(branch: Stmt, is_selectable: bool) -> Location:
    if isinstance(branch, If):
        label = "only assigns: select() can replace it" if is_selectable else "a branch beside a barrier"
        return branch.condition.span.at(label)
    return branch.span.at(f"a {'loop' if isinstance(branch, Loop) else 'branch'} beside a barrier")


def _advice(kernel: KernelContext, limit: BarrierLimit, branches: list[Stmt]) -> str:
    if limit.lifted_by_attribute:
        size = kernel.local_size or ""
        return f"declare reqd_work_group_size{size} or max_work_group_size, which lifts this default"
    verb = "require and launch" if kernel.function.required_size else "launch"
    advice = f"{ASK_THE_DRIVER}, make the kernel work at that size, and {verb} no more"
    replaceable = kernel.resources.selectable_branches if branches else []
    branch_count = sum(isinstance(node, If | Loop | Switch | Conditional) for node in kernel.nodes)
    if replaceable and len(replaceable) == branch_count:
        return f"replace the branches that only assign with select(); or {advice}"
    return (
        f"{advice}; fewer branches and loops beside the barriers may avoid the limit" if branches else advice
    )

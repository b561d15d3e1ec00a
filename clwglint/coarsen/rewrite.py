"""The steps of coarsening, in order."""

from __future__ import annotations

from dataclasses import dataclass, replace

from clwglint.coarsen.comparison import follows_an_order, require_same_stores
from clwglint.coarsen.draft import Draft, Task
from clwglint.coarsen.helpers import copy_a_helper
from clwglint.coarsen.meetings import Meetings
from clwglint.coarsen.obstacles import require_coarsenable
from clwglint.coarsen.refusal import Refusal
from clwglint.coarsen.regions import Plan
from clwglint.coarsen.simplify import Simplifier
from clwglint.coarsen.sizes import Sizes
from clwglint.coarsen.writer import write
from clwglint.frontend import read_program
from clwglint.ir.program import Trouble
from clwglint.launch import Launch
from clwglint.plugin.context import KernelContext
from clwglint.source import Source

_MOST_DRAFTS = 200


@dataclass(frozen=True, kw_only=True)
class Coarsened:
    """A rewrite that has passed its check."""

    text: str
    sizes: Sizes
    old: KernelContext
    new: KernelContext
    arrays: dict[str, int]  # the bytes for one item, of each variable that now has an element for each
    stores_compared: int
    follows_an_order: bool  # values that rest on an open order may differ, and were not compared
    assumptions: list[str]


def coarsen_kernel(kernel: KernelContext, sizes: Sizes) -> Coarsened:
    """Rewrite a kernel whose launch has the old size, or raise `Refusal`."""
    assumptions = require_coarsenable(kernel)
    task = Task(kernel.function.name, sizes, kernel.file.build, set())
    plan, source = _rewrite(Draft(task, kernel.program.source))
    new = _read_again(kernel, source, sizes)
    arrays: dict[str, int] = {}
    for variable in sorted(plan.arrays, key=plan.draft.at):
        arrays[variable.name] = arrays.get(variable.name, 0) + variable.type.size
    return Coarsened(
        text=source.text,
        sizes=sizes,
        old=kernel,
        new=new,
        arrays=arrays,
        stores_compared=require_same_stores(kernel, new, sizes),
        follows_an_order=follows_an_order(kernel),
        assumptions=assumptions,
    )


def _rewrite(draft: Draft) -> tuple[Plan, Source]:
    """Copy helpers, simplify statements and write out macros, until a draft can be written in one go."""
    for _ in range(_MOST_DRAFTS):
        meetings = Meetings(draft)
        meetings.require_agreement()
        if copied := copy_a_helper(draft, meetings):
            draft = copied
            continue
        plan = Plan(draft, meetings)
        editor = Simplifier(plan).editor
        is_last = not editor.edits and not editor.hidden
        editor = write(plan) if is_last else editor
        if editor.hidden:
            draft = editor.opened()
        elif is_last:
            return plan, Source(draft.source.path, editor.between(0, len(draft.text) + 1))
        else:
            draft = draft.edited(editor.edits)
    reason = f"the rewrite takes more than {_MOST_DRAFTS} steps"
    raise draft.refusal(draft.at(draft.kernel.function), "too involved", reason)


def _read_again(old: KernelContext, source: Source, sizes: Sizes) -> KernelContext:
    """The rewritten kernel at its new size. Raises `Refusal` if the output is less sound than the input."""
    program = read_program(source, old.file.build, kernels=[old.function.name])
    known = {(problem.kind, problem.subject) for problem in old.program.problems}
    faults = [
        problem.subject if problem.kind is Trouble.SYNTAX else f"nothing defines `{problem.subject}`"
        for problem in program.problems
        if (problem.kind, problem.subject) not in known
    ]
    faults += {gap.reason for gap in program.gaps} - {gap.reason for gap in old.program.gaps}
    for function in program.kernels:
        if not faults and function.name == old.function.name and function.required_size == sizes.new:
            return KernelContext(replace(old.file, program=program), function, Launch(local_size=sizes.new))
    reason = f"the rewritten kernel cannot be read back: {[*faults, 'it lacks its new size'][0]}"
    raise Refusal(old.function.span, "self-check", reason, "this is a fault of clwglint; please report it")

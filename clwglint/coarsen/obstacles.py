"""What a kernel may do that no longer works once its items run one after another."""

from __future__ import annotations

from clwglint.analysis.tracing.facts import COLLISIONS, Fault
from clwglint.coarsen.refusal import Refusal
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.program import Trouble
from clwglint.ir.types import VOID, Space, UnknownType
from clwglint.ir.walk import walk
from clwglint.launch import format_size
from clwglint.plugin.context import KernelContext
from clwglint.source import Span

_SUPPLY = "give the options of the build, with -D, -I or --build-options"
_SEE_CHECK = "`clwglint check` with the same options shows more"
_OF_A_WHOLE_FILE = (Trouble.MISSING_HEADER, Trouble.ERROR_DIRECTIVE)


def require_coarsenable(kernel: KernelContext) -> list[str]:
    """Raise `Refusal` at the first obstacle. Returns what had to be assumed of the host, in words."""
    _require_all_read(kernel)
    if kernel.function.return_type is not VOID:
        raise Refusal(kernel.function.span, "declaration", "a kernel must return void")
    _require_plain_calls(kernel)
    for branch in kernel.uniformity.divergent_branches:
        call, line = branch.sites[0].call, branch.condition.span.line
        reason = f"work-items part at line {line}, so not all may reach this `{call.builtin.name}`"
        raise Refusal(call.span, "divergence", reason, _SEE_CHECK)
    for argument in kernel.uniformity.varying_arguments:
        call = argument.site.call
        reason = f"work-items may give `{call.builtin.name}` different arguments, where they must agree"
        raise Refusal(call.span, "divergence", reason, _SEE_CHECK)
    for wait in kernel.waits:
        reason = "this loop waits for another work-item, which may be played only after the loop has ended"
        raise Refusal(wait.loop.span, "spin wait", reason, "use a barrier in place of the wait")
    return _require_no_race(kernel)


def _require_all_read(kernel: KernelContext) -> None:
    program, names = kernel.program, {function.name for function in kernel.outline.callers}
    others = [span for span, name in program.outline if name is not None and name not in names]

    def matters(span: Span) -> bool:
        return not any(o.source is span.source and o.start <= span.start < o.end for o in others)

    for problem in program.problems:
        if problem.kind in _OF_A_WHOLE_FILE or matters(problem.span):
            reason = {
                Trouble.SYNTAX: f"the code cannot be parsed: {problem.subject}",
                Trouble.MISSING_HEADER: f"the header {problem.subject} was not found",
                Trouble.ERROR_DIRECTIVE: f"the build stops at `#error {problem.subject}`",
            }.get(problem.kind, f"nothing defines `{problem.subject}`")
            raise Refusal(problem.span, "unread code", reason, _SUPPLY)
    for gap in program.gaps:
        if matters(gap.span):
            raise Refusal(gap.span, "unread code", gap.reason, gap.advice)
    for node in kernel.nodes:
        is_unknown = isinstance(node, ir.Expr) and isinstance(node.type, UnknownType)
        if is_unknown or isinstance(node, ir.Unread | ir.UnknownCall | ir.UnknownName):
            reason = f"it is not known what `{node.span.text[:60]}` does, and it may use an id or a barrier"
            raise Refusal(node.span, "unread code", reason, "put its definition in the file")


def _require_plain_calls(kernel: KernelContext) -> None:
    for call in kernel.builtin_calls:
        name = call.builtin.name
        if "sub_group" in name or "amdgcn" in name:
            reason = f"`{name}` depends on which work-items form a sub-group, and that would change"
            raise Refusal(call.span, "sub-group", reason, "use local memory and barriers in its place")
        if "pipe" in name or (call.builtin.kind is Kind.OTHER and call.builtin.converges):
            raise Refusal(call.span, "built-in", f"`{name}` is not rewritten")
    for function in kernel.program.functions:
        for node in walk(function.body):
            if isinstance(node, ir.Call) and node.function is kernel.function:
                reason = (
                    f"`{function.name}` calls the kernel, and would have each item's work done several times"
                )
                raise Refusal(
                    node.span, "called kernel", reason, "move the body into a helper that both call"
                )
    for function, calls in kernel.outline.callers.items():
        if function in kernel.outline.enclosing(list(calls)):
            raise Refusal(
                function.span, "recursion", f"`{function.name}` calls itself, which OpenCL C forbids"
            )


def _require_no_race(kernel: KernelContext) -> list[str]:
    trace = kernel.trace
    for race in trace.races:
        reason = f"work-items race on {race.element}, here and at line {race.first.node.span.line}"
        if race.lock_step:
            reason += f", which works only while {race.lock_step} of them run in lock-step"
        advice = f"mend that first; {_SEE_CHECK}"
        if not race.scenario.certain:
            advice += ". If the launch rules it out, give --global-size and --arg"
        raise Refusal(race.second.node.span, "race", reason, advice)
    for overrun in trace.overruns:
        reason = (
            f"in groups of {format_size(overrun.scenario.local_size)}, {overrun.element} is out of bounds"
        )
        raise Refusal(
            overrun.access.node.span, "overrun", reason, "give the --local-size that it was written for"
        )
    if trace.gave_up:
        reason = f"the kernel {trace.gave_up}, so a race cannot be ruled out"
        raise Refusal(kernel.function.span, "not fully analysed", reason, "give small arguments with --arg")
    for access in trace.unfollowed:
        reason = "it is not known which memory this touches, so a race cannot be ruled out"
        raise Refusal(access.span, "not fully analysed", reason)
    assumed = []
    for verdict in trace.verdicts:
        if (
            verdict.fault not in COLLISIONS
            or verdict.fault is Fault.CROSS_GROUP
            or verdict.outcome == "refuted"
        ):
            continue
        span, name = verdict.accesses[-1].span, verdict.variable.name
        # Lock-step code is volatile, but so is the pointer of an atomic.
        is_plain = not any(isinstance(access, ir.BuiltinCall) for access in verdict.accesses)
        is_volatile = verdict.space is Space.LOCAL and any(map(_is_volatile, verdict.accesses))
        may_need_lock_step = is_plain and is_volatile
        if verdict.outcome != "excused" or verdict.ground == "wait" or may_need_lock_step:
            reason = f"a race on `{name}` cannot be ruled out: {verdict.reason}"
            raise Refusal(span, "not fully analysed", reason, _SEE_CHECK)
        assumed.append(f"work-items do not race on `{name}` at line {span.line}: {verdict.reason}")
    contested = {site.node: site for site in kernel.accesses.contested}
    unreached = [access for access in trace.unreached if access in contested]
    for access in unreached:
        if contested[access].is_local and _is_volatile(access):
            reason = "no run reached this volatile access, so it may rely on work-items in lock-step"
            raise Refusal(
                access.span, "not fully analysed", reason, "give arguments that reach it, with --arg"
            )
    if unreached:
        assumed.append(f"there is no race in code that no run reached, such as line {unreached[0].span.line}")
    return list(dict.fromkeys(assumed))


def _is_volatile(access: ir.Expr) -> bool:
    names = (node for node in walk(access) if isinstance(node, ir.VarRef))
    return not isinstance(access, ir.BuiltinCall) and any(
        "volatile" in name.variable.qualifiers or getattr(name.type, "volatile", False) for name in names
    )

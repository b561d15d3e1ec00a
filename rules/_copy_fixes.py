"""Fixes for an async copy that is not waited for in time."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from clwglint.findings import Fix
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.walk import walk
from clwglint.plugin import KernelContext, Rule, replace_code
from clwglint.plugin.editing.statements import remove

from ._spots import Spot, fresh_name, spots_between

_MOST_SPOTS = 3


def new_waits(rule: Rule, kernel: KernelContext, copy: ir.Expr, use: ir.Node | None) -> Iterator[Fix | None]:
    """The ways to wait for a copy: before the statement `use` if there is one, or else soon after it."""
    outline = kernel.outline
    statement = _statement_of(kernel, copy)
    block = outline.parent[statement]
    if type(copy) is not ir.BuiltinCall or not copy.arguments or not (event := _event_of(statement, copy)):
        return
    siblings = block.statements if type(block) is ir.Block else ()
    spots: list[Spot] = []
    if siblings:
        at = siblings.index(statement)
        if use in siblings[at + 1 :]:
            spots += spots_between(siblings, at, siblings.index(use))
        else:
            spots += reversed(list(spots_between(siblings, at, len(siblings))))
    if isinstance(use, ir.Stmt) and _is_chained(copy, event) and use not in siblings:
        spots.append(Spot(use))
    usable = (spot for spot in spots if spot.is_reached_by_all(kernel) and spot.is_built_with(copy))
    fixes = (_wait_at(rule, kernel, copy, event, spot) for spot in usable)
    yield from islice(filter(None, fixes), _MOST_SPOTS)


def _event_of(statement: ir.Stmt, copy: ir.BuiltinCall) -> ir.Expr | ir.Declare | None:
    """What holds the copy's event: a declaration, a place, or the copy itself if the event is dropped."""
    if type(statement) is ir.Declare:
        return statement if _without_casts(statement.initializer) is copy else None
    whole = _without_casts(statement.expression) if type(statement) is ir.Evaluate else None
    if type(whole) is ir.Assign and _without_casts(whole.value) is copy:
        return whole.target
    if whole is not copy:
        return None
    shared = _without_casts(copy.arguments[-1])
    return copy if type(shared) is ir.IntLiteral else shared


def _wait_at(
    rule: Rule, kernel: KernelContext, copy: ir.BuiltinCall, event: ir.Expr | ir.Declare, spot: Spot
) -> Fix | None:
    """The fix that waits for the event at a spot, by a new wait or by moving a later one up."""
    title, is_safe = "add wait_group_events", spot.is_certain(kernel)
    if event is copy:
        if copy.span.macro or kernel.outline.parent[copy].span != copy.span:
            return None
        name = fresh_name(copy.span.source, "copied")
        kept = replace_code(copy.span._replace(end=copy.span.start), f"event_t {name} = ")
        return rule.fix(title, kept, spot.insert(kernel, f"wait_group_events(1, &{name});"), is_safe=is_safe)
    variable = _variable_of(event)
    text = event.variable.name if isinstance(event, ir.Declare) else event.span.text
    if (
        variable is None
        or variable.is_parameter
        or event.span.macro
        or not _means_the_same_at(kernel, event, spot)
    ):
        return None
    # An event is released by its wait, so it must not be used again until it has been set anew.
    following = _next_use(kernel, variable, event, spot)
    if following is None:
        return rule.fix(title, spot.insert(kernel, f"wait_group_events(1, &{text});"), is_safe=is_safe)
    if not _can_move(kernel, following, spot):
        return None
    moved = spot.insert(kernel, f"{following.span.text};")
    return rule.fix("move wait_group_events up", moved, remove(kernel, following), is_safe=is_safe)


def _next_use(
    kernel: KernelContext, variable: ir.Variable, event: ir.Expr | ir.Declare, spot: Spot
) -> ir.Stmt | None:
    """The statement that may next read the event after a spot; None if it is surely set before that."""
    outline, start = kernel.outline, _position(kernel, spot)
    uses = [node for node in outline.of(ir.VarRef) if node.variable is variable]
    ordered = [use for use in uses if outline.position[use] >= start]
    declared = next((each for each in outline.of(ir.Declare) if each.variable is variable), None)
    for loop in outline.loops_around(spot.statement):
        if not (declared and outline.contains(loop, declared)):
            ordered += (use for use in uses if outline.contains(loop, use))
    for use in ordered:
        above = outline.parent[use]
        place = above if type(above) is ir.Index else use
        statement = _statement_of(kernel, use)
        assign = outline.parent[place]
        is_set = type(assign) is ir.Assign and assign.target is place
        if _are_apart(place, event) and (is_set or _waits_for_one(statement)):
            continue
        if not is_set:
            return statement
        if outline.parent[statement] in outline.ancestors(spot.statement):
            return None
    return None


def _can_move(kernel: KernelContext, wait: ir.Stmt, spot: Spot) -> bool:
    """Whether this is a later wait in the same block, with nothing on the way that changes its arguments."""
    outline = kernel.outline
    if (call := _wait_call(wait)) is None or "/" in wait.span.text:
        return False
    start, end = _position(kernel, spot), outline.position[wait]
    is_beside = outline.parent[wait] is outline.parent[spot.statement]
    return is_beside and start < end and not _changes(outline.nodes[start:end], call)


def _means_the_same_at(kernel: KernelContext, event: ir.Expr | ir.Declare, spot: Spot) -> bool:
    """Whether the event's text means the same at the spot as at the copy."""
    if type(event) is not ir.Index:
        return True
    outline = kernel.outline
    if any(isinstance(node, ir.Assign | ir.Call) for node in walk(event)):
        return False
    return not _changes(outline.nodes[outline.position[event] : _position(kernel, spot)], event.index)


def _changes(nodes: list[ir.Node], expression: ir.Expr) -> bool:
    """Whether these nodes declare or assign a variable of the expression."""
    used = {node.variable for node in walk(expression) if type(node) is ir.VarRef}
    targets = (
        node.target if isinstance(node, ir.Assign) else node
        for node in nodes
        if isinstance(node, ir.Assign | ir.Declare)
    )
    return any(_variable_of(target) in used for target in targets)


def _position(kernel: KernelContext, spot: Spot) -> int:
    """The outline's position of the first node after a spot."""
    return (
        kernel.outline.end(spot.statement) + 1 if spot.is_after else kernel.outline.position[spot.statement]
    )


def _is_chained(copy: ir.BuiltinCall, event: ir.Expr | ir.Declare) -> bool:
    """Whether a copy is passed the same event that it returns into, as in a loop of copies."""
    shared = _without_casts(copy.arguments[-1])
    return type(shared) is ir.VarRef and shared.variable is _variable_of(event)


def _are_apart(one: ir.Node, other: ir.Node) -> bool:
    """Whether these are two elements of an array at different constant indices."""
    indices = [_without_casts(each.index) for each in (one, other) if type(each) is ir.Index]
    return len({index.value for index in indices if type(index) is ir.IntLiteral}) == 2


def _waits_for_one(statement: ir.Stmt) -> bool:
    """Whether a statement is `wait_group_events(1, ...)`."""
    call = _wait_call(statement)
    return call is not None and [argument.span.text for argument in call.arguments[:1]] == ["1"]


def _wait_call(statement: ir.Stmt) -> ir.BuiltinCall | None:
    call = statement.expression if type(statement) is ir.Evaluate else None
    return call if type(call) is ir.BuiltinCall and call.builtin.kind is Kind.WAIT else None


def _statement_of(kernel: KernelContext, node: ir.Node) -> ir.Stmt:
    return next(above for above in kernel.outline.ancestors(node) if isinstance(above, ir.Stmt))


def _variable_of(place: ir.Node) -> ir.Variable | None:
    while isinstance(place, ir.Index | ir.Member):
        place = place.base
    return place.variable if isinstance(place, ir.VarRef | ir.Declare) else None


def _without_casts(expression: ir.Expr | None) -> ir.Expr | None:
    while type(expression) is ir.Cast:
        expression = expression.operand
    return expression

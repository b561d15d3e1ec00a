"""Unsafe fixes for a divergent barrier: move it out of its branch, or guard the work and not the barrier."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from clwglint.findings import Fix
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.walk import walk
from clwglint.plugin import KernelContext, Rule, insert_after, insert_before, replace_code
from clwglint.plugin.editing.layout import Layout, is_braced
from clwglint.plugin.editing.spans import Edits, together
from clwglint.plugin.editing.statements import extent, remove
from clwglint.source import Span

from ._guards import Guard, touches_memory
from ._spots import fresh_name, statements_in

if TYPE_CHECKING:
    from clwglint.analysis.uniformity.facts import DivergentBranch


def cures_for(rule: Rule, kernel: KernelContext, divergent: DivergentBranch) -> Iterator[Fix | None]:
    """The ways to have every item reach the barriers that an `if` keeps some from, the smallest first."""
    branch = divergent.branch
    if type(branch) is not ir.If or branch.span.macro or type(kernel.outline.parent[branch]) is not ir.Block:
        return
    if divergent.jump is None:
        yield rule.fix("move the barrier out of the branch", _hoisted(kernel, branch))
        yield rule.fix("move the barrier out of the branch", _split(kernel, branch))
    for stores_zero in (False, True):
        title = f"turn the {'early exit' if divergent.jump else 'branch'} into a guard around the work"
        title += ", and have idle items store 0 in local memory" * stores_zero
        yield rule.fix(title, _guarded(kernel, branch, divergent.jump, stores_zero))


def _hoisted(kernel: KernelContext, branch: ir.If) -> Edits:
    """Put one barrier beside the branch, in place of barriers that all end, or all start, their arms."""
    calls = [node for node in walk(branch) if type(node) is ir.BuiltinCall and node.builtin.converges]
    barriers = [node for node in walk(branch) if _is_barrier(node)]
    if len(barriers) != len(calls) or len({barrier.span.text for barrier in barriers}) != 1:
        return ()
    line, whole = f"{barriers[0].span.text};", extent(kernel, branch)
    arms = [each for arm in branch.children()[1:] if isinstance(arm, ir.Stmt) for each in statements_in(arm)]
    if arms == barriers and whole and _is_plain(whole) and not _has_effects(branch.condition):
        return replace_code(whole, line)
    for side, insert in ((-1, insert_after), (0, insert_before)):
        if (edges := [each for each in _edges(branch, side) if each in barriers]) == barriers:
            return together(*(remove(kernel, each) for each in edges), insert(kernel, branch, line))
    return ()


def _edges(statement: ir.Stmt, side: int) -> Iterator[ir.Stmt]:
    """The first or the last statement of each arm, through the branches within."""
    if type(statement) is ir.If:
        for arm in filter(None, (statement.then, statement.otherwise)):
            yield from _edges(arm, side)
    elif type(statement) is ir.Block and statement.statements:
        yield from _edges(statement.statements[side], side)
    else:
        yield statement


def _split(kernel: KernelContext, branch: ir.If) -> Edits:
    """End the `if` before each barrier in the middle of its block, and start another after it."""
    statements, header = statements_in(branch.then), _header(branch)
    inner = [each for each in statements[1:-1] if _is_barrier(each)]
    if branch.otherwise or not (inner and header and is_braced(branch.then) and _is_steady(branch)):
        return ()
    seen: set[ir.Variable] = set()
    out_of_scope: set[ir.Variable] = set()
    for statement in statements:
        if statement in inner:
            out_of_scope |= seen
        elif type(statement) is ir.Declare:
            seen.add(statement.variable)
        if any(type(node) is ir.VarRef and node.variable in out_of_scope for node in walk(statement)):
            return ()
    layout = Layout(header.source)
    outer, edits = layout.indent(header.start), []
    for barrier in inner:
        if (span := extent(kernel, barrier)) is None:
            return ()
        lines = ("}", span.text, f"{header.text} {{")
        if layout.starts_line(span.start) and layout.ends_line(span.end):
            whole = span._replace(start=layout.line_start(span.start))
            edits.append(replace_code(whole, "\n".join(outer + line for line in lines)))
        else:
            edits.append(replace_code(span, " ".join(lines)))
    return together(*edits)


def _guarded(kernel: KernelContext, branch: ir.If, jump: ir.Stmt | None, stores_zero: bool) -> Edits:
    """Keep the condition in a variable, and put that around all but the barriers."""
    header, block = _header(branch), kernel.outline.parent[branch]
    if branch.otherwise or header is None or type(block) is not ir.Block:
        return ()
    source, name = header.source, fresh_name(header.source, "active")
    layout = Layout(source)
    opening = layout.code.index("(", header.start)
    statements: Sequence[ir.Stmt]
    if jump is None and is_braced(branch.then):
        statements, brace = statements_in(branch.then), branch.then.span.start
        if source.text[header.end : brace].strip():
            return ()
        head = together(
            replace_code(Span(source, header.start, opening + 1), f"const bool {name} = "),
            replace_code(Span(source, header.end - 1, brace), f";\n{layout.indent(header.start)}"),
        )
    elif jump and statements_in(branch.then) == (jump,) and (whole := extent(kernel, branch)):
        above = kernel.outline.parent[block]
        leaves_block = type(above) is (ir.Loop if type(jump) is ir.Continue else ir.Function)
        if not leaves_block or not isinstance(jump, ir.Return | ir.Continue) or jump.children():
            return ()
        statements = block.statements[block.statements.index(branch) + 1 :]
        head = together(
            replace_code(Span(source, header.start, opening), f"const bool {name} = !"),
            replace_code(Span(source, header.end, whole.end), ";"),
        )
    else:
        return ()
    if layout.conditionals(header.start, (block if jump else branch).span.end):
        return ()  # another build may have work that would stay unguarded
    return together(head, *Guard(kernel, name, stores_zero).around(statements))


def _header(branch: ir.If) -> Span | None:
    """The text `if (...)`, unless a directive or a comment stands in it."""
    source, start = branch.span[:2]
    layout = Layout(source)
    end = layout.code_before(branch.then.span.start)
    header = Span(source, start, end)
    return header if _is_plain(header) and layout.code[start:end].endswith(")") else None


def _is_plain(span: Span) -> bool:
    """Whether some text holds no comment, string or directive."""
    code = Layout(span.source).code[span.start : span.end]
    return code == span.source.text[span.start : span.end] and "#" not in code


def _is_barrier(node: ir.Node) -> bool:
    """Whether a node is a barrier as a statement of its own, with no comment in it."""
    call = node.expression if type(node) is ir.Evaluate else None
    return type(call) is ir.BuiltinCall and call.builtin.kind is Kind.BARRIER and "/" not in call.span.text


def _has_effects(condition: ir.Expr) -> bool:
    pure = (Kind.PURE, Kind.WORK_ITEM, Kind.CONVERT)
    return any(
        isinstance(node, ir.Assign | ir.Call | ir.UnknownCall)
        or (type(node) is ir.BuiltinCall and node.builtin.kind not in pure)
        for node in walk(condition)
    )


def _is_steady(branch: ir.If) -> bool:
    """Whether the condition would come out the same anywhere in the branch."""
    tested = {node.variable for node in walk(branch.condition) if type(node) is ir.VarRef}
    changed = (
        node.target if isinstance(node, ir.Assign) else node.place
        for node in walk(branch.then)
        if isinstance(node, ir.Assign | ir.AddressOf)
    )
    if any(type(place) is ir.VarRef and place.variable in tested for place in changed):
        return False
    return not _has_effects(branch.condition) and not touches_memory(branch.condition)

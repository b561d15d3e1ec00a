"""Adds and removes statements, in the layout of the code around them and with the braces that this needs."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from clwglint.ir import nodes as ir
from clwglint.plugin.editing.layout import Layout, end_of, is_braced, start_of, statement_of
from clwglint.plugin.editing.spans import Edits, insert_code, replace_code, together
from clwglint.source import Span

if TYPE_CHECKING:
    from clwglint.analysis.kernel import LaunchedKernel


def insert_before(kernel: LaunchedKernel, node: ir.Node, *lines: str) -> Edits:
    """Add lines of code before the statement that is or holds a node."""
    statement = statement_of(kernel.outline, node)
    if type(kernel.outline.parent[statement]) is not ir.Block:
        return _brace(kernel, statement, lines, ())
    layout, start = Layout(statement.span.source), start_of(kernel.outline, statement)
    if start is None:
        return ()
    top = layout.above_remarks(start) if layout.starts_line(start) else start
    if type(statement) is ir.Loop and re.search(r"(?m)^\s*#\s*pragma", layout.directives_above(top)):
        return ()  # nothing may come between a pragma and its loop
    return lines_before(layout, start, lines)


def insert_after(kernel: LaunchedKernel, node: ir.Node, *lines: str) -> Edits:
    """Add lines of code after the statement that is or holds a node."""
    statement = statement_of(kernel.outline, node)
    block = kernel.outline.parent[statement]
    if type(block) is not ir.Block:
        return _brace(kernel, statement, (), lines)
    source, end = statement.span.source, end_of(statement)
    later = block.statements[block.statements.index(statement) + 1 :]
    if end is None or block.span.source is not source or (block.span.macro and not is_braced(block)):
        return ()
    if later and later[0].span.source is source and later[0].span.start < end:
        return ()  # both come from one macro
    layout = Layout(source)
    return lines_after(layout, end, lines, layout.indent(start_of(kernel.outline, statement) or end))


def extent(kernel: LaunchedKernel, statement: ir.Stmt) -> Span | None:
    """The whole text of a statement, if it is that statement's alone."""
    start, end = start_of(kernel.outline, statement), end_of(statement)
    if start is None or end is None:
        return None
    block = kernel.outline.parent[statement]
    siblings = block.statements if type(block) is ir.Block else ()
    if any(each is not statement and start <= each.span.start < end for each in siblings):
        return None
    return Span(statement.span.source, start, end)


def remove(kernel: LaunchedKernel, statement: ir.Stmt) -> Edits:
    """Take a statement out of its block, with its line if nothing else is on that."""
    if (span := extent(kernel, statement)) is None or type(kernel.outline.parent[statement]) is not ir.Block:
        return ()
    layout = Layout(span.source)
    start, end = layout.line_start(span.start), layout.line_end(span.end)
    if (layout.text[start : span.start] + layout.text[span.end : end]).strip():
        rest = layout.text[span.end : end]
        return replace_code(span._replace(end=end - len(rest.lstrip())), "")
    return replace_code(Span(span.source, start, end + 1), "") or replace_code(span, "")


def lines_before(layout: Layout, start: int, lines: tuple[str, ...]) -> Edits:
    """Add lines above the code that starts at an offset, or on its line if it does not start one."""
    if not layout.starts_line(start):
        return insert_code(layout.source, start, _on_one_line(lines) + " ")
    indent = layout.indent(start)
    text = "".join(f"{indent}{line}\n" for line in lines)
    return insert_code(layout.source, layout.above_remarks(start), text)


def lines_after(layout: Layout, end: int, lines: tuple[str, ...], indent: str) -> Edits:
    """Add lines below the code that ends at an offset, or on its line if it does not end one."""
    if not layout.ends_line(end):
        return insert_code(layout.source, end, " " + _on_one_line(lines))
    return insert_code(layout.source, layout.line_end(end), "".join(f"\n{indent}{line}" for line in lines))


def _brace(kernel: LaunchedKernel, body: ir.Stmt, first: tuple[str, ...], last: tuple[str, ...]) -> Edits:
    """Make a block of the one statement of a loop or a branch, with lines before and after it."""
    span = extent(kernel, body)
    if span is None or body.span.macro or type(kernel.outline.parent[body]) is ir.Function:
        return ()
    source, layout = span.source, Layout(span.source)
    header_end = layout.code_before(layout.above_remarks(span.start))
    if not layout.starts_line(span.start):
        opening, closing = _on_one_line(("{", *first)), _on_one_line((*last, "}"))
        return together(
            insert_code(source, span.start, f"{opening} "), insert_code(source, span.end, f" {closing}")
        )
    if layout.code[header_end - 1] == "#":
        return ()  # each arm of a conditional may have its own header
    inner, outer = layout.indent(span.start), layout.indent(kernel.outline.parent[body].span.start)
    return together(
        insert_code(source, header_end, " {"),
        *([lines_before(layout, span.start, first)] if first else []),
        lines_after(layout, span.end, (*(inner + line for line in last), outer + "}"), ""),
    )


def _on_one_line(lines: tuple[str, ...]) -> str:
    return " ".join(line.strip() for line in lines)

"""Puts a condition around the work among some statements, and leaves their barriers outside it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Scalar, Space, Vector
from clwglint.ir.walk import walk
from clwglint.plugin import KernelContext
from clwglint.plugin.editing.layout import Layout, is_braced
from clwglint.plugin.editing.spans import Edits, insert_code, together
from clwglint.plugin.editing.statements import extent, lines_after, lines_before

from ._spots import statements_in

_HARMLESS = (Kind.PURE, Kind.CONVERT, Kind.REINTERPRET, Kind.WORK_ITEM, Kind.BARRIER, Kind.FENCE)


def touches_memory(root: ir.Node) -> bool:
    """Whether code may reach an array or a buffer, or may call what does."""
    return any(
        isinstance(node, ir.Index | ir.Call | ir.UnknownCall | ir.Unread)
        or (type(node) is ir.BuiltinCall and node.builtin.kind not in _HARMLESS)
        for node in walk(root)
    )


class Guard:
    """Makes the edits that keep idle items from the work.

    With `stores_zero`, they go on working in local memory, and take 0 for what they would load.
    """

    def __init__(self, kernel: KernelContext, condition: str, stores_zero: bool) -> None:
        self._kernel, self._condition, self._stores_zero = kernel, condition, stores_zero
        self._converging = kernel.outline.enclosing([c for c in kernel.builtin_calls if c.builtin.converges])

    def around(self, statements: Sequence[ir.Stmt]) -> Iterator[Edits]:
        """The changes, with an empty one for each that cannot be made."""
        for is_work, run in groupby(statements, self._is_work):
            if is_work:
                yield self._wrapped(list(run))
                continue
            for statement in run:
                yield from self._for_all_items(statement)

    def _is_work(self, statement: ir.Stmt) -> bool:
        """Whether idle items are to skip the whole of a statement."""
        if type(statement) is ir.Declare or statement in self._converging:
            return False
        return not self._stores_zero or (self._is_risky(statement) and not self._stored_value(statement))

    def _for_all_items(self, statement: ir.Stmt) -> Iterator[Edits]:
        """The changes that make a statement safe for idle items, which must run it too."""
        if type(statement) is ir.Declare:
            if statement.initializer and self._is_risky(statement.initializer):
                yield self._or_zero(statement.initializer)
        elif statement not in self._converging:
            if self._is_risky(statement) and (value := self._stored_value(statement)):
                yield self._or_zero(value)
        elif type(statement) is ir.Block:
            yield from self.around(statement.statements)
        else:
            for part in statement.children():
                if isinstance(part, ir.Stmt) and (is_braced(part) or part in self._converging):
                    yield from self.around(statements_in(part))
                elif self._is_risky(part):
                    yield ()

    def _is_risky(self, root: ir.Node) -> bool:
        """Whether an idle item could do harm by running this."""
        for node in walk(root):
            if isinstance(node, ir.Return | ir.Goto | ir.Call | ir.UnknownCall | ir.Unread):
                return True
            if type(node) is ir.BuiltinCall and node.builtin.kind not in _HARMLESS:
                return True
            if type(node) is ir.Index and not (self._stores_zero and _is_local(node)):
                return True
        return False

    def _stored_value(self, statement: ir.Stmt) -> ir.Expr | None:
        """The value of a plain store to local memory."""
        store = statement.expression if type(statement) is ir.Evaluate else None
        if type(store) is ir.Assign and not store.op and _is_local(store.target):
            return None if self._is_risky(store.target) else store.value
        return None

    def _or_zero(self, value: ir.Expr) -> Edits:
        """Turn the value of an assignment or an initialiser into `condition ? value : 0`."""
        source, start, end, _ = value.span
        layout = Layout(source)
        # The span leaves out the parentheses around the value.
        start = len(layout.code[:start].rstrip("( \t\n"))
        end += len(layout.code[end:]) - len(layout.code[end:].lstrip(") \t\n"))
        delimiters = layout.code[start - 1] + layout.code[end : end + 1]
        if not isinstance(value.type, Scalar | Vector) or delimiters not in ("=;", "=,"):
            return ()
        return together(insert_code(source, start, f" {self._condition} ?"), insert_code(source, end, " : 0"))

    def _wrapped(self, run: Sequence[ir.Stmt]) -> Edits:
        """Put `if (condition) { ... }` around consecutive statements."""
        first, last = extent(self._kernel, run[0]), extent(self._kernel, run[-1])
        if not (first and last) or first.source is not last.source:
            return ()
        source, layout, opening = first.source, Layout(first.source), f"if ({self._condition}) {{"
        top = layout.above_remarks(first.start)
        if not (layout.starts_line(first.start) and layout.ends_line(last.end)):
            return together(
                insert_code(source, first.start, f"{opening} "), insert_code(source, last.end, " }")
            )
        step, indent = layout.step(first.start), layout.indent(first.start)
        starts = [
            at for at in range(top, last.end) if source.text[at - 1] == "\n" and source.text[at] not in "\n#"
        ]
        return together(
            lines_before(layout, first.start, (opening,)),
            *(insert_code(source, start, step) for start in starts),
            lines_after(layout, last.end, ("}",), indent),
        )


def _is_local(place: ir.Expr) -> bool:
    """Whether a place is in a `__local` variable, or is reached through a pointer to local memory."""
    while isinstance(place, ir.Index | ir.Member | ir.Swizzle):
        place = place.base
    if type(place) is not ir.VarRef:
        return False
    return Space.LOCAL in (place.variable.space, getattr(place.type, "space", None))

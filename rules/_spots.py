"""The places between statements where a fix may add a call that the whole group must reach."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from clwglint.analysis.tracing.facts import WitnessAccess
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope
from clwglint.launch import Launch
from clwglint.plugin import KernelContext, insert_after, insert_before
from clwglint.plugin.editing.layout import Layout
from clwglint.plugin.editing.spans import Edits
from clwglint.source import Source


class Spot(NamedTuple):
    """Directly before or after a statement."""

    statement: ir.Stmt
    is_after: bool = False

    def insert(self, kernel: KernelContext, *lines: str) -> Edits:
        return (insert_after if self.is_after else insert_before)(kernel, self.statement, *lines)

    def is_built_with(self, *nodes: ir.Node) -> bool:
        """Whether every build that has all of these nodes has this spot."""
        source, start, _, _ = self.statement.span
        layout = Layout(source)
        theirs = (layout.arms_around(node.span.start) for node in nodes if node.span.source is source)
        return layout.arms_around(start) <= set().union(*theirs)

    def is_reached_by_all(self, kernel: KernelContext) -> bool:
        """Whether no branch, loop or jump is seen to keep some items of a group from here."""
        statement, outline = self.statement, kernel.outline
        block = outline.parent[statement]
        later = block.statements[block.statements.index(statement) + 1 :] if type(block) is ir.Block else ()
        if self.is_after and later:
            statement = later[0]
        elif self.is_after and any(
            jump is statement or kernel.uniformity.control(jump) < Scope.GROUP
            for jump in _jumps_out_of(kernel, statement)
        ):
            return False
        # A loop counts as divergent if its passes differ, though all items may come to it.
        return kernel.uniformity.control(block if type(statement) is ir.Loop else statement) >= Scope.GROUP

    def is_certain(self, kernel: KernelContext) -> bool:
        """Whether neither another kernel nor code that is out of sight can keep items from here."""
        outline = kernel.outline
        function = outline.function_of(self.statement)
        if not any(call.builtin.converges is Scope.GROUP for call in function.builtin_calls):
            # Until now, its callers have been free to call it from a branch.
            if function.span.source is not kernel.function.span.source:
                return False  # other files may include it
            users = (each for each in kernel.program.kernels if function in kernel.program.used_by(each))
            others = (
                KernelContext(kernel.file, each, Launch()) for each in users if each is not kernel.function
            )
            if not all(map(self.is_reached_by_all, others)):
                return False
        is_at_top = outline.parent[self.statement] is kernel.function.body and not outline.jumps[function]
        return not outline.of(ir.Unread) and (is_at_top or not outline.of(ir.UnknownCall))


def _jumps_out_of(kernel: KernelContext, statement: ir.Stmt) -> list[ir.Stmt]:
    outline = kernel.outline
    exits = (jump for above in outline.ancestors(statement) for jump in outline.exits.get(above, ()))
    jumps = (*outline.jumps[outline.function_of(statement)], *exits)
    return [jump for jump in jumps if outline.contains(statement, jump)]


def statements_in(body: ir.Stmt) -> tuple[ir.Stmt, ...]:
    return body.statements if type(body) is ir.Block else (body,)


def spots_between(statements: tuple[ir.Stmt, ...], first: int, last: int) -> Iterator[Spot]:
    """The spots between the statements at two indices, latest first. An index may be one past an end."""
    for index in range(last, first, -1):
        if index < len(statements):
            yield Spot(statements[index])
        if index > 0:
            yield Spot(statements[index - 1], is_after=True)


def index_of(kernel: KernelContext, statements: tuple[ir.Stmt, ...], access: WitnessAccess) -> int | None:
    """Which of these statements makes an access, itself or through calls."""
    around = {each for node in (access.node, *access.calls) for each in kernel.outline.ancestors(node)}
    return next((index for index, statement in enumerate(statements) if statement in around), None)


def fresh_name(source: Source, wanted: str) -> str:
    """This name, with a number if the source has the word already."""
    words = {*re.findall(r"\w+", Layout(source).code), *re.findall(r"#\s*define\s+(\w+)", source.text)}
    return next(
        name for number in count(1) if (name := f"{wanted}{number if number > 1 else ''}") not in words
    )

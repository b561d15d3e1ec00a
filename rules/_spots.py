"""The places between statements where a fix may add a call that the whole group must reach."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from clwglint.analysis.tracing.facts import WitnessAccess
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope
from clwglint.plugin import KernelContext, insert_after, insert_before
from clwglint.plugin.editing.spans import Edits
from clwglint.source import Source


class Spot(NamedTuple):
    """Directly before or after a statement."""

    statement: ir.Stmt
    is_after: bool = False

    def insert(self, kernel: KernelContext, *lines: str) -> Edits:
        return (insert_after if self.is_after else insert_before)(kernel, self.statement, *lines)

    def is_reached_by_all(self, kernel: KernelContext) -> bool:
        """Whether no branch, loop or jump is seen to keep some items of a group from here."""
        statement, outline = self.statement, kernel.outline
        block = outline.parent[statement]
        later = block.statements[block.statements.index(statement) + 1 :] if type(block) is ir.Block else ()
        if self.is_after and later:
            statement = later[0]
        elif self.is_after and isinstance(statement, ir.Break | ir.Continue | ir.Return | ir.Goto):
            return False
        # A loop counts as divergent if its passes differ, though all items may come to it.
        return kernel.uniformity.control(block if type(statement) is ir.Loop else statement) >= Scope.GROUP

    def is_certain(self, kernel: KernelContext) -> bool:
        """Whether code that is out of sight cannot keep items from here either."""
        outline = kernel.outline
        function = outline.function_of(self.statement)
        is_shared = function.span.source is not kernel.function.span.source
        if is_shared and not any(call.builtin.converges is Scope.GROUP for call in function.builtin_calls):
            return False  # other files may call this helper of a header from a branch
        is_at_top = outline.parent[self.statement] is kernel.function.body and not outline.jumps[function]
        return not outline.of(ir.Unread) and (is_at_top or not outline.of(ir.UnknownCall))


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
    words = set(re.findall(rf"\b{wanted}\d*\b", source.text))
    return next(
        name for number in count(1) if (name := f"{wanted}{number if number > 1 else ''}") not in words
    )

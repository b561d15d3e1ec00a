"""Forms that a proof can rest on: they follow the order of assignments, and use what the launch gives.

A variable has the value of the last assignment that every path to its use goes through. A `for` loop has
one atom for the passes that it has made, so its condition bounds the counter that its body sees.
"""

from __future__ import annotations

from typing import NamedTuple

from clwglint.analysis.affine.forms import MOST_ASSIGNMENTS, Atom, Forms, Origin, step_of
from clwglint.analysis.affine.polynomials import Form, add, constant, multiply
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope
from clwglint.ir.folding import wrap
from clwglint.ir.types import Scalar, Space
from clwglint.launch import Shape, as_shape


class Definition(NamedTuple):
    """What gives a variable the value that one use sees."""

    writer: ir.Declare | ir.Assign | None  # None: a parameter still holds what was passed
    stepped_by: ir.Loop | None = None  # a loop around the use, whose step has changed it since


class ExactForms(Forms):
    """The forms of a kernel with no `goto`, whose groups all have one size."""

    def __init__(self, kernel: LaunchedKernel, *, uses_launch: bool) -> None:
        super().__init__(kernel)
        launch = kernel.launch
        self._arguments = launch.arguments if uses_launch else {}
        self.local_size: Shape | None = kernel.local_size if uses_launch else None
        self.global_size = as_shape(launch.global_size) if uses_launch and launch.global_size else None
        self._has_offset = any(launch.global_offset or ()) or not uses_launch

    def query(self, name: str, dimension: int, scope: Scope = Scope.LAUNCH) -> Form:
        """The form of a work-item function. Sizes are constants where they are known."""
        local, total = self.local_size, self.global_size
        if name in ("get_local_size", "get_enqueued_local_size"):
            size = super().query("get_local_size", dimension, Scope.LAUNCH)
            return constant(local[dimension]) if local else size
        if name == "get_num_groups" and local and total:
            return constant(total[dimension] // local[dimension])
        if name == "get_global_size" and total:
            return constant(total[dimension])
        if name == "get_global_size":
            return multiply(self.query("get_local_size", dimension), self.query("get_num_groups", dimension))
        return super().query(name, dimension, scope)

    def _binary(self, node: ir.Binary) -> Form:
        """The form of an operator's result, in which `group * size + lid` is the global id."""
        form = super()._binary(node)
        for term, factor in () if self._has_offset else list(form.items()):
            if len(term) == 1 and (atom := self.atoms[term[0]]).name == "get_local_id":
                group = self.query("get_group_id", atom.dimension, Scope.GROUP)
                whole = self.query("get_global_id", atom.dimension, Scope.ITEM)
                spelled = add(multiply(group, self.query("get_local_size", atom.dimension)), {term: 1})
                if all(form.get(part) == factor * times for part, times in spelled.items()):
                    form = add(add(form, spelled, -factor), whole, factor)
        return form

    def _argument(self, place: ir.Expr) -> Form | None:
        form = super()._argument(place)
        found = self.sole_atom(form) if form else None
        value = self._arguments.get(found[0].name) if found else None
        if isinstance(value, int) and type(place.type) is Scalar:
            return constant(wrap(value, place.type))
        return form

    def _variable(self, use: ir.VarRef) -> Form | None:
        if isinstance(number := self._kernel.program.constants.get(use.variable), int):
            return constant(number)
        definition = self.definition(use)
        match definition.writer if definition else use:
            case None if not self._outline.assignments.get(use.variable):
                return super()._variable(use)
            case ir.Declare(initializer=ir.Expr() as value) | ir.Assign(op=None, value=value):
                form = self.form_of(value)
            case ir.Assign(op="+" | "-" as op, target=old, value=by, operation_type=Scalar(is_float=False)):
                form = add(self.form_of(old), self.form_of(by), 1 if op == "+" else -1)
                if use.type.size < 4:
                    return None
            case _:
                return None
        return self._stepped(form, use, definition.stepped_by) if definition else None

    def _stepped(self, first: Form, use: ir.VarRef, loop: ir.Loop | None) -> Form | None:
        if loop is None:
            return first
        step = step_of(loop.step) if type(loop.step) is ir.Assign else None
        if step is None or use.type.size < 4 or not self.is_fixed(by := self.form_of(step[0])):
            return None
        return add(first, multiply(by, self._atom((Origin.PASSES, loop), Atom(Origin.PASSES))), step[1])

    def definition(self, use: ir.VarRef) -> Definition | None:
        """What a use of a variable sees; None unless that is the same on every path."""
        variable, outline = use.variable, self._outline
        writers = outline.assignments.get(variable, [])
        if variable.space is not Space.PRIVATE or variable in outline.addressed:
            return None
        if len(writers) > MOST_ASSIGNMENTS:
            return None
        last = next((each for each in reversed(writers) if outline.end(each) < outline.position[use]), None)
        if not (self._always_precedes(last, use) if last else variable in outline.parameters):
            return None
        loops = outline.loops_around(use) if len(writers) > bool(last) else []
        since = [each for each in loops if self._repeats(each, use) and not self._repeats(each, last)]
        match [(loop, each) for loop in since for each in writers if self._repeats(loop, each)]:
            case []:
                return Definition(last)
            case [(loop, step)] if step is loop.step and not outline.contains(step, use):
                return Definition(last, loop)
        return None

    def _always_precedes(self, writer: ir.Declare | ir.Assign, use: ir.VarRef) -> bool:
        """Whether no path leads to a use but through an earlier assignment of the whole variable."""
        if type(writer) is ir.Assign and type(writer.target) is not ir.VarRef:
            return False
        node: ir.Node = writer
        for above in self._outline.ancestors(writer):
            is_in_order = isinstance(above, ir.Block | ir.Evaluate | ir.Sequenced)
            if self._outline.contains(above, use):
                return is_in_order or (type(above) is ir.Loop and node is above.init)
            if not is_in_order:
                return False
            node = above
        return False

    def _repeats(self, loop: ir.Loop, node: ir.Node | None) -> bool:
        """Whether a node runs in each pass of a loop, rather than before it."""
        if node is None or not self._outline.contains(loop, node):
            return False
        return loop.init is None or not self._outline.contains(loop.init, node)

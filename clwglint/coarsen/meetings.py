"""Which statements a work-item runs once, for all the items that it plays."""

from __future__ import annotations

from collections.abc import Iterator

from clwglint.coarsen.draft import Draft
from clwglint.coarsen.syntax import BLOCKS, LOOPS, Statement
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope
from clwglint.ir.types import Opaque, Type

ITEM_IDS = ("get_local_id", "get_global_id", "get_local_linear_id", "get_global_linear_id")
CHANGED_SIZES = ("get_local_size", "get_enqueued_local_size", "get_global_size")


def is_event(type_: Type) -> bool:
    return isinstance(type_, Opaque) and type_.name == "event_t"


class Meetings:
    """The meetings of a draft, the statements around them, and the functions that must change."""

    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        outline, calls = draft.kernel.outline, draft.kernel.builtin_calls
        seeds: list[ir.Node] = [call for call in calls if call.builtin.converges]
        seeds += [node for node in outline.of(ir.Assign) if is_event(node.type)]
        seeds += [node for node in outline.of(ir.Return) if node.value and is_event(node.value.type)]
        around = outline.enclosing(seeds)
        self.nodes = [*seeds, *(call for call in outline.of(ir.Call) if call.function in around)]
        with_ids = outline.enclosing([c for c in calls if c.builtin.name in (*ITEM_IDS, *CHANGED_SIZES)])
        # These are cut into regions; the others only need to know which item is being played.
        self.cut = [each for each in outline.callers if each in around or each is outline.kernel]
        self.told = [each for each in outline.callers if each in with_ids and each not in self.cut]
        self.shared: set[Statement] = set()  # they hold a meeting, or a jump past one
        self.parent: dict[Statement, Statement] = {}
        # The other jumps that leave a region, with the body that each leaves.
        self.exits: dict[int, Statement] = {}
        self._tokens = set(map(draft.at, self.nodes))
        for function in self.cut:
            self._mark(function)

    def _mark(self, function: ir.Function) -> None:
        draft, body = self._draft, self._draft.bodies[function]
        statements = list(body.walk())
        self.parent.update((part, each) for each in statements for part in each.parts)
        self.shared.add(body)
        jumps = {
            node: self._target(node, statements)
            for node in draft.nodes_in(body.tokens)
            if isinstance(node, ir.Return | ir.Break | ir.Continue)
        }
        for jump in jumps:
            if any(isinstance(above, ir.Expr) for above in draft.kernel.outline.ancestors(jump)):
                reason = "this jump is within a statement expression, `({ ... })`"
                raise draft.refusal(draft.at(jump), "jump", reason, "move that code into a helper")
        while True:
            self.shared.update(each for each in statements if not self._tokens.isdisjoint(each.tokens))
            for each in statements:
                self.shared.update(each.parts if each in self.shared and each.kind not in BLOCKS else ())
            leaving = {
                draft.at(jump): (jump, left)
                for jump, left in jumps.items()
                if left in self.shared and draft.at(jump) not in self._tokens
            }
            together = [at for at, (jump, left) in leaving.items() if self._skips_a_meeting(jump, left)]
            if not together:
                break
            self._tokens.update(together)
        self.exits.update((at, left if left is body else left.parts[0]) for at, (_, left) in leaving.items())

    def _target(self, jump: ir.Node, statements: list[Statement]) -> Statement:
        """The function's body, the loop or the switch that a jump leaves."""
        kinds = LOOPS if isinstance(jump, ir.Continue) else (*LOOPS, "switch") * isinstance(jump, ir.Break)
        around = [each for each in statements if each.kind in kinds and self._draft.at(jump) in each.tokens]
        return around[-1] if around else statements[0]

    def _skips_a_meeting(self, jump: ir.Node, left: Statement) -> bool:
        """Whether a jump decides which meetings follow, and all items take it together."""
        at = self._draft.at(jump)
        after = range(self._draft.syntax.find(";", at), left.tokens.stop)
        ends_a_loop = any(
            each.kind in (*LOOPS, "switch") and at in each.tokens and each in self.shared
            for each in left.walk()
            if each is not left or not isinstance(jump, ir.Continue)
        )
        is_together = self._draft.kernel.uniformity.control(jump) >= Scope.GROUP
        return (ends_a_loop or not self._tokens.isdisjoint(after)) and is_together

    def among(self, tokens: range) -> list[ir.Node]:
        """The meetings among some tokens."""
        return [node for node in self.nodes if self._draft.at(node) in tokens]

    def outer_statements(self, function: ir.Function) -> Iterator[Statement]:
        """The shared statements of a function, and those that stand directly in one."""
        return (
            each for each in self._draft.bodies[function].walk() if self.parent.get(each, each) in self.shared
        )

    def follows_an_exit(self, index: int) -> bool:
        """Whether some items may have jumped past this token by one of the `exits`."""
        return any(at < index < left.tokens.stop for at, left in self.exits.items())

    def require_agreement(self) -> None:
        """Raise `Refusal` unless all items go the same way through every shared statement."""
        draft, uniformity = self._draft, self._draft.kernel.uniformity
        outline = draft.kernel.outline
        for meeting in sorted(self.nodes, key=draft.at):
            inner = meeting
            for above in outline.ancestors(meeting):
                if isinstance(above, ir.Logical | ir.Conditional | ir.Sequenced) and (
                    isinstance(above, ir.Sequenced) or inner is not above.children()[0]
                ):
                    reason = "a barrier or a collective is reached from within `&&`, `||`, `?:` or `,`"
                    raise draft.refusal(
                        draft.at(meeting), "expression", reason, "give it a statement of its own"
                    )
                if uniformity.control(inner) < Scope.GROUP:
                    reason = "it cannot be shown that all work-items of a group get here together"
                    advice = (
                        "move it out of the branches and loops that depend on an id, and above such returns"
                    )
                    raise draft.refusal(draft.at(meeting), "divergence", reason, advice)
                if isinstance(above, ir.Function):
                    break
                inner = above
        for argument in uniformity.varying_arguments:
            reason = "work-items may give this call different arguments, where they must agree"
            raise draft.refusal(draft.at(argument.site.call), "divergence", reason)
        for at, left in self.exits.items():
            if self._may_meet_after(at, left):
                reason = "work-items take this jump one by one, and a barrier would follow for the others"
                raise draft.refusal(at, "jump", reason, "let the whole group leave by one statement")

    def _may_meet_after(self, at: int, left: Statement) -> bool:
        """Whether a work-item whose items have all taken an exit would still run into a meeting."""
        values = self._draft.values
        for each in (each for each in left.walk() if at in each.tokens and each in self.shared):
            later = (part for part in each.parts if part.tokens.start > at and part in self.shared)
            if each.kind in BLOCKS and any(later):
                return True
            loop = self.parent.get(each, each)
            is_left = loop.kind in LOOPS and (each is not left or values[at] == "break")
            if is_left and [values[index] for index in loop.test] not in (["0"], ["false"]):
                return True
        return False

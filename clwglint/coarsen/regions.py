"""Cuts the shared blocks into regions, and decides how each variable gets from one region to another."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import chain

from clwglint.coarsen.directives import end_of_directives, has_definitions
from clwglint.coarsen.draft import Draft
from clwglint.coarsen.meetings import Meetings
from clwglint.coarsen.singles import Singles
from clwglint.coarsen.syntax import BLOCKS, Statement
from clwglint.ir import nodes as ir
from clwglint.ir.types import Array, Struct


@dataclass(eq=False)
class Region:
    """Neighbouring statements of one block, none of which is shared."""

    block: Statement
    statements: list[Statement] = field(default_factory=list)

    @property
    def tokens(self) -> range:
        return range(self.statements[0].tokens.start, self.statements[-1].tokens.stop)


class Plan:
    """All that is decided about a draft before any text is written."""

    def __init__(self, draft: Draft, meetings: Meetings) -> None:
        self.draft = draft
        self.meetings = meetings
        self.singles = Singles(draft, self.meetings)
        self.layout: dict[Statement, list[Region | Statement]] = {}  # of each shared block
        self.hoisted: set[Statement] = set()  # of a region, but run once, before its loop
        self.region_at: dict[int, Region] = {}  # for each token that runs once for each item
        self.arrays: set[ir.Variable] = set()  # these get an element for each item
        self.recomputed: dict[ir.Variable, Statement] = {}  # these are declared again where they are used
        for function in self.meetings.cut:
            for block in self.meetings.outer_statements(function):
                if block.kind in BLOCKS and block in self.meetings.shared:
                    self._cut(block)
            self._place_variables(function)

    def regions(self, tokens: range) -> list[Region]:
        """The regions that have a loop, among some tokens and in order."""
        return list(dict.fromkeys(self.region_at[index] for index in tokens if index in self.region_at))

    def _cut(self, block: Statement) -> None:
        draft, pieces = self.draft, self.layout.setdefault(block, [])
        region: Region | None = None
        mentioned: set[str] = set()
        for statement in block.parts:
            is_empty = len(statement.tokens) == 1
            if statement in self.meetings.shared or statement.kind == "case" or (is_empty and not mentioned):
                pieces.append(statement)
                region, mentioned = None, set()
                continue
            roots = draft.roots_in(statement.tokens) if statement.kind == "simple" else []
            is_hoisted = statement.kind == "simple" and not is_empty and self._runs_once(roots)
            # What moves in front of the loop must not pass anything that gives its names another meaning.
            moved = {variable.name for variable in draft.declared_in(statement.tokens)} if roots else set()
            if is_hoisted and not moved:
                moved = self._names_set_by(statement, roots)
            if region is None or not mentioned.isdisjoint(moved) or self._follows_a_directive(statement):
                pieces.append(region := Region(block))
                mentioned = set()
            region.statements.append(statement)
            if is_hoisted:
                self.hoisted.add(statement)
            else:
                mentioned.update(draft.values[index] for index in statement.tokens)
                self.region_at.update(dict.fromkeys(statement.tokens, region))

    def _runs_once(self, roots: list[ir.Node]) -> bool:
        """True for declarations of types or of single variables, and for assignments to single ones."""
        has_effect = (isinstance(r, ir.Declare) or not self.singles.only_reads(r) for r in roots)
        return all(has_effect) and all(map(self.singles.holds, roots))

    def _names_set_by(self, statement: Statement, roots: list[ir.Node]) -> set[str]:
        draft = self.draft
        if not roots:
            return {
                draft.values[index]
                for index in statement.tokens
                if draft.expansion.tokens[index].type == "ID"
            }
        nodes = set(draft.nodes_in(statement.tokens))
        return {
            v.name for v, writes in draft.kernel.outline.assignments.items() if not nodes.isdisjoint(writes)
        }

    def _follows_a_directive(self, statement: Statement) -> bool:
        at = statement.tokens.start
        return bool(end_of_directives(self._text_within(range(at - 1, at + 1))))

    def _text_within(self, tokens: range) -> str:
        first, last = (self.draft.expansion.units[index] for index in (tokens[0], tokens[-1]))
        return first.source.text[first.end : last.start]

    def require_jumps_within_regions(self) -> None:
        """Raise `Refusal` for a `goto` or a `case` that would enter or leave the loop of a region."""
        draft = self.draft
        for function in self.meetings.cut:
            nodes = draft.nodes_in(draft.bodies[function].tokens)
            for case in (node for node in nodes if isinstance(node, ir.Case)):
                switch = draft.kernel.outline.parent[case]
                if self.region_at.get(draft.at(case)) is not self.region_at.get(draft.at(switch)):
                    reason = "this `case` is in an inner block of a `switch` that holds a barrier"
                    raise draft.refusal(draft.at(case), "jump", reason, "move it out of that block")
            labels = {node.name: draft.at(node) for node in nodes if isinstance(node, ir.Label)}
            for jump in (node for node in nodes if isinstance(node, ir.Goto)):
                region = self.region_at.get(draft.at(jump))
                if region is None or self.region_at.get(labels.get(jump.label, -1)) is not region:
                    reason = "this `goto` crosses a barrier, a directive, or a jump of the whole group"
                    raise draft.refusal(draft.at(jump), "jump", reason, "write it with `if` or a loop")

    def _place_variables(self, function: ir.Function) -> None:
        draft = self.draft
        self.arrays.update(each for each in function.parameters if each not in self.singles)
        declared = {
            variable: statement
            for statement in self.meetings.outer_statements(function)
            if statement.kind == "simple"
            for variable in draft.declared_in(statement.tokens)
            if variable not in self.singles
        }
        for variable, statement in declared.items():
            if self._can_be_recomputed(variable, statement, function):
                self.recomputed[variable] = statement
        for variable, statement in reversed(declared.items()):
            if variable in self.recomputed and not all(use in self.region_at for use in draft.uses[variable]):
                self._stop_recomputing(variable)
            if variable not in self.recomputed and self._outlives_its_region(variable, statement):
                self.arrays.add(variable)
        # A length such as `sizeof(other)` moves in front of the loop with its array.
        for variable, statement in reversed(declared.items()):
            if variable in self.arrays:
                front = range(
                    statement.tokens.start,
                    draft.syntax.find("=", statement.tokens.start, statement.tokens.stop),
                )
                for used in {draft.variable_at.get(index) for index in front} & declared.keys():
                    assert used
                    self._stop_recomputing(used)

    def _stop_recomputing(self, variable: ir.Variable) -> None:
        self.recomputed.pop(variable, None)
        self.arrays.add(variable)
        for other, statement in list(self.recomputed.items()):
            if other in self.recomputed and any(use in statement.tokens for use in self.draft.uses[variable]):
                self._stop_recomputing(other)

    def _outlives_its_region(self, variable: ir.Variable, statement: Statement) -> bool:
        home = self.region_at.get(statement.tokens.start)
        if home is None or any(self.region_at.get(use) is not home for use in self.draft.uses[variable]):
            return True
        return variable in self.draft.kernel.outline.addressed and self.layout[home.block][-1] is not home

    def _can_be_recomputed(self, variable: ir.Variable, statement: Statement, function: ir.Function) -> bool:
        """Whether a variable follows from ids and constant values, whose names mean the same everywhere."""
        draft, outline = self.draft, self.draft.kernel.outline
        first, *later = outline.assignments.get(variable, [None])
        if later or not isinstance(first, ir.Declare) or not first.initializer:
            return False
        if variable in outline.addressed or variable.name in draft.task.temporaries:
            return False
        if isinstance(variable.type, Array | Struct) or has_definitions(
            self._text_within(draft.bodies[function].tokens)
        ):
            return False
        own = list(chain(function.parameters, function.variables))
        for index in range(statement.tokens.start, statement.tokens.stop):
            used = variable if index == draft.at(variable) else draft.variable_at.get(index)
            is_member = draft.values[index - 1] in (".", "->")
            if not is_member and any(each.name == draft.values[index] and each is not used for each in own):
                return False
        for index in draft.tokens_of(first.initializer.span):
            if used := draft.variable_at.get(index):
                is_changed = any(isinstance(w, ir.Assign) for w in outline.assignments.get(used, ()))
                is_known = used in self.singles or used in self.recomputed or used not in own
                if is_changed or not is_known:
                    return False
        return self.singles.holds(first.initializer, frozenset(self.recomputed))

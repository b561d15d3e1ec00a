"""Writes the body of a function that is cut: shared statements as they stand, and a loop for each region."""

from __future__ import annotations

import re
from itertools import groupby

from clwglint.coarsen.collectives import collective_lines
from clwglint.coarsen.declarations import Declaration, parameters
from clwglint.coarsen.directives import end_of_directives
from clwglint.coarsen.editor import Editor
from clwglint.coarsen.expansion import LINE_COMMENT, trimmed, without_comments
from clwglint.coarsen.item_macros import ItemMacros
from clwglint.coarsen.meetings import ITEM_IDS
from clwglint.coarsen.regions import Plan, Region
from clwglint.coarsen.simplify import item_arguments
from clwglint.coarsen.syntax import Statement
from clwglint.coarsen.token_edits import TokenEdits
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Array, Type

# The comments that share a line with the end of a statement.
_TRAILING = re.compile(rf"(?:[ \t]*/\*(?:[^*]|\*(?!/))*\*/)*(?:[ \t]*{LINE_COMMENT})?[ \t]*(?=\n)")
_BLANK_LINES = re.compile(r"(?:\n[ \t]*(?=\n))*")


class BlockWriter:
    """Each statement is written with the comments above it and beside it, and starts with a line break."""

    def __init__(self, plan: Plan, editor: Editor, macros: ItemMacros, names: TokenEdits) -> None:
        self._plan, self._draft, self._editor = plan, plan.draft, editor
        self._macros, self._names = macros, names
        self._bare_end: int | None = None  # a comment after a body with no braces is its holder's to write
        self._written: dict[int, int] = {}  # how much of the text above a token stands before its region

    def body(self, function: ir.Function) -> str:
        """The text of a function's body, from brace to brace."""
        body, macros, lines = self._draft.bodies[function], self._macros, []
        if self._needs_first_item(body):
            lines.append(
                f"const int {macros.item} = 0;  // outside the loops all items agree, so the first decides"
            )
        for parameter, declaration in parameters(self._draft, function).items():
            if copy := self._names.copies.get(parameter):
                lines.append(declaration.writable(copy, f"[{macros.count}]") + ";")
                lines.append(f"{macros.each} {copy}[{macros.item}] = {parameter.name};")
        return self._block(body, self._editor.margin(self._draft.extent(function).start), lines)

    def _needs_first_item(self, body: Statement) -> bool:
        draft, plan = self._draft, self._plan
        calls = [n for n in plan.meetings.among(body.tokens) if isinstance(n, ir.Call | ir.BuiltinCall)]
        served = {draft.arguments(call)[at].start for call in calls for at in item_arguments(plan, call)}
        for statement in filter(self._names.returns_item_results, body.walk()):
            served.update(statement.tokens)  # it has a loop of its own
        words = {*ITEM_IDS, *(helper.name for helper in plan.meetings.told)}
        return any(
            draft.values[index] in words or draft.variable_at.get(index) in plan.arrays
            for index in body.tokens
            if "sizeof" in draft.values[index - 2 : index]
            or (index not in plan.region_at and index not in served)
        )

    def _gap(self, index: int) -> tuple[str, str]:
        """The text before a token: what belongs to the line of the token before, and the rest."""
        editor = self._editor
        text = editor.between(editor.before(index), editor.start(range(index, index + 1)))
        beside = _TRAILING.match(text)
        return (trimmed(beside[0]), text[beside.end() :]) if beside else ("", text)

    def _framed(self, tokens: range, newline: str, text: str) -> str:
        """Text in place of some statements, with their comments. With no text, only those are left."""
        above, beside = self._gap(tokens.start)[1], self._gap(tokens.stop)[0]
        above = above[self._written.get(tokens.start, 0) :]
        if not above.startswith("\n"):
            above = newline + above.lstrip()
        text = self._editor.with_comments(self._editor.start(tokens), self._editor.end(tokens), text, newline)
        if tokens.stop == self._bare_end:
            beside = ""
        return above + text + beside if text else trimmed(above + beside.lstrip())

    def _block(self, block: Statement, margin: str, first_lines: list[str]) -> str:
        """A shared block with its braces. `margin` is that of the statement that it belongs to."""
        editor, tokens, has_braces = self._editor, block.tokens, block.kind == "block"
        starts = [part.tokens.start for part in block.parts if part.kind not in ("case", "label")]
        inner = (
            editor.margin(starts[0]) if starts and "\n" in self._gap(starts[0])[1] else margin + editor.tab
        )
        newline, outer_end = "\n" + inner, self._bare_end
        self._bare_end = None if has_braces else tokens.stop
        if flag := self._names.flags.get(block):
            first_lines = [*first_lines, f"bool {flag}[{self._macros.count}] = {{false}};"]
        text = "".join(newline + line for line in first_lines)
        for piece in self._plan.layout[block]:
            if isinstance(piece, Region):
                text += self._region(piece, newline)
            elif len(piece.tokens) == 1 and "\n" not in self._gap(piece.tokens.start)[1]:
                text += self._framed(piece.tokens, "", ";")
            else:
                text += self._framed(piece.tokens, newline, self._shared(piece, newline))
        self._bare_end = outer_end
        if not has_braces:
            return f"{{{self._gap(tokens.start)[0]}{text}\n{margin}}}"
        opening = self._draft.syntax.find("{", tokens.start)
        closing = self._gap(tokens[-1])[1]
        closing = closing if closing.startswith("\n") else f"{trimmed(closing)}\n{margin}"
        return f"{editor.text(range(tokens.start, opening + 1))}{self._gap(opening + 1)[0]}{text}{closing}}}"

    def _shared(self, statement: Statement, newline: str) -> str:
        editor, tokens = self._editor, statement.tokens
        if statement.kind == "block":
            return self._block(statement, newline[1:], [])
        if not statement.parts:
            return self._meeting(statement, newline)
        text, done = "", tokens.start
        for body in statement.parts:
            text += self._gap_text(done, tokens) + editor.text(range(done, body.tokens.start))
            (first, *others), gap = body.parts or [body], "".join(self._gap(body.tokens.start))
            if body.kind == "block":
                text += gap + self._block(body, newline[1:], [])
            elif others or first not in self._plan.meetings.shared or self._names.returns_item_results(first):
                text += " " + self._block(body, newline[1:], [])
            else:
                text += gap + self._shared(first, "\n" + editor.margin(first.tokens.start))
            done = body.tokens.stop
        rest = range(done, tokens.stop)
        return text + (self._gap_text(done, tokens) + editor.text(rest) if rest else "")

    def _gap_text(self, index: int, statement: range) -> str:
        return "".join(self._gap(index)) if index > statement.start else ""

    def _meeting(self, statement: Statement, newline: str) -> str:
        """A shared statement that holds no other."""
        draft, editor, tokens = self._draft, self._editor, statement.tokens
        if statement.kind == "case":
            return editor.text(tokens) + ";"
        if self._names.returns_item_results(statement):
            return editor.text(tokens) + newline + "return;"
        roots = draft.roots_in(tokens)
        if not all(map(self._plan.singles.only_reads, roots)):
            reason = "this statement has a side effect beside its barrier, copy or collective"
            raise draft.refusal(
                tokens.start, "expression", reason, "give the side effect a statement of its own"
            )
        match roots:
            case [ir.Declare(variable=variable, initializer=call)] if variable in self._plan.arrays:
                declaration = Declaration(draft, variable, tokens[:-1])
                lines = [editor.text(declaration.initializer) + ";"]
                if isinstance(call, ir.BuiltinCall) and call.builtin.kind is Kind.COLLECTIVE:
                    arguments = list(map(editor.text, draft.arguments(call)))
                    lines = collective_lines(draft, self._macros, call, arguments, variable.name)
                elif not isinstance(call, ir.Call):
                    raise draft.refusal(tokens.start, "expression", "this use of an event is not understood")
                array = declaration.writable(variable.name, f"[{self._macros.count}]")
                return newline.join([f"{array};", *lines]).replace(newline + "\t", newline + editor.tab)
        return editor.text(tokens)

    def _region(self, region: Region, newline: str) -> str:
        """The directives above a region, what it declares or runs once, and then its loop."""
        draft, plan, editor = self._draft, self._plan, self._editor
        above = self._gap(region.tokens.start)[1]
        lead = _BLANK_LINES.match(above, end_of_directives(above))
        self._written[region.tokens.start] = written = lead.end() if lead else 0
        needed, front, loop = self._recomputed_in(region), above[:written], ""
        for is_plain, run in groupby(region.statements, self._is_plain):
            statements = list(run)
            if is_plain:
                tokens = range(statements[0].tokens.start, statements[-1].tokens.stop)
                loop += self._framed(
                    tokens, newline, editor.text(tokens) + ";" * (statements[-1].kind == "label")
                )
                continue
            for statement in statements:
                tokens = statement.tokens
                if statement in plan.hoisted:
                    front += self._framed(tokens, newline, editor.text(tokens))
                    continue
                (variable,) = draft.declared_in(tokens)
                if variable in plan.recomputed:
                    is_kept = variable in needed or not draft.uses[variable]
                    loop += self._framed(tokens, newline, editor.text(tokens) if is_kept else "")
                    continue
                declaration = Declaration(draft, variable, tokens[:-1])
                array = declaration.writable(variable.name, f"[{self._macros.count}]") + ";"
                if declaration.initializer:
                    front += newline + array
                    loop += self._framed(
                        tokens, newline, self._first_value(variable, declaration, region, newline)
                    )
                else:
                    front += self._framed(tokens, newline, array)
        if not without_comments(loop).strip():
            return front + loop
        blank = "\n" if loop.startswith("\n\n") else ""
        inner = self._loop_body(region, loop.removeprefix(blank), needed, newline)
        return f"{front}{blank}{newline}{self._macros.each} {{{editor.indented(inner)}{newline}}}"

    def _is_plain(self, statement: Statement) -> bool:
        plan = self._plan
        declared = self._draft.declared_in(statement.tokens) if statement.kind == "simple" else []
        return statement not in plan.hoisted and not any(
            v in plan.arrays or v in plan.recomputed for v in declared
        )

    def _recomputed_in(self, region: Region) -> list[ir.Variable]:
        """The recomputed variables that a region needs, in the order of their declarations."""
        draft, recomputed = self._draft, self._plan.recomputed
        idle = [statement for variable, statement in recomputed.items() if draft.uses[variable]]
        pending = [each for each in region.statements if each not in idle]
        for statement in pending:
            used = (draft.variable_at.get(index) for index in statement.tokens)
            pending += {recomputed[each] for each in used if each in recomputed}.difference(pending)
        return [variable for variable, statement in recomputed.items() if statement in pending]

    def _loop_body(self, region: Region, loop: str, needed: list[ir.Variable], newline: str) -> str:
        editor, names, item = self._editor, self._names, self._macros.item
        at, head, tail = region.tokens.start, "", ""
        for left, flag in names.flags.items():
            if at in left.tokens and any(
                to is left and jump < at for jump, to in self._plan.meetings.exits.items()
            ):
                head += f"{newline}if ({flag}[{item}]) continue;"
        for statement in map(self._plan.recomputed.__getitem__, needed):
            head += newline + editor.text(statement.tokens) if statement not in region.statements else ""
        for variable in names.aliased[region]:
            head += f"\n#define {variable.name} {names.element(variable)}  // for the macros that name it"
            tail += f"\n#undef {variable.name}"
        if label := names.labels.get(region):
            tail += f"{newline}{label}:;"
        return head + loop + tail

    def _first_value(
        self, variable: ir.Variable, declaration: Declaration, region: Region, newline: str
    ) -> str:
        """The statement that gives an item's element the value of the initialiser."""
        draft, editor = self._draft, self._editor
        element = variable.name if variable in self._names.aliased[region] else self._names.element(variable)
        value = editor.between(
            editor.before(declaration.initializer.start), editor.end(declaration.initializer)
        )
        if draft.values[declaration.initializer.start] != "{" and not isinstance(variable.type, Array):
            return f"{element} ={value};"
        initial, loops, indices = draft.fresh(f"{variable.name}_at_first"), "", ""
        type_: Type = variable.type
        while isinstance(type_, Array):
            at = draft.fresh("at")
            row = initial + "[0]" * indices.count("[")
            loops += f"for (size_t {at} = 0; {at} < sizeof({row}) / sizeof({row}[0]); {at}++)"
            loops += newline + editor.tab * (indices.count("[") + 1)
            indices, type_ = f"{indices}[{at}]", type_.element
        copy = f"{loops}{element}{indices} = {initial}{indices};"
        return f"{declaration.writable(initial)} ={value};{newline}{copy}"

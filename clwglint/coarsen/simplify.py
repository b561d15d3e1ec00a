"""Brings statements into the few forms that the writer handles. The kernel still runs at its old size.

Afterwards each call of a collective or of a cut helper is a statement, with a variable for each argument
that differs between items, and a shared loop or branch has nothing in its header that each item must run.
"""

from __future__ import annotations

from clwglint.coarsen.declarations import declare, parameters, result_type
from clwglint.coarsen.draft import Edit
from clwglint.coarsen.editor import Editor
from clwglint.coarsen.expansion import trimmed
from clwglint.coarsen.meetings import is_event
from clwglint.coarsen.regions import Plan
from clwglint.coarsen.syntax import LOOPS, Statement
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import VOID


def item_arguments(plan: Plan, call: ir.Call | ir.BuiltinCall) -> list[int]:
    """The positions of the arguments that are passed with an element for each item."""
    if isinstance(call, ir.BuiltinCall):
        return [0] if call.builtin.kind is Kind.COLLECTIVE else []
    return [at for at, each in enumerate(call.function.parameters) if each not in plan.singles]


def has_item_results(call: ir.Call | ir.BuiltinCall) -> bool:
    """Whether a meeting gives a result for each item."""
    return call.type is not VOID and not is_event(call.type)


class Simplifier:
    """Makes at most one change in each statement, so it is applied until its editor has no edits."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._draft = plan, plan.draft
        self.editor = Editor(plan.draft)
        for function in plan.meetings.cut:
            self._visit(plan.draft.bodies[function])

    def _visit(self, statement: Statement) -> None:
        is_shared = statement in self._plan.meetings.shared
        lines = self._split(statement) or (self._simplified(statement) if is_shared else None)
        if lines:
            self._replace(statement, lines)
        elif is_shared:
            for part in statement.parts:
                self._visit(part)

    def _simplified(self, statement: Statement) -> list[str] | None:
        if statement.kind in LOOPS:
            return (
                self._without_init(statement)
                or self._without_test(statement)
                or self._without_step(statement)
            )
        if statement.kind in ("if", "switch"):
            return self._with_test_before(statement)
        return self._with_call_before(statement) if statement.kind in ("simple", "return") else None

    def _replace(self, statement: Statement, lines: list[str]) -> None:
        """Put statements in place of one. The last keeps any `#pragma` that stands before it."""
        editor, tokens = self.editor, statement.tokens
        newline = "\n" + editor.margin(tokens.start)
        start, end = editor.start(tokens), editor.end(tokens)
        is_bare = self._plan.meetings.parent[statement].kind == "bare"
        needs_scope = statement.kind == "for" and len(lines) > 1 and self._has_rival_names(statement)
        gap = self._draft.text[editor.before(tokens.start) : start] if statement.kind in LOOPS else ""
        if "pragma" in gap.lower() or "unroll" in gap.lower():
            start -= len(gap.lstrip())
            lines = [*lines[:-1], gap.lstrip() + lines[-1]]
        text = editor.with_comments(start, end, newline.join(lines), newline)
        if (is_bare and len(lines) > 1) or needs_scope:
            above = editor.before(tokens.start)
            if is_bare and self._draft.text[above:start] == newline:
                start, text = above, " {" + newline + text + newline.removesuffix(editor.tab) + "}"
            else:
                text = "{" + editor.indented(newline + text) + newline + "}"
        editor.edits.append(Edit(start, end, text))

    def _has_rival_names(self, loop: Statement) -> bool:
        draft = self._draft
        names = {variable.name for variable in draft.declared_in(loop.init)}
        extent = draft.extent(draft.function_at(loop.tokens.start))
        return any(draft.values[index] in names for index in extent if index not in loop.tokens)

    def _split(self, statement: Statement) -> list[str] | None:
        """One declaration for each variable, unless all of them can stay together."""
        draft, plan, tokens = self._draft, self._plan, statement.tokens
        variables = draft.declared_in(tokens) if statement.kind == "simple" else []
        is_kept = all(v in plan.singles for v in variables) or not any(
            v in plan.singles or v in plan.arrays or v in plan.recomputed for v in variables
        )
        if len(variables) < 2 or (is_kept and statement not in plan.meetings.shared):
            return None
        front = range(tokens.start, draft.at(variables[0]))
        opening = next((i for i in draft.syntax.top_level(front) if self._opens_declarator(i)), front.stop)
        specifiers = draft.expansion.spelled(range(tokens.start, opening))
        if "{" in specifiers:
            reason = "this declaration defines a type and several variables, which must be parted"
            raise draft.refusal(tokens.start, "declaration", reason, "give the type a typedef")
        first, *others = draft.syntax.split(tokens[:-1])
        lines = [f"{self.editor.text(first)};"]
        for part in others:
            gap = draft.text[self.editor.before(part.start - 1) : self.editor.start(part)]
            if comment := trimmed(gap.replace(",", "", 1).lstrip()):
                lines[-1] += f"\n{comment}" if "#" in comment else f"  {comment}"
            lines.append(f"{specifiers} {self.editor.text(part)};")
        return lines

    def _opens_declarator(self, index: int) -> bool:
        values = self._draft.values
        return values[index] == "*" or (values[index] == "(" and values[index + 1] == "*")

    def _is_single(self, tokens: range) -> bool:
        return all(map(self._plan.singles.holds, self._draft.roots_in(tokens)))

    def _one_item_can_run(self, test: range) -> bool:
        only_reads = all(map(self._plan.singles.only_reads, self._draft.roots_in(test)))
        return self._is_single(test) or (only_reads and not self._plan.meetings.among(test))

    def _around(self, statement: Statement, tokens: range, text: str) -> str:
        """A statement with text in place of some of its tokens."""
        editor, whole = self.editor, statement.tokens
        before = editor.between(editor.start(whole), editor.start(tokens))
        return before + text + editor.between(editor.end(tokens), editor.end(whole))

    def _with_test_before(self, branch: Statement) -> list[str] | None:
        if self._one_item_can_run(branch.test):
            return None
        name, test = self._draft.fresh("taken"), self.editor.text(branch.test)
        if len(self._draft.syntax.split(branch.test)) > 1:
            test = f"({test})"
        (root,) = self._draft.roots_in(branch.test)
        type_ = str(root.type) if branch.kind == "switch" and isinstance(root, ir.Expr) else "bool"
        return [f"const {type_} {name} = {test};", self._around(branch, branch.test, name)]

    def _without_init(self, loop: Statement) -> list[str] | None:
        if self._is_single(loop.init):
            return None
        return [self.editor.text(loop.init) + ";", self._around(loop, loop.init, "")]

    def _without_test(self, loop: Statement) -> list[str] | None:
        if self._one_item_can_run(loop.test):
            return None
        leave = f"if (!({self.editor.text(loop.test)})) break;"
        if loop.kind == "do":
            return ["for (;;) " + self._body_between(loop, "", leave, loop.test)]
        header = f"for ({self.editor.text(loop.init)};; {self.editor.text(loop.step)}".rstrip()
        return [f"{header}) {self._body_between(loop, leave, '', loop.test)}"]

    def _without_step(self, loop: Statement) -> list[str] | None:
        if self._is_single(loop.step):
            return None
        text = self.editor.text
        header = f"for ({text(loop.init)}; {text(loop.test)};)"
        steps = " ".join(f"{text(part)};" for part in self._draft.syntax.split(loop.step))
        return [f"{header} {self._body_between(loop, '', steps, loop.step)}"]

    def _body_between(self, loop: Statement, first: str, last: str, moved: range) -> str:
        """A loop's body, with one statement before it or one after, which `continue` does not skip."""
        draft, (body,) = self._draft, loop.parts
        editor, margin = Editor(draft), "\n" + self.editor.margin(loop.tokens.start)
        node = next(
            n
            for n in draft.nodes_in(loop.tokens)
            if isinstance(n, ir.Loop) and draft.at(n) not in body.tokens
        )
        skips = [draft.at(jump) for jump in draft.kernel.outline.exits[node] if isinstance(jump, ir.Continue)]
        declared = {
            v.name for part in body.parts if part.kind == "simple" for v in draft.declared_in(part.tokens)
        }
        if last and skips:
            # A loop of one pass turns `continue` into a jump to its end. A `break` is handed on by a flag.
            leaves = [
                draft.at(jump) for jump in draft.kernel.outline.exits[node] if isinstance(jump, ir.Break)
            ]
            if leaves:
                flag = draft.fresh("leaving")
                editor.replace(
                    {**dict.fromkeys(leaves, f"{{ {flag} = true; break"), **{at + 1: "; }" for at in leaves}}
                )
                first, last = f"bool {flag} = false;", f"if ({flag}) break;{margin}{editor.tab}{last}"
            inner = margin + editor.tab + editor.indented(f"do {editor.text(body.tokens)} while (0);")
        elif body.kind == "block" and not (last and declared & {draft.values[index] for index in moved}):
            inner = editor.text(body.tokens)[1:-1].rstrip(" \t").removesuffix("\n")
            editor.text(body.tokens[1:-1])  # the braces must be written ones
        else:
            inner = margin + editor.tab + editor.indented(editor.text(body.tokens))
        self.editor.hidden |= editor.hidden
        first, last = (line and margin + editor.tab + line for line in (first, last))
        return f"{{{first}{inner}{last}{margin}}}"

    def _with_call_before(self, statement: Statement) -> list[str] | None:
        """Take one call out of a statement, or the arguments out of that call."""
        draft, plan = self._draft, self._plan
        calls = [n for n in plan.meetings.among(statement.tokens) if isinstance(n, ir.Call | ir.BuiltinCall)]
        for call in sorted(calls, key=lambda call: draft.tokens_of(call.span).stop):
            tokens = draft.tokens_of(call.span)
            if not isinstance(call, ir.Call) and call.builtin.kind is not Kind.COLLECTIVE:
                continue
            for variable in draft.declared_in(statement.tokens):
                if any(use in tokens for use in draft.uses[variable]):
                    reason = f"`{variable.name}` is passed to the call that gives it its first value"
                    raise draft.refusal(tokens.start, "declaration", reason, "declare it, and then assign it")
            loose = [at for at in item_arguments(plan, call) if not self._can_be_passed(call, at)]
            if loose:
                return self._with_arguments_before(statement, call, loose)
            declaration = draft.kernel.outline.parent[call]
            is_settled = isinstance(declaration, ir.Declare) and declaration.variable not in plan.singles
            if has_item_results(call) and not (is_settled and tokens.stop == statement.tokens[-1]):
                is_helper = isinstance(call, ir.Call)
                type_ = result_type(draft, call.function) if isinstance(call, ir.Call) else str(call.type)
                name = draft.fresh(f"{self._stem(call)}_result" if is_helper else self._stem(call))
                line = f"{declare(type_, name)} = {self.editor.text(tokens)};"
                return (
                    [line]
                    if tokens == statement.tokens[:-1]
                    else [line, self._around(statement, tokens, name)]
                )
        return None

    def _stem(self, call: ir.Call | ir.BuiltinCall) -> str:
        return self._draft.values[self._draft.at(call)].removeprefix("work_").replace("_coarse", "")

    def _can_be_passed(self, call: ir.Call | ir.BuiltinCall, position: int) -> bool:
        """Whether an argument is a variable whose array the callee can share."""
        draft, argument = self._draft, call.arguments[position]
        tokens, outline = draft.arguments(call)[position], draft.kernel.outline
        variable = draft.variable_at.get(tokens.start) if len(tokens) == 1 else None
        if variable is None or variable.name in draft.task.temporaries:
            return variable is not None
        if isinstance(call, ir.Call):
            parameter = call.function.parameters[position]
            if parameter in outline.assignments or parameter in outline.addressed:
                return False
        is_plain = isinstance(argument, ir.VarRef) and "volatile" not in variable.qualifiers
        is_writable = not variable.is_parameter or "const" not in variable.qualifiers
        return (
            is_plain and is_writable and variable in self._plan.arrays and variable not in outline.addressed
        )

    def _with_arguments_before(
        self, statement: Statement, call: ir.Call | ir.BuiltinCall, positions: list[int]
    ) -> list[str]:
        draft, editor, lines = self._draft, Editor(self._draft), []
        written = draft.arguments(call)
        for position in positions:
            if isinstance(call, ir.Call):
                parameter = call.function.parameters[position]
                name = draft.fresh(f"{self._stem(call)}_{parameter.name}")
                declaration = parameters(draft, call.function)[parameter].writable(name)
            else:
                name = draft.fresh("share")
                type_ = "int" if call.builtin.returns == "int" else str(call.arguments[0].type)
                declaration = f"{type_} {name}"
            draft.task.temporaries.add(name)
            tokens = written[position]
            lines.append(f"{declaration} = {editor.text(tokens)};")
            editor.edits.append(Edit(editor.start(tokens), editor.end(tokens), name))
        lines.append(editor.text(statement.tokens))
        self.editor.hidden |= editor.hidden
        return lines

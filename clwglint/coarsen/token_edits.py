"""The changes to single tokens: variables become elements, and heads, calls and jumps learn of items."""

from __future__ import annotations

import re
from collections import defaultdict

from clwglint.coarsen.declarations import RESTRICT, declare, parameters, result_tokens, result_type
from clwglint.coarsen.draft import Edit
from clwglint.coarsen.editor import Editor
from clwglint.coarsen.item_macros import ItemMacros
from clwglint.coarsen.meetings import CHANGED_SIZES, ITEM_IDS, is_event
from clwglint.coarsen.regions import Plan, Region
from clwglint.coarsen.simplify import item_arguments
from clwglint.coarsen.syntax import LOOPS, Statement
from clwglint.ir import nodes as ir
from clwglint.ir.types import VOID

_SIZE_ATTRIBUTES = ("reqd_work_group_size", "work_group_size_hint")


class TokenEdits:
    """Makes the changes in an editor, and keeps the names that the text around them must supply."""

    def __init__(self, plan: Plan, editor: Editor, macros: ItemMacros) -> None:
        self._plan, self._draft, self._editor, self._macros = plan, plan.draft, editor, macros
        self._changes: dict[int, str] = {}
        kernel = self._draft.kernel.function
        self.result = self._draft.fresh("result")
        # A kernel's parameter keeps its name and type, so its array needs another name.
        self.copies = {p: self._draft.fresh(f"{p.name}_of") for p in kernel.parameters if p in plan.arrays}
        self.flags: dict[Statement, str] = {}  # by body: the array that says which items have left it
        self.labels: dict[Region, str] = {}  # at the end of the loop's body
        self.aliased: dict[Region, list[ir.Variable]] = defaultdict(
            list
        )  # a macro of its name is the element
        self._change_variables()
        self._change_ids_and_calls()
        self._change_jumps()
        self._change_required_size(kernel)
        for helper in (*plan.meetings.cut, *plan.meetings.told):
            if helper is not kernel:
                self._change_head(helper)
        editor.replace(self._changes)

    def array(self, variable: ir.Variable) -> str:
        return self.copies.get(variable, variable.name)

    def element(self, variable: ir.Variable) -> str:
        return f"{self.array(variable)}[{self._macros.item}]"

    def _change_variables(self) -> None:
        draft, plan = self._draft, self._plan
        whole = {
            draft.arguments(call)[at].start
            for call in plan.meetings.nodes
            if isinstance(call, ir.Call | ir.BuiltinCall)
            for at in item_arguments(plan, call)
        }
        for variable in sorted(plan.arrays, key=draft.at):
            uses = draft.uses[variable]
            in_macros = {plan.region_at.get(use) for use in uses if draft.expansion.tokens[use].span.macro}
            aliased = [region for region in in_macros if region and self._can_alias(variable, region)]
            for region in aliased:
                self.aliased[region].append(variable)
            for use in uses:
                if use in whole:
                    self._changes.update({use: self.array(variable)} if variable in self.copies else {})
                elif plan.region_at.get(use) not in aliased:
                    self._changes[use] = self.element(variable)

    def _can_alias(self, variable: ir.Variable, region: Region) -> bool:
        """Whether a name means nothing else in a region, so that it can be a macro there."""
        draft, expansion, name = self._draft, self._draft.expansion, variable.name
        named = (i for i in region.tokens if draft.values[i] == name and i != draft.at(variable))
        pasting = expansion.pasting.intersection(expansion.units[index] for index in region.tokens)
        return (
            name not in expansion.macro_names
            and all(draft.variable_at.get(index) is variable for index in named)
            and not any(name in re.findall(r"\w+", unit.text) for unit in pasting)
        )

    def _append(self, opening: int, addition: str) -> None:
        """Add an argument or a parameter to a list in parentheses."""
        inside = self._draft.syntax.inside(opening)
        is_void = [self._draft.values[index] for index in inside] == ["void"]
        self._changes.update({inside.start: ""} if is_void else {})
        self._changes[inside.stop] = f"{', ' * (bool(inside) and not is_void)}{addition})"

    def _change_ids_and_calls(self) -> None:
        draft, plan, outline = self._draft, self._plan, self._draft.kernel.outline
        for call in draft.kernel.builtin_calls:
            is_macro = call.builtin.name in (*ITEM_IDS, *CHANGED_SIZES)
            if is_macro and draft.values[draft.at(call)] != call.builtin.name:
                raise draft.refusal(
                    draft.at(call), "expression", "the name of this function is in parentheses"
                )
            if is_macro and not all(map(plan.singles.only_reads, call.arguments)):
                reason = f"the argument of `{call.builtin.name}` has a side effect"
                raise draft.refusal(draft.at(call), "expression", reason, "compute it in a statement before")
        for helper in plan.meetings.told:
            for site in outline.callers[helper]:
                self._append(draft.at(site) + 1, self._macros.item)
        for node in plan.meetings.nodes:
            above = outline.parent[node]
            if isinstance(node, ir.Call) and isinstance(above, ir.Declare) and not is_event(node.type):
                self._append(draft.at(node) + 1, above.variable.name)

    def gives_item_results(self, function: ir.Function) -> bool:
        return function.return_type is not VOID and not is_event(function.return_type)

    def _change_head(self, helper: ir.Function) -> None:
        draft, count = self._draft, self._macros.count
        opening = draft.at(helper) + 1
        if helper in self._plan.meetings.told:
            self._append(opening, f"int {self._macros.item}")
            return
        for parameter, declaration in parameters(draft, helper).items():
            if parameter in self._plan.arrays:
                name, rest = f"{parameter.name}[{count}]", draft.values[declaration.decayed.stop]
                if declaration.decayed:
                    name = f"(*{name})" if rest == "[" else f"*{name}"
                self._changes.update({declaration.name: name, **dict.fromkeys(declaration.decayed, "")})
                self._changes.update({i: "" for i in declaration.front if draft.values[i] in RESTRICT})
        if self.gives_item_results(helper):
            self._append(opening, declare(result_type(draft, helper), f"{self.result}[{count}]"))
            *others, last = result_tokens(draft, helper)
            self._changes.update(
                {**dict.fromkeys(others, ""), last: "void" + " " * (draft.values[last] == "*")}
            )

    def _change_required_size(self, kernel: ir.Function) -> None:
        draft, editor = self._draft, self._editor
        size = ", ".join(map(str, self._macros.sizes.new))
        for tokens in draft.declarations_of(kernel.name):
            for index in range(tokens.start, draft.syntax.find("{", tokens.start, tokens.stop)):
                if draft.values[index].strip("_") in _SIZE_ATTRIBUTES:
                    inside = draft.syntax.inside(index + 1)
                    editor.edits.append(Edit(editor.start(inside), editor.end(inside), size))

    def _change_jumps(self) -> None:
        draft, plan, item = self._draft, self._plan, self._macros.item
        for at, left in sorted(plan.meetings.exits.items()):
            region, end = plan.region_at[at], draft.syntax.find(";", at)
            around = [each for top in region.statements for each in top.walk() if at in each.tokens]
            if plan.meetings.parent.get(left, left).kind == "switch":
                reason = "only some work-items take this `break`, out of a `switch` that holds a barrier"
                raise draft.refusal(at, "jump", reason, "use `if` and `else` for the rest of the case")
            steps = []
            if plan.regions(range(region.tokens.stop, left.tokens.stop)):
                word = "returned" if left not in plan.meetings.parent else "skipping"
                self.flags[left] = self.flags.get(left) or draft.fresh(word)
                steps.append(f"{self.flags[left]}[{item}] = true")
            if any(each.kind in LOOPS for each in around):
                self.labels[region] = self.labels.get(region) or draft.fresh("next_item")
                steps.append(f"goto {self.labels[region]}")
            elif around != region.statements[-1:] or end == at + 1:
                steps.append("continue")
            self._change_jump(at, end, steps, needs_braces=len(around) > 1 and around[-2].kind == "bare")
        for function in plan.meetings.cut:
            for statement in plan.meetings.outer_statements(function):
                if self.returns_item_results(statement):
                    self._changes[statement.tokens.start] = f"{self._macros.each} {self.result}[{item}] ="

    def returns_item_results(self, statement: Statement) -> bool:
        """Whether this is a `return` that all items take together, with a value for each."""
        if statement.kind != "return" or statement not in self._plan.meetings.shared:
            return False
        return self.gives_item_results(self._draft.function_at(statement.tokens.start))

    def _change_jump(self, at: int, end: int, steps: list[str], needs_braces: bool) -> None:
        has_value = end > at + 1
        opening, closing = ("{ ", " }") if needs_braces and len(steps) + has_value > 1 else ("", "")
        if has_value:
            is_stored = self.gives_item_results(self._draft.function_at(at))
            self._changes[at] = opening + f"{self.result}[{self._macros.item}] =" * is_stored
            ending = ";" + "".join(f" {step};" for step in steps) + closing
        else:
            self._changes[at], ending = opening + "; ".join(steps), ";" + closing
        self._changes.update({end: ending} if ending != ";" else {})
        if self._changes[at] == self._draft.values[at]:
            del self._changes[at]

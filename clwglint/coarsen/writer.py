"""Writes the coarsened file from a draft that needs no further simplifying."""

from __future__ import annotations

import re

from clwglint.coarsen.blocks import BlockWriter
from clwglint.coarsen.directives import guards
from clwglint.coarsen.draft import Edit
from clwglint.coarsen.editor import Editor
from clwglint.coarsen.expansion import without_comments
from clwglint.coarsen.helpers import line_above
from clwglint.coarsen.item_macros import ItemMacros
from clwglint.coarsen.regions import Plan
from clwglint.coarsen.token_edits import TokenEdits


def write(plan: Plan) -> Editor:
    """An editor that holds every edit, or else the places that must first be written out."""
    draft, editor, macros = plan.draft, Editor(plan.draft), ItemMacros(plan.draft)
    kernel, changed = draft.kernel.function, [*plan.meetings.cut, *plan.meetings.told]
    plan.require_jumps_within_regions()
    declarations = {tokens for each in changed for tokens in draft.declarations_of(each.name)}
    extents = {tokens: (editor.start(tokens), editor.end(tokens)) for tokens in sorted(declarations, key=min)}
    if editor.hidden:
        return editor
    for tokens in extents:
        if any(tokens.start < each.stop and each.start < tokens.stop for each in draft.expansion.id_macros):
            reason = (
                "a macro has the name of a work-item function here, as in a kernel that is coarsened already"
            )
            raise draft.refusal(tokens.start, "macro", reason, "coarsen the original kernel")
    names = TokenEdits(plan, editor, macros)
    editor.edits += guards(draft, list(extents.values()))
    writer = BlockWriter(plan, editor, macros, names)
    for function in plan.meetings.cut:
        tokens = draft.bodies[function].tokens
        editor.overwrite(editor.start(tokens), editor.end(tokens), writer.body(function))
    for helper in (each for each in changed if each is not kernel):
        head = editor.text(range(draft.extent(helper).start, draft.at(helper.body)))
        for tokens in draft.declarations_of(helper.name):
            if tokens != draft.extent(helper):
                editor.overwrite(*extents[tokens], editor.with_comments(*extents[tokens], head + ";", "\n"))
    if "reqd_work_group_size" not in kernel.attributes:
        start, size = extents[draft.extent(kernel)][0], ", ".join(map(str, macros.sizes.new))
        editor.edits.append(Edit(start, start, f"__attribute__((reqd_work_group_size({size})))\n"))
    _define_macros(editor, macros, list(extents))
    return editor


def _define_macros(editor: Editor, macros: ItemMacros, declarations: list[range]) -> None:
    """Define the macros before each run of changed functions, and remove them after it."""
    draft, runs = editor.draft, declarations[:1]
    for tokens in declarations[1:]:
        if (
            runs[-1].stop == tokens.start
            and "#" not in draft.text[editor.end(runs[-1]) : editor.start(tokens)]
        ):
            runs[-1] = range(runs[-1].start, tokens.stop)
        else:
            runs.append(tokens)
    before: list[Edit] = []
    for run in runs:
        start, end = line_above(editor, run), editor.end(run)
        words = {*draft.values[run.start : run.stop], *re.findall(r"\w+", without_comments(editor.text(run)))}
        definitions = macros.definitions(words)
        opening = macros.introduction(editor.tab) * (run is runs[0])
        if definitions:
            opening += "\n".join(definitions.values()) + "\n\n"
            closing = "".join(f"\n#undef {name}" for name in definitions)
            editor.edits.append(Edit(end, end, "\n" + closing + "\n" * (draft.text[end : end + 1] != "\n")))
        before.append(Edit(start, start, "\n" * (draft.text[start - 1 : start] not in "\n") + opening))
    editor.edits[:0] = before

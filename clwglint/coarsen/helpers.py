"""Gives the kernel a copy of each helper that must change and that other code may call."""

from __future__ import annotations

import re

from clwglint.coarsen.draft import Draft, Edit
from clwglint.coarsen.editor import Editor
from clwglint.coarsen.expansion import without_comments
from clwglint.coarsen.meetings import Meetings
from clwglint.ir import nodes as ir
from clwglint.source import Span


def copy_a_helper(draft: Draft, meetings: Meetings) -> Draft | None:
    """The draft with one more copy, or with what hid one written out. None if no copy is needed."""
    outline, changed = draft.kernel.outline, [*meetings.cut, *meetings.told]
    shared = [each for each in changed if each is not outline.kernel and not _is_own(draft, each, changed)]
    # Callers come first, since the calls in a helper that is shared must stay as they are.
    for helper in shared:
        if outline.enclosing(list(outline.callers[helper])).isdisjoint(shared):
            return _copy(draft, helper)
    return None


def _is_own(draft: Draft, helper: ir.Function, changed: list[ir.Function]) -> bool:
    """Whether nothing but the functions that change names a helper, not even an `#if` arm that is off."""
    units, declarations = draft.expansion.units, draft.declarations_of(helper.name)
    own = [*declarations, *map(draft.extent, changed)]
    definitions = [tokens for tokens in declarations if draft.values[tokens[-1]] == "}"]
    if helper.is_kernel or len(definitions) > 1:
        return False
    if any(units[index].source is not draft.source for tokens in declarations for index in tokens):
        return False
    named = [index for index, value in enumerate(draft.values) if value == helper.name]
    code = without_comments(draft.text)
    written = [match.start() for match in re.finditer(rf"\b{re.escape(helper.name)}\b", code)]
    return all(any(index in tokens for tokens in own) for index in named) and all(
        any(units[tokens[0]].start <= offset < units[tokens[-1]].end for tokens in own) for offset in written
    )


def _copy(draft: Draft, helper: ir.Function) -> Draft:
    editor, expansion, outline = Editor(draft), draft.expansion, draft.kernel.outline
    tokens, at = draft.extent(helper), draft.at(helper)
    if helper.is_kernel:
        reason = f"the kernel `{helper.name}` is called as a function, and uses ids or barriers"
        raise draft.refusal(at, "called kernel", reason, "move its body into a helper that both kernels call")
    first, named, last = (expansion.units[index] for index in (tokens[0], at, tokens[-1]))
    cuts = (tokens.start, at, at + 1, tokens.stop)
    editor.hidden.update(min(cut, tokens[-1]) for cut in cuts if not expansion.is_boundary(cut))
    editor.hidden.update(i for i in (tokens[0], tokens[-1]) if expansion.units[i].source is not named.source)
    name = draft.fresh(f"{helper.name}_coarse")
    editor.replace({draft.at(call): name for call in outline.callers[helper]})
    caller = min((draft.extent(outline.function_of(call)) for call in outline.callers[helper]), key=min)
    above = line_above(editor, caller)
    if editor.hidden:
        return editor.opened()

    text = named.source.text
    copy = text[first.start : named.start] + name + text[named.end : last.end]
    note = f"/* A copy of {helper.name} for the kernel {draft.task.kernel}. */\n"
    is_in_place = named.source is draft.source
    place, lead, tail = (last.end, "\n\n" + note, "") if is_in_place else (above, note, "\n\n")
    edits = [Edit(place, place, lead), Edit(place, place, copy, Span(named.source, first.start, last.end))]
    edits.append(Edit(place, place, tail))
    if place > above:
        head = [
            expansion.spelled(range(tokens.start, at)),
            name,
            expansion.spelled(range(at + 1, draft.at(helper.body))),
        ]
        edits.append(Edit(above, above, "{} {}{};\n\n".format(*head)))
    result = draft.edited([*editor.edits, *edits])
    expected = [name if index == at else draft.values[index] for index in tokens]
    if " ".join(expected) not in " ".join(result.values):
        # The macros that it uses differ there, so the copy must stand beside the original.
        editor = Editor(draft)
        editor.hidden.add(at)
        if is_in_place:
            raise draft.refusal(at, "macro", f"a copy of `{helper.name}` would be built with other macros")
        return editor.opened()
    return result


def line_above(editor: Editor, tokens: range) -> int:
    """The offset of a declaration at program scope, or of the comment that stands directly above it."""
    start, units = editor.start(tokens), editor.draft.expansion.units
    before = units[tokens.start - 1]
    floor = before.end if tokens.start and before.source is editor.draft.source else 0
    gap = editor.draft.text[floor:start]
    lead = r"(?m)(?:(?:^[ \t]*(?://[^\n]*|/\*(?:[^*]|\*(?!/))*\*/)[ \t]*\n)*(?:^[\w \t]*))?\Z"
    found = re.search(lead, "x" * bool(floor) + ";" * bool(floor) + gap)
    return start - len(found[0]) if found else start

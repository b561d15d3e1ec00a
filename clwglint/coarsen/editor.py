"""Cuts and changes a draft's written text, given positions among its tokens."""

from __future__ import annotations

import re
from collections.abc import Mapping

from clwglint.coarsen.draft import Draft, Edit
from clwglint.coarsen.expansion import comments
from clwglint.source import Span


class Editor:
    """Where a macro or a header hides a position, it is noted in `hidden`, and the result must be dropped.

    `opened` then gives a draft in which that place is written out, for the step to start again.
    """

    def __init__(self, draft: Draft) -> None:
        self.draft = draft
        self.edits: list[Edit] = []
        self.hidden: set[int] = set()
        self._expansion = draft.expansion
        first_line = re.search(r"\{[^\n]*\n+([ \t]+)\w", self._kernel_text())
        self.tab = first_line[1] if first_line else "    "  # one level of indentation

    def _kernel_text(self) -> str:
        unit = self._expansion.units[self.draft.at(self.draft.kernel.function)]
        return unit.source.text[unit.start :]

    def _unit(self, index: int, is_exposed: bool) -> Span:
        unit = self._expansion.units[index]
        if not is_exposed or unit.source is not self.draft.source:
            self.hidden.add(index)
        return unit

    def start(self, tokens: range) -> int:
        """The offset at which some tokens start."""
        return self._unit(tokens.start, self._expansion.is_boundary(tokens.start)).start

    def end(self, tokens: range) -> int:
        """The offset at which some tokens end."""
        return self._unit(tokens.stop - 1, self._expansion.is_boundary(tokens.stop)).end

    def before(self, index: int) -> int:
        """The offset at which the token before this one ends."""
        return self.end(range(index - 1, index))

    def between(self, start: int, end: int) -> str:
        """The text between two offsets, with the edits made that lie there."""
        pieces, text = [], self.draft.text
        for edit in sorted((e for e in self.edits if start <= e.start < end), key=lambda edit: edit[:2]):
            pieces += [text[start : edit.start], edit.text]
            start = edit.end
        return "".join(pieces) + text[start:end]

    def text(self, tokens: range) -> str:
        """The text of some tokens, with the comments between them and with the edits made."""
        return self.between(self.start(tokens), self.end(tokens)) if tokens else ""

    def margin(self, index: int) -> str:
        """The indentation of the line that holds a token."""
        unit = self._expansion.units[index]
        line = unit.source.lines[unit.source.position(unit.start)[0] - 1]
        return line[: len(line) - len(line.lstrip())]

    def indented(self, text: str) -> str:
        """The text with every line but the first one level deeper. Directives and continued lines stay."""
        return re.sub(r"(?<!\\)\n(?![\n#])", "\n" + self.tab, text)

    def with_comments(self, start: int, end: int, text: str, newline: str) -> str:
        """Text that takes the place of some other, below those of its comments that it has left out."""
        lost = [each for each in comments(self.draft.text[start:end]) if each.strip() not in text]
        return newline.join([*lost, text])

    def replace(self, changes: Mapping[int, str]) -> None:
        """Put text in place of each of some tokens. A macro's argument changes if all its copies do alike."""
        tokens, edits = self._expansion.tokens, set()
        for index, text in changes.items():
            unit, span = self._expansion.unit_around(index), tokens[index].span
            is_argument = (
                span.macro is None
                and self._expansion.units[index] not in self._expansion.pasting
                and all(changes.get(other) == text for other in unit if tokens[other].span == span)
            )
            whole = self._unit(index, is_argument or len(unit) == 1)
            start, end = (span if is_argument else whole)[1:3]
            if not text and self.draft.text[end : end + 1] == " ":
                end += 1
            edits.add(Edit(start, end, text))
        self.edits += edits

    def overwrite(self, start: int, end: int, text: str) -> None:
        """Put text between two offsets, in place of the edits there too."""
        self.edits = [*(edit for edit in self.edits if not start <= edit.start < end), Edit(start, end, text)]

    def opened(self) -> Draft:
        """The same tokens, with each macro in `hidden` expanded by one level and each header copied in."""
        draft, edits = self.draft, {}
        for index in sorted(self.hidden):
            unit = self._expansion.units[index]
            edit = self._expanded(index) if unit.source is draft.source else self._included(index)
            edits[edit.start] = edit
        result = draft.edited(edits.values())
        if result.values != draft.values or result.text == draft.text:
            pairs = enumerate(zip(draft.values, result.values, strict=False))
            differs = next((index for index, (old, new) in pairs if old != new), 0)
            culprit = min(self.hidden, key=lambda index: abs(index - differs))
            reason = (
                "the macro or header that makes this code must be written out, and that changes its meaning"
            )
            raise draft.refusal(culprit, "macro", reason, "write this code out in the kernel's own file")
        return result

    def _expanded(self, index: int) -> Edit:
        unit = self._expansion.units[index]
        text, margin = self._expansion.expanded_once(unit) or "", "\n" + self.margin(index)
        if ";" in text and "\n" in text and "*/" not in unit.text and "/*" not in unit.text:
            starts_line = unit.source.position(unit.start)[1] == len(margin)
            text = "\n" * (not starts_line) + f"/* {unit.text} */\n{text}"
        text = self.with_comments(unit.start, unit.end, text, "\n")
        return Edit(unit.start, unit.end, text.replace("\n", margin))

    def _included(self, index: int) -> Edit:
        for directive, header, tokens in self._expansion.includes:
            if index in tokens:
                text = re.sub(r"(?m)^[ \t]*#[ \t]*pragma[ \t]+once", lambda m: " " * len(m[0]), header.text)
                text = f"{text.rstrip()}\n// The end of what was `{directive.text}`."
                return Edit(directive.start, directive.end, text, Span(header, 0, len(header.text)))
        reason = "this code is in a file that the build options include"
        raise self.draft.refusal(index, "macro", reason, "run the command on that file")

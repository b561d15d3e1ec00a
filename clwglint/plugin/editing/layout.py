"""Where statements start and end in the text, and how the lines around them are laid out."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import TYPE_CHECKING

from clwglint.ir import nodes as ir
from clwglint.source import Source, Span

if TYPE_CHECKING:
    from clwglint.analysis.structure.outline import Outline

_COMMENT = r"//(?:\\\n|[^\n])*|/\*(?s:.*?)(?:\*/|\Z)"
_NOT_CODE = (
    rf"(?m)(?P<directive>^[ \t]*#(?:{_COMMENT}|\\\n|[^\n])*)|{_COMMENT}|\\\n"
    r"""|(?P<string>"(?:\\[\s\S]|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
)
_USUAL_STEP = "    "


@lru_cache(maxsize=4)
def _code_of(text: str) -> str:
    def blanked(match: re.Match[str]) -> str:
        return ("#" if match["directive"] else '"' if match["string"] else " ") * len(match[0])

    return re.sub(_NOT_CODE, blanked, text)


@lru_cache(maxsize=4)
def _conditionals_in(text: str) -> list[tuple[int, str]]:
    code, found = _code_of(text), re.finditer(r"(?m)^[ \t]*#[ \t]*(if|el|endif)", text)
    return [(match.start(), match[1]) for match in found if code[match.start()] == "#"]


class Layout:
    """The lines of a source. A comment or a backslash joins the lines that it spans into one."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.text = source.text
        self.code = _code_of(source.text)  # comments are spaces, directives all `#`, and strings all `"`

    def line_start(self, offset: int) -> int:
        return self.code.rfind("\n", 0, offset) + 1

    def line_end(self, offset: int) -> int:
        end = self.code.find("\n", offset)
        return len(self.code) if end < 0 else end

    def starts_line(self, offset: int) -> bool:
        return not self.code[self.line_start(offset) : offset].strip()

    def ends_line(self, offset: int) -> bool:
        return not self.code[offset : self.line_end(offset)].strip()

    def indent(self, offset: int) -> str:
        """The white space that starts the line."""
        line = self.text[self.line_start(offset) : self.line_end(offset)]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def step(self, offset: int) -> str:
        """One level of indentation, as the nearest block before this offset has it."""
        for opening in reversed(list(re.finditer(r"\{[ \t]*\n", self.code[:offset]))):
            outer, inner = self.indent(opening.start()), self.indent(self.next_code(opening.end()))
            if inner.startswith(outer) and inner != outer:
                return inner[len(outer) :]
        return self.indent(offset) or _USUAL_STEP

    def next_code(self, offset: int) -> int:
        """The first offset from this one on that is neither white space nor comment."""
        match = re.compile(r"\S").search(self.code, offset)
        return match.start() if match else len(self.code)

    def code_before(self, offset: int) -> int:
        """The end of the last code or directive before this offset."""
        return len(self.code[:offset].rstrip())

    def above_remarks(self, offset: int) -> int:
        """The start of a line, or of the comments and pragmas directly above it, which belong to it."""
        start = self.line_start(offset)
        while start:
            above = self.line_start(start - 1)
            text, code = self.text[above:start], self.code[above:start]
            if not (text.strip() and (not code.strip() or re.match(r"\s*#\s*pragma\b", text))):
                break
            start = above
        return start

    def arms_around(self, offset: int) -> set[int]:
        """The arms of conditionals that hold an offset, each known by where its directive starts."""
        arms: list[int] = []
        for start, word in self.conditionals(0, offset):
            arms[len(arms) - (word != "if") :] = [] if word == "endif" else [start]
        return set(arms)

    def conditionals(self, start: int, end: int) -> list[tuple[int, str]]:
        """The place and kind of each `#if`, `#else` and the like in a stretch."""
        return [(at, word) for at, word in _conditionals_in(self.text) if start <= at < end]

    def directives_above(self, offset: int) -> str:
        """The text between the last code and this offset."""
        return self.text[len(self.code[:offset].rstrip("# \t\n")) : offset]


def is_braced(node: ir.Node) -> bool:
    """Whether this is a block whose braces stand in the text, and not in a macro."""
    source, start, end, _ = node.span
    return type(node) is ir.Block and source.text[start : start + 1] + source.text[end - 1 : end] == "{}"


def statement_of(outline: Outline, node: ir.Node) -> ir.Stmt:
    """The innermost statement that is or holds a node, other than one in a loop's header."""
    for each in (node, *outline.ancestors(node)):
        above = outline.parent.get(each)
        is_part = isinstance(above, ir.Sequenced) or (type(above) is ir.Loop and above.body is not each)
        if isinstance(each, ir.Stmt) and not is_part:
            return each
    raise ValueError("the node is in no statement")


def start_of(outline: Outline, statement: ir.Stmt) -> int | None:
    """The offset of a statement's first word; None if it shares that with another, as in a macro."""
    above, layout = outline.parent[statement], Layout(statement.span.source)
    first = _first_span(statement)
    if first.source is not layout.source or layout.code[first.start : first.start + 1] in '"# ':
        return None
    if not isinstance(above, ir.Block):
        header_end = layout.code_before(first.start)
        if above.span.start == first.start or not _is_as_written(above, layout.source):
            return None
        return header_end - len("do") if first is not statement.span else first.start
    earlier = above.statements[: above.statements.index(statement)]
    if not _is_as_written(above, layout.source):
        return None
    least = above.span.start
    if earlier and earlier[-1].span.source is layout.source and type(earlier[-1]) is not ir.Label:
        if (end := end_of(earlier[-1])) is None or end > first.start:
            return None
        least = end
    # A type, an attribute or a macro for a pragma may come before the span.
    return layout.next_code(
        max(least, *(layout.code.rfind(mark, least, first.start) + 1 for mark in ";{}:#"))
    )


def end_of(statement: ir.Stmt) -> int | None:
    """The offset after a statement's last `;` or `}`; None if that is not where the statement ends."""
    source, _, end, macro = statement.span
    if isinstance(statement, ir.If) or (type(statement) is ir.Loop and statement.tests_first):
        last = statement.body if isinstance(statement, ir.Loop) else statement.otherwise or statement.then
        return end_of(last) if last.span.source is source else None
    layout = Layout(source)
    if isinstance(statement, ir.Block | ir.Switch) and not macro:
        return end
    rest = re.compile(r"[^,;{}#]*;" if type(statement) is ir.Declare else r"[\s)]*;").match(layout.code, end)
    if rest:
        return rest.end()
    return end if macro or type(statement) is ir.Unread else None


def _first_span(statement: ir.Stmt) -> Span:
    """The statement's own span, or for a `do` loop, whose span is its end, that of its body."""
    if type(statement) is ir.Loop and not statement.tests_first and not statement.span.macro:
        return _first_span(statement.body)
    return statement.span


def _is_as_written(node: ir.Node, source: Source) -> bool:
    return node.span.source is source and (
        type(node) is not ir.Block or not node.span.macro or is_braced(node)
    )

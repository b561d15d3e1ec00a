"""Finds suppression comments in kernels, in host programs and in the kernels that those embed.

clwglint: ignore[rule, ...] reason    this line; and the next line of code, if the comment stands alone
clwglint: ignore-kernel[rule, ...]    the function that the comment is in or above
clwglint: ignore-file[rule, ...]      the whole file
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from clwglint.driver.outcome import FunctionIndex
from clwglint.findings import Location
from clwglint.plugin.suppression import Scope, Suppression
from clwglint.settings.values import nearest
from clwglint.source import Source, Span

_MARK = "clwglint:"
_SCOPES: dict[str, Scope] = {"ignore": "line", "ignore-kernel": "kernel", "ignore-file": "file"}
_DIRECTIVE = r"clwglint:[ \t]*(?P<verb>[\w-]*)(?:[ \t]*\[(?P<rules>[^\[\]\n]*)\])?"
_CONDITION = r"(?m)^[ \t]*#[ \t]*(if|endif)"
_COMMENTS_AND_DIRECTIVES = r"(?:[ \t\\]*+\n?[ \t]*+(?://[^\n]*|#[^\n]*|/\*(?s:.*?)\*/))*+[ \t\\]*\n?"
# Only as much of each language's lexical rules as tells a comment from a string.
_C_TOKENS = r"""(?sx)
    (?P<comment> //(?:\\\n|[^\n])* | /\*.*?(?:\*/|\Z) )
  | R"(?P<tag>[^\s()\\"]{0,16})\( (?P<raw>.*?) (?:\)(?P=tag)"|\Z)
  | "(?:\\.|[^"\\\n])*"? | '(?:\\.[^'\n]{0,8}|[^'\\\n])'
"""
_PYTHON_TOKENS = r"""(?sx)
    (?P<comment> \#[^\n]* )
  | (?P<quotes>'{3}|"{3}) (?:\\.|[^\\])*? (?:(?P=quotes)|\Z)
  | "(?:\\.|[^"\\\n])*"? | '(?:\\.|[^'\\\n])*'?
"""


def find_suppressions(
    sources: Iterable[Source], functions: FunctionIndex, rules: Collection[str]
) -> list[Suppression]:
    """Every suppression in these sources, once each. `rules` are the names that are known."""
    found: dict[object, Suppression] = {}
    # Embedded kernels first: a comment in a raw string is seen from the host as well.
    for source in sorted(dict.fromkeys(sources), key=lambda source: source.host is None):
        if _MARK not in source.text:
            continue
        conditions = [] if source.is_python else [*re.finditer(_CONDITION, source.text)]
        for comment in _comments(source, 0, len(source.text)):
            for suppression in _read_comment(comment, functions, rules, conditions):
                found.setdefault(suppression.location.place, suppression)
    return list(found.values())


def _comments(source: Source, start: int, end: int) -> Iterator[Span]:
    is_python = source.is_python
    for token in re.compile(_PYTHON_TOKENS if is_python else _C_TOKENS).finditer(source.text, start, end):
        if token["comment"]:
            yield Span(source, *token.span())
        elif not is_python and token["raw"] and start == 0:
            # Kernel files are often wrapped in a raw string, to be included by the host program.
            yield from _comments(source, *token.span("raw"))


def _read_comment(
    comment: Span, functions: FunctionIndex, rules: Collection[str], conditions: list[re.Match[str]]
) -> Iterator[Suppression]:
    """The suppressions in one comment: one for each rule that it names."""
    source = comment.source
    for directive in re.compile(_DIRECTIVE).finditer(source.text, comment.start, comment.end):
        scope = _SCOPES.get(directive["verb"])
        whole = Span(source, *directive.span()).at()
        names = list(re.compile(r"[^\s,]+").finditer(source.text, *directive.span("rules")))
        if scope is None or not names:
            # Prose may mention the tool; only what looks like an attempt at a suppression is one.
            if directive["rules"] is not None or directive["verb"].startswith(("ignore", "disable")):
                yield Suppression("", "line", whole, range(0), is_known=False)
            continue
        lines, kernel = _covered_lines(scope, comment, whole, functions)
        depth = sum(1 if line[1] == "if" else -1 for line in conditions if line.start() < comment.start)
        others = (each for each in functions.named(kernel, whole.path) if each.first not in lines)
        namesakes = tuple(range(each.first, each.last + 1) for each in others if each.last not in lines)
        for name in names:
            rule, at = name[0], Span(source, *name.span()).at()
            suppression = Suppression(rule, scope, at, lines, kernel, namesakes, is_conditional=depth > 0)
            if rule not in rules:
                suppression = suppression._replace(is_known=False, suggestion=nearest(rule, rules))
            yield suppression


def _covered_lines(
    scope: Scope, comment: Span, at: Location, functions: FunctionIndex
) -> tuple[range, str | None]:
    """The lines that a suppression covers, as the user sees them, and its kernel."""
    source = comment.source
    if scope == "file":
        file = source.file_at(comment.start)
        start = source.host_files.index(file) if source.host_files else 0
        whole = Span(source, start, len(source.text)).at()
        return range(whole.line, whole.end_line + 1), None
    if scope == "kernel":
        function = functions.around_or_after(at)
        between = source.file_at(comment.start).lines[at.line : function.first - 1] if function else []
        # A closing brace ends a function that this build leaves out: the comment was meant for that.
        if function is None or any(
            line.lstrip(' \t"').startswith("}") or line.endswith("}") for line in between
        ):
            return range(0), None
        return range(min(at.line, function.first), function.last + 1), function.name
    before = source.text[source.text.rfind("\n", 0, comment.start) + 1 : comment.start]
    if before.strip():
        return range(at.line, at.line + 1), None
    return range(at.line, _next_code(comment).line + 1), None


def _next_code(comment: Span) -> Span:
    """The first code after a comment, past the comments and directives that directly follow it."""
    source = comment.source
    skipped = re.compile(_COMMENTS_AND_DIRECTIVES).match(source.text, comment.end)
    end = skipped.end() if skipped else comment.end
    return Span(source, end, end)

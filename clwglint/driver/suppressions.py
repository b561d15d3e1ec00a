"""Finds suppression comments in kernels, in host programs and in the kernels that those embed.

clwglint: ignore[rule, ...] reason    this line; and the next line of code, if the comment stands alone
clwglint: ignore-kernel[rule, ...]    the function that the comment is in or above
clwglint: ignore-file[rule, ...]      the whole file
"""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable, Iterator

from clwglint.driver.outcome import FunctionLines
from clwglint.findings import Location
from clwglint.plugin.suppression import Scope, Suppression
from clwglint.settings.values import nearest
from clwglint.source import Source, Span

_MARK = "clwglint:"
_SCOPES: dict[str, Scope] = {"ignore": "line", "ignore-kernel": "kernel", "ignore-file": "file"}
_DIRECTIVE = r"clwglint:[ \t]*(?P<verb>[\w-]*)(?:[ \t]*\[(?P<rules>[^\[\]\n]*)\])?"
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
    sources: Iterable[Source], functions: Collection[FunctionLines], rules: Collection[str]
) -> list[Suppression]:
    found: dict[object, Suppression] = {}
    for source in dict.fromkeys(sources):
        if _MARK not in source.text:
            continue
        for comment in _comments(source, 0, len(source.text)):
            for suppression in _read_comment(comment, functions, rules):
                found.setdefault(suppression.location.place, suppression)
    return list(found.values())


def _comments(source: Source, start: int, end: int) -> Iterator[Span]:
    is_python = source.host is None and source.path.lower().endswith(".py")
    for token in re.compile(_PYTHON_TOKENS if is_python else _C_TOKENS).finditer(source.text, start, end):
        if token["comment"]:
            yield Span(source, *token.span())
        elif not is_python and token["raw"] and start == 0:
            # Kernel files are often wrapped in a raw string, to be included by the host program.
            yield from _comments(source, *token.span("raw"))


def _read_comment(
    comment: Span, functions: Collection[FunctionLines], rules: Collection[str]
) -> Iterator[Suppression]:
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
        lines, kernel = _reach(scope, comment, whole, functions)
        for name in names:
            rule, at = name[0], Span(source, *name.span()).at()
            is_known = rule in rules
            yield Suppression(
                rule, scope, at, lines, kernel, is_known, None if is_known else nearest(rule, rules)
            )


def _reach(
    scope: Scope, comment: Span, at: Location, functions: Collection[FunctionLines]
) -> tuple[range, str | None]:
    """The lines that a suppression covers, as the user sees them, and its kernel."""
    source = comment.source
    if scope == "file":
        whole = Span(source, 0, len(source.text)).at()
        return range(whole.line, whole.end_line + 1), None
    if scope == "kernel":
        function = min((f for f in functions if f.path == at.path and f.last >= at.line), default=None)
        if function is None:
            return range(0), None
        return range(min(at.line, function.first), function.last + 1), function.name
    before = source.text[source.text.rfind("\n", 0, comment.start) + 1 : comment.start]
    if before.strip():
        return range(at.line, at.line + 1), None
    return range(at.line, _next_code(comment).line + 1), None


def _next_code(comment: Span) -> Span:
    """The first code after a comment, past the other comments that directly follow it."""
    source = comment.source
    gap = re.compile(r"(?:[ \t\\]*\n?[ \t]*(?://[^\n]*|\#(?![a-z])[^\n]*|/\*(?s:.*?)\*/))*[ \t\\]*\n?")
    skipped = gap.match(source.text, comment.end)
    end = skipped.end() if skipped else comment.end
    return Span(source, end, end)

"""Unsafe fixes that round a global size up in a host program."""

from __future__ import annotations

import re

from clwglint.findings import Fix
from clwglint.launch import Launch
from clwglint.plugin import KernelContext, Rule, replace_code
from clwglint.source import Span

_TITLE = "round the global size up"
_TERM = r"[\w.]+(?:->\w+|\[\w+\]|\([^()]*\))*|\([^()]*\)"


def division_rounded_up(rule: Rule, division: Span) -> Fix | None:
    """For `n / d`, the fix that makes it `(n + d - 1) / d`."""
    parts = re.fullmatch(rf"([^%?<>&|^]+?) ?(//?) ?({_TERM})", division.text)
    if parts is None or division.macro or _has_comment(division):
        return None
    dividend, operator, divisor = parts.groups()
    return rule.fix(_TITLE, replace_code(division, f"({dividend} + {divisor} - 1) {operator} {divisor}"))


def sizes_rounded_up(rule: Rule, kernel: KernelContext) -> Fix | None:
    """The fix for a global size that the host spells out, if the kernel tests its ids against a bound."""
    launch, local_size = kernel.launch, kernel.local_size
    global_size, written = launch.global_size, launch.global_size_span
    if launch.is_example or not (global_size and written and local_size):
        return None
    uniformity = KernelContext(kernel.file, kernel.function, Launch()).uniformity
    if not any(guard.is_bound for node in kernel.nodes for guard in uniformity.guards(node)):
        return None
    sizes = _sizes_in(written)
    if len(sizes) < len(global_size) or any(map(_has_comment, sizes)):
        return None
    changes = []
    for size, items, side in zip(sizes, global_size, local_size, strict=False):
        if items % side:
            term = size.text if re.fullmatch(_TERM, size.text) else f"({size.text})"
            operator = "//" if written.source.is_python else "/"
            rounded = f"({term} + {side - 1}) {operator} {side} * {side}"
            changes.append(replace_code(size, str(items + -items % side) if term.isdigit() else rounded))
    return rule.fix(_TITLE, *changes)


def _sizes_in(written: Span) -> list[Span]:
    """The expression for each dimension. A variable is followed to the last value that it was given."""
    source, start, end, _ = written
    text = source.text
    if name := re.fullmatch(r"&?(\w+)", written.text):
        given = rf"\b{name[1]}(?:\[\w*\])?\s*=(?!=)\s*|\bNDRange\s+{name[1]}\s*(?=[({{])"
        if not (starts := [match.end() for match in re.compile(given).finditer(text, 0, start)]):
            return []
        start, end = starts[-1], len(text)
    opening = re.compile(r"(?:(?:cl::)?NDRange\s*)?[(\[{]").match(text, start)
    depth, sizes, first = 0, [], opening.end() if opening else start
    for mark in re.compile(r"[][(){},;\n]").finditer(text, first, end):
        if not depth and mark[0] in (",)]}" if opening else ",;\n"):
            size = re.compile(r"\S(?:.*\S)?", re.S).search(text, first, mark.start())
            sizes += [Span(source, *size.span())] if size else []
            first = mark.end()
            if mark[0] != "," or not opening:
                return sizes
        depth += (mark[0] in "([{") - (mark[0] in ")]}")
    return []


def _has_comment(span: Span) -> bool:
    return bool(re.search("#" if span.source.is_python else r"//|/\*|#", span.text))

"""The preprocessor's directives within a function that is rewritten."""

from __future__ import annotations

import re
from collections.abc import Iterator

from clwglint.coarsen.draft import Draft, Edit
from clwglint.coarsen.expansion import without_comments

_LINE = r"(?:\\\n|[^\n])*"
# A conditional that only chooses a hint, which must stay with the loop after it.
_HINTS = re.compile(rf"#[ \t]*if{_LINE}(?:\s*#[ \t]*(?:pragma|el){_LINE})*\s*#[ \t]*endif")
_DIRECTIVE = re.compile(rf"\n[ \t]*#[ \t]*(?!pragma)\w{_LINE}")
_DEFINITION = re.compile(r"(?m)^[ \t]*#[ \t]*(?:define|undef|include)\b")
_ERROR = '#error "this branch was off when the kernel was coarsened: coarsen the original again"\n'


def end_of_directives(gap: str) -> int:
    """Where the last directive but a `#pragma` ends, in the text between two statements; 0 with none."""
    masked = _HINTS.sub(lambda hints: " " * len(hints[0]), without_comments(gap))
    return max((match.end() for match in _DIRECTIVE.finditer(masked)), default=0)


def has_definitions(text: str) -> bool:
    """Whether a macro may mean one thing at the start of some text and another at its end."""
    return bool(_DEFINITION.search(text))


def guards(draft: Draft, extents: list[tuple[int, int]]) -> Iterator[Edit]:
    """An `#error` in each arm within these offsets that was not read, and so is not rewritten."""
    for arms in draft.expansion.conditionals:
        is_inside = any(start < arm.start < end for start, end in extents for arm in arms)
        if not is_inside or _HINTS.match(draft.text, arms[0].start):
            continue
        *branches, last = arms
        yield from (Edit(arm.end, arm.end, _ERROR) for arm in branches if not arm.is_taken)
        if not last.is_taken and branches[-1].name != "else":
            line = draft.text.rfind("\n", 0, last.start) + 1
            yield Edit(line, line, "#else\n" + _ERROR)

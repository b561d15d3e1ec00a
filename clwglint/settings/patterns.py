"""Path patterns, in the syntax of .gitignore."""

from __future__ import annotations

import re
from collections.abc import Iterable

from pathspec import GitIgnoreSpec


def compile_patterns(lines: Iterable[str]) -> GitIgnoreSpec:
    return GitIgnoreSpec.from_lines(lines)


def is_valid_pattern(line: str) -> bool:
    try:
        compile_patterns([line])
    except (ValueError, re.error):
        return False
    return True

"""How much the front end reads before it gives up. Each limit is stated in docs/reading-kernels.md."""

from __future__ import annotations

import sys

from clwglint.ir.program import Gap
from clwglint.source import Span

MAX_TOKENS = 3_000_000  # read or made by macros, in one translation unit
MAX_NESTING = 5_000  # levels of the typed tree; each `else if`, and each term of a sum, is one
MAX_INCLUDE_DEPTH = 100
MAX_DERIVATIONS = 64  # stars or brackets in one declarator

# Parsing, lowering and the analyses all recurse over the tree, with several frames for each level.
_FRAMES_PER_LEVEL = 12


class LimitReached(Exception):
    def __init__(self, gap: Gap) -> None:
        self.gap = gap


def too_deep(span: Span) -> Gap:
    return Gap(
        span,
        f"the code nests more than {MAX_NESTING:,} levels deep",
        "split the expression or the chain of statements",
        whole=True,
    )


def allow_deep_trees() -> None:
    """Raise Python's recursion limit, for good, so that any tree within `MAX_NESTING` can be walked."""
    sys.setrecursionlimit(max(sys.getrecursionlimit(), MAX_NESTING * _FRAMES_PER_LEVEL))

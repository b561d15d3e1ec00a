"""How much the front end reads before it gives up. Each limit is stated in docs/reading-kernels.md."""

from __future__ import annotations

from clwglint.ir.program import Gap
from clwglint.source import Span

MAX_TOKENS = 3_000_000  # read or made by macros, in one translation unit
# Levels of the typed tree; each `else if`, and each term of a sum, is one. Everything recurses over the
# tree, and the recursion limit in driver/stack.py allows 20 frames for each level.
MAX_NESTING = 5_000
MAX_INCLUDE_DEPTH = 100
MAX_DERIVATIONS = 64  # stars or brackets in one declarator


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

"""How much the front end reads before it gives up. Each limit is stated in docs/reading-kernels.md."""

from __future__ import annotations

from clwglint.ir.program import Gap
from clwglint.source import Span

MAX_TOKENS = 1_000_000  # in one translation unit, once it has been preprocessed
MAX_WORK = 3_000_000  # tokens read or made on the way there
# Levels of the typed tree; each `else if`, and each term of a sum, is one. Everything recurses over the
# tree, and the recursion limit in driver/stack.py allows 20 frames for each level.
MAX_NESTING = 5_000
MAX_INCLUDE_DEPTH = 100
MAX_DERIVATIONS = 64  # stars or brackets in one declarator


class LimitReached(Exception):
    def __init__(self, gap: Gap) -> None:
        self.gap = gap


def too_large(span: Span, limit: int) -> Gap:
    culprit = f"the macro {span.macro}" if span.macro else "the file"
    return Gap(
        span,
        f"{culprit} expands past the limit of {limit:,} tokens",
        "look for a macro or an #include that multiplies without end, or split the file",
        whole=True,
    )


def too_deep(span: Span) -> Gap:
    return Gap(
        span,
        f"the code nests more than {MAX_NESTING:,} levels deep",
        "split the expression or the chain of statements",
        whole=True,
    )

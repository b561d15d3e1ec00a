"""How much the front end reads before it gives up. Each limit is stated in docs/reading-kernels.md."""

from __future__ import annotations

from clwglint.ir.nodes import Function
from clwglint.ir.program import Gap
from clwglint.source import Span

MAX_TOKENS = 1_000_000  # in one translation unit, once it has been preprocessed
MAX_WORK = 2_000_000  # tokens read or made on the way there
# Statements, operators and operands in a file's kernels. A helper counts once for each kernel that uses it,
# since it is analysed as often.
MAX_OPERATIONS = 200_000
MAX_KERNELS = 2_000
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


def too_much_code(kernel: Function, others: int, limit: str) -> Gap:
    subject = f"kernel {kernel.name} and {others:,} more were" if others else f"kernel {kernel.name} was"
    return Gap(
        kernel.span,
        f"{subject} not checked: the file goes past the limit of {limit}",
        "check one kernel at a time with --kernel, split the file, or write unrolled code as a loop",
        whole=True,
    )


def too_deep(span: Span) -> Gap:
    return Gap(
        span,
        f"the code nests more than {MAX_NESTING:,} levels deep",
        "split the expression or the chain of statements",
        whole=True,
    )

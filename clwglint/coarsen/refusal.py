"""The way in which every step declines to rewrite a kernel."""

from __future__ import annotations

from clwglint.source import Span


class Refusal(Exception):
    """The kernel cannot be rewritten with the same results."""

    def __init__(self, span: Span, kind: str, reason: str, advice: str = "") -> None:
        super().__init__(reason)
        self.span = span  # in the user's own files
        self.kind = kind  # a few words, such as "race"
        self.reason = reason
        self.advice = advice

"""Picks one way through the conditionals and loops of a template, and names what that leaves out.

The first arm of a conditional is read, unless that contradicts an earlier choice. A loop is read once.
"""

from __future__ import annotations

import re
from bisect import bisect_right
from dataclasses import dataclass

from clwglint.ir.program import CHECK_BUILT_SOURCE, Gap
from clwglint.source import Source, Span

_KERNEL = re.compile(r"\b(?:__kernel|KERNEL)\b|\bkernel\s+void\b|\$\{\s*kernel_\w+\s*\}\s*\{")
_BARRIER = re.compile(r"barrier\s*\(|BARRIER|SYNC")
_CODE = re.compile(r"[;=]|#\s*define")
_LOOPS = ("for", "while")
_DEFINITIONS = ("def", "macro")
_OPENERS = ("if", "doc", *_LOOPS, *_DEFINITIONS)
_CLOSERS = ("end", *(f"end{word}" for word in _OPENERS))
_ARMS = ("elif", "elseif", "else")
_INSERTIONS = ("include", "call")
_LITERALS = {"True": True, "true": True, "1": True, "False": False, "false": False, "0": False}
_READING = "of the ways in which this source may be put together, one was read"


@dataclass
class _Block:
    """A conditional, a loop or a definition that is still open."""

    keyword: str
    head: Span  # the markup that opens its current arm
    is_read: bool = True
    has_read_arm: bool = False
    is_ruled_out: bool = False  # the current arm is known not to be taken
    is_settled: bool = False  # an arm is known to be taken


def follow_control(source: Source, text: str, markup: re.Pattern[str]) -> tuple[str, list[Gap]]:
    """The text with its markup and its unread arms blanked, and at most one gap for each kernel."""
    follower = _Follower(source, text)
    for match in markup.finditer(text):
        follower.take(match)
    return follower.result()


class _Follower:
    def __init__(self, source: Source, text: str) -> None:
        self._source = source
        self._text = text
        self._open: list[_Block] = []
        self._unread_blocks = 0  # of those that are open
        self._pieces: list[str] = []
        self._done = 0
        self._choices: dict[str, bool] = {}
        self._compared: set[str] = set()  # what has been taken to equal something
        self._gaps: list[tuple[int, Gap]] = []  # each with how much it matters
        self._kernels = [match.start() for match in _KERNEL.finditer(text)]

    def take(self, match: re.Match[str]) -> None:
        """Follow one piece of markup."""
        written = match.groupdict().get("tag") or match["line"] or ""
        keyword, test = re.findall(r"(?s)[\s%]*(\w*)(.*)", written.replace("/%", "end"))[0]
        start = match.end() - len(match[0].lstrip())
        head = Span(self._source, start, match.end())
        self._copy(start)
        blank = _blank(head.source.text[start : match.end()])
        is_inserted = keyword in _INSERTIONS and not self._unread_blocks
        self._pieces.append(f"${keyword}{blank[len(keyword) + 1 :]}" if is_inserted else blank)
        self._done = match.end()
        if keyword in _OPENERS:
            self._open.append(_Block(keyword, head))
            self._start_arm(self._open[-1], test)
        elif self._open and keyword in (*_ARMS, *_CLOSERS):
            block = self._open[-1]
            self._end_arm(block, start)
            if keyword in _CLOSERS:
                self._open.pop()
            else:
                block.head = head
                self._start_arm(block, "True" if keyword == "else" else test)

    def result(self) -> tuple[str, list[Gap]]:
        self._copy(len(self._text))
        for block in reversed(self._open):
            self._end_arm(block, len(self._text))
        gravest: dict[int, Gap] = {}
        for _, gap in sorted(self._gaps, key=lambda pair: -pair[0]):
            gravest.setdefault(bisect_right(self._kernels, gap.span.start), gap)
        return "".join(self._pieces), [gravest[kernel] for kernel in sorted(gravest)]

    def _copy(self, end: int) -> None:
        code = self._text[self._done : end]
        self._pieces.append(_blank(code) if self._unread_blocks else code)

    def _start_arm(self, block: _Block, test: str) -> None:
        if self._unread_blocks or block.has_read_arm or block.keyword == "doc":
            block.is_read, block.is_ruled_out = False, block.is_settled or block.keyword == "doc"
        elif block.keyword in _DEFINITIONS:
            block.is_read = self._defines_kernel(block.head.end)
        elif block.keyword in _LOOPS:
            self._note(1, block.head, "this loop makes code, and only one pass of that was checked")
        else:
            condition, is_negated = _normal_form(test)
            is_known = condition in _LITERALS
            block.is_read = self._holds(condition, is_negated)
            block.is_ruled_out, block.is_settled = is_known and not block.is_read, is_known and block.is_read
            if not is_known:
                self._note(0, block.head, "this condition is not known, and only one outcome was checked")
        block.has_read_arm |= block.is_read
        self._unread_blocks += not block.is_read

    def _end_arm(self, block: _Block, end: int) -> None:
        self._unread_blocks -= not block.is_read
        if block.is_read or block.is_ruled_out or self._unread_blocks:
            return
        code = self._text[block.head.end : end]
        if _KERNEL.search(code):
            self._note(4, block.head, "the kernel in this part of the source was not checked", whole=True)
        elif _BARRIER.search(code):
            self._note(3, block.head, "this part of the source, with its barriers, was left out", whole=True)
        elif _CODE.search(code):
            self._note(2, block.head, "this part of the source was left out")

    def _defines_kernel(self, start: int) -> bool:
        """Whether the definition that starts here holds a kernel. Others are pieces of unknown place."""
        following = bisect_right(self._kernels, start - 1)
        if following == len(self._kernels):
            return False
        boundary = re.compile(r"</?%def\b|\{%[-+]?\s*(?:end)?macro\b")
        return not boundary.search(self._text, start, self._kernels[following])

    def _holds(self, condition: str, is_negated: bool) -> bool:
        """The outcome of a test: true, unless it is a constant or an earlier choice decides it."""
        if condition in _LITERALS:
            return _LITERALS[condition] != is_negated
        subject, equals, _ = condition.partition("==")
        if condition not in self._choices:
            self._choices[condition] = not is_negated and not (equals and subject in self._compared)
        if equals and self._choices[condition]:
            self._compared.add(subject)
        return self._choices[condition] != is_negated

    def _note(self, weight: int, span: Span, reason: str, *, whole: bool = False) -> None:
        self._gaps.append((weight, Gap(span, reason, CHECK_BUILT_SOURCE, whole, _READING)))


def _normal_form(test: str) -> tuple[str, bool]:
    """A condition without its spacing and its negation, and whether it had one."""
    test = test.strip().removesuffix(":").removesuffix(" then").strip()
    if test.startswith("(") and test.find(")") == len(test) - 1:
        test = test[1:-1]
    is_negated = False
    if not re.search(r"\b(?:and|or)\b|&&|\|\|", test):
        test, negations = re.subn(r"^(?:not\b|!)|(?<=\bis) not\b", "", test.strip())
        is_negated = (negations + test.count("!=")) % 2 == 1
        test = test.replace("!=", "==")
    return "".join(test.split()), is_negated


def _blank(text: str) -> str:
    return re.sub(r".", " ", text)

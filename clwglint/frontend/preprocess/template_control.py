"""Reads past the conditionals and loops of a template.

A *reading* gives each condition an outcome, and a few readings cover most arms. A loop is read once.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TypeAlias

from clwglint.frontend.limits import LimitReached, too_deep
from clwglint.ir.program import CHECK_BUILT_SOURCE, Gap
from clwglint.source import Source, Span

Choices: TypeAlias = Mapping[str, bool]

MOST_READINGS = 4
_MOST_CONDITIONS = 200  # that lead to one arm
_KERNEL = re.compile(r"\b(?:__kernel|KERNEL)\b|\bkernel\s+void\b|\$\{\s*kernel_\w+\s*\}\s*\{")
_BARRIER = re.compile(r"barrier\s*\(|BARRIER|SYNC")
_LOOPS = ("for", "while")
_DEFINITIONS = ("def", "macro")
_OPENERS = ("if", "doc", *_LOOPS, *_DEFINITIONS)
_CLOSERS = ("end", *(f"end{word}" for word in _OPENERS))
_INSERTIONS = ("include", "call")
_LITERALS = {"True": True, "true": True, "1": True, "False": False, "false": False, "0": False}


@dataclass(eq=False)
class _Part:
    """An arm of a conditional, the body of a loop or of a definition, or the whole text."""

    keyword: str
    head: Span  # the markup that opens it
    needs: Choices | None  # the outcomes that lead here; None if none do
    next_needs: Choices | None = None  # those that lead past it, to a later arm
    end: int = 0
    code: list[tuple[int, int]] = field(default_factory=list)  # its own text, outside inner parts

    def is_in(self, reading: Choices) -> bool:
        return self.needs is not None and self.needs.items() <= reading.items()


class Control:
    """The structure of one template. Making it may raise `LimitReached`."""

    def __init__(self, source: Source, text: str, markup: re.Pattern[str]) -> None:
        self._source = source
        self._text = text
        self._kernels = [match.start() for match in _KERNEL.finditer(text)]
        self._parts = [_Part("", Span(source, 0, 0), {}, end=len(text))]
        self._open = self._parts.copy()
        self._insertions: set[int] = set()  # where markup brings in text from elsewhere
        done = 0
        for match in markup.finditer(text):
            self._open[-1].code.append((done, match.start()))
            self._follow(match)
            done = match.end()
        self._open[-1].code.append((done, len(text)))
        self._drop_pieces()

    def readings(self) -> list[Choices]:
        """As few as cover the arms, up to the limit. The first takes the first arm wherever it can."""
        wanted = [part.needs for part in self._parts if part.needs and self._has_code(part)]
        readings: list[_Reading] = [_Reading()]
        for needs in wanted:
            if not any(reading.take(needs) for reading in readings) and len(readings) < MOST_READINGS:
                readings.append(_Reading())
                readings[-1].take(needs)
        for reading in readings[1:]:
            for needs in wanted:
                reading.take(needs)
        return [reading.choices for reading in readings]

    def text_under(self, reading: Choices) -> str:
        """The text with its markup and its other arms overwritten, so that they read as nothing."""
        pieces, done = [], 0
        for start, end in sorted(code for part in self._parts if part.is_in(reading) for code in part.code):
            pieces += [self._overwritten(done, start), self._text[start:end]]
            done = end
        return "".join([*pieces, self._overwritten(done, len(self._text))])

    def gaps(self, readings: list[Choices], *, names_conditions: bool) -> list[Gap]:
        """The gravest thing that these readings leave out of each kernel."""
        gravest: dict[int, Gap] = {}
        for _, gap in sorted(self._left_out(readings, names_conditions), key=lambda pair: -pair[0]):
            gravest.setdefault(bisect_right(self._kernels, gap.span.start), gap)
        return [gravest[kernel] for kernel in sorted(gravest)]

    def _left_out(self, readings: list[Choices], names_conditions: bool) -> Iterator[tuple[int, Gap]]:
        for part in filter(self._has_code, self._parts[1:]):
            own = "".join(self._text[start:end] for start, end in part.code)
            is_read = any(map(part.is_in, readings))
            if is_read and part.keyword in _LOOPS:
                weight, reason = 1, "this loop makes code, and only one pass of that was checked"
            elif is_read and part.needs and names_conditions:
                weight, reason = 0, "this condition is not known, and only one outcome was checked"
            elif is_read or (part.needs is None and part.keyword not in _DEFINITIONS):
                continue
            elif _KERNEL.search(own):
                weight, reason = 4, "the kernel in this part of the source was not checked"
            elif _BARRIER.search(own):
                weight, reason = 3, "this part of the source was left out, with its barriers"
            else:
                weight, reason = 2, "this part of the source was left out"
            guess = "the source is read without some of the code that is generated"
            yield weight, Gap(part.head, reason, CHECK_BUILT_SOURCE, weight > 2, guess)

    def _has_code(self, part: _Part) -> bool:
        return any(self._text[start:end].strip() for start, end in part.code)

    def _overwritten(self, start: int, end: int) -> str:
        """A continued line, which joins the text on its two sides, or a name for what is brought in."""
        if start in self._insertions:
            return " $include".ljust(end - start)[: end - start]
        return "\\".ljust(end - start - 1) + "\n" if end - start > 1 else " " * (end - start)

    def _follow(self, match: re.Match[str]) -> None:
        written = match.groupdict().get("tag") or match["line"] or ""
        keyword, test = re.findall(r"(?s)[\s%]*(\w*)(.*)", written.replace("/%", "end"))[0]
        head = Span(
            self._source, match.end() - len(match[0].lstrip()), match.start() + len(match[0].rstrip())
        )
        is_arm = keyword in ("elif", "elseif", "else")
        if keyword in _INSERTIONS:
            self._insertions.add(match.start())
        elif keyword in _OPENERS:
            self._begin(keyword, head, self._open[-1].needs, test)
        elif len(self._open) > 1 and (is_arm or keyword in _CLOSERS):
            closed = self._open.pop()
            closed.end = match.start()
            if is_arm:
                self._begin("if", head, closed.next_needs, "True" if keyword == "else" else test)

    def _begin(self, keyword: str, head: Span, before: Choices | None, test: str) -> None:
        part = _Part(keyword, head, None if keyword == "doc" else before, end=len(self._text))
        if keyword == "if" and before is not None:
            if len(before) > _MOST_CONDITIONS:
                raise LimitReached(too_deep(head))
            condition, holds = _normal_form(test)
            part.needs, part.next_needs = _and(before, condition, holds), _and(before, condition, not holds)
        self._parts.append(part)
        self._open.append(part)

    def _drop_pieces(self) -> None:
        """Leave out the definitions that hold no kernel. Where they are used, a placeholder stands."""
        dropped_until = 0
        for part in self._parts:
            has_kernel = bisect_left(self._kernels, part.head.end) < bisect_left(self._kernels, part.end)
            if part.keyword in _DEFINITIONS and not has_kernel:
                dropped_until = max(dropped_until, part.end)
            if part.head.start < dropped_until and part.keyword:
                part.needs = None


class _Reading:
    def __init__(self) -> None:
        self.choices: dict[str, bool] = {}
        self._equalities: dict[str, str] = {}  # by its left side, the one that holds

    def take(self, needs: Choices) -> bool:
        """Add these outcomes, if they agree with those so far. Returns whether they do."""
        equalities = {
            test.partition("==")[0]: test for test, holds in needs.items() if holds and "==" in test
        }
        if any(self.choices.get(test, holds) != holds for test, holds in needs.items()):
            return False
        if any(self._equalities.get(left, test) != test for left, test in equalities.items()):
            return False
        self.choices.update(needs)
        self._equalities.update(equalities)
        return True


def _and(before: Choices, condition: str, holds: bool) -> Choices | None:
    known = _LITERALS.get(condition, before.get(condition))
    return {**before, condition: holds} if known is None else before if known == holds else None


def _normal_form(test: str) -> tuple[str, bool]:
    """A condition with plain spacing and no negation, and the outcome of that which passes the test."""
    test = test.strip().removesuffix(":").removesuffix(" then").strip()
    if test.startswith("(") and test.find(")") == len(test) - 1:
        test = test[1:-1].strip()
    holds = True
    if not re.search(r"\b(?:and|or)\b|&&|\|\|", test):
        test, negations = re.subn(r"^(?:not\b|!)|(?<=\bis) not\b", "", test)
        holds = (negations + test.count("!=")) % 2 == 0
        test = test.replace("!=", "==").replace("==", " == ")
    return " ".join(test.split()), holds

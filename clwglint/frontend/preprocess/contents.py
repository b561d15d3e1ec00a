"""Tells what the passages of a text hold, by patterns, since code that is left out cannot be parsed."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from clwglint.frontend.preprocess.conditions import CONTINUING, OPENING
from clwglint.frontend.preprocess.directives import defined_name
from clwglint.frontend.tokens import COMMENT, QUOTED, Passage, Text
from clwglint.source import Span

_KEYWORD = r"\b(?:__)?kernel\b(?=\s+\w)"
_KERNEL = re.compile(rf"(?m){_KEYWORD}|^[ \t]*[A-Z_]*KERNEL[A-Z_]*\b(?=[^;{{}}=]{{0,300}}?\bvoid\b)")
_MARK = re.compile(
    r"(?:\b|^|(?=[$(){};]))(?:"  # this only rules out most places at little cost
    rf"(?P<kernel>{_KERNEL.pattern.removeprefix('(?m)')})|\b(?:extern|namespace)\b[\w\s]{{0,80}}\{{"
    r"|(?:(?<![\w$])(?P<name>[\w$]++)\s*+)?\(|[){};])",
    re.MULTILINE,
)
_BARRIER = re.compile(
    r"\b(?:barrier|async_work_group_\w+|wait_group_events|(?:work|sub)_group_\w+)\s*\("
    r"|\b(?=[A-Z_]*(?:BARRIER|(?<!A)SYNC))[A-Z_]+\b(?=\s*[;(])"
)
_DECLARED = r"\b(?:(?:__)?{}|{}(?:_[A-Z]+)?)\b[^;,=\[{{]{{0,200}}?(\w+)\s*(?=[\[;,=]|\)\s*[{{\[])"
_LOCAL = re.compile("(?=[_lL])" + _DECLARED.format("local", "LOCAL"))
_GLOBAL = re.compile("(?=[_gG])" + _DECLARED.format("global", "GLOBAL"))
_STORE = re.compile(
    r"\b(\w++)\s*(?:\[[^;=]{0,200}?\]|->\s*\w+)[\w.\s]{0,40}(?:[-+*/%&|^]?=(?!=)|\+\+|--)"
    r"|\*\s*(\w++)\s*[-+*/%&|^]?=(?!=)|\batom(?:ic)?_\w+\s*\([\s&(]*(\w+)"
)
_USE = re.compile(r"(\*\s*)?\b(\w++)(\s*(?:\[|->|\+|[-*/%&|^]?=))?")
_ONE_NAME = re.compile(r"\s*(?!void\b)([A-Za-z_]\w*)\s*\)")
_WORD = re.compile(r"\w+")


@dataclass(eq=False, repr=False)
class Head:
    """The start of a kernel's definition, from the keyword to the name."""

    passage: Passage
    start: int
    end: int
    name: str = ""
    body: int = 0  # where the opening brace stands

    @property
    def offsets(self) -> range:
        """Those in the source at which a macro may have put the kernel's name."""
        return range(self.passage.text.written_at(self.start), self.passage.text.written_at(self.body))

    @property
    def span(self) -> Span:
        text = self.passage.text
        return Span(text.source, text.written_at(self.start), text.written_at(self.end))


class Contents:
    def __init__(self, text: Text) -> None:
        self._text = text
        self._code = re.sub(f"{COMMENT}|{QUOTED}", lambda match: " " * len(match[0]), text.joined)
        self.heads: list[Head] = []
        self.functions: dict[Passage, set[str]] = {}  # those that each passage stands in, or starts
        self._with_barriers: set[str] = set()  # functions and macros
        self._with_kernels: set[str] = set()  # macros
        self._scan()

    def barriers(self, passage: Passage) -> int:
        """How many barriers a passage holds, itself or through a function or macro of this text."""
        words = _WORD.findall(self._code, passage.body, passage.end)[passage.directive is not None :]
        indirect = self._with_barriers.intersection(words) - self.functions[passage]
        return len(_BARRIER.findall(self._code, passage.body, passage.end)) or len(indirect)

    def accesses(self, passage: Passage) -> int:
        """How often a passage uses local memory, or a buffer that this text writes."""
        local, written = self._shared
        uses = _USE.findall(self._code, passage.body, passage.end)
        return sum(name in local or (name in written and bool(star or after)) for star, name, after in uses)

    def may_skip_barriers(self, passage: Passage) -> bool:
        """Whether a passage in a function with barriers has a jump, or the header of a branch."""
        if passage.directive is not None or self._with_barriers.isdisjoint(self.functions[passage]):
            return False
        code = self._code[passage.start : passage.end].rstrip()
        is_open = code.endswith(")") or code.count("{") > code.count("}")
        has_jump = re.search(r"\b(?:return|break|continue|goto)\b", code)
        return bool(has_jump or (is_open and re.search(r"\b(?:if|for|while)\b", code)))

    def makes_kernels(self, passage: Passage) -> bool:
        """Whether code uses a macro of this text that holds the keyword, or a macro that is used holds it."""
        if passage.directive is not None:
            return defined_name(passage) in self._with_kernels and self.is_used(defined_name(passage))
        return not self._with_kernels.isdisjoint(_WORD.findall(self._code, passage.start, passage.end))

    def is_used(self, macro: str) -> bool:
        return macro in self._words_of_code

    @cached_property
    def _words_of_code(self) -> set[str]:
        code = (passage for passage in self._text.passages if passage.directive is None)
        return {word for passage in code for word in _WORD.findall(self._code, passage.start, passage.end)}

    @cached_property
    def _shared(self) -> tuple[set[str], set[str]]:
        stored = {name for names in _STORE.findall(self._code) for name in names}
        return set(_LOCAL.findall(self._code)), stored.intersection(_GLOBAL.findall(self._code))

    def _scan(self) -> None:
        reader, depths = _FunctionReader(self._code), []
        for passage in self._text.passages:
            # The arms of a conditional may each open the same brace.
            if passage.directive in OPENING:
                depths.append(reader.depth)
            elif depths and passage.directive in CONTINUING:
                reader.depth = depths[-1]
            elif depths and passage.directive == "endif":
                depths.pop()
            self.functions[passage] = {reader.function} if reader.depth else set()
            if passage.directive is None:
                self.functions[passage].update(reader.read(passage))
            elif passage.directive == "define":
                if _BARRIER.search(self._code, passage.body, passage.end):
                    self._with_barriers.add(defined_name(passage))
                if re.compile(r"\b(?:__)?kernel\b").search(self._code, passage.body, passage.end):
                    self._with_kernels.add(defined_name(passage))
        self.heads = reader.heads
        self._with_barriers |= reader.with_barriers


class _FunctionReader:
    """Follows the brackets of the code, to tell which function it is in."""

    def __init__(self, code: str) -> None:
        self._code = code
        self._unfinished: list[Head] = []  # each arm of a conditional may have its own
        self._body = 0
        self.depth = 0
        self.function = ""
        self.heads: list[Head] = []
        self.with_barriers: set[str] = set()

    def read(self, passage: Passage) -> Iterable[str]:
        """Yield the functions that start in a passage."""
        for mark in _MARK.finditer(self._code, passage.start, passage.end):
            if mark["kernel"]:
                self.depth = 0
                start = mark.end() - len(mark[0].lstrip())
                self._unfinished.append(Head(passage, start, mark.end()))
            elif mark[0][-1] == "(":
                if not self.depth and mark["name"] and "attribute" not in mark["name"]:
                    self.function = self._function_name(mark)
                    self._name_the_head(passage, mark)
                    yield self.function
                self.depth += 1
            elif len(mark[0]) == 1:
                self._punctuate(mark)

    def _function_name(self, mark: re.Match[str]) -> str:
        """The name before a parenthesis; for `DECLARE(name)`, the one in it."""
        argument = _ONE_NAME.match(self._code, mark.end()) if mark["name"].isupper() else None
        return argument[1] if argument and self._unfinished else mark["name"]

    def _name_the_head(self, passage: Passage, mark: re.Match[str]) -> None:
        """The last name before the body counts, since a macro with arguments may come first."""
        if sum(not head.name for head in self._unfinished) > 1:  # arms that differ only in their attributes
            self._unfinished[-1].passage = passage
        for head in self._unfinished[-1:]:
            head.name, head.end = self.function, mark.end("name")

    def _punctuate(self, mark: re.Match[str]) -> None:
        if not self.depth and mark[0] in "{;":
            self.heads += (head for head in self._unfinished if head.name and mark[0] == "{")
            for head in self._unfinished:
                head.body = mark.start()
            self._unfinished, self._body = [], mark.end()
        elif self.depth == 1 and mark[0] == "}" and _BARRIER.search(self._code, self._body, mark.end()):
            self.with_barriers.add(self.function)
        self.depth = max(self.depth + (mark[0] == "{") - (mark[0] in ")}"), 0)


def may_hold_kernel(text: str) -> bool:
    return "__kernel" in text or any(re.search(rf"{word}\w*\s+void\b", text) for word in ("kernel", "KERNEL"))

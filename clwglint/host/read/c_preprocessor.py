"""Preprocesses a C or C++ host file, and maps the result back to where it was written.

Quoted headers are read if they are found; system headers never are. A name that no visible header
defines is undefined, except that an `#if` which hides all the OpenCL code of its group is entered.
"""

from __future__ import annotations

import os
import re
from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TypeAlias

from clwglint.host.detect import is_khronos_header
from clwglint.host.read import c_macros
from clwglint.host.read.c_macros import Macro, Macros, Token, read_arguments, read_definition, tokens
from clwglint.host.read.syntax import Range
from clwglint.source import Source, SourceError, Span, load_source

_NEXT_ITEM = re.compile(
    r"(?P<directive>^[ \t]*+\#)|(?=[\w/\"'.])"
    rf"(?:(?P<comment>{c_macros.COMMENT})|{c_macros.STRING}|{c_macros.CHARACTER}|{c_macros.NUMBER}"
    r"|(?P<name>\w+))",
    re.S | re.M,
)
_CONDITIONAL = re.compile(r"^[ \t]*#[ \t]*(if|el|endif)", re.M)
_OPENCL_WORK = re.compile(r"nqueueNDRangeKernel|EnqueueArgs|clCreateProgramWith|clCreateKernel|__kernel\s")
_BUILT_IN_TYPE = re.compile(r"u?(?:char|short|int|long)|float|double|unsigned|signed|bool|cl_\w+|\w+_t")
# `TIMER_START(t)` on a line of its own: an undefined macro that brings its own semicolon.
_BARE_MACRO = re.compile(r"^([ \t]*[A-Z][A-Z0-9_]+\([^;()\n\"]*\) *)\n(?=\s*+[\w}])", re.M)
# `new char *[n]`, which the parser refuses.
_NEW_POINTERS = re.compile(r"(new [\w :]{1,60})\*(?= *\[)")
_MOST_INNER_DIRECTIVES = 300
_MOST_HEADER_TEXT = 1_000_000


# Where a piece of the result was written, from start to end, and whether it stands there verbatim.
_Segment: TypeAlias = tuple[Source, int, int, bool]


@dataclass
class _Group:
    """One `#if` with its `#elif`s and `#else`."""

    active: bool
    decided: bool


class Preprocessor:
    """Preprocesses a file when it is made. `text` is the result."""

    def __init__(self, source: Source, include_dirs: Sequence[str], cplusplus: bool) -> None:
        self.headers: list[Source] = []
        self.dependencies: set[str] = set()
        self.included: set[str] = set()
        self._folders = [os.path.dirname(source.path), *include_dirs]
        self._macros = Macros(most_tokens=100_000 + len(source.text) // 2)
        self._pieces: list[str] = []
        self._length = 0
        self._starts = [0]
        self._segments: list[_Segment] = [(source, 0, 0, True)]
        self._seen = {os.path.realpath(source.path)}
        predefined = {"CL_VERSION_1_0": "1", "CL_VERSION_1_1": "1", "CL_VERSION_1_2": "1"}
        for name, value in (predefined | ({"__cplusplus": "201703"} if cplusplus else {})).items():
            self._macros.table[name] = Macro(None, (Token(value, source, 0, 0),))
        self._read(source)
        self.macro_names = self._macros.table.keys()
        self.text = _BARE_MACRO.sub(r"\1;", _NEW_POINTERS.sub(r"\1 ", "".join(self._pieces)))

    def locate(self, at: Range) -> Span:
        """The place in a file where a range of `text` was written."""
        source, start, end = self._place(at[0])
        last_source, _, last_end = self._place(max(at[0], at[1] - 1))
        return Span(source, start, last_end if last_source is source and last_end > start else end)

    def _place(self, offset: int) -> tuple[Source, int, int]:
        """The file, start and end of what the character at an offset of the result comes from."""
        index = bisect_right(self._starts, offset) - 1
        source, start, end, verbatim = self._segments[index]
        if verbatim:
            start = min(start + offset - self._starts[index], end - 1)
            end = start + 1
        return source, max(start, 0), min(max(end, 0), len(source.text))

    def _copy(self, source: Source, start: int, end: int) -> None:
        self._starts.append(self._length)
        self._segments.append((source, start, end, True))
        self._pieces.append(source.text[start:end] + " ")
        self._length += len(self._pieces[-1])

    def _read(self, source: Source) -> None:
        """Add a file to the result: copy its active text, expand its macros, and run its directives."""
        groups: list[_Group] = []
        copied = position = 0
        while match := _NEXT_ITEM.search(source.text, position):
            position, kind = match.end(), match.lastgroup
            active = not groups or groups[-1].active
            if kind == "name" and active and match[0] in self._macros.table:
                use = self._expand(Token(match[0], source, match.start(), position))
                if use:
                    self._copy(source, copied, match.start())
                    self._emit_tokens(use[0])
                    copied = position = use[1]
            elif kind in ("comment", "directive"):
                if active:
                    self._copy(source, copied, match.start())
                if kind == "directive":
                    line = list(tokens(source, position, one_line=True))
                    position = line[-1].end if line else len(source.text)
                    self._directive([token for token in line if token.text != "\n"], groups)
                copied = position
        if not groups or groups[-1].active:
            self._copy(source, copied, len(source.text))

    def _expand(self, name: Token) -> tuple[list[Token], int] | None:
        """The expansion of a macro's use, and the offset after it. None if it lacks its arguments."""
        macro = self._macros.resolve(name.text)
        if macro.parameters is None:
            return self._macros.replace(macro, name, []), name.end
        use = read_arguments(tokens(name.source, name.end), macro) if self._has_more(name) else None
        if use is None:
            return None
        return self._macros.replace(macro, name._replace(end=use[1].end), use[0]), use[1].end

    @staticmethod
    def _has_more(token: Token) -> bool:
        return next(tokens(token.source, token.end), None) is not None

    def _emit_tokens(self, line: Sequence[Token]) -> None:
        """Add an expansion to the result, less the parentheses that would look like a cast."""
        texts = ["", *[token.text for token in line], "", "", ""]
        for index, (text, source, start, end, _) in enumerate(line, 1):
            if text == "(" and texts[index + 2] == ")" and _looks_like_cast(*texts[index - 1 : index + 4]):
                texts[index] = texts[index + 2] = ""
            if not texts[index]:
                continue
            verbatim = len(text) == end - start or text[-1] == '"'
            segment = (source, start, end, verbatim)
            if verbatim or segment != self._segments[-1]:
                self._starts.append(self._length)
                self._segments.append(segment)
            self._pieces.append(text + " ")
            self._length += len(text) + 1

    def _directive(self, line: list[Token], groups: list[_Group]) -> None:
        word = line[0].text if line else ""
        active = not groups or groups[-1].active
        if word in ("if", "ifdef", "ifndef"):
            taken = active and self._test(line)
            groups.append(_Group(taken, taken or not active))
        elif word in ("elif", "else") and groups:
            group = groups[-1]
            group.active = not group.decided and (word == "else" or self._test(line))
            group.decided |= group.active
        elif word == "endif" and groups:
            groups.pop()
        elif active and len(line) > 1:
            if word == "define":
                self._macros.table[line[1].text] = read_definition(line[2:])
            elif word == "undef":
                self._macros.table.pop(line[1].text, None)
            elif word == "include":
                name = "".join(token.text for token in line[1:]).strip('"<>')
                self.included.add(name.rpartition("/")[2])
                if line[1].text.startswith('"'):
                    self._include(line[1].text.strip('"'), line[1].source)

    def _test(self, line: list[Token]) -> bool:
        """Whether to enter the arm of a conditional."""
        word, *rest = line
        if word.text in ("ifdef", "ifndef"):
            holds = bool(rest) and (rest[0].text in self._macros.table) == (word.text == "ifdef")
        else:
            holds = self._macros.holds(rest)
        names = {token.text for token in rest if token.text.isidentifier()} - {"defined"}
        if holds or all(name in self._macros.table for name in names):
            return holds
        return _guards_all_opencl(word)

    def _include(self, name: str, includer: Source) -> None:
        """Read a quoted header, if it is found. Each is read once, which also ends a cycle."""
        if "\0" in name:
            return
        for folder in (os.path.dirname(includer.path), *self._folders):
            path = os.path.normpath(os.path.join(folder, name))
            self.dependencies.add(path)
            if os.path.isfile(path):
                break
        else:
            return
        if os.path.realpath(path) in self._seen:
            return
        self._seen.add(os.path.realpath(path))
        try:
            header = load_source(path)
        except SourceError:
            return
        if is_khronos_header(path, header.text):
            return
        if sum(len(other.text) for other in (header, *self.headers)) <= _MOST_HEADER_TEXT:
            self.headers.append(header)
            self._read(header)


def _looks_like_cast(before: str, _opening: str, name: str, closing: str, after: str) -> bool:
    """Whether these tokens are like `(n) - 1`, which a parser that knows no types takes for a cast."""
    is_call = before in (")", "]", ">") or (before.isidentifier() and before != "return")
    return (
        closing == ")"
        and after in ("+", "-", "*", "&")
        and name.isidentifier()
        and not is_call
        and not _BUILT_IN_TYPE.fullmatch(name)
    )


def _guards_all_opencl(directive: Token) -> bool:
    """Whether the arm that starts here uses OpenCL, and the later arms of its group do not."""
    text, depth, arm_end = directive.source.text, 0, None
    for match in islice(_CONDITIONAL.finditer(text, directive.end), _MOST_INNER_DIRECTIVES):
        if depth == 0 and match[1] != "if":
            arm_end = arm_end or match.start()
            if match[1] == "endif":
                used_later = _OPENCL_WORK.search(text, arm_end, match.start())
                return not used_later and bool(_OPENCL_WORK.search(text, directive.end, arm_end))
        depth += (match[1] == "if") - (match[1] == "endif")
    return False

"""Source text to the tokens that the parser sees.

pcpp runs the directives: it keeps the stack of conditionals, and searches for headers. Its lexer, expander
and `#if` evaluator are replaced, as they lose columns, split numbers and take quadratic time. So pcpp is
handed one `_Word` for each passage of code, and three for each directive.
"""

from __future__ import annotations

import io
import json
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache, partial
from itertools import chain, count
from typing import NamedTuple, NoReturn

from clwglint.build import BuildOptions
from clwglint.frontend.libraries import pcpp
from clwglint.frontend.limits import MAX_INCLUDE_DEPTH, MAX_TOKENS, LimitReached, too_large
from clwglint.frontend.macros import Expander, Macro, parse_definition, pop_arguments
from clwglint.frontend.preprocess import conditions
from clwglint.frontend.preprocess.headers import cut, cut_main, folder_holding, read_header
from clwglint.frontend.preprocess.packing import Packing
from clwglint.frontend.preprocess.predefined import predefined_macros
from clwglint.frontend.preprocess.tested_macros import TestLog
from clwglint.frontend.tokens import NOWHERE, Passage, Text, Token, is_name, spell, tokenize
from clwglint.ir.builtins import find_builtin
from clwglint.ir.program import Gap, Problem, Program, Trouble
from clwglint.source import Source, SourceError, Span

_LONGEST_KEPT = 500_000  # in characters; the tokens of a longer source are not kept for its next build
_IGNORED_DIRECTIVES = ("", "pragma", "warning", "ident")
_FEATURE_TESTS = ("__has_builtin", "__has_attribute", "__has_feature", "__has_extension")
# What pcpp is told that a directive is. Every test goes through `evalexpr`.
_AS_SEEN_BY_PCPP = {
    **dict.fromkeys(conditions.OPENING, "if"),
    **dict.fromkeys(("elif", "elifdef", "elifndef"), "elif"),
    **dict.fromkeys(conditions.INCLUDING, "include"),
}


class _Word(NamedTuple):
    """A token as pcpp reads one. pcpp hands `source` back when it reports an error."""

    value: str
    source: Passage
    type: str = "word"
    lineno: int = 0


class Preprocessor(pcpp.Preprocessor):  # type: ignore[misc]
    """Reads one translation unit, and records its headers and its problems in the program."""

    # pcpp's constructor is not called: it spends milliseconds on building the lexer and the evaluator.
    t_WS = t_COMMENT = rewrite_paths = ()
    t_STRING = "word"
    debugout = passthru_includes = None
    auto_pragma_once_enabled = expand_filemacro = False

    def __init__(
        self,
        program: Program,
        build: BuildOptions,
        device_macros: Sequence[str] = (),
        main: Text | None = None,
    ) -> None:
        """`main` is the program's source, if that has been cut into passages already."""
        self._program = program
        self._build = build
        self._main = self._opened = main or cut_main(program.source)
        self._folder = os.path.dirname((program.source.host or program.source).path)
        self._output: list[Token] = []
        self._unfinished: list[Token] = []  # the use of a macro whose arguments go on past a directive
        self._packing = Packing()
        self._pack_pragma: list[Token] = []  # takes effect once the code before it has been expanded
        self._outcomes: dict[Passage, bool] = {}
        self._did_hold = False  # whether the latest line was a test that held
        self._log = TestLog(self._main)
        self._headers_read: list[Text] = []
        self._asked: set[str] = set()  # the operands of `defined` in the test being made
        self._line_shifts: dict[Source, int] = {}
        self._including = Span(program.source, 0, 0)
        self._enclosing = lru_cache(conditions.enclosing_branches)

        self.path = [*build.include_dirs, self._folder, ""]
        self.temp_path = [self._folder]
        self.include_once: dict[str, None] = {}
        self.include_times: list[object] = []
        self.include_depth = 0
        self.macros = _predefined(program.version) | self._computed_macros()
        self._expander = Expander(self.macros, self._report)
        self._apply_options(device_macros)

    def run(self) -> list[Token]:
        """Raises `LimitReached` if there are too many tokens."""
        for header in self._build.includes:
            # As for a compiler, the working directory is tried first.
            name = os.path.abspath(header) if os.path.exists(header) else header
            self._include(f'"{name}"', Span(self._program.source, 0, 0))
        self._opened = self._main
        list(self.parsegen("", None, os.path.abspath(self._program.source.path)))
        self._output += self._expander.expand(self._unfinished)
        if len(self._output) > MAX_TOKENS:
            raise LimitReached(too_large(self._output[MAX_TOKENS].span, MAX_TOKENS))
        self._program.token_count = self._expander.spent
        self._record_macros()
        return self._output

    def _record_macros(self) -> None:
        uses, names = self._expander.uses, {token.value for token in self._output if token.type == "ID"}
        self._program.names_looked_up = names.union(uses, self._log.names)
        if undefined := names & self._log.names:
            for token in self._output:
                if token.value in undefined:
                    uses[token.value].append(token.span)
        self._program.tested_macros = self._log.tested_macros(uses)

    @property
    def texts(self) -> list[Text]:
        """Those that have been read."""
        return [self._main, *self._headers_read]

    def removed_kernels(self) -> Gap | None:
        return conditions.removed_kernels(self._main, self._outcomes)

    def close(self) -> None:
        """Break the cycles that hold the tokens, which the garbage collector is slow to find."""
        if len(self._main.joined) > _LONGEST_KEPT:
            self._main.forget_tokens()
        self.macros.clear()
        self.__dict__.clear()

    def _report(self, span: Span, message: str, leads: Sequence[str] = ()) -> None:
        self._program.problems.append(Problem(Trouble.SYNTAX, span, message, tuple(leads)))

    def _apply_options(self, device_macros: Sequence[str]) -> None:
        for option in (*device_macros, *self._build.defines):
            try:
                self.macros.update([_option_macro(option)])
            except ValueError as error:
                self._report(Span(self._program.source, 0, 0), f"in -D {option}: {error}")
        for name, _, value in (option.partition("=") for option in self._build.assumed):
            self.macros[name] = Macro([], compute=partial(self._assumed_value, value))
        for name in self._build.undefines:
            self.macros.pop(name, None)

    # The steps of pcpp's directive loop

    def group_lines(self, text: str, path: str) -> Iterator[list[_Word]]:
        self._expander.spend(4 * len(self._opened.passages), self._including)
        self._program.gaps += self._opened.gaps
        if opener := self._opened.unclosed_comment:
            self._report(opener, "this comment is never closed, so it hides the rest of the file")
        return self._lines_to_follow(self._opened)

    def _lines_to_follow(self, text: Text) -> Iterator[list[_Word]]:
        """Leaves out the arms whose tests fail, which pcpp would go through line by line."""
        lines, arm_ends = _lines(text) if text is self._main else _header_lines(text)
        at = 0
        while at < len(lines):
            self._did_hold = False
            yield list(lines[at])  # pcpp empties the lines that it skips
            at = arm_ends[at] if at in arm_ends and not self._did_hold else at + 1

    def tokenstrip(self, words: list[_Word]) -> list[_Word]:
        return words

    def expand_macros(self, words: list[_Word]) -> tuple[()]:
        if tokens := list(chain.from_iterable([word.source.tokens for word in words])):
            self._expander.spend(len(tokens), tokens[0].span)
            tokens, self._unfinished = self._unfinished + tokens, []
            self._output += self._packing.mark(self._expander.expand(tokens, self._unfinished))
        if self._pack_pragma:
            self._packing.follow(self._pack_pragma)
            self._pack_pragma = []
        return ()

    def define(self, words: list[_Word]) -> None:
        passage = words[0].source
        try:
            name, macro = parse_definition(passage.tokens) if passage.text is self._main else _shared(passage)
        except ValueError as error:
            self._report(passage.span, str(error))
        else:
            self.macros[name] = macro

    def evalexpr(self, words: list[_Word]) -> tuple[bool, None]:
        test = words[0].source
        try:
            outcome = self._test(test)
        except ValueError as error:
            undefined = [name for name in conditions.tested_names([test]) if name not in self.macros]
            if undefined:
                self._program.problems += [Problem(Trouble.UNKNOWN_NAME, test.span, n) for n in undefined]
            else:
                self._report(test.span, f"cannot evaluate this #{test.directive}: {error}")
            outcome = False
        self._outcomes[test] = outcome or self._outcomes.get(test, False)
        self._did_hold = outcome
        return outcome, None

    def _test(self, test: Passage) -> bool:
        directive, tokens = test.directive or "", test.tokens
        if directive.endswith("def"):
            if not tokens or not is_name(tokens[0].value):
                raise ValueError("it needs the name of a macro")
            self._log_test(test, {tokens[0].value})
            return (tokens[0].value in self.macros) != directive.endswith("ndef")
        self.macros["defined"] = Macro([], compute=self._is_defined)
        in_code, self._expander.uses, self._asked = self._expander.uses, defaultdict(list), set()
        expanded = self._expander.expand(tokens)
        names = self._asked.union(self._expander.uses, (t.value for t in expanded if t.type == "ID"))
        self._expander.uses = in_code
        del self.macros["defined"]
        self._log_test(test, names - {"defined", "true", "false"})
        return conditions.holds(expanded)

    def _log_test(self, test: Passage, names: set[str]) -> None:
        self._log.record(test, names, {name for name in names if name not in self.macros})

    def on_directive_unknown(self, name: _Word, *_: object) -> bool | None:
        passage = name.source
        if name.value == "pragma" and passage.tokens and passage.tokens[0].value == "pack":
            self._pack_pragma = passage.tokens
            return None  # makes pcpp call `expand_macros`
        if name.value == "error":
            branch = self._enclosing(passage.text)[passage]
            tests = branch.tests if branch else []
            leads = tuple(n for n in conditions.tested_names(tests) if n not in self.macros)
            problem = Problem(Trouble.ERROR_DIRECTIVE, passage.span, spell(passage.tokens), leads)
            self._program.problems.append(problem)
        elif name.value == "line":
            if passage.tokens and (number := passage.tokens[0].value[:10]).isdecimal():
                self._line_shifts[passage.text.source] = int(number) - _line_of(passage.span) - 1
        elif name.value not in _IGNORED_DIRECTIVES:
            self._report(passage.span, f"#{name.value} is not a directive")
        return True

    def on_error(self, passage: Passage, line: int, message: str) -> None:
        lack = "#endif" if passage.directive in conditions.OPENING else "#if"
        self._report(passage.span, f"this #{passage.directive} has no {lack}")

    # Headers

    def include(self, words: list[_Word], line: list[_Word]) -> tuple[()]:
        passage = words[0].source
        written = self._header_name(passage.tokens)
        if written:
            first = len(self._headers_read)
            self._include(written, passage.span)
            self._log.included.setdefault(passage, self._headers_read[first:])
        elif passage.tokens and passage.tokens[0].type == "ID":
            self._program.problems.append(
                Problem(Trouble.UNKNOWN_NAME, passage.span, passage.tokens[0].value)
            )
        else:
            self._report(passage.span, '#include needs a name such as "file.h"')
        return ()

    def _header_name(self, tokens: list[Token]) -> str | None:
        """The name with its quotes or angle brackets."""
        if tokens and tokens[0].value != "<":
            tokens = self._expander.expand(tokens)
        if tokens and tokens[0].type == "STRING_LITERAL":
            return tokens[0].value
        name, bracket, _ = spell(tokens).partition(">")
        return name + bracket if bracket and name.startswith("<") else None

    def _include(self, written: str, span: Span) -> None:
        self._including = span
        self._expander.spend(100, span)  # so that headers that each include the next twice come to an end
        written = written.replace("\\", "/")
        values = [written] if written[0] == '"' else ["<", written[1:-1], ">"]
        try:
            list(super().include([_Word(value, None) for value in values], []))  # type: ignore[arg-type]
        except pcpp.OutputDirective:
            folder = folder_holding(written[1:-1], self.temp_path[0])
            leads = (self._shown(folder),) if folder else ()
            self._program.problems.append(Problem(Trouble.MISSING_HEADER, span, written[1:-1], leads))
        except SourceError as error:
            self._program.gaps.append(Gap(span, str(error), "include a file of source text", whole=True))

    def on_file_open(self, is_system: bool, path: str) -> io.StringIO:
        """Leaves the text for `group_lines`, which pcpp calls next."""
        self._program.dependencies.add(path)
        if os.path.isdir(path):
            raise IsADirectoryError(path)
        if self.include_depth >= MAX_INCLUDE_DEPTH:
            self.include_once[path] = None
            reason = f"#include nests more than {MAX_INCLUDE_DEPTH} deep"
            advice = "give the file that includes itself an include guard"
            self._program.gaps.append(Gap(self._including, reason, advice, whole=True))
            self._opened = cut(Source(path, ""))
        else:
            carried = self._program.source.carried.get(path)
            self._opened = cut(carried) if carried else read_header(self._shown(path))
            self._headers_read.append(self._opened)
            if self._opened.source not in self._program.headers:
                self._program.headers.append(self._opened.source)
        return io.StringIO()

    def on_include_not_found(self, *_: object) -> NoReturn:
        raise pcpp.OutputDirective(pcpp.Action.IgnoreAndRemove)

    def _shown(self, path: str) -> str:
        """A header's path is relative if that of the file is."""
        return path if os.path.isabs(self._folder) else os.path.relpath(path)

    # Macros whose value depends on where they stand

    def _computed_macros(self) -> dict[str, Macro]:
        counter = count()
        return {
            "__LINE__": Macro([], compute=self._line),
            "__FILE__": Macro([], compute=lambda name, _: json.dumps(name.span.source.path)),
            "__COUNTER__": Macro([], compute=lambda *_: str(next(counter))),
            "_Pragma": Macro([], {"text": 0}),
            "__has_include": Macro([], compute=self._has_include),
            **dict.fromkeys(_FEATURE_TESTS, Macro([], compute=_has_feature)),
        }

    def _line(self, name: Token, pending: list[Token]) -> str:
        return str(_line_of(name.span) + self._line_shifts.get(name.span.source, 0))

    def _assumed_value(self, value: str, name: Token, pending: list[Token]) -> str:
        return value if "defined" in self.macros else name.value  # `defined` is a macro only during a test

    def _is_defined(self, name: Token, pending: list[Token]) -> str:
        operand = _pop_operand(pending)
        self._asked.update(token.value for token in operand)
        return str(int(operand[0].value in self.macros)) if len(operand) == 1 else ""

    def _has_include(self, name: Token, pending: list[Token]) -> str:
        written = self._header_name(_pop_operand(pending)) or "<>"
        paths = [os.path.abspath(os.path.join(f, written[1:-1])) for f in self.temp_path + self.path]
        self._program.dependencies.update(paths)
        return str(int(any(path in self._program.source.carried or os.path.isfile(path) for path in paths)))


def _has_feature(name: Token, pending: list[Token]) -> str:
    feature = spell(_pop_operand(pending))
    return str(int(name.value == "__has_attribute" or find_builtin(feature) is not None))


def _pop_operand(pending: list[Token]) -> list[Token]:
    if pending and pending[-1].type != "LPAREN":
        return [pending.pop()]
    call = pop_arguments(pending, 1)
    return call[0][0] if call else []


def _line_of(span: Span) -> int:
    return span.source.position(span.start)[0]


def _lines(text: Text) -> tuple[list[list[_Word]], dict[int, int]]:
    """The words of each passage, and where the arm of each test ends."""
    lines = [[_Word(value, passage) for value in _spellings(passage)] for passage in text.passages]
    return lines, conditions.arm_ends(text)


_header_lines = lru_cache(maxsize=256)(_lines)


def _spellings(passage: Passage) -> Iterator[str]:
    if passage.directive is not None:
        yield "#"
        yield _AS_SEEN_BY_PCPP.get(passage.directive, passage.directive)
    # pcpp itself reads the operand of these two.
    is_read = passage.directive in ("undef", "pragma") and passage.tokens
    yield passage.tokens[0].value if is_read else ""


@lru_cache(maxsize=1 << 15)
def _shared(passage: Passage) -> tuple[str, Macro]:
    """A definition in a header, which many files may include."""
    return parse_definition(passage.tokens)


@lru_cache(maxsize=1 << 12)
def _option_macro(option: str) -> tuple[str, Macro]:
    name, equals, value = option.partition("=")
    return parse_definition(tokenize(f"{name} {value if equals else 1}", NOWHERE))


@lru_cache
def _predefined(version: int) -> dict[str, Macro]:
    return dict(map(_option_macro, predefined_macros(version)))

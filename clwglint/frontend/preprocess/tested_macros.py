"""Finds the macros that conditionals tested while they were undefined, and what each could change."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache

from clwglint.frontend.preprocess.conditions import CONTINUING, INCLUDING, OPENING
from clwglint.frontend.tokens import Passage, Text
from clwglint.ir.program import TestedMacro
from clwglint.source import Span


@dataclass(slots=True, eq=False, repr=False)
class _Conditional:
    """What the arms of one `#if` hold, at any depth."""

    defines: set[str] = field(default_factory=set)  # or undefines
    code: list[Span] = field(default_factory=list)
    includes: list[Passage] = field(default_factory=list)
    guard: str | None = None  # its macro, if it has the shape of an include guard


class TestLog:
    """The tests that the preprocessor made, in order."""

    def __init__(self, main: Text) -> None:
        self._main = main
        self._tests: list[tuple[Passage, set[str], set[str]]] = []
        self.names: set[str] = set()
        self.included: dict[Passage, list[Text]] = {}  # the headers that each #include read, at any depth

    def record(self, test: Passage, names: set[str], undefined: set[str]) -> None:
        self.names |= names
        self._tests.append((test, names, undefined))

    def tested_macros(self, uses: Mapping[str, Sequence[Span]]) -> list[TestedMacro]:
        """`uses` holds the places where each name stands in the code."""
        in_main = _conditionals(self._main) if self._tests else {}
        decided: dict[str, dict[_Conditional, None]] = defaultdict(dict)
        deciders: dict[str, set[str]] = defaultdict(set)  # by the macro whose definition they choose
        for test, names, undefined in self._tests:
            conditional = (in_main if test.text is self._main else _header_conditionals(test.text)).get(test)
            if conditional is None or (conditional.guard and conditional.guard not in uses):
                continue
            roots = undefined.union(*(deciders.get(name, ()) for name in names))
            for root in roots:
                decided[root][conditional] = None
            for name in self._with_headers(conditional).defines if roots else ():
                deciders[name] |= roots
        return [self._summary(name, conditionals, uses) for name, conditionals in decided.items()]

    def _with_headers(self, conditional: _Conditional) -> _Conditional:
        headers = {header for include in conditional.includes for header in self.included.get(include, ())}
        if not headers:
            return conditional
        defines = conditional.defines.union(*(_defined(header.passages) for header in headers))
        texts = [Span(header.source, 0, len(header.source.text)) for header in headers]
        return _Conditional(defines, conditional.code + texts)

    def _summary(
        self, name: str, conditionals: Iterable[_Conditional], uses: Mapping[str, Sequence[Span]]
    ) -> TestedMacro:
        whole = list(map(self._with_headers, conditionals))
        defines = frozenset().union(*(conditional.defines for conditional in whole))
        arms = tuple(span for conditional in whole for span in conditional.code)
        places = tuple(span for macro in sorted({name, *defines}) for span in uses.get(macro, ()))
        return TestedMacro(name, defines, arms, places)


def _conditionals(text: Text) -> dict[Passage, _Conditional]:
    """The conditional that each test of a text belongs to."""
    by_test: dict[Passage, _Conditional] = {}
    enclosing: list[_Conditional] = []
    passages = [passage for passage in text.passages if passage.directive is not None or passage.tokens]
    for index, passage in enumerate(passages):
        if passage.directive in OPENING:
            by_test[passage] = _Conditional(guard=_guard_name(passage, passages[index + 1 : index + 2]))
            enclosing.append(by_test[passage])
        elif not enclosing:
            continue
        elif passage.directive in CONTINUING:
            by_test[passage] = enclosing[-1]
            enclosing[-1].guard = None
        elif passage.directive == "endif":
            inner = enclosing.pop()
            if enclosing:
                enclosing[-1].defines |= inner.defines
                enclosing[-1].code += inner.code
                enclosing[-1].includes += inner.includes
        elif passage.directive is None:
            enclosing[-1].code.append(_code_span(passages, index))
        elif passage.directive in INCLUDING:
            enclosing[-1].includes.append(passage)
        else:
            enclosing[-1].defines.update(_defined([passage]))
    return by_test


_header_conditionals = lru_cache(maxsize=256)(_conditionals)


def _defined(passages: Iterable[Passage]) -> Iterator[str]:
    return (p.tokens[0].value for p in passages if p.directive in ("define", "undef") and p.tokens)


def _guard_name(test: Passage, following: list[Passage]) -> str | None:
    """The macro of `#ifndef X` or `#if !defined(X)`, if `#define X` follows at once."""
    words = [token.value for token in test.tokens if token.type not in ("LPAREN", "RPAREN")]
    is_negative = test.directive == "ifndef" or (len(words) == 3 and words[:2] == ["!", "defined"])
    if not words or not is_negative or not following or following[0].directive != "define":
        return None
    defined = [token.value for token in following[0].tokens]
    return words[-1] if defined in ([words[-1]], [words[-1], "1"]) else None


def _code_span(passages: list[Passage], index: int) -> Span:
    """Unfinished code, such as an attribute, reaches to the start of the code that completes it."""
    first, last = passages[index].tokens[0], passages[index].tokens[-1]
    if last.type not in ("SEMI", "RBRACE"):
        later = (passages[i] for i in range(index + 1, len(passages)))
        last = next((passage.tokens[0] for passage in later if passage.directive is None), last)
    return Span(first.span.source, first.span.start, last.span.end)

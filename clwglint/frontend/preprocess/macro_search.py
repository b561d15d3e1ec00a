"""Finds settings of the open macros under which the preprocessor takes, or avoids, given passages.

It evaluates conditions as the preprocessor does, except that an open macro may have any of a few values
that the conditions suggest. Each way that comes out is yielded in turn, the one with fewest changes first.
"""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import TypeAlias

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.limits import LimitReached
from clwglint.frontend.literals import read_character, read_number
from clwglint.frontend.macros import Expander
from clwglint.frontend.parse.cursor import Unreadable
from clwglint.frontend.parse.expressions import ExpressionParser
from clwglint.frontend.preprocess.arms import VERSION, Choice
from clwglint.frontend.preprocess.directives import Directives
from clwglint.frontend.preprocess.dry_run import DryRun, Position
from clwglint.frontend.preprocess.predefined import EXTENSIONS
from clwglint.frontend.tokens import Passage, Token, is_name
from clwglint.ir.folding import COMPARISONS, fold_binary, fold_unary
from clwglint.ir.types import LONG

_MOST_STEPS = 3_000  # for one search
# Macros that mean another compiler, a tool, or a build for debugging.
_NOT_FOR_A_DEVICE = re.compile(
    r"(?i)cplusplus|cuda|nvcc|nvrtc|sycl|eclipse|cdt_parser|intellisense|doxygen|debug|emulat|^__has_"
    r"|(?:^|_)(?:hip|hipcc|hcc|metal|glsl|hlsl|vulkan|ispc|msc|win32|win64|gnuc|stdc|openmp|dbg)(?:_|$)"
    r"|(?:^|_)host(?:_code|_only|_side|_build|_compiler?)?_*$"
)


# By macro, its choice, or None if it must stay as it is; and by test, its outcome.
State: TypeAlias = Mapping[str | Passage, Choice | bool | None]
Goal: TypeAlias = tuple[Passage, bool]  # a passage, and whether it is to be taken
_Values: TypeAlias = Iterator[tuple[int, State]]
_TRUTH = (Choice(1), Choice(0))


class _OutOfSteps(Exception):
    pass


def choices(state: State) -> dict[str, Choice]:
    """The macros that a state changes."""
    return {name: how for name, how in state.items() if isinstance(name, str) and isinstance(how, Choice)}


class MacroSearch:
    def __init__(
        self, directives: Directives, base: DryRun, fixed: Collection[str], has_devices: bool
    ) -> None:
        """The `fixed` macros are not open; nor, with `has_devices`, are those that a compiler owns."""
        self._directives = directives
        self._base = base
        self._fixed = fixed
        self._has_devices = has_devices
        self._expander = Expander(base.function_macros, lambda *_: None)
        self._trees: dict[object, c_ast.Node | None] = {}
        self._open: dict[str, bool] = {}
        self._later_tries: dict[str, list[Choice]] = {}  # by macro, from tests after the one that chose it
        self._steps_left = 0
        self._allows_sizes = False
        self.steps = 0  # of all the searches
        self.was_thorough = True  # the last search would have found a way, had there been one

    def find(self, goals: Sequence[Goal], state: State, *, sizes: bool) -> State | None:
        """The first way to meet all the goals that agrees with `state`. With `sizes`, it may choose one."""
        found = None
        for self._allows_sizes in (False, True) if sizes else (False,):
            self._steps_left, self.was_thorough, self._later_tries = _MOST_STEPS, True, {}
            try:
                found = next(self._meet(goals, state), None)
            except (_OutOfSteps, RecursionError):
                self.was_thorough = False
            self.steps += _MOST_STEPS - self._steps_left
            if found is not None:
                break
        return found

    def _meet(self, goals: Sequence[Goal], state: State) -> Iterator[State]:
        if not goals:
            yield state
            return
        passage, is_taken = goals[0]
        path = self._path(passage)
        for met in self._follow(path, state) if is_taken else self._leave(path, state):
            yield from self._meet(goals[1:], met)

    def _follow(self, path: Sequence[Goal], state: State) -> Iterator[State]:
        if not path:
            yield state
            return
        for outcome, tested in self._outcomes(path[0][0], state):
            if outcome == path[0][1]:
                yield from self._follow(path[1:], tested)

    def _leave(self, path: Sequence[Goal], state: State) -> Iterator[State]:
        for outcome, tested in self._outcomes(path[0][0], state) if path else ():
            if outcome == path[0][1]:
                yield from self._leave(path[1:], tested)
            else:
                yield tested

    def _outcomes(self, test: Passage, state: State) -> Iterator[tuple[bool, State]]:
        self._step()
        if test in state:
            yield bool(state[test]), state
            return
        at, directive = self._directives.position(test), test.directive or ""
        if directive.endswith("def") and test.tokens:
            values = self._is_defined(test.tokens[0].value, at, state)
        else:
            values = self._values(self._tree(test, test.tokens), at, state, _TRUTH)
        for value, tested in values:
            outcome = bool(value) != directive.endswith("ndef")
            yield outcome, {**tested, test: outcome}

    def _path(self, passage: Passage) -> list[Goal]:
        path = self._directives.path(passage)
        self._step(len(path))
        return path

    def _step(self, count: int = 1) -> None:
        self._steps_left -= count
        if self._steps_left < 0:
            raise _OutOfSteps

    # Expressions

    def _values(
        self, node: c_ast.Node | None, at: Position, state: State, tries: Sequence[Choice]
    ) -> _Values:
        """Each value that an expression can have. `tries` are those to give an open macro."""
        self._step()
        match node:
            case c_ast.Constant(value=str(name)) if name.startswith("defined "):
                yield from self._is_defined(name.removeprefix("defined "), at, state)
            case c_ast.Constant(value=str(name)) if is_name(name):
                yield from self._macro_values(name, at, state, tries)
            case c_ast.Constant() if (number := _number(node)) is not None:
                yield number, state
            case c_ast.UnaryOp(op="+" | "-" | "~" | "!"):
                for value, after in self._values(node.expr, at, state, _TRUTH if node.op == "!" else tries):
                    yield fold_unary(node.op, value, LONG), after
            case c_ast.TernaryOp():
                for value, after in self._values(node.cond, at, state, _TRUTH):
                    yield from self._values(node.iftrue if value else node.iffalse, at, after, tries)
            case c_ast.BinaryOp(op="&&" | "||"):
                for left, after in self._values(node.left, at, state, _TRUTH):
                    if bool(left) == (node.op == "||"):
                        yield int(bool(left)), after
                    else:
                        yield from ((int(bool(v)), s) for v, s in self._values(node.right, at, after, _TRUTH))
            case c_ast.BinaryOp():
                yield from self._binary_values(node, at, state, tries)
            case _:
                self.was_thorough = False
                yield 0, state

    def _binary_values(
        self, node: c_ast.Node, at: Position, state: State, tries: Sequence[Choice]
    ) -> _Values:
        """One side is evaluated first, and suggests the values for the other."""
        is_swapped = isinstance(node.left, c_ast.Constant) and _number(node.left) is not None
        first, second = (node.left, node.right) if is_swapped else (node.right, node.left)
        for known, after in self._values(first, at, state, (Choice(2, is_size=True),)):
            for other, last in self._values(second, at, after, _suggested(node.op, known, tries)):
                value = fold_binary(node.op, *((known, other) if is_swapped else (other, known)), LONG)
                if node.op not in COMPARISONS and last is not state:
                    self.was_thorough = False
                if value is not None:
                    yield value, last

    def _tree(self, key: object, tokens: list[Token]) -> c_ast.Node | None:
        """An expression in which names, and `defined NAME`, are constants. None if it is malformed."""
        if key not in self._trees:
            self._trees[key] = None
            with suppress(Unreadable, LimitReached):
                expanded = self._expander.expand(_with_defined_joined(tokens))
                operands = [_operand(t.value, t) if is_name(t.value) else t for t in expanded]
                self._trees[key] = ExpressionParser(operands).parse_whole_expression() if operands else None
        return self._trees[key]

    # Macros

    def _in_force(
        self, definitions: Sequence[Passage], state: State
    ) -> Iterator[tuple[Passage | None, State]]:
        """Each of these #define and #undef lines that can be the last one taken; None for none."""
        self._step()
        if not definitions:
            yield None, state
            return
        last, path = definitions[-1], self._path(definitions[-1])
        for is_taken in (True, False) if last in self._base.taken else (False, True):
            if is_taken:
                yield from ((last, taken) for taken in self._follow(path, state))
            else:
                for left in self._leave(path, state):
                    yield from self._in_force(definitions[:-1], left)

    def _definitions_at(
        self, name: str, at: Position, state: State
    ) -> Iterator[tuple[Passage | None, State]]:
        definitions = self._directives.definitions(name)
        return self._in_force(
            definitions[: bisect_left(definitions, at, key=self._directives.position)], state
        )

    def _is_defined(self, name: str, at: Position, state: State) -> _Values:
        for definition, known in self._definitions_at(name, at, state):
            was_defined = name in self._base.initial_bodies
            if definition:
                yield int(definition.directive == "define"), known
            elif name in known or not self._is_open(name):
                choice = known.get(name)
                yield int(choice.is_defined if isinstance(choice, Choice) else was_defined), known
            else:
                yield int(was_defined), {**known, name: None}
                yield int(not was_defined), {**known, name: Choice(is_defined=not was_defined)}

    def _macro_values(self, name: str, at: Position, state: State, tries: Sequence[Choice]) -> _Values:
        for definition, known in self._definitions_at(name, at, state):
            if definition is None:
                yield from self._first_values(name, known, tries)
            elif definition.directive == "undef":
                yield 0, known
            else:
                # At the place of the definition, so that macros that name each other come to an end.
                body = self._tree(definition, definition.tokens[1:])
                yield from self._values(body, self._directives.position(definition), known, tries)

    def _first_values(self, name: str, state: State, tries: Sequence[Choice]) -> _Values:
        """The values that a macro can have before the source is read."""
        if name in (VERSION, "__OPENCL_VERSION__"):
            name, tries = VERSION, (Choice(200, is_exact=True), Choice(300, is_exact=True))
        choice, is_open = (
            state.get(name),
            self._is_open(name) or (name == VERSION and name not in self._fixed),
        )
        later = self._later_tries.setdefault(name, [])
        if isinstance(choice, Choice) and (choice.value is not None or not choice.is_defined):
            later += [each for each in tries if each not in later]
            named = (each for each in tries if each.is_exact and each.value == choice.value)
            exact = None if choice.is_exact else next(named, None)
            yield choice.value or 0, {**state, name: exact} if exact else state
            return
        if choice is None:
            kept = {**state, name: None} if is_open else state
            if (body := self._base.initial_bodies.get(name)) is not None:
                yield from self._values(self._tree(name, body), (), kept, tries)
            else:
                yield int(name == "true"), kept
        if choice or (is_open and name not in state):
            is_switch = tries is _TRUTH and bool(self._directives.definitions(name))  # it has a default
            tried = set()
            for each in chain(tries, later):  # `later` grows as the values before are found wanting
                if each.value not in tried and (self._allows_sizes or not each.is_size):
                    tried.add(each.value)
                    yield each.value or 0, {**state, name: each._replace(is_exact=each.is_exact or is_switch)}

    def _is_open(self, name: str) -> bool:
        """Whether a host, or the compiler of another device, could plausibly set this macro otherwise."""
        if name not in self._open:
            defines = [p for p in self._directives.definitions(name) if p.directive == "define"]
            self._open[name] = not (
                name in self._fixed
                or name in ("true", "false")
                or _NOT_FOR_A_DEVICE.search(name)
                or (self._has_devices and name.startswith(("cl_", "__")))
                or (name in self._base.initial_bodies and name not in EXTENSIONS)
                or (defines and not any(self._directives.is_default(name, each) for each in defines))
            )
        return self._open[name]


def _suggested(op: str, known: int, outer: Sequence[Choice]) -> list[Choice]:
    """The values to try for a macro that an operator joins to a known value."""
    if op in ("==", "!="):
        return [Choice(known, is_exact=True), Choice(0 if known else 1), Choice(known + 1)]
    values = [known, known * 2 if known > 1 else known + 1, known // 2]
    if op not in COMPARISONS:
        values += [known + 1, *(each.value or 0 for each in outer)]
    return [Choice(value, is_size=value > 1) for value in dict.fromkeys(values)]


def _number(constant: c_ast.Node) -> int | None:
    with suppress(ValueError):
        if constant.value.startswith("'"):
            return read_character(constant.value)
        if constant.value[0].isdigit() and isinstance(number := read_number(constant.value)[0], int):
            return number
    return None


def _operand(text: str, place: Token) -> Token:
    """A token that the parser takes for a constant, whatever its text, and so never for a type."""
    return Token("CHAR_CONST", text, "", place.span)


def _with_defined_joined(tokens: list[Token]) -> list[Token]:
    """The tokens, with each `defined(NAME)` as one."""
    joined: list[Token] = []
    for token in tokens:
        joined.append(token)
        for length in (2, 4):
            match [each.value for each in joined[-length:]]:
                case ["defined", name] | ["defined", "(", name, ")"] if is_name(name):
                    joined[-length:] = [_operand(f"defined {name}", token)]
    return joined

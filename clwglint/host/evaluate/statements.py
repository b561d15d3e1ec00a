"""Runs the statements of the syntax tree.

A loop is unrolled while its test is a constant and it is cheap, or issues commands. The rest of it is
summarized: the body runs twice more, so that one round meets the next, and what it changes is forgotten.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from functools import partial
from operator import le

from clwglint.host import numbers, text
from clwglint.host.evaluate.calls import Calls
from clwglint.host.evaluate.expressions import PLACES
from clwglint.host.numbers import GROUP_LIMITS, ONE, ZERO, Number
from clwglint.host.read import syntax
from clwglint.host.records import Argument
from clwglint.host.state.paths import HANDLES, common_start, is_null
from clwglint.host.state.values import (
    FILL,
    UNSET,
    Alias,
    Array,
    Class,
    Closure,
    Event,
    FileContents,
    Pointer,
    Scope,
    Unknown,
    Value,
)
from clwglint.host.text import Text

# A loop is unrolled while it is within one of these (rounds, steps). The last is for one that calls OpenCL.
_UNROLL_BUDGETS = ((4, 1000), (80, 300), (16, 4000))
_COUNTING_STEPS = 700  # for `while (size % 64) size++`
_LIMIT_ROUNDS = 12

_MOVES = re.compile(r"\b(?:move|swap)\b")
_DEEPEST_LOOP = 2  # further in, each loop would multiply the work


class Statements(Calls):
    """Runs statements, loops, and the definitions of functions and classes."""

    def run(self, body: Sequence[syntax.Stmt]) -> None:
        for statement in body:
            if not self.alive:
                return
            if isinstance(statement, syntax.Expr):
                value = self.evaluate(statement)
                if type(statement) is syntax.Call:
                    self.release(value)
            else:
                self.spend()
                self._execute(statement)

    def _execute(self, node: syntax.Stmt) -> None:
        match node:
            case syntax.Declare():
                self._declare(node)
            case syntax.If(condition=condition, then=then, otherwise=otherwise):
                self.branch(self._test(condition), partial(self.run, then), partial(self.run, otherwise))
            case syntax.Block(body=body, end=end):
                with self.inner_scope():
                    self.run(body)
                    if end and self.alive and self.timeline.transfers:
                        self._free_arrays(end)
            case syntax.Jump(label=label, value=value):
                result = value and self.evaluate(value)
                if self.alive:
                    self.jump(label, result)
            case syntax.Region(label=label, body=body):
                self.region(label, partial(self.run, body))
            case syntax.Loop():
                self.region("break", partial(self._loop, node))
            case syntax.ForEach():
                self.region("break", partial(self._for_each, node))
            case syntax.Function():
                self._define(node)
            case syntax.Class():
                self._define_class(node)
            case syntax.Nonlocal(names=names):
                for name in names:
                    outer = self.scope.parent and self.find(name, self.scope.parent)
                    if self.scope is not self.globals:
                        self.scope.slots[name] = Alias(outer or Pointer(self.globals, name))

    def _free_arrays(self, end: syntax.Range) -> None:
        """Note that a block's arrays are freed at its end, unless it is all of `main` or any may move."""
        function = self.frames[-1].function
        if function is None or (function.name == "main" and end[1] == function.at[1]):
            return
        if not _MOVES.search(self.unit.text, *function.at):
            for held in self.scope.slots.values():
                if isinstance(held, Array) and held.is_automatic and held.created_at > self.scope.created_at:
                    self.use_memory(held, "freed", end)

    def _test(self, condition: syntax.Expr) -> Number:
        return self.truth(self.evaluate(condition))

    def _declare(self, node: syntax.Declare) -> None:
        if node.type.reference and isinstance(node.initializer, PLACES):
            self.scope.slots[node.name] = Alias(self.place(node.initializer))
        else:
            self.declare(node)

    def _define(self, function: syntax.Function) -> None:
        scope = self.scope
        if function.owner:
            owner = self.lookup(function.owner)
            scope = owner if isinstance(owner, Class) else self._new_class(function.owner)
        known = scope.slots.get(function.name)
        own = (
            known.overloads
            if isinstance(known, Closure) and known.scope is scope and not self.is_python
            else ()
        )
        self.write(scope, function.name, Closure((*own, function), scope))
        self.defined.setdefault(function.name, []).append(Closure((function,), scope))

    def _new_class(self, name: str) -> Class:
        made = Class(self.scope, name)
        self.write(self.scope, name, made)
        return made

    def _define_class(self, node: syntax.Class) -> None:
        bases = [base for base in map(self.lookup, node.bases) if isinstance(base, Class)]
        made = self._new_class(node.name)
        for base in reversed(bases):
            made.slots.update(base.slots)
        made.fields = (*(field for base in bases for field in base.fields), *node.fields)
        made.has_bases = bool(node.bases)
        with self.inner_scope(made):
            self.run(node.body)

    # Loops

    def _loop(self, node: syntax.Loop) -> None:
        def one_round() -> None:
            self.region("continue", partial(self.run, node.body))
            self.run(node.step)

        if not node.tests_first:
            one_round()
        if isinstance(node.condition, syntax.Constant) and node.condition.value == 0:
            return
        self._repeat(partial(self._test, node.condition), one_round)

    def _for_each(self, node: syntax.ForEach) -> None:
        iterable = self.evaluate(node.iterable)
        if isinstance(iterable, FileContents):
            self.assign(node.target, iterable, node.target.at)
            self.region("continue", partial(self.run, node.body))
            return
        counter = Pointer(Scope(None), "index")
        self.store(counter, ZERO)
        declared = None if self.is_python else self.type_of(self.place(node.target))

        def test() -> Number:
            return numbers.combine("<", self.number(self.load(counter)), self.length(iterable)) or ZERO

        def one_round() -> None:
            index = self.number(self.load(counter))
            item = self.element(iterable, index)
            if declared and declared.reference and isinstance(node.target, syntax.Name):
                self.scope.slots[node.target.name] = Alias(item)
            else:
                self.assign(node.target, self.load(item, node.iterable.at), node.target.at)
            self.store(counter, numbers.combine("+", index, ONE))
            self.region("continue", partial(self.run, node.body))

        self._repeat(test, one_round)

    def _repeat(self, test: Callable[[], Number], one_round: Callable[[], None]) -> None:
        """Run a loop: unrolled while that pays, and then summarized if it may go on."""
        self.loop_depth += 1
        try:
            going = self._unroll(test, one_round)
            if self.alive and any(going.samples if going.limits(*GROUP_LIMITS) else (going.constant != 0,)):
                self.branch(
                    going, partial(self._summarize_rest, test, one_round, going), lambda: None, is_loop=True
                )
        finally:
            self.loop_depth -= 1

    def _unroll(self, test: Callable[[], Number], one_round: Callable[[], None]) -> Number:
        """Run a loop's rounds one by one while that pays. Returns the test of the first that was not run."""
        start, queried, rounds, going = self.steps, self.opencl_call_count, 0, ZERO
        commands = len(self.program.commands)
        while self.alive and any((going := test()).samples):
            spent = self.steps - start
            if going.constant is None:
                # Halving a size until the device takes it is followed to the end, in every world.
                is_busy = len(self.program.commands) > commands
                goes_on = bool(going.limits(*GROUP_LIMITS)) and not is_busy and rounds < _LIMIT_ROUNDS
            else:
                allowed = _UNROLL_BUDGETS[: 3 if self.opencl_call_count > queried else 2]
                goes_on = any(rounds < most and spent < steps for most, steps in allowed)
                goes_on |= spent < min(_COUNTING_STEPS, 11 * rounds)
            if not goes_on or (self.loop_depth > _DEEPEST_LOOP and rounds):
                break
            self.branch(going, one_round, lambda: None, is_loop=True)
            rounds += 1
        return going

    def _summarize_rest(
        self, test: Callable[[], Number], one_round: Callable[[], None], going: Number
    ) -> None:
        """Stand for all the later rounds of a loop: run up to two, and forget what they change."""
        assumed = self.conditions
        for is_last in (False, True) if self.loop_depth <= _DEEPEST_LOOP else (True,):
            with self.checkpoint() as point:
                if is_last:
                    self.conditions += (test(),)
                one_round()
                changed = self.old_values(point)
            if not self.alive:
                return
            for (store, key), old in changed.items():
                self.write(store, key, _after_loop(old, store.slots[key], going, is_last))
                if isinstance(store, Array) and not isinstance(key, str):
                    self.write(store, FILL, None)
        self.conditions = assumed


def _after_loop(old: Value, new: Value, going: Number, is_last: bool) -> Value:
    """What a slot holds after any number of further rounds. Buffers that swap are followed for one more."""
    if new is old or new is None or isinstance(new, Event | FileContents | Closure):
        return new
    if isinstance(new, Number):
        # A device's limit that is being brought down stays a size that follows from it.
        shrinks = (
            isinstance(old, Number)
            and new.limits(*GROUP_LIMITS)
            and all(map(le, new.per_world, old.per_world))
        )
        unchanged = isinstance(old, Number) and old.same(new)
        return new if unchanged or shrinks else Unknown(new.name, new.marks | going.marks)
    if isinstance(old, Text) and isinstance(new, Text):
        return _text_after_loop(old, new, is_last)
    if isinstance(new, Argument):
        return new._replace(value=None) if is_last else new
    is_new = old is UNSET or is_null(old)
    return new if isinstance(new, HANDLES) and (is_new or not is_last) else Unknown()


def _text_after_loop(old: Text, new: Text, is_last: bool) -> Value:
    """What a string holds after any number of further rounds. In a kernel, one round stands for all."""
    added = new.part(len(old.value))
    if not (added.value and new.value.startswith(old.value) and old.ends_in_kernel):
        return common_start(old, new)
    loop = [text.tag("for", added.places[0]), added, text.tag("end", added.places[-1])]
    return old if is_last and old.value.endswith(loop[-1].value) else text.join([old, *loop])

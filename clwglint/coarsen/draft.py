"""The file as it stands between two steps of the rewrite, read so that each node leads to its text."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, count
from typing import NamedTuple

from clwglint.build import BuildOptions
from clwglint.coarsen.expansion import Expansion, without_comments
from clwglint.coarsen.refusal import Refusal
from clwglint.coarsen.sizes import Sizes
from clwglint.coarsen.syntax import Statement, Syntax
from clwglint.frontend import read_program
from clwglint.ir import nodes as ir
from clwglint.launch import Launch
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.source import Source, Span


class Task(NamedTuple):
    """What stays the same from one draft to the next."""

    kernel: str
    sizes: Sizes
    build: BuildOptions
    temporaries: set[str]  # the variables that earlier steps made to hold one argument of one call


class Edit(NamedTuple):
    """Text in place of some characters of the main file."""

    start: int
    end: int
    text: str
    origin: Span | None = None  # what the text is a copy of


class Draft:
    """The typed tree is read from the tokens after preprocessing, so no two places in it share a span."""

    def __init__(self, task: Task, source: Source, origins: list[tuple[Source, int]] | None = None) -> None:
        self.task = task
        self.source = source
        self.text = source.text
        self._origins = origins or [(source, offset) for offset in range(len(source.text) + 1)]
        self.expansion = Expansion(source, task.build)
        self.values = self.expansion.values
        self._offsets = list(accumulate((len(value) + 1 for value in self.values), initial=0))
        self._names_given: set[str] = set()

    def edited(self, edits: Iterable[Edit]) -> Draft:
        """The next draft. The edits must not overlap; those at one place keep their order."""
        pieces, origins, done = [], [], 0
        for start, end, text, origin in sorted(edits, key=lambda edit: edit[:2]):
            pieces += [self.text[done:start], text]
            origins += self._origins[done:start]
            if origin is None:
                origins += [self._origins[start]] * len(text)
            else:
                last = origin.end - 1
                origins += [
                    self._origin(origin.source, min(origin.start + i, last)) for i in range(len(text))
                ]
            done = end
        source = Source(self.source.path, "".join(pieces) + self.text[done:])
        return Draft(self.task, source, origins + self._origins[done:])

    def _origin(self, source: Source, offset: int) -> tuple[Source, int]:
        return self._origins[offset] if source is self.source else (source, offset)

    def refusal(self, token: int, kind: str, reason: str, advice: str = "") -> Refusal:
        """A refusal at the place where the user wrote a token."""
        span = self.expansion.tokens[token].span
        source, offset = self._origin(span.source, span.start)
        return Refusal(Span(source, offset, offset), kind, reason, advice)

    def fresh(self, name: str) -> str:
        """This name, or this name with a number: one that nothing in the file or its headers has."""
        taken = self._words | self._names_given
        free = next(each for n in count(1) if (each := name if n == 1 else f"{name}_{n}") not in taken)
        self._names_given.add(free)
        return free

    @cached_property
    def _words(self) -> set[str]:
        code = without_comments(self.text)
        return {*self.values, *self.expansion.macro_names, *re.findall(r"\w+", code)}

    @cached_property
    def syntax(self) -> Syntax:
        return Syntax(self.values)

    @cached_property
    def kernel(self) -> KernelContext:
        """The kernel at its old size, with any arguments and any number of groups."""
        build, name = BuildOptions(version=self.task.build.version), self.task.kernel
        program = read_program(Source(self.source.path, " ".join(self.values)), build, kernels=[name])
        for function in program.kernels:
            if function.name == name:
                file = FileContext(program=program, build=build)
                return KernelContext(file, function, Launch(local_size=self.task.sizes.old))
        raise self.refusal(self.values.index(name), "unread code", "the kernel could not be read again")

    def tokens_of(self, span: Span) -> range:
        """The tokens that a span of the typed tree covers."""
        return range(bisect_left(self._offsets, span.start), bisect_left(self._offsets, span.end))

    def at(self, node: ir.Node | ir.Variable) -> int:
        """A node's first token, or the name in the declaration of a variable or a function."""
        return bisect_left(self._offsets, node.span.start)

    def nodes_in(self, tokens: range) -> Sequence[ir.Node]:
        """The nodes of the kernel and its helpers that start among some tokens."""
        nodes = self._nodes_in_order
        return nodes[
            bisect_left(nodes, tokens.start, key=self.at) : bisect_left(nodes, tokens.stop, key=self.at)
        ]

    def roots_in(self, tokens: range) -> list[ir.Node]:
        """The declarations and outermost expressions among the tokens of a statement or a header's part."""
        return [
            node
            for node in self.nodes_in(tokens)
            if isinstance(node, ir.Declare | ir.Expr)
            and not any(
                isinstance(above, ir.Declare | ir.Expr) for above in self.kernel.outline.ancestors(node)
            )
        ]

    def declared_in(self, tokens: range) -> list[ir.Variable]:
        """The variables that a simple statement declares."""
        return [root.variable for root in self.roots_in(tokens) if isinstance(root, ir.Declare)]

    @cached_property
    def _nodes_in_order(self) -> list[ir.Node]:
        return sorted(self.kernel.nodes, key=self.at)

    def declarations_of(self, name: str) -> list[range]:
        """The tokens of each prototype and definition of the functions of this name."""
        return [self.tokens_of(span) for span, each in self.kernel.program.outline if each == name]

    def extent(self, function: ir.Function) -> range:
        """All the tokens of a function's definition."""
        return next(tokens for tokens in self.declarations_of(function.name) if self.at(function) in tokens)

    def function_at(self, index: int) -> ir.Function:
        """The function whose body holds a token."""
        return next(function for function, body in self.bodies.items() if index in body.tokens)

    @cached_property
    def bodies(self) -> dict[ir.Function, Statement]:
        """The body of the kernel and of each helper."""
        return {each: self.syntax.statement(self.at(each.body)) for each in self.kernel.outline.callers}

    def arguments(self, call: ir.Call | ir.BuiltinCall) -> list[range]:
        """The tokens of each argument."""
        return self.syntax.split(self.syntax.inside(self.at(call) + 1))

    @cached_property
    def variable_at(self) -> dict[int, ir.Variable]:
        """The variable of a function that each token uses, also where the tree has folded it (`sizeof`)."""
        found = {self.at(use): use.variable for use in self.kernel.outline.of(ir.VarRef)}
        for function, body in self.bodies.items():
            scopes = [each.tokens for each in body.walk() if each.kind in ("block", "for")]
            named: dict[str, list[ir.Variable]] = defaultdict(list)
            for variable in (*function.parameters, *function.variables):
                named[variable.name].append(variable)
            declared = set(map(self.at, function.variables))
            for index in body.tokens:
                if index in found or index in declared or self.values[index] not in named:
                    continue
                if self.values[index - 1] in (".", "->", "struct", "union", "enum", "goto"):
                    continue
                is_label = self.values[index + 1] == ":" and self.values[index - 1] in ";{}"
                for variable in named[self.values[index]] if not is_label else ():
                    at = self.at(variable)
                    if at < index and all(index in scope for scope in scopes if at in scope):
                        found[index] = variable
        return {index: each for index, each in found.items() if self.values[index] == each.name}

    @cached_property
    def uses(self) -> dict[ir.Variable, list[int]]:
        """The tokens that use each variable."""
        found = defaultdict(list)
        for index, variable in sorted(self.variable_at.items(), key=lambda entry: entry[0]):
            found[variable].append(index)
        return found

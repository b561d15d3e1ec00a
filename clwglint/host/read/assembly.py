"""Finds the kernels that a host puts together from pieces: by appending, with `+`, or as a list of lines.

Only the syntax is looked at, so this serves where the evaluation does not see the source being built.
"""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import TypeAlias

from clwglint.host import text
from clwglint.host.read import syntax
from clwglint.host.read.syntax import Expr, Stmt
from clwglint.host.text import Text

Piece: TypeAlias = Expr | Text

_KEYWORD = re.compile(r"(?:\b|(?<=\\[nt]))(?:__kernel\b|(?:kernel|KERNEL)\s+void\b)")
_APPENDS = ("append", "write", "extend", "push_back", "emplace_back")
_APPENDS_TO_FIRST = ("strcat", "strncat", "strcpy")
_PRINTS = {"sprintf": 1, "fprintf": 1, "snprintf": 2, "sprintf_s": 2}  # the position of the format
_LONGEST_LABEL = 200
_NULLS = ("NULL", "nullptr", "0")  # one may end an array
_LINE_ENDS = ("endl", "std::endl")


@dataclass
class _Draft:
    """What has been put into one variable so far."""

    pieces: list[Piece] = field(default_factory=list)
    blocks: list[_Block] = field(default_factory=list)  # those whose tags are open in it
    open_braces: int = 0


@dataclass(eq=False)
class _Block:
    """A branch or a loop of the host."""

    tags: list[Text]  # those that lead to the current arm
    born: set[str] = field(default_factory=set)  # the variables that start anew inside it


def assemblies(unit: syntax.Unit, functions: Iterable[syntax.Function]) -> Iterator[list[Piece]]:
    """The pieces of each source, in order, at the top level and in these functions."""
    if not _KEYWORD.search(unit.text):
        return
    holding = (function for function in functions if _KEYWORD.search(unit.text, *function.at))
    for body, at in [(unit.body, (0, len(unit.text))), *((each.body, each.at) for each in holding)]:
        assembler = _Assembler(unit, at)
        assembler.run(body)
        yield from filter(_splits_a_kernel, assembler.finish())


def _splits_a_kernel(pieces: Sequence[Piece]) -> bool:
    """Whether a string among the pieces starts a kernel that it does not finish."""
    strings = ["".join(_literals(piece)) for piece in pieces if isinstance(piece, Expr)]
    return len(strings) > 1 and any(
        _KEYWORD.search(string) and text.is_unclosed(string) for string in strings
    )


def _literals(node: object) -> Iterator[str]:
    if isinstance(node, syntax.Constant) and isinstance(node.value, Text):
        yield node.value.value
    for child in _children(node):
        yield from _literals(child)


def _children(node: object) -> Iterator[Expr]:
    """The expressions directly inside a node."""
    values = [getattr(node, each.name) for each in fields(node)] if is_dataclass(node) else node
    for value in values if isinstance(values, list | tuple) and not isinstance(values, Text) else ():
        if isinstance(value, Expr):
            yield value
        elif type(value) is tuple:
            yield from _children(value)


class _Assembler:
    """Follows one body in the order of its text, and keeps a draft of each variable that is added to."""

    def __init__(self, unit: syntax.Unit, at: syntax.Range) -> None:
        self._unit = unit
        self._drafts: dict[str, _Draft] = {}
        self._finished: list[list[Piece]] = []
        self._blocks: list[_Block] = []
        self._joins_tightly = bool(re.compile(r"""(""|'')\.join\(""").search(unit.text, *at))

    def finish(self) -> list[list[Piece]]:
        for name in list(self._drafts):
            self._close(name)
        return self._finished

    def run(self, body: Sequence[Stmt]) -> None:
        for position, node in enumerate(body):
            match node:
                case syntax.If(otherwise=()) if _ends_in_jump(node.then) and self._has_unfinished():
                    self._branch(replace(node, otherwise=tuple(body[position + 1 :])))
                    return
                case syntax.Region(label="break", body=[syntax.Region(), *_]):
                    self.run(_as_branches(node.body, self._unit.text))
                case syntax.If():
                    self._branch(node)
                case syntax.Loop() | syntax.ForEach():
                    head = node.condition if isinstance(node, syntax.Loop) else node.iterable
                    self._blocks.append(_Block([self._tag("for", head)]))
                    self.run(node.body)
                    self._leave(head)
                case syntax.Block() | syntax.Region() | syntax.Class():
                    self.run(node.body)
                case syntax.Declare(name=name, initializer=value):
                    self._start(name, value)
                case syntax.Jump(value=Expr() as value):
                    head, *rest = _operands(value, "+")
                    if self._is_unfinished(self._name(head)):
                        self._append(self._name(head), rest)
                    else:
                        self._look_inside(value)
                case Expr():
                    self._statement(node)

    def _branch(self, node: syntax.If) -> None:
        block = _Block([self._tag("if", node.condition)])
        self._blocks.append(block)
        self.run(node.then)
        self._leave_arm(block)
        block.tags.append(text.tag("else", node.condition.at[0]))
        for draft in self._drafts.values():
            if block in draft.blocks and node.otherwise:
                draft.pieces.append(block.tags[-1])
        self.run(node.otherwise)
        self._leave(node.condition)

    def _leave(self, head: Expr) -> None:
        block = self._blocks.pop()
        self._leave_arm(block)
        for draft in self._drafts.values():
            if block in draft.blocks:
                draft.blocks.remove(block)
                draft.pieces.append(text.tag("end", head.at[0]))

    def _leave_arm(self, block: _Block) -> None:
        """Let what was started inside an arm end with it."""
        for name in sorted(block.born):
            self._close(name)
        block.born.clear()

    def _tag(self, keyword: str, test: Expr) -> Text:
        condition = " ".join(re.sub(r"[%{}\\/]", "_", self._unit.spelling(test.at)).split())
        return text.tag(f"{keyword} {condition}", test.at[0])

    # Statements

    def _statement(self, node: Expr) -> None:
        match node:
            case syntax.StatementExpr(first=first, result=result):
                self.run([*first, *([result] if result else [])])
            case syntax.Assign(target=target, value=value, op=None | "+"):
                name, (head, *rest) = self._name(target), _operands(value, "+")
                if node.op or self._name(head) == name:
                    self._append(name, [value] if node.op else rest)
                else:
                    self._start(name, value)
            case syntax.Binary(op="<<"):
                stream, *operands = _operands(node, "<<")
                self._append(self._name(stream), operands)
            case syntax.Call():
                self._call(node)
            case _:
                self._look_inside(node)

    def _call(self, node: syntax.Call) -> None:
        match node:
            case syntax.Call(callee=syntax.Member(base=base, name=method), arguments=[value]) if (
                method in _APPENDS
            ):
                if isinstance(base, syntax.Call):
                    self._call(base)
                is_list = method != "write" and (method != "append" or self._unit.language == "python")
                self._append(self._name(_receiver(base)), [value], is_list=is_list)
            case syntax.Call(callee=syntax.Name(name=name), arguments=[target, value, *_]) if (
                name in _APPENDS_TO_FIRST
            ):
                if name == "strcpy":
                    self._start(self._name(target), None)
                self._append(self._name(target), [value])
            case _ if printed := _printed(node):
                self._append(self._name(_operands(node.arguments[0], "+")[0]), [printed])
            case _:
                self._look_inside(node)
                # A function that is handed an unfinished source adds to it.
                for name in filter(self._is_unfinished, map(self._name, node.arguments)):
                    unseen = text.hole(node.at[0], self._name(node.callee))
                    self._add(name, [text.join([text.generated(" ", node.at[0]), unseen, _newline(node)])])

    def _look_inside(self, node: Expr) -> None:
        """Note the sums and the lists in an expression, which go into no variable."""
        if len(pieces := self._pieces(node)) > 1 and _splits_a_kernel(pieces):
            self._finished.append(pieces)
        elif _KEYWORD.search(self._unit.text, *node.at):
            for child in _children(node):
                self._look_inside(child)

    # Drafts

    def _name(self, node: Expr) -> str:
        """The name of a draft, which is the same for a variable and for a pointer to it."""
        written = node.name if isinstance(node, syntax.Name) else self._unit.spelling(node.at)
        return re.sub(r"[\s*&()]", "", written)

    def _start(self, name: str, value: Expr | None) -> None:
        """Begin a new draft for a variable, and finish its old one."""
        self._close(name)
        self._drafts[name] = _Draft(blocks=list(self._blocks))
        if self._blocks:
            self._blocks[-1].born.add(name)
        if value:
            self._append(name, [value])

    def _close(self, name: str) -> None:
        if draft := self._drafts.pop(name, None):
            self._finished.append(draft.pieces)
        for block in self._blocks:
            block.born.discard(name)

    def _append(self, name: str, values: Sequence[Expr], *, is_list: bool = False) -> None:
        """Add these values to a draft. With `is_list`, each may be a line of its own."""
        for value in values:
            if isinstance(value, syntax.Call) and _printed(value):
                self._call(value)  # as in `length += sprintf(source + length, ...)`
                continue
            pieces = self._pieces(value)
            if len(pieces) == 1:
                self._look_inside(value)
            is_line = is_list and not isinstance(value, syntax.ItemList) and self._are_lines([value])
            self._add(name, [*pieces, _newline(value)] if is_line else pieces)

    def _add(self, name: str, pieces: Sequence[Piece]) -> None:
        """Add pieces to a draft, after the tags of the blocks that were entered since it last grew."""
        draft = self._drafts.setdefault(name, _Draft())
        for block in self._blocks[len(draft.blocks) :]:
            draft.blocks.append(block)
            draft.pieces += block.tags
        draft.pieces += pieces
        written = "".join(literal for piece in pieces for literal in _literals(piece))
        draft.open_braces += written.count("{") - written.count("}")

    def _has_unfinished(self) -> bool:
        return any(map(self._is_unfinished, self._drafts))

    def _is_unfinished(self, name: str) -> bool:
        return name in self._drafts and self._drafts[name].open_braces > 0

    def _pieces(self, node: Expr) -> list[Piece]:
        """The parts of a sum or a list; of anything else, itself."""
        match node:
            case syntax.Binary(op="+") if any(_literals(node)):
                return [piece for operand in _operands(node, "+") for piece in self._pieces(operand)]
            case syntax.ItemList(keys=()):
                items = [item for item in node.items if self._name(item) not in _NULLS]
                are_lines = node.kind != "parentheses" and self._are_lines(items)
                return [p for item in items for p in self._pieces(item) + [_newline(item)] * are_lines]
            case syntax.Name(name=name) if name in _LINE_ENDS:
                return [_newline(node)]
        return [node]

    def _are_lines(self, items: Sequence[Expr]) -> bool:
        """Whether a newline goes between these items of a list when they are joined."""
        if self._unit.language == "python":
            return not self._joins_tightly
        return not any("\n" in literal for item in items for literal in _literals(item))


def _as_branches(body: Sequence[Stmt], code: str) -> tuple[Stmt, ...]:
    """The regions of a lowered `switch` as a chain of `if`s. A case runs on to the next jump."""
    chain: tuple[Stmt, ...] = ()
    arm: tuple[Stmt, ...] = ()
    while body and isinstance(region := body[0], syntax.Region) and region.label.startswith("case "):
        own, start = tuple(body[1:]), int(region.label.removeprefix("case "))
        arm = own if _ends_in_jump(own) else own + arm
        label = re.split(r"(?<!:):(?!:)", code[start : start + _LONGEST_LABEL])[0]
        chain = (syntax.If(syntax.Name((start, start + len(label)), label), arm, chain),)
        body = region.body
    return chain or tuple(body)


def _ends_in_jump(body: Sequence[Stmt]) -> bool:
    last = body[-1] if body else None
    return _ends_in_jump(last.body) if isinstance(last, syntax.Block) else isinstance(last, syntax.Jump)


def _operands(node: Expr, op: str) -> list[Expr]:
    operands = []
    while isinstance(node, syntax.Binary) and node.op == op:
        operands.append(node.right)
        node = node.left
    return [node, *reversed(operands)]


def _receiver(node: Expr) -> Expr:
    """The `source` of `source.append(a).append(b)`."""
    while isinstance(node, syntax.Call) and isinstance(node.callee, syntax.Member):
        node = node.callee.base
    return node


def _printed(node: syntax.Call) -> Expr | None:
    """The text that a call such as `sprintf` writes, as a format and its values."""
    position = _PRINTS.get(node.callee.name) if isinstance(node.callee, syntax.Name) else None
    if position is None or position >= len(node.arguments):
        return None
    template, *values = node.arguments[position:]
    return syntax.Binary(node.at, "%", template, syntax.ItemList(node.at, "tuple", tuple(values)))


def _newline(after: Expr) -> Text:
    return text.generated("\n", max(after.at[1] - 1, after.at[0]))

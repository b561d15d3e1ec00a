"""Parses a Python host file into the syntax tree, with `ast`. Nothing is imported or run."""

from __future__ import annotations

import ast
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import accumulate

from clwglint.host import text
from clwglint.host.read import syntax
from clwglint.host.read.python_strings import literal_parts
from clwglint.host.read.syntax import Expr, Range, Stmt
from clwglint.source import Source, Span

_OPERATORS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "true/",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.Pow: "**",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.BitOr: "|",
    ast.BitAnd: "&",
    ast.BitXor: "^",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Is: "==",
    ast.IsNot: "!=",
    ast.USub: "-",
    ast.UAdd: "+",
    ast.Invert: "~",
    ast.Not: "!",
}
_BINDINGS: dict[str, syntax.Binding] = {
    "staticmethod": "static",
    "classmethod": "class",
    "property": "property",
    "cached_property": "property",
}


def read_python(source: Source) -> syntax.Unit:
    """Parse a file. Raises `SyntaxError` or `ValueError` if it is not Python 3."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        module = ast.parse(source.text)
    reader = _Reader(source)
    writes = Counter(
        node.id if isinstance(node, ast.Name) else "." + node.attr
        for node in ast.walk(module)
        if isinstance(node, ast.Name | ast.Attribute) and isinstance(node.ctx, ast.Store)
    )
    shared = {name for node in ast.walk(module) if isinstance(node, ast.Global) for name in node.names}
    return syntax.Unit(
        source=source,
        language="python",
        text=source.text,
        locate=lambda at: Span(source, *at),
        body=reader.statements(module.body),
        kernel_strings=[reader.expression(node) for node in _kernel_strings(module)],
        rewritten=frozenset(
            name.lstrip(".")
            for name, count in writes.items()
            if count > 1 and (name[0] == "." or name in shared)
        ),
    )


def _kernel_strings(module: ast.Module) -> Iterator[ast.expr]:
    """Each string that may hold a kernel, with the formatting applied to it. Docstrings are left out."""
    pending: list[ast.AST] = [module]
    while pending:
        node = pending.pop()
        match node:
            case ast.Expr(value=ast.Constant()):
                continue
            case ast.BinOp(left=literal, op=ast.Mod()) | ast.Call(func=ast.Attribute(literal, "format")):
                pass
            case ast.Constant() | ast.JoinedStr():
                literal = node
            case _:
                pending += reversed(list(ast.iter_child_nodes(node)))
                continue
        parts = literal.values if isinstance(literal, ast.JoinedStr) else [literal]
        strings = [part.value for part in parts if isinstance(part, ast.Constant)]
        if text.KERNEL_START.search(" ".join(string for string in strings if isinstance(string, str))):
            yield node
        elif literal is not node:
            pending += ast.iter_child_nodes(node)


class _Reader:
    """Reduces the nodes of `ast` to the syntax tree. What it has no form for becomes an unknown."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self._line_starts = [0, *accumulate(len(line) + 1 for line in source.lines)]

    def offset(self, line: int, byte: int) -> int:
        """The offset in the text of a position as `ast` gives it, in bytes of UTF-8."""
        line = min(line, len(self.source.lines))
        written = self.source.lines[line - 1]
        column = byte if written.isascii() else len(written.encode()[:byte].decode(errors="ignore"))
        return min(self._line_starts[line - 1] + column, len(self.source.text))

    def at(self, node: ast.expr | ast.stmt) -> Range:
        end = self.offset(node.end_lineno or node.lineno, node.end_col_offset or 0)
        return self.offset(node.lineno, node.col_offset), end

    def statements(self, nodes: Iterable[ast.stmt]) -> tuple[Stmt, ...]:
        return tuple(statement for node in nodes for statement in self._statement(node))

    def _statement(self, node: ast.stmt) -> Iterator[Stmt]:
        at = self.at(node)
        match node:
            case ast.Expr(value):
                yield self.expression(value)
            case ast.Assign(targets, value):
                result = self.expression(value)
                for target in targets:
                    result = syntax.Assign(at, self.expression(target), result)
                yield result
            case ast.AnnAssign(target=target, value=ast.expr() as value):
                yield syntax.Assign(at, self.expression(target), self.expression(value))
            case ast.AugAssign(target, op, value):
                yield syntax.Assign(at, self.expression(target), self.expression(value), _operator(op))
            case ast.Import(names):
                for alias in names:
                    path = alias.name if alias.asname else alias.name.partition(".")[0]
                    yield syntax.Assign(at, syntax.Name(at, alias.asname or path), syntax.Imported(at, path))
            case ast.ImportFrom(module, names):
                for alias in names:
                    imported = syntax.Imported(at, f"{module}.{alias.name}")
                    yield syntax.Assign(at, syntax.Name(at, alias.asname or alias.name), imported)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                yield self._function(node)
            case ast.ClassDef(name, bases):
                named = tuple(base.id for base in bases if isinstance(base, ast.Name))
                yield syntax.Class(name, named, tuple(self._fields(node)), self.statements(node.body))
            case ast.Global(names) | ast.Nonlocal(names):
                yield syntax.Nonlocal(tuple(names))
            case _:
                yield from self._control(node, at)

    def _control(self, node: ast.stmt, at: Range) -> Iterator[Stmt]:
        match node:
            case ast.If(test, body, otherwise):
                yield syntax.If(self.expression(test), self.statements(body), self.statements(otherwise))
            case ast.Assert(test):
                yield syntax.If(self.expression(test), (), (syntax.Jump(syntax.STOP),))
            case ast.While(test, body):
                yield syntax.Loop(self.expression(test), self.statements(body))
            case ast.For(target, iterable, body) | ast.AsyncFor(target, iterable, body):
                yield syntax.ForEach(
                    self.expression(target), self.expression(iterable), self.statements(body)
                )
            case ast.With(items, body) | ast.AsyncWith(items, body):
                yield from self._with(items, body, at)
            case ast.Try(body, _, otherwise, final):
                yield from self.statements([*body, *otherwise, *final])
            case ast.Match(subject, cases):
                yield self.expression(subject)
                yield from (syntax.If(syntax.unknown(at), self.statements(case.body)) for case in cases)
            case ast.Return(value):
                yield syntax.Jump("return", self._optional(value, at))
            case ast.Break() | ast.Continue():
                yield syntax.Jump(type(node).__name__.lower())
            case ast.Raise():
                yield syntax.Jump(syntax.STOP)
            case ast.Delete(targets):
                yield from (syntax.Assign(at, self.expression(t), syntax.unknown(at)) for t in targets)

    def _with(self, items: list[ast.withitem], body: list[ast.stmt], at: Range) -> Iterator[Stmt]:
        """Lower a `with` to assignments, its body, and calls of `__exit__` before any final `return`."""
        held = [syntax.Name(at, f"with {at[0]} {position}") for position in range(len(items))]
        for name, item in zip(held, items, strict=True):
            value = syntax.Assign(at, name, self.expression(item.context_expr))
            yield (
                syntax.Assign(at, self.expression(item.optional_vars), value) if item.optional_vars else value
            )
        leave = tuple(syntax.Call(at, syntax.Member(at, name, "__exit__"), ()) for name in held)
        statements = self.statements(body)
        if statements and isinstance(jump := statements[-1], syntax.Jump) and jump.value:
            result = syntax.Name(at, f"with {at[0]}")
            yield from (*statements[:-1], syntax.Assign(at, result, jump.value), *leave)
            yield syntax.Jump(jump.label, result)
        else:
            yield from (*statements, *leave)

    def _fields(self, node: ast.ClassDef) -> Iterator[syntax.Declare]:
        """The annotated names, which a dataclass or a named tuple takes as arguments."""
        for member in node.body:
            if isinstance(member, ast.AnnAssign) and isinstance(member.target, ast.Name):
                yield syntax.Declare(self.at(member), member.target.id, syntax.CType("auto"))

    def _function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> syntax.Function:
        decorators = {ast.unparse(decorator).rpartition(".")[2] for decorator in node.decorator_list}
        return syntax.Function(
            at=self.at(node),
            name=node.name,
            parameters=tuple(self._parameters(node.args)),
            lower=lambda: self.statements(node.body),
            binding=next((_BINDINGS[name] for name in sorted(decorators & _BINDINGS.keys())), "instance"),
        )

    def _parameters(self, node: ast.arguments) -> Iterator[syntax.Parameter]:
        positional = [*node.posonlyargs, *node.args]
        defaults = [*[None] * (len(positional) - len(node.defaults)), *node.defaults]
        for argument, default in zip(positional, defaults, strict=True):
            yield syntax.Parameter(argument.arg, default=self.expression(default) if default else None)
        if node.vararg:
            yield syntax.Parameter(node.vararg.arg, gathers="*")
        for argument, default in zip(node.kwonlyargs, node.kw_defaults, strict=True):
            yield syntax.Parameter(argument.arg, default=self.expression(default) if default else None)
        if node.kwarg:
            yield syntax.Parameter(node.kwarg.arg, gathers="**")

    def _optional(self, node: ast.expr | None, at: Range) -> Expr:
        return self.expression(node) if node else syntax.Constant(at, None)

    def _all(self, nodes: Iterable[ast.expr]) -> tuple[Expr, ...]:
        return tuple(map(self.expression, nodes))

    def expression(self, node: ast.expr) -> Expr:
        at = self.at(node)
        match node:
            case ast.Name(name):
                return syntax.Name(at, name)
            case ast.Attribute(base, name):
                return syntax.Member(at, self.expression(base), name)
            case ast.Call(callee, arguments, keywords):
                named = tuple((keyword.arg or "**", self.expression(keyword.value)) for keyword in keywords)
                return syntax.Call(at, self.expression(callee), self._all(arguments), named)
            case ast.Constant(str() | bytes()) | ast.JoinedStr():
                return self._string(node, at)
            case ast.Constant(int() | float() as number) if abs(number) < 1e20:
                return syntax.Constant(at, number)
            case ast.Constant(None):
                return syntax.Constant(at, None)
            case ast.Subscript(base, ast.Slice(start, stop, step)):
                bounds = self._optional(start, at), self._optional(stop, at), self._optional(step, at)
                return syntax.Slice(at, self.expression(base), bounds)
            case ast.Subscript(base, index):
                return syntax.Index(at, self.expression(base), self.expression(index))
            case ast.Tuple(items) | ast.List(items):
                return syntax.ItemList(
                    at, "tuple" if isinstance(node, ast.Tuple) else "list", self._all(items)
                )
            case ast.Dict(keys, values):
                written = tuple(self.expression(key) if key else syntax.unknown(at) for key in keys)
                return syntax.ItemList(at, "dict", self._all(values), written)
            case ast.Starred(operand):
                return syntax.Spread(at, self.expression(operand))
            case ast.Lambda(parameters, result):
                body = (syntax.Jump("return", self.expression(result)),)
                listed = tuple(self._parameters(parameters))
                return syntax.Lambda(
                    at, syntax.Function(at=at, name="", parameters=listed, lower=lambda: body)
                )
            case ast.ListComp(element, [loop]) | ast.GeneratorExp(element, [loop]) if not loop.ifs:
                return syntax.Comprehension(at, *self._all((element, loop.target, loop.iter)))
            case (
                ast.ListComp(element, loops) | ast.GeneratorExp(element, loops) | ast.SetComp(element, loops)
            ):
                return syntax.StatementExpr(at, (syntax.Block(self._nested(loops, element)),))
        return self._operation(node, at)

    def _nested(self, loops: list[ast.comprehension], element: ast.expr) -> tuple[Stmt, ...]:
        """Lower a comprehension to loops, for its effects alone."""
        body: tuple[Stmt, ...] = (syntax.StatementExpr(self.at(element), (), self.expression(element)),)
        for loop in reversed(loops):
            for test in reversed(loop.ifs):
                body = (syntax.If(self.expression(test), body),)
            body = (syntax.ForEach(self.expression(loop.target), self.expression(loop.iter), body),)
        return body

    def _operation(self, node: ast.expr, at: Range) -> Expr:
        match node:
            case ast.BinOp(left, op, right):
                return syntax.Binary(at, _operator(op), *self._all((left, right)))
            case ast.UnaryOp(sign, operand):
                return syntax.Unary(at, _operator(sign), self.expression(operand))
            case ast.BoolOp(word, values):
                return _chain("&&" if isinstance(word, ast.And) else "||", self._all(values), at)
            case ast.Compare(left, ops, others):
                sides = self._all([left, *others])
                tests = zip(map(_operator, ops), sides, sides[1:], strict=False)
                return _chain("&&", tuple(syntax.Binary(at, *test) for test in tests), at)
            case ast.IfExp(test, then, otherwise):
                return syntax.Conditional(at, *self._all((test, then, otherwise)))
            case ast.NamedExpr(target, value):
                return syntax.Assign(at, self.expression(target), self.expression(value))
            case ast.Await(value):
                return self.expression(value)
        return syntax.unknown(at)

    def _string(self, node: ast.expr, at: Range) -> Expr:
        values = node.values if isinstance(node, ast.JoinedStr) else []
        fields = (value for value in values if isinstance(value, ast.FormattedValue))
        parts: list[Expr] = []
        for part in literal_parts(self.source.text, *at):
            if isinstance(part, text.Text):
                parts.append(syntax.Constant(at, part))
            elif field := next(fields, None):
                parts.append(syntax.StatementExpr((part, part + 1), (), self._field(field, at)))
        if isinstance(node, ast.JoinedStr):
            return syntax.Interpolation(at, tuple(parts))
        pieces = (part.value for part in parts if isinstance(part, syntax.Constant))
        return syntax.Constant(at, text.join(piece for piece in pieces if isinstance(piece, text.Text)))

    def _field(self, field: ast.FormattedValue, at: Range) -> Expr:
        """The value of an f-string's field; unknown if it is formatted, or holds another f-string."""
        if any(isinstance(node, ast.JoinedStr) for node in ast.walk(field.value)):
            return syntax.unknown(at)
        value = _FieldReader(self.source).expression(field.value)
        plain = field.format_spec is None or ast.unparse(field.format_spec) == "f'd'"
        return value if plain else syntax.StatementExpr(at, (syntax.Interpolation(at, (value,)),))


class _FieldReader(_Reader):
    """Takes the strings in a field from their values, since Python 3.11 misplaces the nodes there."""

    def _string(self, node: ast.expr, at: Range) -> Expr:
        return syntax.Constant(at, text.generated(str(ast.literal_eval(node)), at[0]))


def _operator(op: ast.AST) -> str:
    return _OPERATORS.get(type(op), "?")


def _chain(op: str, operands: tuple[Expr, ...], at: Range) -> Expr:
    """Join operands with `&&` or `||`, from the right."""
    result = operands[-1]
    for operand in reversed(operands[:-1]):
        result = syntax.Logical(at, "&&" if op == "&&" else "||", operand, result)
    return result

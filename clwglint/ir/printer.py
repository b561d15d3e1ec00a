"""The typed tree as C-like text that shows every conversion and grouping, for tests and rule authors."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from clwglint.ir import nodes as ir
from clwglint.ir.types import Space


def show(node: ir.Node) -> str:
    return _expression(node) if isinstance(node, ir.Expr) else "\n".join(_lines(node))


def _listed(expressions: Iterable[ir.Expr]) -> str:
    return ", ".join([_expression(expression) for expression in expressions])


def _declared(variable: ir.Variable) -> str:
    space = "" if variable.space is Space.PRIVATE else f"{variable.space} "
    return f"{space}{variable.name}: {variable.type}"


def _expression(node: ir.Expr) -> str:
    match node:
        case ir.IntLiteral() | ir.FloatLiteral() | ir.StringLiteral():
            return repr(node.value)
        case ir.UnknownName():
            return f"?{node.name}"
        case ir.VarRef():
            return node.variable.name
        case ir.Index():
            return f"{show(node.base)}[{show(node.index)}]"
        case ir.Member():
            return f"{show(node.base)}.{node.field.name}"
        case ir.Swizzle():
            return f"{show(node.base)}.s{''.join(f'{component:x}' for component in node.components)}"
        case ir.AddressOf():
            return f"(&{show(node.place)})"
        case ir.Unary():
            return f"({node.op}{show(node.operand)})"
        case ir.Binary() | ir.Logical():
            return f"({show(node.left)} {node.op} {show(node.right)})"
        case ir.Conditional():
            return f"({show(node.condition)} ? {show(node.then)} : {show(node.otherwise)})"
        case ir.Cast():
            return f"<{node.type}>({show(node.operand)})"
        case ir.Assign():
            return f"({show(node.target)} {'post' * node.postfix}{node.op or ''}= {show(node.value)})"
        case ir.Call():
            return f"{node.function.name}({_listed(node.arguments)})"
        case ir.BuiltinCall():
            return f"{node.builtin.name}({_listed(node.arguments)})"
        case ir.UnknownCall():
            return f"?{node.name}({_listed(node.arguments)})"
        case ir.VectorLiteral():
            return f"{node.type}({_listed(node.parts)})"
        case ir.Aggregate():
            return "{" + ", ".join([f"@{offset}: {show(value)}" for offset, value in node.items]) + "}"
        case ir.Sequenced():
            return f"({' '.join(show(node.first).split())} {show(node.result)})"
    raise TypeError(node)


def _lines(node: ir.Node) -> Iterator[str]:
    match node:
        case ir.Block():
            for statement in node.statements:
                yield from _lines(statement)
        case ir.Function():
            parameters = ", ".join(map(_declared, node.parameters))
            head = f"{'kernel ' * node.is_kernel}{node.name}({parameters}): {node.return_type}"
            yield from _nested(head, node.body)
        case ir.If():
            yield from _nested(f"if {show(node.condition)}", node.then)
            yield from _nested("else", node.otherwise) if node.otherwise else ()
        case ir.Loop():
            yield from _lines(node.init) if node.init else ()
            test = show(node.condition) if node.condition else "1"
            step = f" step {show(node.step)}" if node.step else ""
            yield from _nested(f"{'while' if node.tests_first else 'do while'} {test}{step}", node.body)
        case ir.Switch():
            yield f"switch {show(node.value)}"
            for case in node.cases:
                labels = ["?" if r is None else "..".join(map(str, dict.fromkeys(r))) for r in case.ranges]
                yield from _nested("case " + ", ".join(labels + ["default"] * case.is_default), case.body)
        case _:
            yield _simple_statement(node)


def _simple_statement(node: ir.Node) -> str:
    match node:
        case ir.Declare():
            return _declared(node.variable) + (f" = {show(node.initializer)};" if node.initializer else ";")
        case ir.Evaluate():
            return f"{show(node.expression)};"
        case ir.Return(value=ir.Expr() as value):
            return f"return {show(value)};"
        case ir.Goto():
            return f"goto {node.label};"
        case ir.Label():
            return f"{node.name}:"
    return f"{type(node).__name__.lower()};"


def _nested(head: str, body: ir.Node) -> list[str]:
    return [head, *[f"  {line}" for line in _lines(body)]]

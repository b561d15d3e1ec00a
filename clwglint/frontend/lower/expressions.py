"""The parser's expressions to typed ones."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any, ClassVar

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.limits import MAX_NESTING, LimitReached, too_deep
from clwglint.frontend.literals import read_character, read_number, read_string
from clwglint.frontend.lower.overloads import Overloads
from clwglint.frontend.lower.types import BLOCK, Qualified, TypeLowering, enumerator_type
from clwglint.frontend.parse import syntax
from clwglint.ir import conversions
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Builtin, Kind, find_builtin
from clwglint.ir.conversions import convert, decay, element_of, shaped_like
from clwglint.ir.layout import field_path
from clwglint.ir.named_types import WIDTHS
from clwglint.ir.program import Gap, Program, Trouble
from clwglint.ir.signatures import result_type
from clwglint.ir.types import (
    INT,
    SCALARS,
    SIZE_T,
    UNKNOWN,
    VOID,
    Array,
    Field,
    Pointer,
    Scalar,
    Space,
    Struct,
    Type,
    UnknownType,
    Vector,
)
from clwglint.source import Span

_STRING = Pointer(SCALARS["char"], Space.CONSTANT, const=True)
_PLACES = (ir.VarRef, ir.Index, ir.Member, ir.Swizzle)
_FUNCTION_NAMES = ("__func__", "__FUNCTION__", "__PRETTY_FUNCTION__")
# Far apart, so that a field of one element never seems to be another field of the next.
_INVENTED_FIELD_SPACING = 1 << 24


class ExpressionLowering(TypeLowering):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._overloads = Overloads()
        self._depth = 0
        self._operations = 0  # lowered so far
        self._builtin_calls: list[ir.BuiltinCall] = []  # of the function being lowered
        self._invented_fields: dict[str, Field] = {}

    def _initializer(self, node: c_ast.Node, kind: Type) -> ir.Expr:
        raise NotImplementedError

    def _statement_expression(self, node: c_ast.Compound) -> ir.Expr:
        raise NotImplementedError

    def expression(self, node: c_ast.Node) -> ir.Expr:
        """An array stays an array; see `value`."""
        self._operations += 1
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise LimitReached(too_deep(node.coord))
        lowered = self._HANDLERS[type(node)](self, node)
        self._depth -= 1
        return lowered

    def value(self, node: c_ast.Node) -> ir.Expr:
        lowered = self.expression(node)
        return decay(lowered) if type(lowered.type) is Array else lowered

    def _name(self, node: c_ast.ID) -> ir.Expr:
        meaning = self._look_up(node.name)
        if type(meaning) is ir.Variable:
            return ir.VarRef(node.coord, meaning.type, meaning)
        if isinstance(meaning, int):
            return ir.IntLiteral(node.coord, enumerator_type(meaning), meaning)
        if node.name in _FUNCTION_NAMES:
            return ir.StringLiteral(node.coord, _STRING, node.name)
        if not any(node.name in scope for scope in self._scopes) and not self._overloads.declares(node.name):
            self._note(Trouble.UNKNOWN_NAME, node.coord, node.name)
        return ir.UnknownName(node.coord, UNKNOWN, node.name)

    def _constant(self, node: c_ast.Constant) -> ir.Expr:
        if node.type == "STRING_LITERAL":
            return ir.StringLiteral(node.coord, _STRING, read_string(node.value))
        if node.type == "CHAR_CONST":
            return ir.IntLiteral(node.coord, INT, read_character(node.value))
        number, kind = read_number(node.value)
        if isinstance(number, int):
            return ir.IntLiteral(node.coord, kind, number)
        return ir.FloatLiteral(node.coord, kind, number)

    def _type_argument(self, node: c_ast.Typename) -> ir.Expr:
        kind = self._declared_type(node).type
        return ir.UnknownName(node.coord, UNKNOWN, str(kind))

    # Operators

    def _binary(self, node: c_ast.BinaryOp) -> ir.Expr:
        return conversions.binary(node.coord, node.op, self.value(node.left), self.value(node.right))

    def _unary(self, node: c_ast.UnaryOp) -> ir.Expr:
        op, span = node.op, node.coord
        if op in ("-", "+", "~", "!"):
            return conversions.unary(span, op, self.value(node.expr))
        if op == "*":
            return conversions.dereference(span, self.value(node.expr))
        if op == "&":
            return conversions.address_of(span, self.expression(node.expr))
        if op[-2:] not in ("++", "--"):
            return self._measure(node)
        target, one = self.expression(node.expr), ir.IntLiteral(span, INT, 1)
        if not isinstance(target, _PLACES):
            return ir.UnknownCall(span, target.type, op[-2:], (target,))
        return conversions.update(span, op[-1], target, one, postfix=op[0] == "p")

    def _measure(self, node: c_ast.UnaryOp) -> ir.Expr:
        """`sizeof`, `alignof` or `vec_step`."""
        is_type = type(node.expr) is c_ast.Typename
        operand = None if is_type else self.expression(node.expr)
        declared = Qualified(operand.type) if operand else self._declared_type(node.expr)
        kind = declared.type
        if isinstance(operand, ir.StringLiteral):
            kind = Array(_STRING.target, len(operand.value) + 1)
        if not kind.exact:
            return ir.UnknownName(node.coord, SIZE_T, f"{node.op}({kind})")
        if node.op == "vec_step":
            return ir.IntLiteral(
                node.coord, INT, kind.size // kind.element.size if type(kind) is Vector else 1
            )
        size = kind.size if node.op == "sizeof" else declared.align or kind.align
        return ir.IntLiteral(node.coord, SIZE_T, size % (1 << 64))

    def _assignment(self, node: c_ast.Assignment) -> ir.Expr:
        target, value = self.expression(node.lvalue), self.value(node.rvalue)
        if not isinstance(target, _PLACES) or type(target.type) is Array:
            # Such as `AT(i) = x`, with the macro undefined.
            return ir.UnknownCall(node.coord, value.type, node.op, (decay(target), value))
        if node.op == "=":
            return ir.Assign(node.coord, target.type, target, convert(value, target.type))
        return conversions.update(node.coord, node.op[:-1], target, value)

    def _conditional(self, node: c_ast.TernaryOp) -> ir.Expr:
        span, condition = node.coord, self.value(node.cond)
        if node.iftrue:
            return conversions.conditional(span, condition, self.value(node.iftrue), self.value(node.iffalse))
        # `a ?: b` evaluates `a` once.
        held = ir.Variable(condition.span.text, condition.type, Space.PRIVATE, condition.span)
        test, then = (ir.VarRef(held.span, held.type, held) for _ in range(2))
        choice = conversions.conditional(span, test, then, self.value(node.iffalse))
        return ir.Sequenced(span, choice.type, ir.Declare(held.span, held, condition), choice)

    def _comma(self, node: c_ast.ExprList) -> ir.Expr:
        *firsts, result = [self.value(part) for part in node.exprs]
        block = ir.Block(node.coord, tuple([ir.Evaluate(first.span, first) for first in firsts]))
        return ir.Sequenced(node.coord, result.type, block, result)

    def _generic_selection(self, node: c_ast.GenericSelection) -> ir.Expr:
        kind = self.value(node.expr).type
        typed = [a for a in node.associations if a.type and self._declared_type(a.type).type == kind]
        chosen = typed or [association for association in node.associations if not association.type]
        return self.expression(chosen[0].expr) if chosen else ir.UnknownName(node.coord, UNKNOWN, "_Generic")

    # Places

    def _subscript(self, node: c_ast.ArrayRef) -> ir.Expr:
        base, position = self.expression(node.name), self.expression(node.subscript)
        if isinstance(position.type, Pointer | Array):
            base, position = position, decay(base)
        return conversions.index(node.coord, base, position)

    def _member(self, node: c_ast.StructRef) -> ir.Expr:
        span, name = node.coord, node.field
        base = self.expression(node.name)
        if node.type == "->":
            base = conversions.dereference(base.span, decay(base))
        if isinstance(base.type, Vector) and (components := _components(name, base.type.count)):
            element = base.type.element
            kind = Vector(element, len(components)) if len(components) > 1 else element
            return ir.Swizzle(span, kind, base, components)
        path = field_path(base.type, name) if isinstance(base.type, Struct) else []
        for field in path or [self._invented_field(name)]:
            base = ir.Member(span, field.type, base, field)
        return base

    def _invented_field(self, name: str) -> Field:
        offset = len(self._invented_fields) * _INVENTED_FIELD_SPACING
        return self._invented_fields.setdefault(name, Field(name, UNKNOWN, offset))

    # Casts and literals

    def _cast(self, node: c_ast.Cast) -> ir.Expr:
        return convert(self.value(node.expr), self._declared_type(node.to_type).type, node.coord)

    def _compound_literal(self, node: c_ast.CompoundLiteral) -> ir.Expr:
        literal = self._initializer(node.init, self._declared_type(node.type).type)
        literal.span = node.coord
        return literal

    def _vector_literal(self, node: syntax.VectorLiteral) -> ir.Expr:
        kind = self._declared_type(node.to_type).type
        if not isinstance(kind, Vector | UnknownType):
            return convert(self._comma(c_ast.ExprList(node.parts, node.coord)), kind, node.coord)
        return vector_of(node.coord, kind, [self.value(part) for part in node.parts])

    def _block_literal(self, node: syntax.BlockLiteral) -> ir.Expr:
        advice = "move its code into a kernel or a function"
        self._program.gaps.append(Gap(node.coord, "the body of a block is not checked", advice, whole=False))
        return ir.UnknownCall(node.coord, BLOCK, "block", ())

    def _assembly(self, node: syntax.Assembly) -> ir.Expr:
        outputs = [conversions.address_of(out.coord, self.expression(out)) for out in node.outputs]
        return ir.UnknownCall(node.coord, VOID, "asm", (*outputs, *[self.value(i) for i in node.inputs]))

    # Calls

    def _call(self, node: c_ast.FuncCall) -> ir.Expr:
        span, arguments = node.coord, [self.value(argument) for argument in node.args]
        if type(node.name) is not c_ast.ID or self._look_up(node.name.name) is not None:
            callee = self.value(node.name)  # a block, or a name that an undefined macro would have made
            return ir.UnknownCall(span, UNKNOWN, callee.span.text, tuple(arguments))
        name, kinds = node.name.name, [argument.type for argument in arguments]
        builtin = find_builtin(name)
        if function := self._overloads.choose(name, kinds, hides_builtin=builtin is not None):
            pairs = zip(arguments, function.parameters, strict=True)
            return ir.Call(
                span, function.return_type, function, tuple([convert(a, p.type) for a, p in pairs])
            )
        if builtin is None:
            return self._unknown_call(node, tuple(arguments))
        kind = result_type(builtin, kinds)
        if builtin.returns == "last" and node.args and type(node.args[-1]) is c_ast.Typename:
            kind, arguments = self._declared_type(node.args[-1]).type, arguments[:-1]
        self._builtin_calls.append(ir.BuiltinCall(span, kind, builtin, tuple(arguments)))
        return self._builtin_calls[-1]

    def _unknown_call(self, node: c_ast.FuncCall, arguments: tuple[ir.Expr, ...]) -> ir.Expr:
        name = node.name.name
        if self._overloads.defines(name):
            reason = f"this call of `{name}` fits none of its definitions, so it is not followed"
            advice = "check the arguments, and the macros in the function's parameters"
            self._program.gaps.append(Gap(node.coord, reason, advice, whole=False))
        elif not self._overloads.declares(name):
            self._note(Trouble.UNKNOWN_FUNCTION, node.name.coord, name)
        return ir.UnknownCall(node.coord, self._overloads.return_type(name), name, arguments)

    _HANDLERS: ClassVar[dict[type, Callable[[Any, Any], ir.Expr]]] = {
        c_ast.ID: _name,
        c_ast.Constant: _constant,
        c_ast.Typename: _type_argument,
        c_ast.BinaryOp: _binary,
        c_ast.UnaryOp: _unary,
        c_ast.Assignment: _assignment,
        c_ast.TernaryOp: _conditional,
        c_ast.ExprList: _comma,
        c_ast.GenericSelection: _generic_selection,
        c_ast.ArrayRef: _subscript,
        c_ast.StructRef: _member,
        c_ast.Cast: _cast,
        c_ast.CompoundLiteral: _compound_literal,
        c_ast.FuncCall: _call,
        c_ast.Compound: lambda self, node: self._statement_expression(node),
        syntax.VectorLiteral: _vector_literal,
        syntax.BlockLiteral: _block_literal,
        syntax.Assembly: _assembly,
    }


def vector_of(span: Span, kind: Type, parts: list[ir.Expr]) -> ir.Expr:
    if isinstance(kind, Vector) and all(element_of(part.type) for part in parts):
        count = sum(1 if isinstance(part.type, Scalar) else getattr(part.type, "count", 0) for part in parts)
        if count == kind.count:
            converted = [convert(part, shaped_like(part.type, kind.element)) for part in parts]
            return ir.VectorLiteral(span, kind, tuple(converted))
    # With a type missing, all that is known is that the result follows from the parts.
    return ir.BuiltinCall(span, kind, Builtin(f"({kind})", Kind.PURE), tuple(parts))


@lru_cache(maxsize=1 << 10)
def _components(name: str, count: int) -> tuple[int, ...] | None:
    """The elements that a swizzle picks. The halves of a 3-vector are those of a 4-vector."""
    padded = range(4 if count == 3 else count)
    half = len(padded) // 2
    halves = {"lo": padded[:half], "hi": padded[half:], "even": padded[::2], "odd": padded[1::2]}
    if name in halves:
        return tuple(halves[name])
    numbered = [("0123456789abcdef", name[1:].lower())] if name[0] in "sS" else []
    for alphabet, letters in (*numbered, ("xyzw", name), ("rgba", name)):
        components = tuple(map(alphabet.find, letters))
        if len(components) in (1, *WIDTHS) and all(component in padded for component in components):
            return components
    return None

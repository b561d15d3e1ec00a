"""Expressions. These replace pycparser's, which have no end positions and backtrack over each parenthesis."""

from __future__ import annotations

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.literals import read_number
from clwglint.frontend.parse.cursor import Unreadable
from clwglint.frontend.parse.guesses import TYPE_START, Guesser
from clwglint.frontend.parse.portable_names import query_meant
from clwglint.frontend.parse.syntax import BlockLiteral, VectorLiteral, builtin_call
from clwglint.frontend.tokens import Token
from clwglint.ir.named_types import NAMED_TYPES
from clwglint.ir.program import Problem, Trouble
from clwglint.ir.types import Scalar

_PRECEDENCE = {
    op: level
    for level, ops in enumerate(
        ("||", "&&", "|", "^", "&", "== !=", "< > <= >=", "<< >>", "+ -", "* / %"), start=1
    )
    for op in ops.split()
}
_POSTFIX = frozenset({"LBRACKET", "LPAREN", "PERIOD", "ARROW", "STEP"})
_AFTER_PLACE = frozenset({"EQUALS", "UPDATE", "STEP", "PERIOD", "ARROW", "LBRACKET"})
_PREFIX = frozenset({"SIGN", "TIMES", "NOT", "STEP"})
_TYPE_ARGUMENT = TYPE_START | {"CONST"}
_BEFORE_STATEMENT = frozenset({"SEMI", "LBRACE", "RBRACE", "RPAREN", "ELSE", "DO", "COLON"})
_NO_EXPRESSION = frozenset({"SEMI", "RPAREN", "RBRACKET", "END"})


class ExpressionParser(Guesser):
    def __init__(self, tokens: list[Token]) -> None:
        super().__init__(tokens)
        self._assigned: dict[str, c_ast.ID] = {}  # the undeclared names that this function assigns
        self._in_array_length = False

    def parse_whole_expression(self) -> c_ast.Node:
        expression = self._parse_expression()
        if self._types[self._at] != "END":
            self._fail("an operator")
        return expression

    def _starts_expression(self, token: object = None) -> bool:
        return self._types[self._at] not in _NO_EXPRESSION

    def _parse_expression(self) -> c_ast.Node:
        first = self._at
        expression = self._parse_assignment_expression()
        if self._types[self._at] != "COMMA":
            return expression
        parts = [expression]
        while self._accept("COMMA"):
            parts.append(self._parse_assignment_expression())
        return c_ast.ExprList(parts, self._span_from(first))

    def _parse_assignment_expression(self) -> c_ast.Node:
        first = self._at
        left = self._parse_operand()
        token = self._all[self._at]
        if token.value in _PRECEDENCE or token.type == "ID":
            left = self._parse_operators(left, first, 0)
            token = self._all[self._at]
        if token.type == "CONDOP":
            self._at += 1
            then = None if self._types[self._at] == "COLON" else self._parse_expression()
            self._expect("COLON")
            return c_ast.TernaryOp(left, then, self._parse_assignment_expression(), self._span_from(first))
        if token.type == "EQUALS" or token.type == "UPDATE":
            self._at += 1
            self._note_assignment(left)
            value = self._parse_assignment_expression()
            return c_ast.Assignment(token.value, left, value, self._span_from(first))
        return left

    _parse_constant_expression = _parse_assignment_expression

    def _note_assignment(self, target: c_ast.Node) -> None:
        while type(target) is c_ast.StructRef and target.type == ".":
            target = target.name
        if type(target) is c_ast.ID and target.name not in self._names:
            self._assigned.setdefault(target.name, target)

    def _parse_operators(self, left: c_ast.Node, first: int, floor: int) -> c_ast.Node:
        """Extend `left`, which starts at `first`, by the operators that bind tighter than `floor`."""
        while (level := self._precedence()) > floor:
            operator = self._all[self._at]
            start = self._at = self._at + 1
            right = self._parse_operand()
            if self._precedence() > level:
                right = self._parse_operators(right, start, level)
            if operator.type == "ID":
                left = self._unknown_operation(operator, left, right, first)
            else:
                left = c_ast.BinaryOp(operator.value, left, right, self._span_from(first))
        return left

    def _precedence(self) -> int:
        """How tightly the operator here binds; 0 if there is none. An unknown one is taken to bind as `|`."""
        token = self._all[self._at]
        if token.type == "ID":
            return _PRECEDENCE["|"] if self._is_operator_macro(self._at) else 0
        return _PRECEDENCE.get(token.value, 0)

    def _unknown_operation(self, macro: Token, left: c_ast.Node, right: c_ast.Node, first: int) -> c_ast.Node:
        """A call of the macro. At the start of a statement it may assign, so it is lent the left operand."""
        self._note(Trouble.UNKNOWN_OPERATOR, macro.span, macro.value)
        if self._types[first - 1] in _BEFORE_STATEMENT:
            left = c_ast.UnaryOp("&", left, left.coord)
        return c_ast.FuncCall(c_ast.ID(macro.value, macro.span), [left, right], self._span_from(first))

    def _parse_operand(self) -> c_ast.Node:
        """A unary expression or a cast."""
        first = self._at
        token = self._all[first]
        kind = token.type
        if kind == "ID":
            self._at = first + 1
            operand = c_ast.ID(token.value, token.span)
            if token.value in self._naming_macros and (name := self._computed_name(first)) in self._names:
                self._at = self._past_macro(first)
                operand = c_ast.ID(name, self._span_from(first))
            elif token.value not in self._names and token.value.isupper():
                operand = self._parse_query_macro(token) or operand
        elif kind == "NUMBER":
            self._at = first + 1
            operand = _number(token)
        elif kind == "LPAREN":
            operand = self._parse_cast() if self._starts_type_name(first + 1) else self._parse_group()
        elif kind in _PREFIX:
            self._at = first + 1
            operand = self._parse_operand()
            if kind == "STEP":
                self._note_assignment(operand)
            return c_ast.UnaryOp(token.value, operand, self._span_from(first))
        else:
            operand = self._parse_rare_operand(token)
        return self._parse_suffixes(operand, first) if self._types[self._at] in _POSTFIX else operand

    def _parse_query_macro(self, macro: Token) -> c_ast.Node | None:
        """The call that the undefined name just read stands for, if it is one such as `LOCAL_ID`."""
        meant = query_meant(macro.value, self._spellings)
        if meant is None or self._in_array_length or macro.value in self._assigned:
            return None
        (function, dimension), following = meant, self._types[self._at]
        is_call = following == "LPAREN"
        is_empty = is_call and self._types[self._at + 1] == "RPAREN"
        if following in _AFTER_PLACE or (is_call and not is_empty and dimension is not None):
            return None
        span = macro.span._replace(macro=macro.span.macro or macro.value)
        takes_dimension = is_call and not is_empty
        reading = f"`{function}`" if takes_dimension else f"`{function}({dimension or 0})`"
        self.problems.append(Problem(Trouble.UNKNOWN_NAME, macro.span, macro.value, (), is_call, reading))
        if takes_dimension:
            return c_ast.ID(function, span)
        self._at += 2 * is_empty
        return builtin_call(function, dimension or 0, span)

    def _parse_suffixes(self, operand: c_ast.Node, first: int) -> c_ast.Node:
        while (token := self._all[self._at]).type in _POSTFIX:
            self._at += 1
            if token.type == "LBRACKET":
                index = self._parse_expression()
                self._expect("RBRACKET")
                operand = c_ast.ArrayRef(operand, index, self._span_from(first))
            elif token.type == "LPAREN":
                arguments = self._parse_call(first)
                operand = c_ast.FuncCall(operand, arguments, self._span_from(first))
            elif token.type == "STEP":
                self._note_assignment(operand)
                operand = c_ast.UnaryOp("p" + token.value, operand, self._span_from(first))
            else:
                name = self._expect("ID").value
                operand = c_ast.StructRef(operand, token.value, name, self._span_from(first))
        return operand

    def _parse_call(self, callee: int) -> list[c_ast.Node]:
        opening = self._at - 1
        try:
            return [] if self._accept("RPAREN") else self._parse_arguments()
        except Unreadable:
            # The arguments of a macro need not be expressions.
            if callee != opening - 1 or not self._is_unknown_macro(callee) or opening not in self._closers:
                raise
            self._at = self._closers[opening] + 1
            return []

    def _parse_arguments(self) -> list[c_ast.Node]:
        """Up to and including the `)`. Some built-ins take a type, and so do undefined macros."""
        arguments = []
        while True:
            token = self._all[self._at]
            is_type = token.type in _TYPE_ARGUMENT or self._names.get(token.value)
            arguments.append(self._parse_type_name() if is_type else self._parse_assignment_expression())
            while self._types[self._at] == "ID" and self._is_unknown_macro(self._at):
                self._skip_macro()  # further arguments, with their commas
            if not self._accept("COMMA"):
                self._expect("RPAREN")
                return arguments

    def _parse_group(self) -> c_ast.Node:
        self._at += 1
        is_statement = self._types[self._at] == "LBRACE"
        inner = self._parse_compound_statement() if is_statement else self._parse_expression()
        self._expect("RPAREN")
        return inner

    def _parse_cast(self) -> c_ast.Node:
        first = self._at
        self._at += 1
        to_type = self._parse_type_name()
        self._expect("RPAREN")
        if self._types[self._at] == "LBRACE":
            return c_ast.CompoundLiteral(to_type, self._parse_initializer(), [], self._span_from(first))
        start = self._at
        if self._types[start] != "LPAREN" or not _may_be_vector(to_type) or self._starts_type_name(start + 1):
            return c_ast.Cast(to_type, self._parse_operand(), self._span_from(first))
        inner = self._parse_group()
        if type(inner) is c_ast.ExprList:
            # Here a suffix belongs to the literal: `(float4)(a, b, c, d).x`.
            return VectorLiteral(to_type, inner.exprs, self._span_from(first))
        return c_ast.Cast(to_type, self._parse_suffixes(inner, start), self._span_from(first))

    def _parse_rare_operand(self, token: Token) -> c_ast.Node:
        if token.type == "SIZEOF":
            return self._parse_sizeof()
        if token.type == "STRING_LITERAL":
            return self._parse_unified_string_literal()
        if token.type == "CHAR_CONST":
            return c_ast.Constant(token.type, self._advance().value, token.span)
        if token.type == "XOR":
            return self._parse_block_literal()
        if token.type == "_GENERIC":
            return self._parse_generic_selection()
        return self._fail("an expression")

    def _parse_sizeof(self) -> c_ast.Node:
        first = self._at
        op = self._advance().value
        if self._types[self._at] == "LPAREN" and self._starts_type_name(self._at + 1):
            self._at += 1
            operand = self._parse_type_name()
            self._expect("RPAREN")
        else:
            operand = self._parse_operand()
        return c_ast.UnaryOp(op, operand, self._span_from(first))

    def _parse_unified_string_literal(self) -> c_ast.Node:
        first, text = self._at, ""
        while self._types[self._at] == "STRING_LITERAL" or self._is_unknown(self._at):
            if self._types[self._at] == "ID":
                self._skip_macro()
            else:
                text += self._advance().value[1:-1]
        return c_ast.Constant("STRING_LITERAL", f'"{text}"', self._span_from(first))

    def _parse_block_literal(self) -> BlockLiteral:
        first = self._at
        self._at += 1
        if self._starts_type_name(self._at):
            self._parse_specifier_qualifier_list()
        self._push_scope()
        if self._accept("LPAREN"):
            parameters = self._parse_parameter_type_list_opt()
            self._expect("RPAREN")
            for parameter in parameters.params if parameters else ():
                self._add_identifier(getattr(parameter, "name", ""), None)
        self._parse_compound_statement()
        self._pop_scope()
        return BlockLiteral(self._span_from(first))


def _number(token: Token) -> c_ast.Node:
    try:
        read_number(token.value)
    except ValueError as error:
        raise Unreadable(str(error), token.span) from error
    return c_ast.Constant("NUMBER", token.value, token.span)


def _may_be_vector(name: c_ast.Typename) -> bool:
    if type(name.type) is not c_ast.TypeDecl:
        return False
    return not isinstance(NAMED_TYPES.get(getattr(name.type.type, "names", [""])[-1]), Scalar)

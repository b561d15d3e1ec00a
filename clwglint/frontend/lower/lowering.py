"""The parser's declarations and statements to the typed tree of a whole program."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from typing import cast

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.limits import MAX_NESTING, LimitReached, too_deep
from clwglint.frontend.lower.expressions import ExpressionLowering
from clwglint.frontend.lower.initializers import Initializer
from clwglint.frontend.lower.types import Qualified, attributes_of
from clwglint.frontend.lower.workload import Weight, shed_kernels
from clwglint.frontend.parse import syntax
from clwglint.frontend.parse.cursor import cover
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.conversions import convert, decay, promoted
from clwglint.ir.folding import constant_value, wrap
from clwglint.ir.program import Gap, Program, Trouble
from clwglint.ir.types import (
    INT,
    LONG,
    UNKNOWN,
    VOID,
    Array,
    Opaque,
    Scalar,
    Space,
    Struct,
    Type,
    UnknownType,
)
from clwglint.ir.walk import walk
from clwglint.source import Span

_FILE_SCOPE = 2  # the number of scopes that are open outside any function


class Lowering(ExpressionLowering):
    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._bodies: dict[ir.Function, c_ast.FuncDef] = {}  # still to be lowered
        self._kernel_places: set[tuple[str, str, int]] = set()
        self._attributes: dict[str, dict[str, ir.Attribute]] = {}  # from prototypes too
        self._return_type: Type = VOID
        self._variables: list[ir.Variable] = []  # of the function being lowered
        self._initial_values: dict[ir.Variable, ir.Expr] = {}  # of const variables that are not constants
        self._is_varying: dict[ir.Variable, bool] = {}

    def lower_file(self, nodes: list[c_ast.Node], kernels: Collection[str] = ()) -> None:
        """A header's helper is lowered only if it is called. `kernels` are as for `read_program`."""
        for node in nodes:
            with self._within_limits(node.coord):
                if type(node) is c_ast.FuncDef:
                    self._define_function(node)
                elif type(node) is not c_ast.StaticAssert:
                    self._declare_at_file_scope(node)
        defined = list(self._bodies)
        wanted = self._overloads.called
        wanted += [f for f in defined if f.is_kernel or f.span.source is self._program.source]
        weights: dict[ir.Function, Weight] = {}
        for function in wanted:
            if function in self._bodies:
                operations, calls = self._operations, len(wanted)
                with self._within_limits(function.span):
                    self._lower_body(function, self._bodies.pop(function))
                weights[function] = Weight(self._operations - operations, wanted[calls:])
        self._program.functions = [function for function in defined if function in weights]
        shed_kernels(self._program, weights, kernels)

    @contextmanager
    def _within_limits(self, span: Span) -> Iterator[None]:
        try:
            yield
        except LimitReached as error:
            self._program.gaps.append(error.gap)
        except RecursionError:
            self._program.gaps.append(too_deep(span))
        self._depth = 0
        del self._scopes[_FILE_SCOPE:]

    # Functions

    def _declare_function(self, declaration: c_ast.Decl) -> Type:
        attributes = self._attributes.setdefault(declaration.name, {})
        for attribute in attributes_of(declaration):
            if attribute.name == ir.GUESSED:
                continue
            # The arguments of other attributes may be bare words, which are not missing definitions.
            values = map(self._integer, attribute.arguments if "size" in attribute.name else ())
            attributes[attribute.name] = ir.Attribute(attribute.coord, tuple(map(_if_long, values)))
        return_type = self._type(declaration.type.type).type
        self._overloads.declare(declaration.name, return_type, "overloadable" in attributes)
        return return_type

    def _define_function(self, node: c_ast.FuncDef) -> None:
        declaration = node.decl
        name, span = declaration.name, _name_span(declaration)
        written = declaration.type.args.params if declaration.type.args else []
        return_type = self._declare_function(declaration)
        parameters = [self._parameter(p) for p in written if type(p) is not c_ast.EllipsisParam]
        is_kernel = "kernel" in declaration.funcspec
        if is_kernel:
            place = (name, os.path.abspath(span.source.path), span.start)
            if place in self._kernel_places:
                return  # its file was included twice
            self._kernel_places.add(place)
        function = ir.Function(
            span,
            name,
            return_type,
            tuple(parameter for parameter in parameters if parameter.type is not VOID),
            ir.Block(node.body.coord, (ir.Unread(node.body.coord),)),  # until it has been lowered
            is_kernel,
            dict(self._attributes[name]),
            is_guessed=ir.GUESSED in declaration.quals
            or (not is_kernel and isinstance(return_type, UnknownType)),
        )
        self._overloads.define(function)
        self._bodies[function] = node

    def _parameter(self, node: c_ast.Decl | c_ast.Typename) -> ir.Variable:
        declared = self._declared_type(node)
        if isinstance(declared.type, Array):
            declared = declared._replace(type=declared.type.element).pointer(())
        span = _name_span(node)
        return ir.Variable(node.name or "", declared.type, Space.PRIVATE, span, True, declared.qualifiers)

    def _lower_body(self, function: ir.Function, node: c_ast.FuncDef) -> None:
        self._return_type = function.return_type
        self._variables, self._builtin_calls = function.variables, function.builtin_calls
        self._scopes.append({parameter.name: parameter for parameter in function.parameters})
        implicit: list[ir.Stmt] = []
        for name in node.param_decls:
            if self._look_up(name.name) is None:
                self._note(Trouble.UNKNOWN_NAME, name.coord, name.name)
                variable = ir.Variable(name.name, UNKNOWN, Space.PRIVATE, name.coord)
                self._scopes[-1][name.name] = variable
                implicit.append(ir.Declare(name.coord, variable, None))
        function.body = ir.Block(node.body.coord, (*implicit, *self._statements(node.body.block_items)))

    # Variables

    def _declare_at_file_scope(self, node: c_ast.Node) -> None:
        if declare := self._declare(node):
            declare.variable.initializer = declare.initializer
            self._program.variables.append(declare.variable)

    def _declare(self, node: c_ast.Decl | c_ast.Typedef) -> ir.Declare | None:
        """Put a name in scope. Only a variable gives a statement."""
        if type(node.type) is c_ast.FuncDecl and type(node) is c_ast.Decl:
            self._declare_function(node)
            return None
        declared = self._declared_type(node)
        if type(node) is c_ast.Typedef:
            if isinstance(declared.type, Struct) and " " not in declared.type.name:
                declared.type.name = node.name
            self._scopes[-1][node.name] = declared
        if type(node) is c_ast.Typedef or node.name is None:
            return None
        qualifiers = declared.qualifiers.union(node.storage) if node.storage else declared.qualifiers
        space = self._space(declared, qualifiers) if qualifiers or len(self._scopes) == _FILE_SCOPE else None
        span = _name_span(node)
        variable = ir.Variable(
            node.name, declared.type, space or Space.PRIVATE, span, False, qualifiers, declared.align
        )
        if type(variable.type) is Array and not variable.type.exact:
            variable.runtime_length = self._runtime_length(node.type)
        self._scopes[-1][node.name] = variable
        self._variables.append(variable)
        self._operations += 1
        if node.init is None:
            return ir.Declare(span, variable, None)
        return ir.Declare(cover(span, node.init.coord), variable, self._initialize(variable, node))

    def _runtime_length(self, declarator: c_ast.Node) -> Span | None:
        while type(declarator) is c_ast.ArrayDecl:
            if declarator.dim and self._varies(self.expression(declarator.dim)):
                return cast(Span, declarator.dim.coord)
            declarator = declarator.type
        return None

    def _varies(self, expression: ir.Expr) -> bool:
        """Whether it reads an id, a parameter or a plain variable. An undefined macro could hide that."""
        nodes = list(walk(expression))
        if any(isinstance(node, ir.UnknownName | ir.UnknownCall) for node in nodes):
            return False
        return any(
            (isinstance(node, ir.BuiltinCall) and node.builtin.kind is Kind.WORK_ITEM)
            or (isinstance(node, ir.VarRef) and self._is_variable(node.variable))
            for node in nodes
        )

    def _is_variable(self, variable: ir.Variable) -> bool:
        if variable in self._initial_values:
            # Each is followed once, however many others are defined by it.
            self._is_varying[variable] = self._varies(self._initial_values.pop(variable))
        if variable.is_parameter or self._is_varying.get(variable):
            return True
        return variable.type.exact and variable.qualifiers.isdisjoint(("const", "constant", ir.GUESSED))

    def _space(self, declared: Qualified, qualifiers: frozenset[str]) -> Space | None:
        if declared.space:
            return declared.space
        if len(self._scopes) > _FILE_SCOPE and qualifiers.isdisjoint(("static", "extern")):
            return None
        return Space.CONSTANT if "const" in qualifiers or isinstance(declared.type, Opaque) else Space.GLOBAL

    def _initialize(self, variable: ir.Variable, node: c_ast.Decl) -> ir.Expr:
        value = self._initializer(node.init, variable.type)
        if type(node.type) is c_ast.ArrayDecl and node.type.dim is not None:
            value.type = variable.type  # a length that is written but unknown stays unknown
        variable.type = value.type
        is_constant = "const" in variable.qualifiers or variable.space is Space.CONSTANT
        if is_constant and (number := constant_value(value, self._constants)) is not None:
            self._constants[variable] = number
            if isinstance(number, int):
                self._program.size_spans.append(cover(variable.span, node.init.coord))
        elif is_constant:
            self._initial_values[variable] = value
        return value

    def _initializer(self, node: c_ast.Node, kind: Type) -> ir.Expr:
        if type(node) is not c_ast.InitList and type(kind) is not Array:
            return convert(self.value(node), kind)
        return Initializer(self.expression, self._integer).lower(node, kind)

    # Statements

    def _statements(self, nodes: Iterable[c_ast.Node]) -> list[ir.Stmt]:
        statements: list[ir.Stmt] = []
        for node in nodes:
            if type(node) is c_ast.Decl or type(node) is c_ast.Typedef:
                if declare := self._declare(node):
                    statements.append(declare)
            elif type(node) is not c_ast.StaticAssert:
                statements.append(self._statement(node))
        return statements

    def _block(self, span: Span, nodes: Iterable[c_ast.Node]) -> ir.Block:
        self._scopes.append({})
        block = ir.Block(span, tuple(self._statements(nodes)))
        self._scopes.pop()
        return block

    def _statement(self, node: c_ast.Node) -> ir.Stmt:
        if type(node) in self._HANDLERS and type(node) is not c_ast.Compound:
            expression = self.expression(node)
            if type(expression) is ir.UnknownName:
                return ir.Unread(node.coord)  # such as `SYNC_THREADS;`
            return ir.Evaluate(node.coord, expression)
        self._operations += 1
        self._depth += 1
        if self._depth > MAX_NESTING:
            raise LimitReached(too_deep(node.coord))
        statement = self._control(node)
        self._depth -= 1
        return statement

    def _control(self, node: c_ast.Node) -> ir.Stmt:
        span = node.coord
        match node:
            case c_ast.Compound():
                return self._block(span, node.block_items)
            case c_ast.If():
                condition, then = self.value(node.cond), self._statement(node.iftrue)
                return ir.If(span, condition, then, self._statement(node.iffalse) if node.iffalse else None)
            case c_ast.For():
                return self._for(node)
            case c_ast.Return():
                return ir.Return(
                    span, convert(self.value(node.expr), self._return_type) if node.expr else None
                )
            case c_ast.While() | c_ast.DoWhile():
                condition, body = self.value(node.cond), self._statement(node.stmt)
                return ir.Loop(span, None, condition, None, body, tests_first=type(node) is c_ast.While)
            case c_ast.Break():
                return ir.Break(span)
            case c_ast.Continue():
                return ir.Continue(span)
            case c_ast.Switch():
                return self._switch(node)
            case c_ast.Goto():
                return ir.Goto(span, node.name)
            case c_ast.Label():
                return ir.Label(span, node.name)
            case syntax.CaseLabel():
                reason = "a `case` that is not directly in its `switch` is not followed"
                self._program.gaps.append(Gap(span, reason, "move it out of the inner block", whole=False))
                return ir.Unread(span)
            case syntax.Lost():
                return ir.Unread(span)
        return self._block(span, [node])

    def _for(self, node: c_ast.For) -> ir.Loop:
        self._scopes.append({})
        first = self._statements(node.init)
        is_single = len(first) == 1 and type(first[0]) is not ir.Label
        init = first[0] if is_single else ir.Block(node.coord, tuple(first)) if first else None
        condition = self.value(node.cond) if node.cond else None
        step = self.value(node.next) if node.next else None
        loop = ir.Loop(node.coord, init, condition, step, self._statement(node.stmt), tests_first=True)
        self._scopes.pop()
        return loop

    def _switch(self, node: c_ast.Switch) -> ir.Stmt:
        value = self.value(node.cond)
        value = convert(value, promoted(value.type))
        runs: list[tuple[list[syntax.CaseLabel], list[c_ast.Node]]] = [([], [])]
        for item in _switch_items(node.stmt):
            if type(item) is not syntax.CaseLabel:
                runs[-1][1].append(item)
            elif runs[-1][0] and not runs[-1][1]:
                runs[-1][0].append(item)
            else:
                runs.append(([item], []))
        self._scopes.append({})
        # What precedes the first label never runs, but may declare variables.
        preamble = [s for s in self._statements(runs[0][1]) if isinstance(s, ir.Declare | ir.Unread)]
        cases = [self._case(labels, items, value.type) for labels, items in runs[1:]]
        self._scopes.pop()
        switch = ir.Switch(node.coord, value, tuple(cases))
        return ir.Block(node.coord, (*preamble, switch)) if preamble else switch

    def _case(self, labels: list[syntax.CaseLabel], items: list[c_ast.Node], kind: Type) -> ir.Case:
        kind = kind if isinstance(kind, Scalar) and not kind.is_float else INT
        ranges: list[tuple[int, int] | None] = []
        for label in labels:
            if label.low:
                low, high = self._integer(label.low), self._integer(label.high or label.low)
                ranges.append(None if low is None or high is None else (wrap(low, kind), wrap(high, kind)))
        span = labels[0].coord
        body = ir.Block(cover(span, items[-1].coord) if items else span, tuple(self._statements(items)))
        return ir.Case(span, tuple(ranges), len(ranges) < len(labels), body)

    def _statement_expression(self, node: c_ast.Compound) -> ir.Expr:
        block = self._block(node.coord, node.block_items)
        if block.statements and type(block.statements[-1]) is ir.Evaluate:
            result = decay(block.statements[-1].expression)
            block.statements = block.statements[:-1]
        else:
            result = convert(ir.IntLiteral(node.coord, INT, 0), VOID)
        return ir.Sequenced(node.coord, result.type, block, result)


def _switch_items(body: c_ast.Node) -> Iterator[c_ast.Node]:
    """The statements of a `switch`. An inner block that holds labels is opened up."""
    for item in body.block_items if type(body) is c_ast.Compound else [body]:
        if type(item) is c_ast.Compound and syntax.CaseLabel in map(type, item.block_items):
            yield from _switch_items(item)
        else:
            yield item


def _if_long(value: int | None) -> int | None:
    """No compiler takes a larger size, and the tracer cannot hold one."""
    return value if value is not None and wrap(value, LONG) == value else None


def _name_span(declaration: c_ast.Node) -> Span:
    node = declaration.type
    while type(node) is not c_ast.TypeDecl:
        node = node.type
    return cast(Span, node.coord or declaration.coord)

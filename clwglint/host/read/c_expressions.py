"""Reduces tree-sitter's C and C++ types, declarators and expressions to the syntax tree."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Callable

from tree_sitter import Node, Parser

from clwglint.host import text
from clwglint.host.read import syntax
from clwglint.host.read.c_macros import parse_number
from clwglint.host.read.syntax import CType, Expr, Range

_CASTS = {"static_cast", "reinterpret_cast", "const_cast", "dynamic_cast"}
_WORD_OPERATORS = {"and": "&&", "or": "||", "not": "!", "not_eq": "!=", "bitand": "&", "bitor": "|"}
_BINDINGS_CLASS = re.compile(
    r"Buffer|Image[123]D|CommandQueue|Kernel(?:Functor)?|make_kernel|Program(?:::Sources)?|NDRange|NullRange|EnqueueArgs"
    r"|Event|Local|LocalSpaceArg|copy|QueueProperties::\w+|WaitForEvents|linkProgram"
)
_DEEPEST = 1000
STRING_NODES = ("string_literal", "raw_string_literal", "concatenated_string")


class ExpressionReader(ABC):
    """Reads expressions. The method for a tree-sitter node of type `t` is `_t`."""

    def __init__(self, unit_text: str, parser: Parser) -> None:
        self.text = unit_text
        self.parser = parser
        self.aliases: dict[str, CType] = {}
        self.classes: set[str] = set()
        self.packs: set[str] = set()  # the names of variadic templates' parameters
        self.namespaces: dict[str, str] = {}  # other names for `cl`
        self.uses_cl_namespace = False
        self._depth = 0
        self._shift = 0  # of the tree being read, if it is of a part of the text

    @abstractmethod
    def statements(self, node: Node | None) -> tuple[syntax.Stmt, ...]: ...

    @abstractmethod
    def parameters(self, declarator: Node | None) -> tuple[syntax.Parameter, ...]: ...

    def at(self, node: Node) -> Range:
        return node.start_byte + self._shift, node.end_byte + self._shift

    def spelling(self, node: Node | None) -> str:
        return self.text[slice(*self.at(node))] if node else ""

    # Names and types

    def qualified(self, node: Node | None) -> tuple[str, tuple[Expr, ...]]:
        """A name such as `cl::Kernel`, and its template arguments."""
        scopes: list[str] = []
        while node and node.type == "qualified_identifier":
            if scope := node.child_by_field_name("scope"):
                scopes.append(self.spelling(scope.child_by_field_name("name") or scope))
            node = node.child_by_field_name("name")
        if node and node.type == "dependent_name":
            node = node.named_children[0]
        arguments: tuple[Expr, ...] = ()
        if node and node.type.startswith("template_"):
            arguments = self.expressions(node.child_by_field_name("arguments"))
            node = node.child_by_field_name("name")
        if scopes:
            scopes[0] = self.namespaces.get(scopes[0], scopes[0])
        name = "::".join([*scopes, " ".join(self.spelling(node).split())]).replace("compatibility::", "")
        if self.uses_cl_namespace and name not in self.classes and _BINDINGS_CLASS.fullmatch(name):
            name = "cl::" + name
        return name, arguments

    def base_type(self, holder: Node) -> CType:
        """The type that a declaration, parameter or type descriptor starts with."""
        node = holder.child_by_field_name("type")
        if node and node.type == "type_descriptor":
            return self.full_type(node)
        if node and node.type.endswith("_specifier") and node.child_by_field_name("body"):
            name, arguments = self.tag(node), tuple[Expr, ...]()
        else:
            tagged = node and node.type in ("struct_specifier", "class_specifier", "enum_specifier")
            name, arguments = self.qualified(node.child_by_field_name("name") if node and tagged else node)
        if not name.startswith("cl::"):
            name = name.rpartition("::")[2]
        base = self.aliases.get(name) or CType(name, arguments)
        const = any(
            child.type == "type_qualifier" and self.spelling(child).startswith("const")
            for child in holder.named_children
        )
        return base._replace(const=True) if const else base

    def tag(self, specifier: Node) -> str:
        """The name of a struct or class; for one that has none, a name made from its place."""
        name = self.qualified(specifier.child_by_field_name("name"))[0]
        return name.rpartition("::")[2] or f"struct at {specifier.start_byte}"

    def full_type(self, holder: Node) -> CType:
        return self.declarator(holder.child_by_field_name("declarator"), self.base_type(holder))[1]

    def declarator(self, node: Node | None, base: CType) -> tuple[Node | None, CType]:
        """What a declarator declares, which is a name or a function, and with what type."""
        while node and node.type.endswith("declarator"):
            kind = node.type.removeprefix("abstract_")
            if kind in ("function_declarator", "structured_binding_declarator"):
                break
            if kind == "pointer_declarator":
                base = base._replace(pointers=base.pointers + 1, lengths=())
            elif kind == "reference_declarator":
                base = base._replace(reference=True)
            elif kind == "array_declarator":
                size = node.child_by_field_name("size")
                base = base._replace(lengths=(size and self.expression(size), *base.lengths))
            inner = node.child_by_field_name("declarator")
            unnamed = kind in ("reference_declarator", "parenthesized_declarator", "attributed_declarator")
            node = inner or (node.named_child(0) if unnamed and node.named_child_count else None)
        return node, base

    # Expressions

    def expressions(self, node: Node | None) -> tuple[Expr, ...]:
        return tuple(map(self.expression, node.named_children)) if node else ()

    def field(self, node: Node, name: str) -> Expr:
        """The expression in one of a node's fields; an unknown if it is missing."""
        child = node.child_by_field_name(name)
        return self.expression(child) if child else syntax.unknown(self.at(node))

    def expression(self, node: Node) -> Expr:
        read: Callable[[Node, Range], Expr] | None = getattr(self, "_" + node.type, None)
        if self._depth > _DEEPEST:
            raise RecursionError
        self._depth += 1
        try:
            return read(node, self.at(node)) if read else syntax.unknown(self.at(node))
        finally:
            self._depth -= 1

    def arguments_of(self, parameters: Node) -> Expr:
        """The arguments of `T x(a, b);`, which parses as a function's declaration, and so is parsed again."""
        start, end = self.at(parameters)
        prefix = "int _=_"
        tree = self.parser.parse(f"{prefix}{self.text[start:end]};".encode("ascii", "replace"))
        node = tree.root_node.descendant_for_byte_range(len(prefix), len(prefix) + end - start)
        shift, self._shift = self._shift, start - len(prefix)
        try:
            return self.expression(node) if node else syntax.unknown((start, end))
        finally:
            self._shift = shift

    def _identifier(self, node: Node, at: Range) -> Expr:
        name = self.text[at[0] : at[1]]
        return syntax.Name(at, self.qualified(node)[0] if self.uses_cl_namespace else name)

    _this = _field_identifier = _type_identifier = _identifier

    def _qualified_identifier(self, node: Node, at: Range) -> Expr:
        return syntax.Name(at, self.qualified(node)[0])

    def _type_descriptor(self, node: Node, at: Range) -> Expr:
        return syntax.TypeName(at, self.full_type(node))

    def _number_literal(self, node: Node, at: Range) -> Expr:
        digits = self.spelling(node)
        value = parse_number(digits.lstrip("+-"))
        if value is None:
            return syntax.unknown(at)
        return syntax.Constant(at, -value if digits[0] == "-" else value)

    def _true(self, node: Node, at: Range) -> Expr:
        return syntax.Constant(at, int(node.type == "true"))

    _false = _null = _true

    def _string_literal(self, node: Node, at: Range) -> Expr:
        parts = node.named_children if node.type == "concatenated_string" else [node]
        return syntax.Constant(at, text.join(map(self._string_part, parts)))

    _raw_string_literal = _concatenated_string = _string_literal

    def _string_part(self, node: Node) -> text.Text:
        written = text.written(self.spelling(node), self.at(node)[0])
        if node.type == "raw_string_literal":
            return written.part(written.value.find("(") + 1, written.value.rfind(")"))
        if node.type == "string_literal":
            return text.unescape(written.part(written.value.find('"') + 1, -1))
        return text.hole(self.at(node)[0], written.value)

    def _parenthesized_expression(self, node: Node, at: Range) -> Expr:
        inner = node.named_child(0) if node.named_child_count else None
        if inner and inner.type == "compound_statement":
            body = [statement for child in inner.named_children for statement in self.statements(child)]
            last = body[-1] if body else None
            if isinstance(last, Expr):
                return syntax.StatementExpr(at, tuple(body[:-1]), last)
            return syntax.StatementExpr(at, tuple(body))
        return self.expression(inner) if inner else syntax.unknown(at)

    _extension_expression = _subscript_argument_list = _parenthesized_expression

    def _parameter_pack_expansion(self, node: Node, at: Range) -> Expr:
        return syntax.Spread(at, self._over_pack(node, self.field(node, "pattern")))

    def _over_pack(self, node: Node, pattern: Expr) -> Expr:
        """The pattern, evaluated for each member of the parameter pack that it names."""
        name = next((word for word in re.findall(r"\w+", self.spelling(node)) if word in self.packs), "")
        pack = syntax.Name(self.at(node), name)
        return syntax.Comprehension(self.at(node), pattern, pack, pack)

    def _fold_expression(self, node: Node, at: Range) -> Expr:
        return syntax.StatementExpr(at, tuple(self._over_pack(node, part) for part in self.expressions(node)))

    def _comma_expression(self, node: Node, at: Range) -> Expr:
        return syntax.StatementExpr(at, (self.field(node, "left"),), self.field(node, "right"))

    def _operator(self, node: Node) -> str:
        op = self.spelling(node.child_by_field_name("operator"))
        return _WORD_OPERATORS.get(op, op)

    def _binary_expression(self, node: Node, at: Range) -> Expr:
        op, left, right = self._operator(node), self.field(node, "left"), self.field(node, "right")
        if op in ("&&", "||"):
            return syntax.Logical(at, "&&" if op == "&&" else "||", left, right)
        return syntax.Binary(at, op, left, right)

    def _unary_expression(self, node: Node, at: Range) -> Expr:
        op, operand = self._operator(node), self.field(node, "argument")
        if op == "&":
            return syntax.AddressOf(at, operand)
        return (
            syntax.Index(at, operand, syntax.Constant(at, 0)) if op == "*" else syntax.Unary(at, op, operand)
        )

    _pointer_expression = _unary_expression

    def _update_expression(self, node: Node, at: Range) -> Expr:
        postfix = node.children[0].is_named
        target = self.field(node, "argument")
        return syntax.Assign(at, target, syntax.Constant(at, 1), self._operator(node)[:1], postfix)

    def _assignment_expression(self, node: Node, at: Range) -> Expr:
        op = self._operator(node)[:-1] or None
        return syntax.Assign(at, self.field(node, "left"), self.field(node, "right"), op)

    def _conditional_expression(self, node: Node, at: Range) -> Expr:
        parts = (self.field(node, name) for name in ("condition", "consequence", "alternative"))
        return syntax.Conditional(at, *parts)

    def _field_expression(self, node: Node, at: Range) -> Expr:
        name = self.qualified(node.child_by_field_name("field"))[0]
        return syntax.Member(at, self.field(node, "argument"), name.rpartition("::")[2])

    def _subscript_expression(self, node: Node, at: Range) -> Expr:
        index = self.field(node, "index" if node.child_by_field_name("index") else "indices")
        return syntax.Index(at, self.field(node, "argument"), index)

    def _cast_expression(self, node: Node, at: Range) -> Expr:
        return syntax.Cast(at, self.base_type(node), self.field(node, "value"))

    def _sizeof_expression(self, node: Node, at: Range) -> Expr:
        operand = self.field(node, "type" if node.child_by_field_name("type") else "value")
        if isinstance(operand, syntax.Name) and operand.name in self.aliases:
            operand = syntax.TypeName(at, self.aliases[operand.name])
        return syntax.SizeOf(at, operand)

    def _argument_list(self, node: Node, at: Range) -> syntax.ItemList:
        return syntax.ItemList(at, "parentheses", self.expressions(node))

    def _initializer_list(self, node: Node, at: Range) -> syntax.ItemList:
        items: list[Expr] = []
        keys: list[Expr | None] = []
        for child in node.named_children:
            designator = child.child_by_field_name("designator")
            items.append(self.field(child, "value") if designator else self.expression(child))
            keys.append(designator and self._designator(designator))
        return syntax.ItemList(at, "braces", tuple(items), tuple(keys) if any(keys) else ())

    def _designator(self, node: Node) -> Expr:
        if node.type == "subscript_designator":
            return self._parenthesized_expression(node, self.at(node))
        return syntax.Constant(
            self.at(node), text.generated(self.spelling(node).strip(". "), self.at(node)[0])
        )

    def _listing(self, node: Node | None, at: Range) -> syntax.ItemList:
        listing = node and self.expression(node)
        return listing if isinstance(listing, syntax.ItemList) else syntax.ItemList(at, "parentheses", ())

    def _compound_literal_expression(self, node: Node, at: Range) -> Expr:
        return syntax.Construct(
            at, self.base_type(node), self._listing(node.child_by_field_name("value"), at)
        )

    def _new_expression(self, node: Node, at: Range) -> Expr:
        made = self.base_type(node)
        if declarator := node.child_by_field_name("declarator"):
            made = made._replace(lengths=(self.field(declarator, "length"),))
        return syntax.Construct(at, made, self._listing(node.child_by_field_name("arguments"), at), True)

    def _delete_expression(self, node: Node, at: Range) -> Expr:
        return syntax.Call(at, syntax.Name(at, "free"), self.expressions(node))

    def _lambda_expression(self, node: Node, at: Range) -> Expr:
        body = self.statements(node.child_by_field_name("body"))
        parameters = self.parameters(node.child_by_field_name("declarator"))
        return syntax.Lambda(at, syntax.Function(at=at, name="", parameters=parameters, lower=lambda: body))

    def _call_expression(self, node: Node, at: Range) -> Expr:
        function = node.child_by_field_name("function")
        arguments = self._listing(node.child_by_field_name("arguments"), at)
        if function and function.type == "field_expression":
            template = self.qualified(function.child_by_field_name("field"))[1]
            return syntax.Call(at, self.expression(function), arguments.items, (), template)
        if function is None or function.type.endswith("_expression"):
            return syntax.Call(at, self.field(node, "function"), arguments.items)
        name, template = self.qualified(function)
        if name in _CASTS and template and isinstance(template[0], syntax.TypeName) and arguments.items:
            return syntax.Cast(at, template[0].type, arguments.items[0])
        if name in self.aliases:
            return syntax.Construct(at, self.aliases[name], arguments)
        return syntax.Call(at, syntax.Name(self.at(function), name), arguments.items, (), template)

"""Parses a C or C++ host file into the syntax tree, with tree-sitter."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce

from tree_sitter import Language, Node, Parser

from clwglint.host.read import c_repairs, syntax
from clwglint.host.read.c_expressions import STRING_NODES, ExpressionReader
from clwglint.host.read.c_preprocessor import Preprocessor
from clwglint.host.read.syntax import CType, Expr, Stmt
from clwglint.host.text import KERNEL_START
from clwglint.ir.program import Gap
from clwglint.source import Source

_WRITE = re.compile(
    r"(?=[\w&+>-])(?:"  # most positions fail here, at little cost
    r"\bcl(?:SetKernelArg|CreateProgramWithSource|EnqueueNDRangeKernel)\b[^;]{0,400}"  # these only read
    r"|\b(\w++)\s*+(?:\[[^\]\n]{0,80}\]\s*+)*+(?:(?:[-+*/%|&^]|<<|>>)?=(?!=)|\+\+|--)"
    r"|(?:(?<![&\w)\]])&|\+\+|--|>>\s*)(?:\w+(?:\.|->))*(\w+))"
)
_MOST_REPAIR_ROUNDS = 2  # one error may hide the next
_WRAPPERS = {
    *("translation_unit", "declaration_list", "linkage_specification", "namespace_definition"),
    *("template_declaration", "attributed_statement", "init_statement", "else_clause", "ERROR"),
}


@cache
def _parser(cplusplus: bool) -> Parser:
    if cplusplus:
        from tree_sitter_cpp import language
    else:
        from tree_sitter_c import language
    return Parser(Language(language()))


def read_c(source: Source, include_dirs: Sequence[str]) -> syntax.Unit:
    """Preprocess and parse a file. Raises `ExpansionError` if its macros run away."""
    cplusplus = not source.path.endswith(".c")
    expanded = Preprocessor(source, include_dirs, cplusplus)
    root, cplusplus = _parse(expanded.text, cplusplus)
    reader = _StatementReader(expanded.text, _parser(cplusplus))
    writes = Counter(match[1] or match[2] for match in _WRITE.finditer(expanded.text))
    return syntax.Unit(
        source=source,
        language="c++" if cplusplus else "c",
        text=expanded.text,
        locate=expanded.locate,
        body=reader.statements(root),
        kernel_strings=[reader.expression(node) for node in _kernel_strings(root, expanded.text)],
        rewritten=frozenset(name for name, count in writes.items() if name and count > 1),
        gaps=_syntax_gaps(root, expanded, source),
        headers=expanded.headers,
        dependencies=expanded.dependencies,
        macros=frozenset(expanded.macro_names),
        included=frozenset(expanded.included),
    )


def _parse(text: str, cplusplus: bool) -> tuple[Node, bool]:
    """The tree with the fewest errors that can be had, and whether it is one of C++."""

    def tree(text: str, cplusplus: bool) -> Node:
        # One byte for each character, so that the tree's offsets are those of the text.
        return _parser(cplusplus).parse(text.encode("ascii", "replace")).root_node

    text = c_repairs.without_class_attributes(text)
    root = tree(text, cplusplus)
    if root.has_error and not cplusplus and not (other := tree(text, True)).has_error:
        return other, True  # a .c file that is compiled as C++
    for _ in range(_MOST_REPAIR_ROUNDS):
        errors = _errors(root)
        repaired = c_repairs.repaired(text, errors)
        if repaired == text or _extent(_errors(other := tree(repaired, cplusplus))) >= _extent(errors):
            break
        text, root = repaired, other
    return root, cplusplus


def _errors(root: Node) -> list[tuple[int, int]]:
    """The ranges of the outermost errors, in order."""
    found, pending = [], [root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            found.append((node.start_byte, node.end_byte))
        elif node.has_error:
            pending += reversed(node.children)
    return found


def _extent(errors: list[tuple[int, int]]) -> int:
    return sum(end - start + 1 for start, end in errors)


def _kernel_strings(root: Node, text: str) -> Iterator[Node]:
    """The string literals that may hold a kernel, adjacent ones as one."""
    end = 0
    for match in KERNEL_START.finditer(text):
        node = (
            root.descendant_for_byte_range(match.start(), match.start() + 1) if match.start() >= end else None
        )
        if node is None:
            continue
        while node.parent and node.parent.type in STRING_NODES:
            node = node.parent
        if node.type in STRING_NODES:
            end = node.end_byte
            yield node


def _syntax_gaps(root: Node, expanded: Preprocessor, source: Source) -> list[Gap]:
    """A gap for the first syntax error in the file itself, if it has one."""
    pending = [root]
    while pending:
        node = pending.pop()
        if node.is_error or node.is_missing:
            span = expanded.locate((node.start_byte, node.start_byte + 1))
            if span.source is source:
                reason = "this host code could not be parsed, so what depends on it may not have been checked"
                advice = "fix the syntax error, or pass -I with the folder of the header for its macros"
                return [Gap(span, reason, advice, whole=False)]
        if node.has_error:
            pending += reversed(node.children)
    return []


class _StatementReader(ExpressionReader):
    """Reads statements. The method for a tree-sitter node of type `t` is `_read_t`."""

    _in_function = False

    def statements(self, node: Node | None) -> tuple[Stmt, ...]:
        if node is None:
            return ()
        if node.type in _WRAPPERS:
            return tuple(statement for child in node.named_children for statement in self.statements(child))
        read: Callable[[Node], Iterator[Stmt]] | None = getattr(self, "_read_" + node.type, None)
        if read:
            return tuple(read(node))
        return (self.expression(node),) if node.type.endswith("_expression") else ()

    def _part(self, node: Node, name: str) -> tuple[Stmt, ...]:
        return self.statements(node.child_by_field_name(name))

    # Declarations

    def parameters(self, declarator: Node | None) -> tuple[syntax.Parameter, ...]:
        listed = declarator and declarator.child_by_field_name("parameters")
        found = []
        for node in listed.named_children if listed else ():
            name, declared = self.declarator(node.child_by_field_name("declarator"), self.base_type(node))
            default = node.child_by_field_name("default_value")
            if node.type.startswith("variadic"):
                words = re.findall(r"\w+", self.spelling(node))
                self.packs.update(words[-1:])
                found.append(syntax.Parameter("".join(words[-1:]), gathers="*"))
            elif declared != CType("void"):
                found.append(
                    syntax.Parameter(self.spelling(name), declared, default and self.expression(default))
                )
        return tuple(found)

    def _read_function_definition(self, node: Node) -> Iterator[Stmt]:
        declarator, result = self.declarator(node.child_by_field_name("declarator"), self.base_type(node))
        bodies = [child for child in node.named_children if child.type.endswith("_statement")]
        if declarator is None or not bodies:
            return
        owner, _, name = self.qualified(declarator.child_by_field_name("declarator"))[0].rpartition("::")
        yield syntax.Function(
            at=self.at(node),
            name=name,
            parameters=self.parameters(declarator),
            lower=lambda: self._function_body(node, bodies[0]),
            owner=owner.rpartition("::")[2],
            result=result,
        )

    def _function_body(self, definition: Node, body: Node) -> tuple[Stmt, ...]:
        """A function's statements, after the member initialisers if it is a constructor."""
        self._in_function = True
        initializers: list[Stmt] = []
        for part in definition.named_children:
            for item in part.named_children if part.type == "field_initializer_list" else ():
                at, children = self.at(item), item.named_children
                if len(children) > 1:
                    member = syntax.Member(at, syntax.Name(at, "this"), self.spelling(children[0]))
                    initializers.append(syntax.Assign(at, member, self.expression(children[-1])))
        return (*initializers, *self.statements(body))

    def _read_declaration(self, node: Node) -> Iterator[Stmt]:
        yield from self._part(node, "type")
        base = self.base_type(node)
        storage = [self.spelling(c) for c in node.named_children if c.type == "storage_class_specifier"]
        for declarator in node.children_by_field_name("declarator"):
            value = declarator.child_by_field_name("value") or node.child_by_field_name("value")
            following = declarator.next_named_sibling
            if following in node.children_by_field_name("default_value"):
                value = following
            name, declared = self.declarator(declarator, base)
            initializer = value and self.expression(value)
            if name and name.type == "function_declarator":
                listed = name.child_by_field_name("parameters")
                if not listed or not self._constructs(declared, listed, node):
                    continue
                name, initializer = name.child_by_field_name("declarator"), self.arguments_of(listed)
            if name and name.type == "structured_binding_declarator":
                targets = syntax.ItemList(self.at(name), "tuple", self.expressions(name))
                yield from (self._variable(child, CType("auto")) for child in name.named_children)
                yield syntax.Assign(self.at(node), targets, initializer or targets)
            elif name:
                variable = self.spelling(name).rpartition("::")[2]
                yield syntax.Declare(self.at(name), variable, declared, initializer, "".join(storage[:1]))

    _read_field_declaration = _read_declaration

    def _variable(self, name: Node, declared: CType) -> syntax.Declare:
        return syntax.Declare(self.at(name), self.spelling(name), declared)

    def _constructs(self, declared: CType, listed: Node, declaration: Node) -> bool:
        """Whether `T x(...)` makes an object, rather than declaring a function."""
        if declaration.type != "declaration" or not listed.named_child_count or declared.name == "void":
            return False
        bare = all(child.child_by_field_name("declarator") is None for child in listed.named_children)
        return self._in_function or (bare and declared.name.startswith("cl::"))

    def _read_type_definition(self, node: Node) -> Iterator[Stmt]:
        yield from self._part(node, "type")
        for declarator in node.children_by_field_name("declarator"):
            name, declared = self.declarator(declarator, self.base_type(node))
            self.aliases[self.spelling(name)] = declared

    def _read_alias_declaration(self, node: Node) -> Iterator[Stmt]:
        self.aliases[self.spelling(node.child_by_field_name("name"))] = self.base_type(node)
        yield from ()

    def _read_using_declaration(self, node: Node) -> Iterator[Stmt]:
        self.uses_cl_namespace |= bool(re.search(r"\bcl\s*(?:;|::)", self.spelling(node)))
        yield from ()

    def _read_namespace_alias_definition(self, node: Node) -> Iterator[Stmt]:
        alias, *_ = node.named_children
        self.namespaces[self.spelling(alias)] = self.spelling(node.named_children[-1])
        yield from ()

    def _read_enum_specifier(self, node: Node) -> Iterator[Stmt]:
        body = node.child_by_field_name("body")
        value: Expr = syntax.Constant(self.at(node), 0)
        for enumerator in body.named_children if body else ():
            at, name = self.at(enumerator), self.spelling(enumerator.child_by_field_name("name"))
            if enumerator.child_by_field_name("value"):
                value = self.field(enumerator, "value")
            yield syntax.Declare(at, name, CType("int", const=True), value, "static")
            value = syntax.Binary(at, "+", syntax.Name(at, name), syntax.Constant(at, 1))

    def _read_struct_specifier(self, node: Node) -> Iterator[Stmt]:
        body = node.child_by_field_name("body")
        if body is None:
            return
        self.classes.add(self.tag(node))
        members = [statement for child in body.named_children for statement in self.statements(child)]
        fields = tuple(m for m in members if isinstance(m, syntax.Declare) and m.storage != "static")
        bases = [
            self.qualified(base)[0].rpartition("::")[2]
            for clause in node.named_children
            if clause.type == "base_class_clause"
            for base in clause.named_children
        ]
        yield syntax.Class(self.tag(node), tuple(bases), fields, tuple(m for m in members if m not in fields))

    _read_class_specifier = _read_struct_specifier

    # Control flow

    def _read_compound_statement(self, node: Node) -> Iterator[Stmt]:
        body: list[Stmt] = []
        for child in node.named_children:
            if child.type == "labeled_statement":
                body = [syntax.Region(self.spelling(child.child_by_field_name("label")), tuple(body))]
            body += self.statements(child)
        yield syntax.Block(tuple(body), (node.end_byte - 1, node.end_byte))

    def _read_labeled_statement(self, node: Node) -> Iterator[Stmt]:
        for child in node.named_children[1:]:
            yield from self.statements(child)

    def _read_expression_statement(self, node: Node) -> Iterator[Stmt]:
        yield from self.expressions(node)

    def _condition(self, node: Node) -> Expr:
        clause = node.child_by_field_name("condition")
        if clause is None:
            return syntax.Constant(self.at(node), 1)
        if clause.type != "condition_clause":
            return self.expression(clause)
        first, value = self._part(clause, "initializer"), clause.child_by_field_name("value")
        if value and value.type == "declaration":
            return syntax.StatementExpr(
                self.at(clause), (*first, *self.statements(value)), self.field(value, "declarator")
            )
        test = self.field(clause, "value")
        return syntax.StatementExpr(self.at(clause), first, test) if first else test

    def _read_if_statement(self, node: Node) -> Iterator[Stmt]:
        yield syntax.If(
            self._condition(node), self._part(node, "consequence"), self._part(node, "alternative")
        )

    def _read_while_statement(self, node: Node) -> Iterator[Stmt]:
        update = node.child_by_field_name("update")
        step = (self.expression(update),) if update else ()
        loop = syntax.Loop(self._condition(node), self._part(node, "body"), step, node.type != "do_statement")
        yield syntax.Block((*self._part(node, "initializer"), loop))

    _read_do_statement = _read_for_statement = _read_while_statement

    def _read_for_range_loop(self, node: Node) -> Iterator[Stmt]:
        name, _ = self.declarator(node.child_by_field_name("declarator"), CType("auto"))
        if name:
            target = syntax.Name(self.at(name), self.spelling(name))
            loop = syntax.ForEach(target, self.field(node, "right"), self._part(node, "body"))
            yield syntax.Block((self._variable(name, self.full_type(node)), loop))

    def _read_switch_statement(self, node: Node) -> Iterator[Stmt]:
        """Lower a switch to jumps. Each label is a region that ends where its statements start."""
        at, block = self.at(node), node.child_by_field_name("body")
        subject = syntax.Name(at, "switch value")
        cases = [child for child in block.named_children if child.type == "case_statement"] if block else []
        dispatch: list[Stmt] = [syntax.Declare(at, subject.name, CType("auto"), self._condition(node))]
        default = "break"
        for case in cases:
            label = f"case {case.start_byte}"
            if case.child_by_field_name("value"):
                dispatch.append(
                    syntax.If(
                        syntax.Binary(at, "==", subject, self.field(case, "value")), (syntax.Jump(label),)
                    )
                )
            else:
                default = label

        def add_case(before: tuple[Stmt, ...], case: Node) -> tuple[Stmt, ...]:
            children = case.named_children[1 if case.child_by_field_name("value") else 0 :]
            own = [statement for child in children for statement in self.statements(child)]
            return (syntax.Region(f"case {case.start_byte}", before), *own)

        if len(cases) <= 40:
            start: tuple[Stmt, ...] = (*dispatch, syntax.Jump(default))
            yield syntax.Block((syntax.Region("break", reduce(add_case, cases, start)),))
            return
        # Too many to nest: take each on its own, under a condition that is unknown.
        for case in cases:
            yield syntax.If(syntax.unknown(at), (syntax.Region("break", add_case((), case)),))

    def _read_return_statement(self, node: Node) -> Iterator[Stmt]:
        yield syntax.Jump("return", *self.expressions(node)[:1])

    def _read_break_statement(self, node: Node) -> Iterator[Stmt]:
        yield syntax.Jump(node.type.removesuffix("_statement"))

    _read_continue_statement = _read_throw_statement = _read_break_statement

    def _read_goto_statement(self, node: Node) -> Iterator[Stmt]:
        yield syntax.Jump(self.spelling(node.child_by_field_name("label")))

    def _read_try_statement(self, node: Node) -> Iterator[Stmt]:
        yield from self._part(node, "body")

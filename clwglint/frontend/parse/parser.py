"""Statements and whole files, reading on after an error from the end of the statement that holds it."""

from __future__ import annotations

from collections.abc import Callable
from copy import copy

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.limits import too_deep
from clwglint.frontend.parse.cursor import Unreadable, cover
from clwglint.frontend.parse.declarations import new_specifiers
from clwglint.frontend.parse.entry_points import Headed, likely_kernels
from clwglint.frontend.parse.guesses import SPECIFIERS
from clwglint.frontend.parse.portable_names import (
    Sync,
    is_placeholder,
    keyword_meant,
    splits_a_warp,
    suggests_kernel,
    sync_meant,
)
from clwglint.frontend.parse.reuse import ReusingParser, Shelves
from clwglint.frontend.parse.syntax import Assembly, CaseLabel, Lost, builtin_call
from clwglint.frontend.tokens import KERNEL_KEYWORDS, Token
from clwglint.ir.builtins import GLOBAL_FENCE, LOCAL_FENCE
from clwglint.ir.nodes import GUESSED
from clwglint.ir.program import CHECK_BUILT_SOURCE, Gap, Problem, Trouble
from clwglint.source import Span

_MOST_LEADS = 3
_PLACEHOLDERS = ("{{", "{%", "${", "%(", "<%=")
_SYNCS: dict[Sync, tuple[str, str]] = {
    "barrier": ("barrier", "a barrier"),
    "warp barrier": ("sub_group_barrier", "a barrier for a warp or more"),
    "fence": ("mem_fence", "a fence"),
}


class Parser(ReusingParser):
    def __init__(self, tokens: list[Token], shelves: Shelves | None = None) -> None:
        super().__init__(tokens, shelves or {})
        self.gaps: list[Gap] = []
        self.lost_names: set[str] = set()  # lost code may have declared these
        self.outline: list[tuple[Span, str | None]] = []  # as for `Program`
        self._unclosed_at = -1
        self._opened_by_macro: int | None = None  # how many nodes came before a macro at program scope
        self._conditions: list[c_ast.Node] = []  # of the `if` statements that are open
        self._headed: list[Headed] = []
        self._making_macros: list[Token] = []  # those that stand for whole declarations, given arguments

    def parse_file(self) -> list[c_ast.Node]:
        nodes: list[c_ast.Node] = []
        while self._types[self._at] != "END":
            first = self._at
            try:
                parsed = self._reuse_or(self._parse_external_declaration)
                self._add_to_outline(parsed, self._extent(first))
                if self._opened_by_macro is None and self._is_unknown(first) and not _is_function(parsed):
                    self._opened_by_macro = len(nodes)
                nodes += parsed
            except Unreadable as error:
                self._recover(error, first, scopes=1)
                self._doubt_scope(nodes)
                if keyword := self._kernel_since(first):
                    self._lose_kernel(keyword.span, "this kernel's declaration could not be read")
            except RecursionError:
                self._skip_statement(first, scopes=1)
                self.gaps.append(too_deep(self._all[first].span))
        self._guess_kernels(nodes)
        self.lost_names -= {problem.subject for problem in self.problems if problem.reading}
        return nodes

    def _guess_kernels(self, nodes: list[c_ast.Node]) -> None:
        """Mark the kernels whose keyword is an undefined macro, and name a macro that may make more."""
        has_kernels = any(type(node) is c_ast.FuncDef and "kernel" in node.decl.funcspec for node in nodes)
        for definition, macro, _ in list(likely_kernels(self._headed, self._all, has_kernels)):
            definition.decl.funcspec, has_kernels = ["kernel"], True
            definition.decl.type.type.type = c_ast.IdentifierType(["void"], macro.span)
            self.problems = [
                problem._replace(reading="`__kernel`") if problem.span == macro.span else problem
                for problem in self.problems
            ]
        makers = [macro for macro in self._making_macros if suggests_kernel(macro.value) or not has_kernels]
        if makers and not any(gap.whole for gap in self.gaps):
            macro = makers[0]
            reason = f"nothing defines `{macro.value}`, and it may make kernels, which were not checked"
            advice = "pass its definition with -D, or the file that holds it with --include"
            self.gaps.append(
                Gap(macro.span, reason, CHECK_BUILT_SOURCE if is_placeholder(macro.value) else advice, True)
            )

    def _doubt_scope(self, nodes: list[c_ast.Node]) -> None:
        """Mark the variables since a macro as guessed: with a statement here, it may open a function."""
        if self._opened_by_macro is None:
            return
        for index in range(self._opened_by_macro, len(nodes)):
            if type(nodes[index]) is c_ast.Decl:
                node = nodes[index] = copy(nodes[index])
                node.attributes = [*(node.attributes or ()), c_ast.Attribute(GUESSED, None, [], node.coord)]
        self._opened_by_macro = len(nodes)

    def _extent(self, first: int) -> Span:
        """From the token at `first`, or the attributes before it, to the last one read."""
        span = self._span_from(first)
        return cover(span, self._attributes[first][0][0].span) if first in self._attributes else span

    def _add_to_outline(self, nodes: list[c_ast.Node], span: Span) -> None:
        node: c_ast.Node = nodes[0] if nodes else c_ast.EmptyStatement()
        if type(node) is c_ast.FuncDef:
            self.outline.append((span, node.decl.name))
            self.size_spans.append(span._replace(end=max(node.body.coord.start, span.start + 1)))
        elif type(node) is c_ast.Decl and type(node.type) is c_ast.FuncDecl:
            self.outline.append((span, node.name))
            self.size_spans.append(span)
        else:
            self.outline.append((span, None))
            if type(node) is not c_ast.Decl or node.name is None:  # a type
                self.size_spans.append(span)

    def _parse_external_declaration(self) -> list[c_ast.Node]:
        if self._accept("SEMI"):
            return []
        if self._types[self._at] == "_STATIC_ASSERT":
            return [self._parse_static_assert()]
        if self._is_unknown(self._at) and self._stands_alone():
            if self._types[self._at + 1] == "LPAREN":
                self._making_macros.append(self._all[self._at])
            self._skip_macro()
            return []
        if self._types[self._at] != "ID" and not self._starts_declaration():
            self._fail("a declaration")
        start, known = self._at, len(self.problems)
        if self._types[start + 1] == "LBRACE" and self._is_unknown_macro(start):
            return [self._parse_headless_definition()]
        spec, _, span = self._parse_declaration_specifiers(allow_no_type=True)
        if self._peek_declarator_name_info()[0] != "ID":
            return list(
                self._parse_declaration_end(self._parse_decl_body_with_spec(spec, bool(spec["type"])))
            )
        head = self._all[self._at]
        is_macro = self._is_unknown_macro(self._at) or self._computed_name(self._at) is not None
        declarator = self._parse_id_declarator()
        if self._types[self._at] == "LBRACE" and type(declarator) is c_ast.FuncDecl:
            if not spec["type"] and is_macro:  # it gives the return type too, and maybe the keyword
                is_kernel = keyword_meant(head.value) == "kernel"
                reading = "the head of a kernel" if is_kernel else ""
                self.problems.append(Problem(Trouble.UNKNOWN_MACRO, head.span, head.value, (), True, reading))
                spec["type"] = [c_ast.IdentifierType([head.value], span)]
                spec["function"] += ["kernel"] * is_kernel
            spec["type"] = spec["type"] or [c_ast.IdentifierType(["int"], span)]
            is_headed = len(self.problems) > known and self._is_unknown(start)
            definition = self._parse_definition(spec, declarator)
            if is_headed and "kernel" not in spec["function"]:
                self._headed.append(Headed(definition, self._all[start], self._all[start : self._at]))
            return [definition]
        first = {"decl": declarator, "init": self._parse_initializer() if self._accept("EQUALS") else None}
        declarations = self._build_declarations(spec, self._parse_init_declarator_list(first), True)
        return list(self._parse_declaration_end(declarations))

    def _parse_headless_definition(self) -> c_ast.Node:
        """A body after a name that stands for all of the function's head."""
        start, macro = self._at, self._skip_macro()
        spec = {**new_specifiers(), "type": [c_ast.IdentifierType([macro.value], macro.span)]}
        name = c_ast.TypeDecl(f"{macro.value}@{macro.span.line}", None, None, None, macro.span)
        definition = self._parse_definition(spec, c_ast.FuncDecl(None, name, macro.span))
        self._headed.append(Headed(definition, macro, self._all[start : self._at]))
        return definition

    def _stands_alone(self) -> bool:
        """Whether the unknown name here is a macro for whole declarations."""
        after = self._past_macro(self._at)
        if self._types[after] in ("SEMI", "END"):
            return True
        if not self._starts_line(after) or self._types[after] == "LBRACE":
            return False
        name = self._all[self._at].value
        if after == self._at + 1 and keyword_meant(name) == "kernel":
            return False
        if is_placeholder(name) and not self._starts_function_name(after):
            return not (suggests_kernel(name) and self._all[after].value == "void")
        if self._types[after] != "ID":
            return self._all[after].value in ("typedef", *KERNEL_KEYWORDS)
        # The return type of a function may have a line to itself.
        is_call = self._types[after + 1] == "LPAREN"
        return self._is_unknown(after) and is_call and self._types[self._past_macro(after)] != "LBRACE"

    def _starts_function_name(self, index: int) -> bool:
        return self._types[index : index + 2] == ["ID", "LPAREN"]

    def _parse_definition(self, spec: dict[str, list[c_ast.Node]], declarator: c_ast.Node) -> c_ast.Node:
        """In the result, `param_decls` holds the undeclared names that the body assigns."""
        self._assigned = {}
        name = declarator
        while type(name) is not c_ast.TypeDecl:
            name = name.type
        self._add_identifier(name.declname, None)
        definition = self._parse_function_definition(spec, declarator)
        if self._unclosed_at == self._at and "kernel" in spec["function"]:
            self._lose_kernel(name.coord, "a brace is missing from this kernel")
        definition.param_decls = list(self._assigned.values())
        return definition

    def _skip_macro(self, kind: Trouble = Trouble.UNKNOWN_MACRO, reading: str = "") -> Token:
        first, macro = self._at, super()._skip_macro(kind, reading)
        if keyword := self._kernel_since(first):
            reason = f"this kernel is an argument of `{macro.value}`, which nothing defines"
            advice = f"pass its definition, or -D '{macro.value}(...)=__VA_ARGS__'"
            self.gaps.append(Gap(keyword.span, reason, advice, whole=True))
        return macro

    # Recovery

    def _guarded(self, parse: Callable[[], list[c_ast.Node]]) -> list[c_ast.Node]:
        first, scopes = self._at, len(self._shadowed)
        try:
            return parse()
        except Unreadable as error:
            self._recover(error, first, scopes)
            return [Lost(self._span_from(first))]

    def _recover(self, error: Unreadable, first: int, scopes: int) -> None:
        nearby = range(min(self._at, len(self._all) - 1), first - 1, -1)
        suspects = [self._all[i].value for i in nearby if self._is_unknown(i)]
        leads = tuple(dict.fromkeys(name for name in suspects if name.isupper()))[:_MOST_LEADS]
        text, start = error.span.source.text, error.span.start
        is_placeholder = text.startswith(_PLACEHOLDERS, start) or text.startswith(
            _PLACEHOLDERS, max(start - 1, 0)
        )
        message = "it holds the placeholder of a template" if is_placeholder else error.message
        self.problems.append(Problem(Trouble.SYNTAX, error.span, message, leads))
        self._skip_statement(first, scopes)
        self.lost_names.update(token.value for token in self._all[first : self._at])

    def _skip_statement(self, first: int, scopes: int) -> None:
        """Move past the statement or definition that starts at `first`, and close the scopes it opened."""
        while len(self._shadowed) > scopes:
            self._pop_scope()
        failed_at, index, depth = self._at, first, 0
        while (kind := self._types[index]) != "END":
            if index > first and index >= failed_at and self._all[index].value in KERNEL_KEYWORDS:
                break
            if kind == "RBRACE" and depth == 0 and scopes > 1:
                break
            if kind == "FOR":
                index = self._past_header(index)
            depth += (kind == "LBRACE") - (kind == "RBRACE")
            index += 1
            is_over = kind in ("SEMI", "RBRACE") and depth <= 0 and index >= failed_at
            has_else = self._types[index] == "ELSE" and self._types[first] == "IF"
            if is_over and not has_else and self._types[index] not in ("SEMI", "COMMA", "RPAREN"):
                break
        self._at = index

    def _past_header(self, index: int) -> int:
        """The semicolons of a `for` end nothing."""
        closer = self._closers.get(index + 1, index)
        return index if "LBRACE" in self._types[index:closer] else closer

    def _kernel_since(self, first: int) -> Token | None:
        """The keyword, if what was read since `first` holds the definition of a kernel."""
        keyword = next((t for t in self._all[first : self._at] if t.value in KERNEL_KEYWORDS), None)
        return keyword if "LBRACE" in self._types[first : self._at] else None

    def _lose_kernel(self, span: Span, reason: str) -> None:
        self.gaps.append(Gap(span, reason, "fix the parse error in it", whole=True))

    # Statements

    def _parse_compound_statement(self, *, new_scope: bool = True) -> c_ast.Node:
        first = self._at
        opening = self._expect("LBRACE")
        self._push_scope()
        items: list[c_ast.Node] = []
        while (token := self._all[self._at]).type != "RBRACE":
            if token.type == "END" or token.value in KERNEL_KEYWORDS:
                if self._unclosed_at != self._at:
                    self._note(Trouble.SYNTAX, opening.span, "this '{' is never closed")
                self._unclosed_at = self._at
                # A brace is missing somewhere in it, so its structure cannot be trusted.
                items = [Lost(self._span_from(first))]
                break
            items += self._guarded(self._parse_block_item)
        else:
            self._at += 1
        self._pop_scope()
        return c_ast.Compound(items, self._span_from(first))

    def _parse_block_item(self) -> list[c_ast.Node]:
        """A declaration, a statement, or a label alone."""
        token = self._all[self._at]
        if token.type == "ID":
            if self._types[self._at + 1] == "COLON":
                self._at += 2
                return [c_ast.Label(token.value, None, token.span)]
            if self._names.get(token.value):
                return self._parse_declarations()
            if self._is_unknown(self._at):
                if (sync := sync_meant(token.value)) and self._is_bare_statement():
                    return [self._parse_sync_macro(sync)]
                if self._starts_guessed_declaration():
                    return self._parse_declarations()
                if self._starts_statement_macro():
                    return self._parse_statement_macro()
        elif token.type in SPECIFIERS or token.type == "_STATIC_ASSERT":
            return self._parse_declarations()
        return [_STATEMENTS.get(token.type, Parser._parse_expression_statement)(self)]

    def _parse_declarations(self) -> list[c_ast.Node]:
        first, nodes = self._at, list(self._parse_declaration())
        if nodes and "local" in getattr(nodes[0], "quals", ()):
            self.size_spans.append(self._span_from(first))
        return nodes

    def _is_bare_statement(self) -> bool:
        """Whether the name here is a whole statement, with no arguments but the flags of a fence."""
        after = self._past_macro(self._at)
        names = [token.value for token in self._all[self._at + 1 : after] if token.type in ("ID", "NUMBER")]
        if not all("FENCE" in name for name in names):
            return False
        return self._types[after] == "SEMI" or (
            not self._starts_guessed_declaration() and self._starts_statement_macro()
        )

    def _parse_sync_macro(self, sync: Sync) -> c_ast.Node:
        """The call that it stands for. What that fences is not known, so it fences all that it might."""
        first, (function, reading) = self._at, _SYNCS[sync]
        macro = self._skip_macro(reading=reading)
        span = self._span_from(first)._replace(macro=macro.span.macro or macro.value)
        self._accept("SEMI")
        if sync == "warp barrier" and not any(map(splits_a_warp, self._conditions)):
            function = "mem_fence"  # which items form a warp is not known
        call = builtin_call(function, LOCAL_FENCE | GLOBAL_FENCE, span)
        # Where a device has no warps, the lesser kinds are often defined as whole barriers.
        return call if sync == "barrier" else c_ast.Compound([call, Lost(span)], span)

    def _parse_statement_macro(self) -> list[c_ast.Node]:
        first = self._at
        name = self._skip_macro()
        lost = Lost(self._span_from(first))
        if self._types[self._at] != "LBRACE":
            return [lost]
        # It heads a block, as `if` or `for` would.
        condition = c_ast.FuncCall(c_ast.ID(name.value, name.span), [], lost.coord)
        return [lost, c_ast.If(condition, self._parse_compound_statement(), None, self._span_from(first))]

    def _parse_statement(self) -> c_ast.Node:
        first = self._at
        items = self._guarded(self._parse_block_item)
        while type(items[-1]) in (c_ast.Label, CaseLabel) or self._follows_hint(items[-1]):
            items += self._guarded(self._parse_block_item)
        return items[0] if len(items) == 1 else c_ast.Compound(items, self._span_from(first))

    def _follows_hint(self, item: c_ast.Node) -> bool:
        """As in `if (x) UNROLL for (...)`."""
        return type(item) is Lost and self._types[self._at] == "FOR" and self._types[self._at - 1] == "ID"

    def _parse_expression_statement(self) -> c_ast.Node:
        expression = self._parse_expression()
        self._expect("SEMI")
        return expression

    def _parse_empty(self) -> c_ast.Node:
        return c_ast.Compound([], self._advance().span)

    def _parse_condition(self) -> c_ast.Node:
        """A keyword and the expression in parentheses after it."""
        self._at += 1
        if self._is_unknown(self._at):  # a macro that brings its own parentheses
            return self._parse_operand()
        self._expect("LPAREN")
        condition = self._parse_expression()
        self._expect("RPAREN")
        return condition

    def _parse_if(self) -> c_ast.Node:
        first = self._at
        condition = self._parse_condition()
        self._conditions.append(condition)
        try:
            then = self._parse_statement()
        finally:
            self._conditions.pop()
        otherwise = self._parse_statement() if self._accept("ELSE") else None
        return c_ast.If(condition, then, otherwise, self._span_from(first))

    def _parse_switch(self) -> c_ast.Node:
        first = self._at
        return c_ast.Switch(self._parse_condition(), self._parse_statement(), self._span_from(first))

    def _parse_case(self) -> CaseLabel:
        first = self._at
        low = self._parse_constant_expression() if self._advance().type == "CASE" else None
        high = self._parse_constant_expression() if self._accept("ELLIPSIS") else None
        self._expect("COLON")
        return CaseLabel(low, high, self._span_from(first))

    def _parse_while(self) -> c_ast.Node:
        first = self._at
        condition, header = self._parse_condition(), self._span_from(first)
        return c_ast.While(condition, self._parse_statement(), header)

    def _parse_do(self) -> c_ast.Node:
        self._at += 1
        body, first = self._parse_statement(), self._at
        if self._types[first] != "WHILE":
            self._fail("'while'")
        loop = c_ast.DoWhile(self._parse_condition(), body, self._span_from(first))
        self._expect("SEMI")
        return loop

    def _parse_for(self) -> c_ast.Node:
        first = self._at
        self._at += 1
        self._expect("LPAREN")
        self._push_scope()
        init = [] if self._accept("SEMI") else self._parse_block_item()
        condition = self._parse_expression_opt()
        self._expect("SEMI")
        step = self._parse_expression_opt()
        self._expect("RPAREN")
        header, body = self._span_from(first), self._parse_statement()
        self._pop_scope()
        return c_ast.For(init, condition, step, body, header)

    def _parse_jump(self) -> c_ast.Node:
        first = self._at
        keyword = self._advance()
        if keyword.type == "GOTO":
            jump = c_ast.Goto(self._expect("ID").value, self._span_from(first))
        elif keyword.type == "RETURN":
            jump = c_ast.Return(self._parse_expression_opt(), self._span_from(first))
        else:
            jump = (c_ast.Break if keyword.type == "BREAK" else c_ast.Continue)(keyword.span)
        self._expect("SEMI")
        return jump

    def _parse_assembly(self) -> Assembly:
        first = self._at
        self._at += 1
        while self._types[self._at] in ("CONST", "INLINE", "GOTO"):
            self._at += 1
        self._expect("LPAREN")
        sections: list[list[c_ast.Node]] = [[]]
        while not self._accept("RPAREN"):
            if self._types[self._at] == "LPAREN":
                sections[-1].append(self._parse_group())
            elif self._types[self._at] in ("SEMI", "RBRACE"):
                self._fail("')'")
            elif self._advance().type == "COLON":
                sections.append([])
        sections += [[], []]
        assembly = Assembly(sections[1], sections[2], self._span_from(first))
        self._expect("SEMI")
        return assembly


def _is_function(nodes: list[c_ast.Node]) -> bool:
    return any(type(node) is c_ast.FuncDef for node in nodes)


_STATEMENTS: dict[str, Callable[[Parser], c_ast.Node]] = {
    "LBRACE": Parser._parse_compound_statement,
    "SEMI": Parser._parse_empty,
    "IF": Parser._parse_if,
    "SWITCH": Parser._parse_switch,
    "WHILE": Parser._parse_while,
    "DO": Parser._parse_do,
    "FOR": Parser._parse_for,
    "ASM": Parser._parse_assembly,
    **dict.fromkeys(("CASE", "DEFAULT"), Parser._parse_case),
    **dict.fromkeys(("GOTO", "BREAK", "CONTINUE", "RETURN"), Parser._parse_jump),
}

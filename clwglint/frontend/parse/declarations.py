"""Declarations. pycparser parses them; this adds OpenCL's specifiers, attributes and undefined macros."""

from __future__ import annotations

from itertools import pairwise
from typing import Any, TypeAlias

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.limits import MAX_DERIVATIONS
from clwglint.frontend.macros import closing_parenthesis
from clwglint.frontend.parse.cursor import Unreadable, cover
from clwglint.frontend.parse.expressions import ExpressionParser
from clwglint.frontend.parse.guesses import MODIFIERS, SPECIFIERS, TYPE_START
from clwglint.frontend.parse.portable_names import is_placeholder, keyword_meant
from clwglint.frontend.tokens import Token
from clwglint.ir.nodes import ELIDED, GUESSED
from clwglint.ir.program import Trouble
from clwglint.source import Span

Specifiers: TypeAlias = dict[str, list[Any]]  # in pycparser's layout

_LIST_OF = {"CONST": "qual", "INLINE": "function", "STATIC": "storage"}
# Keywords from OpenCL C 2.0 on. Older code may use them as names, so their place decides.
_LATER_KEYWORDS = ("pipe", "generic")


def new_specifiers() -> Specifiers:
    return {"qual": [], "storage": [], "type": [], "function": [], "alignment": [], "type_attributes": []}


class DeclarationParser(ExpressionParser):
    def _starts_declaration(self, token: Token | None = None) -> bool:
        token = token or self._all[self._at]
        return token.type in SPECIFIERS or self._names.get(token.value, False)

    # Specifiers

    def _parse_specifiers(
        self, *, allow_storage_and_function: bool, abstract: bool = False
    ) -> tuple[Specifiers, bool, Span]:
        spec = new_specifiers()
        first, types = self._all[self._at], spec["type"]
        while True:
            token = self._all[self._at]
            if self._at in self._attributes and not (types and self._types[self._at - 1] == "RBRACE"):
                spec["type_attributes"] += self._parse_attribute_specifier_sequence()
            if token.type == "CONST" or (token.type in MODIFIERS and allow_storage_and_function):
                spec[_LIST_OF[token.type]].append(token.value.strip("_"))
                self._at += 1
            elif token.type == "INT" or (not types and self._names.get(token.value)):
                types.append(c_ast.IdentifierType([token.value], token.span))
                self._at += 1
            elif token.type in TYPE_START:
                types += self._parse_compound_specifier(token.type)
            elif token.type != "ID" or not self._parse_unknown_specifier(spec, abstract):
                return spec, bool(types), first.span

    def _parse_compound_specifier(self, kind: str) -> list[c_ast.Node]:
        if kind == "STRUCT":
            struct = self._parse_struct_or_union_specifier()
            if struct.decls is not None:
                struct.attributes = [*struct.attributes, *self._parse_attribute_specifier_sequence()]
            return [struct]
        if kind == "ENUM":
            return [self._parse_enum_specifier()]
        if kind == "TYPEOF":
            return [self._parse_typeof_specifier()]
        if self._types[self._at + 1] == "LPAREN":
            return [c_ast.TypeOf("typeof", self._parse_atomic_specifier(), self._all[self._at - 1].span)]
        self._at += 1
        return []

    def _parse_unknown_specifier(self, spec: Specifiers, abstract: bool) -> bool:
        """Read the name here as a type or a qualifier, unless it is the one being declared."""
        following = self._types[self._at + 1]
        if spec["type"]:
            is_followed = following in ("TIMES", "CONST", "INT") or (
                following == "ID" and self._is_macro_beside(self._at, self._at + 1)
            )
            if not is_followed or not self._is_unknown(self._at):
                return False
            self._skip_qualifier_macro(spec)
            return True
        if self._all[self._at].value in _LATER_KEYWORDS and (following == "ID" or following in SPECIFIERS):
            spec["qual"].append(self._advance().value)
            return True
        first, position = self._at, self._unknown_type_at(abstract)
        while position is not None and self._at < position and self._is_unknown(self._at):
            self._skip_qualifier_macro(spec)
        if self._at == position and self._is_unknown(position):
            is_kernel = keyword_meant(self._all[position].value) == "kernel"
            token = self._skip_macro(Trouble.UNKNOWN_TYPE, "`__kernel void`" if is_kernel else "")
            spec["function"] += ["kernel"] * is_kernel
            self._guessed_types.add(token.value)
            spec["type"].append(c_ast.IdentifierType([token.value], token.span))
        return self._at > first

    def _skip_qualifier_macro(self, spec: Specifiers) -> None:
        keyword = keyword_meant(self._all[self._at].value)
        self._skip_macro(reading=f"`__{keyword}`" if keyword else "")
        spec["qual"].append(GUESSED)
        if keyword:
            spec["function" if keyword == "kernel" else "qual"].append(keyword)

    def _parse_type_name(self) -> c_ast.Typename:
        spec, saw_type, span = self._parse_specifiers(allow_storage_and_function=False, abstract=True)
        if not saw_type:
            self._fail("a type")
        return self._build_type_name(spec, self._parse_abstract_declarator_opt(), span)

    # Attributes

    def _parse_attribute_specifier_sequence(self) -> list[c_ast.Attribute]:
        """The attributes that stood just before this token."""
        if self._at not in self._attributes:
            return []
        return [found for group in self._attributes[self._at] for found in self._read_attributes(group)]

    def _read_attributes(self, group: list[Token]) -> list[c_ast.Attribute]:
        if group[0].value == "_Alignas":
            return [c_ast.Attribute("aligned", None, self._read_arguments(group[2:]), group[0].span)]
        attributes, index = [], 3
        while index < len(group) - 2:
            name = group[index]
            end = closing_parenthesis(group, index + 1) if group[index + 1].type == "LPAREN" else index
            if name.type != "COMMA":
                arguments = self._read_arguments(group[index + 2 : end + 1])
                span = cover(name.span, group[min(end, len(group) - 1)].span)
                attributes.append(c_ast.Attribute(name.value.strip("_"), None, arguments, span))
            index = end + 1
        return attributes

    def _read_arguments(self, tokens: list[Token]) -> list[c_ast.Node]:
        """From the tokens after an attribute's `(`. Vendors' attributes may hold anything."""
        if len(tokens) < 2:
            return []
        reader = type(self)(tokens)
        reader._names = self._names
        try:
            return reader._parse_arguments()
        except Unreadable:
            return []

    def _attach_type_attributes(self, declaration: c_ast.Node, spec: Specifiers) -> c_ast.Node:
        declaration.attributes = spec["type_attributes"]
        return declaration

    # Declarators

    def _build_declarations(
        self, spec: Specifiers, decls: list[dict[str, Any]], typedef_namespace: bool = False
    ) -> list[c_ast.Node]:
        """A short cut for the commonest declaration: one name, of a type that is one word."""
        declarator, base = decls[0]["decl"], spec["type"]
        is_common = len(decls) == len(base) == 1 and type(base[0]) is c_ast.IdentifierType
        name = declarator.type if type(declarator) is c_ast.PtrDecl else declarator
        if not is_common or type(name) is not c_ast.TypeDecl or not name.declname or spec["storage"]:
            return list(super()._build_declarations(spec, decls, typedef_namespace))
        name.type, name.quals = base[0], spec["qual"]
        if typedef_namespace:
            self._add_identifier(name.declname, None)
        init, bits = decls[0].get("init"), decls[0].get("bitsize")
        declaration = c_ast.Decl(name.declname, name.quals, [], [], [], declarator, init, bits, name.coord)
        return [self._attach_type_attributes(declaration, spec)]

    def _peek_declarator_name_info(self) -> tuple[str | None, bool]:
        index, saw_parenthesis = self._at, False
        while self._types[index] in ("TIMES", "XOR", "CONST", "LPAREN", "_ATOMIC"):
            saw_parenthesis |= self._types[index] == "LPAREN"
            if self._types[index] == "LPAREN" and self._types[index + 1] == "CONST":
                return None, True
            index += 1
        if self._types[index] != "ID":
            return None, saw_parenthesis
        return "TYPEID" if self._names.get(self._all[index].value) else "ID", saw_parenthesis

    def _parse_declarator_kind(self, kind: str, allow_paren: bool) -> c_ast.Node:
        pointer = self._parse_pointer() if self._types[self._at] in ("TIMES", "XOR") else None
        if self._types[self._at] == "LPAREN":
            declarator = self._parse_direct_declarator(kind, allow_paren)
        else:
            declarator = self._parse_declared_name()
            declarator.attributes = self._parse_attribute_specifier_sequence()
            declarator = self._parse_decl_suffixes(declarator)
        return self._type_modify_decl(declarator, pointer) if pointer else declarator

    def _parse_declared_name(self) -> c_ast.TypeDecl:
        first = self._at
        # No function returns a function, so of two lists in parentheses the first is a macro's.
        if computed := self._computed_name(first):
            self._naming_macros.add(self._skip_macro().value)
            return c_ast.TypeDecl(computed, None, None, None, self._span_from(first))
        name = self._expect("ID")
        return c_ast.TypeDecl(name.value, None, None, None, name.span)

    def _parse_pointer(self) -> c_ast.Node:
        """A block's `^` is a pointer too, with `^` among its qualifiers."""
        pointer, first = None, self._at
        while (star := self._accept("TIMES") or self._accept("XOR")) is not None:
            self._limit_derivations(self._at - first)
            qualifiers = [star.value]
            attributes = self._parse_attribute_specifier_sequence()
            while True:
                if self._types[self._at] in ("CONST", "_ATOMIC"):
                    qualifiers.append(self._advance().value.strip("_"))
                    attributes += self._parse_attribute_specifier_sequence()
                elif self._types[self._at + 1] == "ID" and self._is_macro_beside(self._at, self._at + 1):
                    self._skip_macro()
                else:
                    break
            pointer = c_ast.PtrDecl(quals=qualifiers, type=pointer, coord=star.span, attributes=attributes)
        return pointer

    def _parse_abstract_declarator_opt(self) -> c_ast.Node | None:
        if self._types[self._at] == "XOR":
            return self._type_modify_decl(c_ast.TypeDecl(None, None, None, None), self._parse_pointer())
        return super()._parse_abstract_declarator_opt()

    def _parse_decl_suffixes(self, declarator: c_ast.Node) -> c_ast.Node:
        suffixes = 0
        while (kind := self._types[self._at]) in ("LBRACKET", "LPAREN"):
            self._limit_derivations(suffixes := suffixes + 1)
            parse = self._parse_array_decl if kind == "LBRACKET" else self._parse_function_decl
            outer, self._in_array_length = self._in_array_length, kind == "LBRACKET"
            try:
                declarator = self._type_modify_decl(declarator, parse(declarator))
            finally:
                self._in_array_length = outer
        if kind == "ASM":  # the name that the linker is to use
            self._at = self._past_macro(self._at)
        elif kind == "ID" and self._is_trailing_macro():
            macro = self._skip_macro()
            guess = c_ast.Attribute(GUESSED, None, [], macro.span)
            declarator.attributes = [*(declarator.attributes or ()), guess]
        return declarator

    def _is_trailing_macro(self) -> bool:
        """As in `float x ALIGNED(16);` or `void f(void) NO_INLINE {`."""
        after = self._types[self._past_macro(self._at)]
        name = self._all[self._at].value
        looks_like_macro = self._is_unknown(self._at) and (not name.islower() or is_placeholder(name))
        return looks_like_macro and (
            after == "LBRACE" or (after in ("SEMI", "EQUALS") and not self._starts_line(self._at))
        )

    def _limit_derivations(self, count: int) -> None:
        if count > MAX_DERIVATIONS:
            self._parse_error(f"a declarator has more than {MAX_DERIVATIONS} stars or brackets", None)

    def _parse_function_decl(self, declarator: c_ast.Node) -> c_ast.Node:
        self._expect("LPAREN")
        parameters = self._parse_parameter_type_list_opt()
        self._expect("RPAREN")
        attributes = self._parse_attribute_specifier_sequence()
        return c_ast.FuncDecl(args=parameters, type=None, coord=declarator.coord, attributes=attributes)

    def _parse_parameter_type_list(self) -> c_ast.ParamList:
        """An undefined macro may stand for any number of parameters, with their commas."""
        parameters: list[c_ast.Node] = []
        span = self._all[self._at].span
        while True:
            if self._accept("ELLIPSIS"):
                return c_ast.ParamList([*parameters, c_ast.EllipsisParam(span)], span)
            self._skip_leading_placeholders()
            if not self._skip_parameter_macros():
                if self._types[self._at] != "ID" and not self._starts_declaration():
                    self._fail("a parameter")
                parameters.append(self._parse_parameter())
                if self._is_unknown(self._at) and not self._skip_parameter_macros():
                    self._skip_macro()
                    continue
            if not self._accept("COMMA"):
                return c_ast.ParamList(parameters, span)

    def _parse_parameter(self) -> c_ast.Node:
        first = self._at
        parameter = self._parse_parameter_declaration_body()
        has_space = not {"global", "local", "constant"}.isdisjoint(parameter.quals)
        if type(parameter.type) is not c_ast.TypeDecl and not has_space and self._has_elision(first):
            parameter.attributes = [*parameter.attributes, c_ast.Attribute(ELIDED, None, [], None)]
        return parameter

    def _has_elision(self, first: int) -> bool:
        """Whether the preprocessor removed something before any of the tokens read since `first`."""
        return any(
            token.span.start - before.span.end > len(token.gap)
            for before, token in pairwise(self._all[first - 1 : self._at])
            if before.span.source is token.span.source and not before.span.macro and not token.span.macro
        )

    def _skip_leading_placeholders(self) -> None:
        """Skip the placeholders that have a line to themselves, before a parameter."""
        while is_placeholder(self._all[self._at].value) and self._is_unknown(self._at):
            after = self._at + 1
            if not (self._starts_line(self._at) and self._starts_line(after) and self._types[after] == "ID"):
                return
            self._skip_macro()

    def _skip_parameter_macros(self) -> bool:
        """Skip to the next `,` or `)` if only macros stand before it."""
        end, names = self._at, []
        while self._is_unknown(end):
            names.append(self._all[end].value)
            end = self._past_macro(end)
        if not names or self._types[end] not in ("COMMA", "RPAREN"):
            return False
        # `T x` and `T N` are parameters; `MORE_ARGS LAST_ARGS` is not.
        ends_in_macro = self._types[end - 1] == "RPAREN" or "_" in names[-1]
        if len(names) > 1 and not (ends_in_macro and all(map(str.isupper, names))):
            return False
        while self._at < end:
            self._skip_macro()
        return True

    def _parse_initializer(self) -> c_ast.Node:
        first = self._at
        if self._types[first] != "LBRACE":
            return self._parse_assignment_expression()
        braced = super()._parse_initializer()
        braced.coord = self._span_from(first)
        return braced

    def _parse_struct_declaration(self) -> list[c_ast.Node] | None:
        if self._is_unknown(self._at) and self._types[self._past_macro(self._at)] in ("SEMI", "RBRACE"):
            # Members that a macro would declare: one of unknown type keeps the layout from seeming exact.
            token = self._skip_macro()
            kind = c_ast.TypeDecl(token.value, [], None, c_ast.IdentifierType([token.value]), token.span)
            return [c_ast.Decl(token.value, [], [], [], [], kind, None, None, token.span)]
        members: list[c_ast.Node] | None = super()._parse_struct_declaration()
        return members

    def _parse_pppragma_directive_list(self) -> list[c_ast.Node]:
        return []  # the preprocessor has removed them

"""The front end uses parts of pcpp and pycparser, and must neither disturb them nor lose its hooks."""

import ast
import inspect
import subprocess
import sys

import pytest

from clwglint.frontend.libraries import CParser, pcpp
from clwglint.frontend.parse.parser import Parser
from clwglint.frontend.preprocess.preprocessor import Preprocessor

OURS = "import clwglint; assert clwglint.lint_string('kernel void k(int n) { n++; }').kernels == 1"
THEIRS = "import pcpp, pycparser; pcpp.Preprocessor(); assert pycparser.CParser().parse('int x;').ext"
PARSER_HOOKS = """
    _accept _add_identifier _add_typedef_name _advance _attach_type_attributes _build_declarations _expect
    _is_type_in_scope _mark _parse_abstract_declarator_opt _parse_assignment_expression
    _parse_attribute_specifier_sequence _parse_block_item _parse_compound_statement
    _parse_constant_expression _parse_decl_suffixes _parse_declarator_kind _parse_error _parse_expression
    _parse_expression_statement _parse_external_declaration _parse_function_decl _parse_initializer
    _parse_parameter_type_list _parse_pointer _parse_pppragma_directive_list _parse_specifiers
    _parse_statement _parse_struct_declaration _parse_type_name _parse_unified_string_literal _peek
    _peek_declarator_name_info _peek_type _pop_scope _push_scope _reset _starts_declaration
    _starts_expression _tok_coord
"""
PREPROCESSOR_HOOKS = """
    define evalexpr expand_macros group_lines include on_directive_unknown on_error on_file_open
    on_include_not_found tokenstrip
"""


@pytest.mark.parametrize("steps", [(OURS, THEIRS, OURS), (THEIRS, OURS, THEIRS)], ids=["ours", "theirs"])
def test_either_may_be_imported_first(steps):
    assert subprocess.run([sys.executable, "-c", "\n".join(steps)]).returncode == 0


def self_attributes(cls):
    """The names that a class's code reads from `self` or `super()`."""
    tree = ast.parse(inspect.getsource(cls))
    uses = [node for node in ast.walk(tree) if isinstance(node, ast.Attribute)]
    return {node.attr for node in uses if ast.unparse(node.value) in ("self", "super()")}


@pytest.mark.parametrize(
    ("ours", "library", "hooks"),
    [(Parser, CParser, PARSER_HOOKS), (Preprocessor, pcpp.Preprocessor, PREPROCESSOR_HOOKS)],
    ids=["pycparser", "pcpp"],
)
def test_each_overridden_method_is_still_the_librarys(ours, library, hooks):
    """An upgrade that renames one of these would bypass our version in silence."""
    own_classes = [cls for cls in ours.__mro__ if cls.__module__.startswith("clwglint")]
    defined = {name for cls in own_classes for name, value in vars(cls).items() if inspect.isfunction(value)}
    assert {name for name in defined if hasattr(library, name)} - {"__init__"} == set(hooks.split())
    used = set().union(*map(self_attributes, own_classes))
    assert [name for name in used if name.startswith("_parse_") and not hasattr(ours, name)] == []

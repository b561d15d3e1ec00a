"""Finds the kernels whose keyword is an undefined macro, as in `ENTRY_POINT void f(...)`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from clwglint.frontend.libraries import c_ast
from clwglint.frontend.parse.portable_names import suggests_helper, suggests_kernel
from clwglint.frontend.tokens import Token
from clwglint.ir.builtins import Kind, find_builtin


class Headed(NamedTuple):
    """A function that is not declared a kernel, and an undefined macro in front of its name."""

    definition: c_ast.FuncDef
    macro: Token
    tokens: Sequence[Token]  # all of the function's own


def likely_kernels(headed: Sequence[Headed], tokens: Sequence[Token], has_kernels: bool) -> Iterator[Headed]:
    """Those that only a launch could run. `has_kernels` says that the file spells the keyword elsewhere."""
    uses = Counter(token.value for token in tokens) if headed else Counter()
    unfit = [each for each in headed if uses[each.definition.decl.name] > 1 or not _may_be_kernel(each)]
    of_helpers = {each.macro.value for each in unfit}
    for each in headed:
        macro = each.macro.value
        if suggests_kernel(macro):
            if _may_be_kernel(each) and not (macro in of_helpers and suggests_helper(macro)):
                yield each
        elif not (has_kernels or macro in of_helpers or suggests_helper(macro)) and _reads_an_id(each):
            yield each


def _may_be_kernel(each: Headed) -> bool:
    """Whether it returns nothing, or what the macro says, and is not marked as a helper."""
    declaration = each.definition.decl
    result = getattr(declaration.type.type.type, "names", None)
    return result in (["void"], [each.macro.value]) and not (declaration.storage or declaration.funcspec)


def _reads_an_id(each: Headed) -> bool:
    builtins = (find_builtin(token.value) for token in each.tokens if token.value.startswith("get_"))
    return any(builtin and builtin.kind is Kind.WORK_ITEM for builtin in builtins)

"""The parts of pcpp and pycparser that the front end builds on, imported without the rest.

Their own lexers, evaluator and command line are never used here, and would take a tenth of a short run
to import.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import TYPE_CHECKING

__all__ = ["CParser", "c_ast", "pcpp"]


def _import_alone(name: str, *stand_ins: ModuleType) -> ModuleType:
    """A private copy of a module, without its package's `__init__`. Other importers still get the whole."""
    package = name.partition(".")[0]
    if package in sys.modules or not (spec := find_spec(package)):
        return import_module(name)
    absent = [module for module in (module_from_spec(spec), *stand_ins) if module.__name__ not in sys.modules]
    sys.modules.update({module.__name__: module for module in absent})
    try:
        return import_module(name)
    finally:
        for loaded in list(sys.modules):
            if loaded.partition(".")[0] == package or sys.modules[loaded] in absent:
                del sys.modules[loaded]


def _stand_in(name: str, *attributes: str) -> ModuleType:
    """A module that has only these names, for code that imports them and will not use them."""
    module = ModuleType(name)
    vars(module).update(dict.fromkeys(attributes, object))
    return module


if TYPE_CHECKING:
    from pcpp import preprocessor as pcpp
    from pycparser import CParser, c_ast
else:
    _c_parser = _import_alone(
        "pycparser.c_parser", _stand_in("pycparser.c_lexer", "CLexer", "Dialect", "Token")
    )
    CParser, c_ast = _c_parser.CParser, _c_parser.c_ast
    pcpp = _import_alone(
        "pcpp.preprocessor",
        _stand_in("pcpp.evaluator", "Evaluator"),
        _stand_in("ply", "lex", "yacc"),
        _stand_in("ply.lex", "LexToken"),
    )

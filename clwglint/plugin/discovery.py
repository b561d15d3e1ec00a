"""Finds the installed rules, built in or not, through the entry-point group `clwglint.rules`.

An entry names a module, or a package whose modules are each imported, except those that start with `_`.
"""

from __future__ import annotations

import os
import sys
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from importlib.metadata import entry_points
from types import ModuleType

from clwglint.findings import SEVERITY
from clwglint.plugin.rule import Rule

GROUP = "clwglint.rules"


@dataclass
class Registry:
    rules: dict[str, Rule] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)
    code_paths: list[str] = field(default_factory=list)  # the files and folders that the rules come from


@cache
def installed_rules() -> Registry:
    """Every rule that loads. One that does not is named in `failures`, and costs no other."""
    registry = Registry()
    for name in sorted({entry.module for entry in entry_points(group=GROUP)}):
        module = _load(name, registry)
        if module is None:
            continue
        folders = getattr(module, "__path__", ())
        registry.code_paths += _code_of(sys.modules[name.partition(".")[0]])
        for child in sorted({child for folder in folders for child in _modules_in(folder)}):
            _load(f"{name}.{child}", registry)
    return registry


def _modules_in(folder: str) -> list[str]:
    return [
        name.removesuffix(".py")
        for name in (os.listdir(folder) if os.path.isdir(folder) else ())
        if name.endswith(".py") and not name.startswith(("_", "."))
    ]


def _code_of(module: ModuleType) -> list[str]:
    return list(getattr(module, "__path__", ())) or [module.__file__ or ""]


def _load(name: str, registry: Registry) -> ModuleType | None:
    try:
        module = import_module(name)
        for value in vars(module).values():
            is_own_rule = isinstance(value, type) and issubclass(value, Rule) and value.__module__ == name
            if is_own_rule and hasattr(value, "name"):
                _register(value(), registry)
    except (Exception, SystemExit) as error:
        registry.failures.append(f"the rules in {name} could not be loaded: {type(error).__name__}: {error}")
        return None
    return module


def _register(rule: Rule, registry: Registry) -> None:
    if rule.level not in SEVERITY:
        raise ValueError(f"the level of {rule.name} must be error, warning or note")
    taken = registry.rules.setdefault(rule.name, rule)
    if type(taken) is not type(rule):
        raise ValueError(f"the name {rule.name} is taken by {type(taken).__module__}")

"""Finds the installed rules, built in or not, through the entry-point group `clwglint.rules`.

An entry names a module, or a package whose modules are each imported, except those that start with `_`.
"""

from __future__ import annotations

import os
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module
from types import ModuleType
from typing import NamedTuple

from clwglint.findings import SEVERITY
from clwglint.plugin.rule import Rule

GROUP = "clwglint.rules"


class Registry(NamedTuple):
    rules: dict[str, Rule]
    failures: list[str]
    code_paths: list[str]  # the files and folders that the rules come from


@cache
def installed_rules() -> Registry:
    """Every rule that loads. One that does not is named in `failures`, and costs no other."""
    registry = Registry({}, [], [])
    for name in sorted(set(_entry_modules())):
        module = _load(name, registry)
        if module is None:
            continue
        folders = getattr(module, "__path__", ())
        registry.code_paths.extend(_code_of(sys.modules[name.partition(".")[0]]))
        for child in sorted({child for folder in folders for child in _modules_in(folder)}):
            _load(f"{name}.{child}", registry)
    if not registry.rules:
        registry.failures.append("no rules were found; install clwglint with pip, which registers them")
    return registry


def _entry_modules() -> Iterator[str]:
    # Read directly: importing importlib.metadata takes longer than checking a typical file.
    for folder in sys.path:
        with suppress(OSError):
            for name in os.listdir(folder or "."):
                if name.endswith((".dist-info", ".egg-info")):
                    yield from _listed_in(os.path.join(folder, name, "entry_points.txt"))


def _listed_in(path: str) -> Iterator[str]:
    section = ""
    with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
        for line in map(str.strip, file):
            if line.startswith("["):
                section = line.strip("[]")
            elif section == GROUP and "=" in line and not line.startswith(("#", ";")):
                yield line.partition("=")[2].partition(":")[0].partition("[")[0].strip()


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

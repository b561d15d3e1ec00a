"""The installed rules, as far as a run needs to know them before it checks anything."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clwglint.findings import Level


class RuleInfo(NamedTuple):
    name: str
    level: Level
    page_path: str

    def page(self) -> str:
        """The page's Markdown; a stand-in for a rule that came without one."""
        try:
            with open(self.page_path, encoding="utf-8", errors="replace") as file:
                return file.read()
        except OSError:
            return f"# {self.name}\n\nThis rule has no page.\n"

    def summary(self) -> str:
        """The first paragraph of the page."""
        paragraphs = (part for part in self.page().split("\n\n") if part.strip() and part[0] != "#")
        return " ".join(next(paragraphs, self.name).split())


class Catalogue(NamedTuple):
    rules: Mapping[str, RuleInfo]
    failures: Sequence[str] = ()  # plug-ins that could not be loaded
    code_paths: Sequence[str] = ()


def load_catalogue() -> Catalogue:
    """Import every installed rule, and return the name, level and page of each."""
    from clwglint.plugin.discovery import installed_rules

    registry = installed_rules()
    rules = {}
    for name, rule in sorted(registry.rules.items()):
        module_path = sys.modules[type(rule).__module__].__file__ or ""
        rules[name] = RuleInfo(name, rule.level, os.path.splitext(module_path)[0] + ".md")
    return Catalogue(rules, registry.failures, registry.code_paths)

"""Reports, built from findings alone: one module for each format, with a function `render`."""

from __future__ import annotations

from collections.abc import Mapping
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from clwglint.driver.catalogue import RuleInfo
    from clwglint.driver.results import Report

FOR_PEOPLE = ("text", "concise")  # these leave failures to standard error
FORMATS = (*FOR_PEOPLE, "json", "sarif", "github", "gitlab")


class Presentation(NamedTuple):
    """What a format may use beside the report."""

    rules: Mapping[str, RuleInfo]
    colour: bool
    width: int | None  # of the terminal; None leaves lines whole
    coverage: str = ""  # the table, if the user asked for it


def render(
    format_name: str,
    report: Report,
    rules: Mapping[str, RuleInfo],
    colour: bool = False,
    width: int | None = None,
    coverage: str = "",
) -> str:
    text: str = import_module(f"clwglint.report.{format_name}").render(
        report, Presentation(rules, colour, width, coverage)
    )
    return text

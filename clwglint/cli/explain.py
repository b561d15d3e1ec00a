"""`clwglint rules` and `clwglint explain`."""

from __future__ import annotations

import io
import sys

import click

from clwglint.cli.options import complete_rules
from clwglint.cli.output import complain, wants_colour, write_output
from clwglint.devices.error_codes import ErrorCode, lookup_error
from clwglint.driver.catalogue import Catalogue, load_catalogue
from clwglint.report.escape import LEVEL_COLOURS, paint, printable
from clwglint.report.terminal import page_width, terminal_width, wrap
from clwglint.settings.values import SettingsError, unknown

_NARROWEST_SUMMARY = 40  # with less room beside a rule's name, its summary goes below


@click.command()
def rules() -> None:
    """List the installed rules, with the usual level of each."""
    catalogue, colour = load_catalogue(), wants_colour(sys.stdout)
    longest, width = max(map(len, catalogue.rules), default=0), terminal_width(sys.stdout)
    column = longest + len("  warning  ")
    for rule in catalogue.rules.values():
        level = paint(f"{rule.level:7}", colour, LEVEL_COLOURS[rule.level])
        heading = f"{paint(f'{rule.name:{longest}}', colour)}  {level}"
        if width is None or width - column >= _NARROWEST_SUMMARY:
            first, *rest = wrap(printable(rule.summary()), width, " " * column, " " * column)
            lines = [f"{heading}  {first.lstrip()}", *rest]
        else:
            lines = [heading.rstrip(), *wrap(printable(rule.summary()), width, "    ", "    ")]
        write_output("".join(f"{line}\n" for line in lines))
    for failure in catalogue.failures:
        complain(failure)
    sys.exit(2 if catalogue.failures else 0)


# Unknown options are let through so that -54 is an argument.
@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("topic", metavar="RULE_OR_ERROR", shell_complete=complete_rules)
def explain(topic: str) -> None:
    """Print a rule's page, or what an OpenCL error such as -54 means."""
    catalogue = load_catalogue()
    if topic in catalogue.rules:
        page = catalogue.rules[topic].page()
    elif error := lookup_error(topic):
        page = _error_page(error, catalogue)
    elif topic.lstrip("-").isdigit() or topic.upper().startswith("CL_"):
        raise SettingsError(f"clwglint knows no OpenCL error {topic}")
    else:
        raise SettingsError(unknown("rule", topic, catalogue.rules, "`clwglint rules` lists them"))
    colour, width = wants_colour(sys.stdout), terminal_width(sys.stdout)
    write_output(_laid_out(page, colour) if colour or width else page)


def _laid_out(page: str, colour: bool) -> str:
    """A page of Markdown as the terminal is to show it."""
    from rich.console import Console
    from rich.markdown import Markdown

    text = io.StringIO()
    console = Console(file=text, width=page_width(), color_system="standard" if colour else None)
    # The highlighter has no OpenCL, and C comes close.
    console.print(Markdown(page.replace("```opencl", "```c"), code_theme="ansi_dark"))
    return "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())


def _error_page(error: ErrorCode, catalogue: Catalogue) -> str:
    page = f"# {error}\n\n{error.meaning}\n"
    rules = [catalogue.rules[name] for name in error.rules if name in catalogue.rules]
    if rules:
        page += "\n## Rules that find its causes\n\n"
        page += "".join(f"- `{rule.name}`: {rule.summary()}\n" for rule in rules)
    return page

"""`clwglint rules` and `clwglint explain`."""

from __future__ import annotations

import sys

import click

from clwglint.cli.options import complete_rules
from clwglint.cli.output import complain, wants_colour, write_output
from clwglint.devices.error_codes import ErrorCode, lookup_error
from clwglint.driver.catalogue import Catalogue, load_catalogue
from clwglint.report.escape import LEVEL_COLOURS, paint, printable
from clwglint.settings.values import SettingsError, unknown


@click.command()
def rules() -> None:
    """List the installed rules, with the usual level of each."""
    catalogue, colour = load_catalogue(), wants_colour(sys.stdout)
    width = max(map(len, catalogue.rules), default=0)
    for rule in catalogue.rules.values():
        level = paint(f"{rule.level:7}", colour, LEVEL_COLOURS[rule.level])
        write_output(f"{paint(f'{rule.name:{width}}', colour)}  {level}  {printable(rule.summary())}\n")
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
    if wants_colour(sys.stdout):
        from rich.console import Console
        from rich.markdown import Markdown

        # The highlighter has no OpenCL, and C comes close.
        Console().print(Markdown(page.replace("```opencl", "```c"), code_theme="ansi_dark"))
    else:
        write_output(page)


def _error_page(error: ErrorCode, catalogue: Catalogue) -> str:
    page = f"# {error}\n\n{error.meaning}\n"
    rules = [catalogue.rules[name] for name in error.rules if name in catalogue.rules]
    if rules:
        page += "\n## Rules that find its causes\n\n"
        page += "".join(f"- `{rule.name}`: {rule.summary()}\n" for rule in rules)
    return page

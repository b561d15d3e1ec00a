"""`clwglint check`."""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import Any

import click
from click.shell_completion import CompletionItem

from clwglint.cli.options import select_files, source_options
from clwglint.cli.output import wants_colour, write_output
from clwglint.driver.catalogue import Catalogue, load_catalogue
from clwglint.driver.results import Report
from clwglint.driver.run import run_checks
from clwglint.findings import SEVERITY
from clwglint.report import FORMATS, render
from clwglint.report.escape import printable
from clwglint.settings.layer import FAIL_ON

_FILE = click.Path(dir_okay=False, readable=False)


def complete_rules(ctx: click.Context, param: click.Parameter, typed: str) -> list[CompletionItem]:
    before, comma, last = typed.rpartition(",")
    rules = load_catalogue().rules
    return [CompletionItem(before + comma + name) for name in rules if name.startswith(last)]


@click.command()
@source_options
@click.option(
    "--select", multiple=True, metavar="RULES", shell_complete=complete_rules, help="Only these rules."
)
@click.option(
    "--ignore", multiple=True, metavar="RULES", shell_complete=complete_rules, help="Not these rules."
)
@click.option(
    "--fail-on",
    type=click.Choice(FAIL_ON),
    help="The lowest level that gives exit code 1.  [default: warning]",
)
@click.option("--format", "format_name", type=click.Choice(FORMATS), default="text", help="[default: text]")
@click.option("--output", "-o", type=_FILE, help="Write the report here, not to standard output.")
@click.option("--statistics", "counts", is_flag=True, help="Print the count for each rule, not the findings.")
@click.option("--baseline", type=_FILE, help="Leave out the findings that this file records.")
@click.option("--write-baseline", type=_FILE, help="Record the present findings in this file.")
@click.option("--show-settings", is_flag=True, help="Print the settings in force for each file, and stop.")
@click.option(
    "--jobs",
    "-j",
    type=click.IntRange(min=1),
    metavar="N",
    help="Processes to use.  [default: up to one a core]",
)
@click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
def check(**options: Any) -> None:
    """Check kernels and host programs.

    Each PATH is a file, a folder, or - for standard input; the default is the working folder.
    The exit code is 0 if all is well, 1 for findings, and 2 if something could not be checked.
    """
    catalogue = load_catalogue()
    settings, found = select_files(options, catalogue.rules)
    report = run_checks(found, settings, catalogue, jobs=options["jobs"])
    _print(report, catalogue, options)
    sys.exit(_exit_code(report, options["fail_on"] or "warning"))


def _print(report: Report, catalogue: Catalogue, options: Mapping[str, Any]) -> None:
    name, output = options["format_name"], options["output"]
    colour = output is None and wants_colour(sys.stdout)
    text = render(name, report, catalogue.rules, colour)
    write_output(text, output)
    for error in report.errors:
        click.echo(f"clwglint: error: {printable(error.message)}", err=True)


def _exit_code(report: Report, fail_on: str) -> int:
    if report.errors:
        return 2
    failing = [level for level in SEVERITY if FAIL_ON.index(level) <= FAIL_ON.index(fail_on)]
    return int(fail_on != "never" and any(finding.level in failing for finding in report.findings))

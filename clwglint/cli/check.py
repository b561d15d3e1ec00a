"""`clwglint check`."""

from __future__ import annotations

import os
import sys
from collections.abc import Mapping
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from clwglint.cli.options import Parsed, complete_rules, select_files, source_options
from clwglint.cli.output import (
    complain,
    is_same_file,
    names_a_stream,
    require_replaceable,
    tell,
    wants_colour,
    write_output,
)
from clwglint.cli.progress import progress_bar
from clwglint.driver.catalogue import Catalogue, load_catalogue
from clwglint.driver.coverage import totals
from clwglint.driver.inputs.files import Found, shown_path
from clwglint.driver.merging.baseline import Baseline, format_baseline, may_become_baseline
from clwglint.driver.merging.shared_causes import say_once
from clwglint.driver.results import Report
from clwglint.driver.run import run_checks
from clwglint.driver.unused_settings import warn_of_misnamed
from clwglint.report import FOR_PEOPLE, FORMATS, render
from clwglint.report.coverage import coverage_table, percentage
from clwglint.report.summary import count, statistics, summary, summary_text
from clwglint.report.terminal import terminal_width
from clwglint.settings.layer import FAIL_ON
from clwglint.settings.lookup import Settings
from clwglint.settings.values import SettingsError, parse_percent

if TYPE_CHECKING:
    from clwglint.driver.cache import Cache

_FILE = click.Path(dir_okay=False, readable=False)


class _Gate(NamedTuple):
    """What decides whether a whole run passes."""

    fail_on: str
    min_coverage: float | None
    baseline: str | None


@click.command()
@source_options
@click.option(
    "--select", multiple=True, metavar="RULES", shell_complete=complete_rules, help="Only these rules."
)
@click.option(
    "--ignore", multiple=True, metavar="RULES", shell_complete=complete_rules, help="Not these rules."
)
@click.option(
    "--explore/--no-explore",
    default=None,
    help="Also check the #if arms that the options leave off.  [default: unless the options are complete]",
)
@click.option("--fix", is_flag=True, help="Make the safe fixes, and report what is left.")
@click.option("--unsafe-fixes", is_flag=True, help="With --fix or --diff, also those that need judgement.")
@click.option("--diff", is_flag=True, help="Print what --fix would change, and exit with 1 if anything.")
@click.option(
    "--recording",
    "recordings",
    multiple=True,
    type=_FILE,
    help="Also check the builds and launches in this file, from `clwglint record`.",
)
@click.option(
    "--coverage", is_flag=True, help="Also print, for each file, what was checked and what was not."
)
@click.option(
    "--min-coverage",
    type=Parsed("PERCENT", parse_percent),
    help="Exit with 1 if a smaller share of the kernels was checked in full.",
)
@click.option(
    "--fail-on",
    type=click.Choice(FAIL_ON),
    help="The lowest level that gives exit code 1.  [default: warning]",
)
@click.option("--format", "format_name", type=click.Choice(FORMATS), default="text", help="[default: text]")
@click.option("--output", "-o", type=_FILE, help="Write the report here, not to standard output.")
@click.option("--statistics", "counts", is_flag=True, help="Print the count for each rule, not the findings.")
@click.option(
    "--show-excused", is_flag=True, help="Also list the suspects that were excused or refuted, with reasons."
)
@click.option("--baseline", type=_FILE, help="Leave out the findings that this file records.")
@click.option("--no-baseline", is_flag=True, help="Report even what the settings' baseline records.")
@click.option("--write-baseline", type=_FILE, help="Record the present findings in this file.")
@click.option(
    "--reproduce",
    type=click.Path(file_okay=False),
    metavar="DIR",
    help="Write each finding's witness there, as a run for Oclgrind.",
)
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
    if options["counts"] and options["format_name"] not in FOR_PEOPLE:
        raise click.UsageError("--statistics prints a table, so it goes with no format for programs")
    if options["diff"] and (options["write_baseline"] or options["counts"] or options["reproduce"]):
        raise click.UsageError(
            "--diff prints only a diff, so it goes with no --write-baseline, --statistics or --reproduce"
        )
    _check_outputs(options)
    # The cache holds no fixes for notes, which --unsafe-fixes asks for.
    cache = None if options["no_cache"] or options["unsafe_fixes"] else _open_cache()
    catalogue = cache.catalogue if cache else load_catalogue()
    settings, found = select_files(options, catalogue.rules)
    gate = _gate(settings, options)
    if options["show_settings"]:
        sys.exit(_show_settings(settings, found, gate))
    # Read first, so that a bad one does not cost a whole run.
    baseline = Baseline(gate.baseline) if gate.baseline and not options["write_baseline"] else None
    with progress_bar() as progress:
        run = partial(
            run_checks,
            settings=settings,
            catalogue=catalogue,
            jobs=options["jobs"],
            progress=progress,
            list_dismissed=options["show_excused"],
            fixes_notes=options["unsafe_fixes"],
        )
        fixed = None
        if options["fix"] or options["diff"]:
            from clwglint.driver.fixing.rounds import fix_files

            unsafe, saves = options["unsafe_fixes"], not options["diff"]
            fixed = fix_files(found, settings, run, cache, baseline, unsafe=unsafe, saves=saves)
        report = fixed.report if fixed else run(found, cache=cache)
    require_replaceable(options["output"], report.dependencies)  # only now are the headers known
    if options["write_baseline"]:
        report = _write_baseline(report, options["write_baseline"])
    elif baseline:
        report = baseline.apply(report)
    report = say_once(report)  # only now, since a baseline records each file by itself
    is_stdout_taken = False
    if fixed:
        from clwglint.cli.fixing import print_diff, print_piped_text

        if options["diff"]:
            sys.exit(print_diff(report, fixed.changes, options["output"]))
        is_stdout_taken = print_piped_text(found, fixed.changes)
    with redirect_stdout(sys.stderr if is_stdout_taken else sys.stdout):
        _print(report, catalogue, options)
        is_written = options["reproduce"] is None or _reproduce(report, found, settings, options)
    share = totals(report.coverage).percent
    if is_short := share < (gate.min_coverage or 0) and not options["write_baseline"]:
        advice = "" if options["coverage"] else "; --coverage says why"
        complain(
            f"{percentage(share)} of the kernels were checked in full, and the least allowed is "
            f"{gate.min_coverage:g}%{advice}"
        )
    sys.exit(2 if report.errors or not is_written else int(is_short or report.fails(gate.fail_on)))


def _check_outputs(options: Mapping[str, Any]) -> None:
    """Refuse, before any work, to write a baseline over another kind of file, or a report over a baseline."""
    output, new_baseline = options["output"], options["write_baseline"]
    require_replaceable(output, filter(None, [options["baseline"]]))
    if not new_baseline or names_a_stream(new_baseline):
        return
    if not may_become_baseline(os.path.realpath(new_baseline)):
        raise SettingsError(
            f"will not write {new_baseline}: it is not a baseline; "
            "name a file after --write-baseline, such as .clwglint-baseline.json"
        )
    require_replaceable(new_baseline)
    if output and is_same_file(output, new_baseline):
        raise SettingsError(f"--output and --write-baseline both name {output}; give each its own file")


def _print(report: Report, catalogue: Catalogue, options: Mapping[str, Any]) -> None:
    name, output = options["format_name"], options["output"]
    is_to_file = output not in (None, "-")
    width = None if is_to_file else terminal_width(sys.stdout)
    table = coverage_table(report, width) if options["coverage"] else ""
    if options["counts"]:
        from clwglint.report.suggestions import suggested_settings

        text = table + statistics(report, width) + summary_text(report, width) + suggested_settings(report)
    else:
        colour = not is_to_file and wants_colour(sys.stdout)
        text = render(name, report, catalogue.rules, colour, width, table)
    write_output(text, output)
    if name not in (*FOR_PEOPLE, "json"):
        for line in table.splitlines():
            tell(line)
    for warning in report.warnings:
        complain(warning, "warning")
    for error in report.errors:
        complain(error.message)
    # Wherever a person could otherwise take silence for a clean check.
    if is_to_file or name == "github" or not (report.files or name == "text" or options["counts"]):
        for line in summary(report):
            tell(line)


def _reproduce(report: Report, found: Found, settings: Settings, options: Mapping[str, Any]) -> bool:
    from clwglint.cli.reproduce import write_reproductions

    to_stdout = options["format_name"] in FOR_PEOPLE and options["output"] in (None, "-")
    folder = options["reproduce"] or os.curdir
    return write_reproductions(folder, report.findings, found, settings, to_stdout=to_stdout)


def _open_cache() -> Cache:
    from clwglint.driver.cache import Cache

    return Cache()


def _gate(settings: Settings, options: Mapping[str, Any]) -> _Gate:
    """The flags, or else the settings of the folder common to the paths of the run."""
    paths = [options["stdin_filename"] or "." if path == "-" else path for path in options["paths"]]
    file = settings.file_for(os.path.commonpath([os.path.abspath(path) for path in paths or ["."]]))
    fail_on = options["fail_on"] or (file and file.fail_on) or "warning"
    baseline = options["baseline"] or (file.baseline if file else None)
    least = file.min_coverage if file and options["min_coverage"] is None else options["min_coverage"]
    return _Gate(fail_on, least, None if options["no_baseline"] else baseline)


def _write_baseline(report: Report, path: str) -> Report:
    """Write the baseline, and return the report with the recorded findings left out."""
    if report.errors:
        complain(f"{path} was not written, since not everything could be checked")
        return report
    write_output(format_baseline(path, report.findings), path, report.dependencies)
    tell(f"Recorded {count(len(report.findings), 'finding')} in {path}.")
    return replace(report, findings=(), baselined=len(report.findings))


def _show_settings(settings: Settings, found: Found, gate: _Gate) -> int:
    import yaml

    from clwglint.settings.describe import describe_settings

    shown: dict[str, object] = {shown_path(path): "excluded by the settings" for path in found.excluded}
    for entry in found.inputs:
        file = settings.file_for(entry.path)
        shown[shown_path(entry.path)] = {
            "settings-file": file.path if file else None,
            "fail-on": gate.fail_on,
            "min-coverage": gate.min_coverage,
            "baseline": gate.baseline,
            **describe_settings(settings.for_path(entry.path)),
        }
    write_output(yaml.safe_dump(shown, sort_keys=False, default_flow_style=None, width=110) if shown else "")
    for warning in (*found.warnings, *warn_of_misnamed(settings)):
        complain(warning, "warning")
    for failure in found.failures:
        complain(failure.message)
    return 2 if found.failures else 0

"""`clwglint limits`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import click

from clwglint.cli.options import select_files, source_options
from clwglint.cli.output import complain, wants_colour, write_output
from clwglint.devices.catalogue import catalogued_gpus
from clwglint.devices.probe import DriverAnswer, RealDevice, real_devices
from clwglint.devices.profile import OWN_DRIVER, Device, DeviceError
from clwglint.driver.apply import describe_crash
from clwglint.driver.builds.kernel_check import check_source
from clwglint.driver.inputs.files import Found, Input, shown_path
from clwglint.driver.knobs.size_macros import SizeMacros
from clwglint.driver.stack import with_room
from clwglint.findings import Finding
from clwglint.ir.program import Program
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.discovery import installed_rules
from clwglint.report.limits import Limits, describe_kernel, render_json
from clwglint.report.limits_text import render_text
from clwglint.report.terminal import page_width
from clwglint.settings.lookup import Settings
from clwglint.settings.resolved import FileSettings
from clwglint.settings.values import SettingsError
from clwglint.source import SourceError

# Their findings say that code was not read, and so that a figure may be short.
_READING_RULES = ("parse-error", "missing-definition", "incomplete-analysis")


@click.command()
@source_options
@click.option(
    "--probe", is_flag=True, help="Also build each kernel on the real devices, and ask their drivers."
)
@click.option(
    "--max-group-size",
    type=click.IntRange(min=1),
    metavar="N",
    help="The limit that your driver gave for this kernel: CL_KERNEL_WORK_GROUP_SIZE.",
)
@click.option("--long", is_flag=True, help="Describe every kernel in full, even if there are several.")
@click.option(
    "--format", "format_name", type=click.Choice(["text", "json"]), default="text", help="[default: text]"
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, readable=False), help="Write the report here."
)
def limits(**options: Any) -> None:
    """Show what each kernel needs, and which devices can give it.

    With no target named, every catalogued GPU is judged. Where a kernel does not fit, smaller values of its
    macros are tried. Several kernels get one row each. --probe never launches a kernel.
    The exit code is 0 whatever the verdicts, 1 if some code could not be parsed, and 2 for an error.
    """
    stated = DriverAnswer(options["max_group_size"]) if options["max_group_size"] else None
    if stated and options["probe"]:
        raise click.UsageError("give either --max-group-size or --probe, which asks the drivers for it")
    settings, found = select_files(options)
    try:
        drivers = real_devices() if options["probe"] else []
    except DeviceError as error:
        raise SettingsError(str(error)) from None
    result, has_unread_code, files_read = _survey(settings, found, drivers, stated)
    output = options["output"]
    if options["format_name"] == "json":
        write_output(render_json(result), output, files_read)
    else:
        colour = output is None and wants_colour(sys.stdout)
        write_output(render_text(result, page_width(), colour, long=options["long"]), output, files_read)
    if stated and len({kernel.name for kernel in result.kernels}) > 1:
        complain("--max-group-size was applied to every kernel; name yours with --kernel", "note")
    for message in result.errors:
        complain(message)
    sys.exit(2 if result.errors else int(has_unread_code))


def _describe(
    contexts: Iterable[KernelContext],
    drivers: Sequence[RealDevice],
    stated: DriverAnswer | None,
    result: Limits,
) -> None:
    """Add each kernel to the result, under each build and launch. Drivers build each source once."""
    answers: dict[Program, dict[Device, dict[str, DriverAnswer]]] = {}
    macros = cache(SizeMacros)
    for kernel in contexts:
        if kernel.program not in answers:
            answers[kernel.program] = dict(_ask(drivers, kernel.file, result.errors))
        targets = {
            device: answers[kernel.program].get(device, {}).get(kernel.function.name, stated)
            for device in kernel.file.devices or ([OWN_DRIVER] if stated else catalogued_gpus())
        }
        try:
            described = describe_kernel(kernel, targets, macros(kernel.file))
        except Exception as error:
            result.errors.append(f"internal error in kernel {kernel.function.name}: {describe_crash(error)}")
        else:
            result.kernels += [described] if described not in result.kernels else []


def _ask(
    drivers: Sequence[RealDevice], file: FileContext, errors: list[str]
) -> Iterator[tuple[Device, dict[str, DriverAnswer]]]:
    source = file.program.source
    for driver in drivers:
        try:
            if driver.profile in file.devices:
                yield driver.profile, driver.ask(source, file.build)
        except DeviceError as error:
            errors.append(f"{driver.profile.name} cannot build {source.path}: {error}")


def _survey(
    settings: Settings, found: Found, drivers: Sequence[RealDevice], stated: DriverAnswer | None
) -> tuple[Limits, bool, set[str]]:
    """The report, whether some code could not be parsed or traced at all, and the files that were read."""
    result = Limits(errors=[failure.message for failure in found.failures])
    installed = installed_rules().rules
    rules = [installed[name] for name in _READING_RULES if name in installed]
    kernel_files = [entry.path for entry in found.inputs if not entry.is_host]
    launched: set[tuple[str, str]] = set()
    wanted: set[str] = set()
    findings: list[Finding] = []
    files_read: set[str] = set()

    def settings_for(path: str) -> FileSettings:
        own = settings.for_path(path)
        wanted.update(own.kernels)
        return replace(own, explore=False, devices=(*own.devices, *(driver.profile for driver in drivers)))

    def read(entry: Input) -> None:
        try:
            if entry.is_host:
                from clwglint.driver.hosts.host_check import check_host

                outcome = check_host(entry.load(), settings_for, rules, kernel_files)
            else:
                outcome = check_source(entry.load(), settings_for(entry.path), rules)
        except (SourceError, SettingsError) as error:
            result.errors.append(str(error))
        except Exception as error:
            result.errors.append(f"internal error while reading {entry.path}: {describe_crash(error)}")
        else:
            contexts = [k for k in outcome.contexts if entry.is_host or _identity(k) not in launched]
            _describe(contexts, drivers, stated, result)
            files_read.update(outcome.dependencies)
            launched.update((shown_path(path), name) for path, name in outcome.launched)
            result.errors += outcome.errors
            findings.extend(finding for finding in outcome.findings if finding.verdict == "reported")

    # Hosts come first: a kernel is shown under its real launches alone, where there are any.
    for entry in sorted(found.inputs, key=lambda entry: not entry.is_host):
        with_room(partial(read, entry))
    result.warnings = list(dict.fromkeys(map(_warning, findings)))
    result.errors += [
        f"no kernel is named {name}" for name in sorted(wanted - {k.name for k in result.kernels})
    ]
    if not (result.kernels or result.errors):
        result.warnings.append("no kernel was found")
    return result, any(finding.level != "note" for finding in findings), files_read


def _identity(kernel: KernelContext) -> tuple[str, str]:
    return shown_path(kernel.function.span.at().path), kernel.function.name


def _warning(finding: Finding) -> str:
    at = finding.location
    return f"{shown_path(at.path)}:{at.line}: {finding.message}" + (
        f"; {finding.help}" if finding.help else ""
    )

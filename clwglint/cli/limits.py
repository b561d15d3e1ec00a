"""`clwglint limits`."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import click

from clwglint.cli.devices import page_width
from clwglint.cli.options import select_files, source_options
from clwglint.cli.output import complain, wants_colour, write_output
from clwglint.devices.catalogue import catalogued_gpus
from clwglint.devices.probe import DriverAnswer, RealDevice, real_devices
from clwglint.devices.profile import Device, DeviceError
from clwglint.driver.apply import describe_crash
from clwglint.driver.files import Found, Input, shown_path
from clwglint.driver.kernel_check import check_source
from clwglint.driver.stack import with_room
from clwglint.findings import Finding
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.discovery import installed_rules
from clwglint.plugin.rule import Rule
from clwglint.report.limits import Limits, describe_kernel, render_json
from clwglint.report.limits_text import render_text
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
    "--format", "format_name", type=click.Choice(["text", "json"]), default="text", help="[default: text]"
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, readable=False), help="Write the report here."
)
def limits(**options: Any) -> None:
    """Show what each kernel needs, and which devices can give it.

    With no target named, every catalogued GPU is judged. --probe never launches a kernel.
    The exit code is 0 whatever the verdicts, 1 if some code could not be parsed, and 2 for an error.
    """
    settings, found = select_files(options)
    try:
        drivers = real_devices() if options["probe"] else []
    except DeviceError as error:
        raise SettingsError(str(error)) from None
    result, has_unread_code = _survey(settings, found, drivers)
    output = options["output"]
    if options["format_name"] == "json":
        write_output(render_json(result), output)
    else:
        write_output(render_text(result, page_width(), output is None and wants_colour(sys.stdout)), output)
    for message in result.errors:
        complain(message)
    sys.exit(2 if result.errors else int(has_unread_code))


class _Describer(Rule):
    """Stands in for a rule, so that it meets each kernel under the builds and launches that a check does."""

    name = "limits"

    def __init__(self, result: Limits, drivers: Sequence[RealDevice]) -> None:
        self._result = result
        self._drivers = drivers
        self._answers: dict[Device, dict[str, DriverAnswer]] = {}

    def check_file(self, file: FileContext) -> Iterable[Finding]:
        self._answers = {}
        source = file.program.source
        for driver in self._drivers:
            if driver.profile in file.devices and file.program.kernels:
                try:
                    self._answers[driver.profile] = driver.ask(source, file.build)
                except DeviceError as error:
                    self._result.errors.append(f"{driver.profile.name} cannot build {source.path}: {error}")
        return ()

    def check_kernel(self, kernel: KernelContext) -> Iterable[Finding]:
        targets = {
            device: self._answers.get(device, {}).get(kernel.function.name)
            for device in kernel.file.devices or catalogued_gpus()
        }
        if (described := describe_kernel(kernel, targets)) not in self._result.kernels:
            self._result.kernels.append(described)
        return ()


def _survey(settings: Settings, found: Found, drivers: Sequence[RealDevice]) -> tuple[Limits, bool]:
    """The report, and whether some code could not be parsed or traced at all."""
    result = Limits(errors=[failure.message for failure in found.failures])
    installed = installed_rules().rules
    rules = [_Describer(result, drivers), *(installed[name] for name in _READING_RULES if name in installed)]
    kernel_files = [entry.path for entry in found.inputs if not entry.is_host]
    launched: set[tuple[str, str]] = set()
    wanted: set[str] = set()
    findings: list[Finding] = []

    def settings_for(path: str) -> FileSettings:
        own = settings.for_path(path)
        wanted.update(own.kernels)
        return replace(own, devices=(*own.devices, *(driver.profile for driver in drivers)))

    def read(entry: Input) -> None:
        start = len(result.kernels)
        try:
            if entry.is_host:
                from clwglint.driver.host_check import check_host

                outcome = check_host(entry.load(), settings_for, rules, kernel_files)
            else:
                outcome = check_source(entry.load(), settings_for(entry.path), rules)
        except (SourceError, SettingsError) as error:
            result.errors.append(str(error))
        except Exception as error:
            result.errors.append(f"internal error while reading {entry.path}: {describe_crash(error)}")
        else:
            if not entry.is_host:
                result.kernels[start:] = [
                    k for k in result.kernels[start:] if (k.path, k.name) not in launched
                ]
            launched.update((shown_path(path), name) for path, name in outcome.launched)
            result.errors += outcome.errors
            findings.extend(outcome.findings)

    # Hosts come first: a kernel is shown under its real launches alone, where there are any.
    for entry in sorted(found.inputs, key=lambda entry: not entry.is_host):
        with_room(partial(read, entry))
    result.warnings = list(dict.fromkeys(map(_warning, findings)))
    result.errors += [
        f"no kernel is named {name}" for name in sorted(wanted - {k.name for k in result.kernels})
    ]
    if not (result.kernels or result.errors):
        result.warnings.append("no kernel was found")
    return result, any(finding.level != "note" for finding in findings)


def _warning(finding: Finding) -> str:
    at = finding.location
    return f"{shown_path(at.path)}:{at.line}: {finding.message}" + (
        f"; {finding.help}" if finding.help else ""
    )

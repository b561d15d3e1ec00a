"""`clwglint devices`."""

from __future__ import annotations

import os
import shutil
import sys

import click

from clwglint.cli.output import wants_colour, write_output
from clwglint.devices.catalogue import catalogue, device_names, load_device, profile_path
from clwglint.devices.probe import real_devices
from clwglint.devices.profile import DeviceError
from clwglint.devices.profile_file import format_profile
from clwglint.report.devices import render_devices
from clwglint.settings.values import SettingsError
from clwglint.source import load_source

_PIPED_WIDTH = 120


def page_width() -> int:
    return shutil.get_terminal_size((_PIPED_WIDTH, 0)).columns


@click.command()
@click.argument(
    "name",
    required=False,
    shell_complete=lambda ctx, param, typed: [name for name in device_names() if name.startswith(typed)],
)
@click.option("--probe", is_flag=True, help="Print a profile for each real device on this machine.")
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, readable=False),
    metavar="DIR",
    help="With --probe: write each profile to DIR/NAME.yaml.",
)
def devices(name: str | None, probe: bool, output: str | None) -> None:
    """List the device profiles, show one, or write them for real devices.

    NAME is a built-in profile, or a file of your own, which is checked and shown in full.
    """
    if probe and name is not None:
        raise click.UsageError("give either NAME or --probe")
    if output is not None and not probe:
        raise click.UsageError("--output needs --probe")
    try:
        if probe:
            _write_probed(output)
        elif name is None:
            write_output(render_devices(catalogue(), page_width(), wants_colour(sys.stdout)))
        elif name in device_names():
            write_output(load_source(profile_path(name)).text)
        else:
            write_output(format_profile(load_device(name)))
    except DeviceError as error:
        raise SettingsError(str(error)) from None


def _write_probed(folder: str | None) -> None:
    profiles = [device.profile for device in real_devices()]
    if folder is None:
        write_output("---\n".join(map(format_profile, profiles)))
        if len(profiles) > 1:
            click.echo("clwglint: --device takes one profile a file; --output DIR writes them so", err=True)
        return
    for profile in profiles:
        path = os.path.join(folder, f"{profile.name}.yaml")
        write_output(format_profile(profile), path)
        write_output(f"{path}\n")

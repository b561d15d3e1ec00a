"""`clwglint devices`."""

from __future__ import annotations

import os
import sys
from contextlib import suppress

import click

from clwglint.cli.output import require_replaceable, tell, wants_colour, write_output
from clwglint.devices.catalogue import catalogue, device_names, load_device, profile_path
from clwglint.devices.probe import real_devices
from clwglint.devices.profile import PROBED, DeviceError
from clwglint.devices.profile_file import format_profile
from clwglint.report.devices import render_devices
from clwglint.report.terminal import page_width
from clwglint.settings.values import SettingsError
from clwglint.source import load_source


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
            tell("clwglint: --device takes one profile a file; --output DIR writes them so")
        return
    paths = [os.path.join(folder, f"{profile.name}.yaml") for profile in profiles]
    for path in paths:
        _require_probed_or_new(path)
    for profile, path in zip(profiles, paths, strict=True):
        write_output(format_profile(profile), path)
        write_output(f"{path}\n")


def _require_probed_or_new(path: str) -> None:
    """Raise `SettingsError` unless nothing is at `path`, or a profile that probing wrote."""
    require_replaceable(path)
    with suppress(DeviceError):
        if not os.path.isfile(path) or PROBED in load_device(path).sources:
            return
    raise SettingsError(f"will not write {path}: it is not a probed profile; name another folder")

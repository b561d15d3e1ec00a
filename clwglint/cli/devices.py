"""`clwglint devices`."""

from __future__ import annotations

import os
import sys
from contextlib import suppress
from typing import BinaryIO

import click

from clwglint.cli.output import complain, is_terminal, require_replaceable, tell, wants_colour, write_output
from clwglint.devices.catalogue import catalogue, device_names, load_device, profile_path
from clwglint.devices.clinfo import MOST_BYTES, read_clinfo
from clwglint.devices.probe import real_devices
from clwglint.devices.profile import FROM_CLINFO, PROBED, Device, DeviceError
from clwglint.devices.profile_file import format_profile, narrowed
from clwglint.report.devices import render_devices
from clwglint.report.terminal import page_width, terminal_width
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
    "--from-clinfo",
    "listing",
    type=click.File("rb"),
    metavar="FILE",
    help="Print a profile for each device in this output of clinfo; - is standard input.",
)
@click.option(
    "--output",
    "-o",
    type=click.Path(file_okay=False, readable=False),
    metavar="DIR",
    help="With --probe or --from-clinfo: write each profile to DIR/NAME.yaml.",
)
def devices(name: str | None, probe: bool, listing: BinaryIO | None, output: str | None) -> None:
    """List the device profiles, show one, or write them for real devices.

    NAME is a built-in profile, or a file of your own, which is checked and shown in full.
    """
    if (name is not None) + probe + (listing is not None) > 1:
        raise click.UsageError("give either NAME, --probe or --from-clinfo")
    if output is not None and not (probe or listing):
        raise click.UsageError("--output needs --probe or --from-clinfo")
    try:
        if probe:
            _write_profiles([device.profile for device in real_devices()], output, PROBED)
        elif listing:
            _write_profiles(_listed(listing), output, FROM_CLINFO)
        elif name is None:
            write_output(render_devices(catalogue(), page_width(), wants_colour(sys.stdout)))
        elif name in device_names():
            write_output(narrowed(load_source(profile_path(name)).text, _columns()))
        else:
            write_output(format_profile(load_device(name), _columns()))
    except DeviceError as error:
        raise SettingsError(str(error)) from None


def _columns() -> int | None:
    """The width of the terminal, unless the profile goes to a file or a program."""
    return terminal_width(sys.stdout) if is_terminal(sys.stdout) else None


def _listed(listing: BinaryIO) -> list[Device]:
    path = getattr(listing, "name", "<stdin>")
    profiles, warnings = read_clinfo(listing.read(MOST_BYTES + 1), path)
    for warning in warnings:
        complain(warning, "warning")
    return profiles


def _write_profiles(profiles: list[Device], folder: str | None, command: str) -> None:
    if folder is None:
        write_output("---\n".join(format_profile(profile, _columns()) for profile in profiles))
        if len(profiles) > 1:
            tell("clwglint: --device takes one profile a file; --output DIR writes them so")
        return
    paths = [os.path.join(folder, f"{profile.name}.yaml") for profile in profiles]
    for path in paths:
        _require_new_or_written_by(command, path)
    for profile, path in zip(profiles, paths, strict=True):
        write_output(format_profile(profile), path)
        write_output(f"{path}\n")


def _require_new_or_written_by(command: str, path: str) -> None:
    """Raise `SettingsError` unless nothing is at `path`, or a profile that this command wrote."""
    require_replaceable(path)
    with suppress(DeviceError):
        if not os.path.isfile(path) or any(s.startswith(command) for s in load_device(path).sources):
            return
    kind = "a probed profile" if command == PROBED else "a profile made from a listing"
    raise SettingsError(f"will not write {path}: it is not {kind}; name another folder")

"""`clwglint coarsen`."""

from __future__ import annotations

import sys
from codecs import BOM_UTF8
from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import click

from clwglint.build import BuildOptions
from clwglint.cli.options import Parsed, select_files, source_options
from clwglint.cli.output import complain, require_replaceable, tell, write_bytes
from clwglint.coarsen.advice import advice
from clwglint.coarsen.refusal import Refusal
from clwglint.coarsen.rewrite import Coarsened, coarsen_kernel
from clwglint.coarsen.sizes import Sizes
from clwglint.driver.apply import describe_crash
from clwglint.driver.inputs.files import Input, shown_path
from clwglint.driver.stack import with_room
from clwglint.frontend import read_program
from clwglint.ir.nodes import Function
from clwglint.ir.program import Program
from clwglint.launch import Launch, as_shape, format_size
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.settings.resolved import FileSettings
from clwglint.settings.values import SettingsError, parse_size
from clwglint.source import Source, SourceError


@click.command()
@source_options
@click.option(
    "--to", required=True, type=Parsed("SIZE", parse_size), help="The new work-group size, such as 64 or 8,8."
)
@click.option(
    "--output", "-o", type=click.Path(dir_okay=False, readable=False), help="Write the new file here."
)
def coarsen(**options: Any) -> None:
    """Rewrite a kernel to run in smaller work-groups, with the same results.

    Give one kernel file, the kernel with --kernel, the size that it was written for with --local-size, and
    the options of its build. The whole file goes to standard output or --output; the input is never changed.
    The exit code is 1 if the kernel cannot be rewritten, and then nothing is written; 2 for an error.
    """
    if len(options["paths"]) != 1 or Path(options["paths"][0]).is_dir():
        raise click.UsageError("give one file of OpenCL C")
    settings, found = select_files(options)
    if found.failures or not found.inputs:
        raise SettingsError(found.failures[0].message if found.failures else "the settings exclude that file")
    entry = found.inputs[0]
    if entry.is_host:
        raise SettingsError(f"{entry.path} is a host program; put the kernel in a file of its own")
    data = _read(entry)
    text = data.decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n").replace("\r", "\n")
    try:
        result = with_room(lambda: _rewrite(Source(entry.path, text), settings.for_path(entry.path), options))
    except Refusal as refusal:
        at = refusal.span.at()
        complain(f"{shown_path(at.path)}:{at.line}: cannot coarsen: {refusal.reason}")
        if refusal.advice:
            complain(refusal.advice, "help")
        sys.exit(1)
    except SettingsError:
        raise
    except Exception as error:
        raise SettingsError(
            f"internal error while coarsening {entry.path}: {describe_crash(error)}"
        ) from None
    write_bytes(_encoded_like(data, result.text), options["output"], result.old.program.dependencies)
    for paragraph in advice(result):
        tell(paragraph)


def _read(entry: Input) -> bytes:
    """The file's own bytes, once they are known to be source text."""
    try:
        entry.load()
        return Path(entry.path).read_bytes() if entry.data is None else entry.data
    except (SourceError, OSError) as error:
        raise SettingsError(str(error)) from None


def _encoded_like(original: bytes, text: str) -> bytes:
    """The text with the original's byte order mark, line endings, and bytes that are not UTF-8."""
    data = BOM_UTF8 * original.startswith(BOM_UTF8) + text.encode("utf-8", "surrogateescape")
    return data.replace(b"\n", b"\r\n") if 2 * original.count(b"\r\n") > original.count(b"\n") else data


def _rewrite(source: Source, settings: FileSettings, options: dict[str, Any]) -> Coarsened:
    if len(settings.builds) > 1:
        raise SettingsError(
            f"the settings give {source.path} {len(settings.builds)} builds, and a rewrite holds for one; "
            "use --config with a settings file that has only that one"
        )
    devices = {(device.macros, device.undefined_macros) for device in settings.devices}
    defined, undefined = devices.pop() if len(devices) == 1 else ((), ())
    build = BuildOptions(defines=defined, undefines=undefined).merged(settings.builds[0])
    program = read_program(source, build, kernels=settings.kernels)
    require_replaceable(options["output"], program.dependencies)
    function = _chosen_kernel(program, settings.kernels)
    launch = _old_launch(function, settings.launches_of(function.name))
    assert launch.local_size
    sizes = Sizes(as_shape(launch.local_size), as_shape(options["to"]))
    if not 0 < prod(sizes.new) < prod(sizes.old):
        raise SettingsError(
            f"--to must have at least 1 item, and fewer than the {prod(sizes.old)} of the old size"
        )
    if len(format_size(sizes.new).split("x")) > len(launch.local_size):
        raise SettingsError("--to has more dimensions than the old size")
    # The settings' `lock-step` is left out: the items of a coarsened kernel never run in lock-step.
    return coarsen_kernel(KernelContext(FileContext(program=program, build=build), function, launch), sizes)


def _chosen_kernel(program: Program, wanted: tuple[str, ...]) -> Function:
    kernels = [each for each in program.kernels if not wanted or each.name in wanted]
    if len(kernels) == 1 and len(wanted) < 2:
        return kernels[0]
    for gap in program.gaps if not kernels else ():
        raise Refusal(gap.span, "unread code", gap.reason, gap.advice)
    if not program.kernels:
        raise SettingsError(f"no kernel was found in {program.source.path}")
    names = ", ".join(each.name for each in program.kernels)
    lack = (
        f"no kernel is named {wanted[0]}"
        if len(wanted) == 1 and not kernels
        else "name one kernel with --kernel"
    )
    raise SettingsError(f"{lack}; {program.source.path} has {names}")


def _old_launch(function: Function, launches: tuple[Launch, ...]) -> Launch:
    """The launch that the kernel was written for, with its local size."""
    required, stated = function.required_size, {each.local_size for each in launches if each.local_size}
    if required and (other := next((size for size in stated if as_shape(size) != required), None)):
        raise SettingsError(
            f"{function.name} requires groups of {format_size(required)}, not {format_size(other)}"
        )
    if not required and len(stated) != 1:
        raise SettingsError(f"give the size that {function.name} was written for, with --local-size")
    size = stated.pop() if stated else parse_size(format_size(required or ()))
    launch = replace(launches[0], local_size=size)
    if not prod(size):
        raise SettingsError("a local size cannot be 0")
    if launch.global_size and any(
        total % side for total, side in zip(launch.global_size, size, strict=False)
    ):
        reason = "the global size is no multiple of the local size, and a smaller last group cannot be kept"
        raise Refusal(
            function.span, "launch", reason, "round the global size up, and guard the spare work-items"
        )
    return launch

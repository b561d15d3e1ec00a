"""The options that say which files to read, and how they are built and launched.

@click.command()
@source_options
def command(**options: Any) -> None:
    settings, found = select_files(options)
"""

from __future__ import annotations

import os
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, TypeVar

import click

from clwglint.build import BuildOptions, parse_build_options, parse_version
from clwglint.cli.output import require_replaceable
from clwglint.driver.catalogue import load_catalogue
from clwglint.driver.inputs.files import STDIN_NAME, Found, Input, find_inputs
from clwglint.launch import Launch
from clwglint.settings import values
from clwglint.settings.layer import Layer, stated
from clwglint.settings.lookup import Settings

_Command = TypeVar("_Command", bound=Callable[..., Any])
_MOST_PIPED_BYTES = 64 << 20  # far above the limit on a source, which is reported as for a file


class Parsed(click.ParamType):  # type: ignore[type-arg, unused-ignore]
    """An option's value, read by a function that raises ValueError."""

    def __init__(self, name: str, parse: Callable[[str], object]) -> None:
        self.name = name
        self._parse = parse

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._parse(value)
        except ValueError as error:
            self.fail(str(error), param, ctx)


def _assignment(parse: Callable[[str], object]) -> Callable[[str], tuple[str, object]]:
    def read(text: str) -> tuple[str, object]:
        name, equals, value = text.partition("=")
        if not equals or not name:
            raise ValueError(f"'{text}' is not NAME=VALUE")
        return values.parse_argument_name(name), parse(value)

    return read


def complete_rules(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    before, comma, last = typed.rpartition(",")
    rules = load_catalogue().rules
    return [before + comma + name for name in rules if name.startswith(last)]


def _complete_devices(ctx: click.Context, param: click.Parameter, typed: str) -> list[str]:
    from clwglint.devices.catalogue import device_names

    return [name for name in device_names() if name.startswith(typed)]


_SOURCE_OPTIONS = (
    click.argument("paths", nargs=-1, type=click.Path(readable=False, allow_dash=True), metavar="PATH..."),
    click.option(
        "-D",
        "defines",
        multiple=True,
        type=Parsed("NAME[=VALUE]", values.parse_define),
        help="Define a macro.",
    ),
    click.option(
        "-I",
        "include_dirs",
        multiple=True,
        type=click.Path(readable=False),
        metavar="DIR",
        help="Look for headers in this folder.",
    ),
    click.option(
        "--include",
        "includes",
        multiple=True,
        type=click.Path(readable=False),
        metavar="FILE",
        help="Read this file before each kernel file.",
    ),
    click.option("--std", type=Parsed("VERSION", parse_version), help="The language version, such as CL1.2."),
    click.option(
        "--build-options",
        multiple=True,
        type=Parsed("OPTIONS", parse_build_options),
        help="The string given to clBuildProgram; options that do not matter are ignored.",
    ),
    click.option(
        "--local-size",
        type=Parsed("SIZE", values.parse_local_size),
        help="The work-group size, such as 16,16; none if the runtime chooses it.",
    ),
    click.option("--global-size", type=Parsed("SIZE", values.parse_size), help="Such as 1024,768."),
    click.option(
        "--arg",
        "arguments",
        multiple=True,
        type=Parsed("NAME=VALUE", _assignment(values.parse_number)),
        help="The value of a scalar argument, or of a struct's field, as in shape.count=256.",
    ),
    click.option(
        "--local-arg",
        "local_arguments",
        multiple=True,
        type=Parsed("NAME=BYTES", _assignment(values.parse_count)),
        help="The size of a __local argument.",
    ),
    click.option("--kernel", "kernels", multiple=True, metavar="NAME", help="Only this kernel."),
    click.option(
        "--device",
        "devices",
        multiple=True,
        metavar="NAME_OR_FILE",
        shell_complete=_complete_devices,
        help="A target: a name from `clwglint devices`, or a profile.",
    ),
    click.option(
        "--config",
        type=click.Path(readable=False),
        metavar="FILE",
        help="Use this settings file, not the nearest .clwglint.yaml.",
    ),
    click.option(
        "--stdin-filename", metavar="PATH", help="The name of standard input, for its settings and language."
    ),
)


def source_options(command: _Command) -> _Command:
    for option in reversed(_SOURCE_OPTIONS):
        command = option(command)
    return command


def select_files(options: Mapping[str, Any], rules: Collection[str] | None = None) -> tuple[Settings, Found]:
    """The settings and the files that `source_options` stand for.

    Raises `SettingsError`, also if the command's `--output` would replace one of them.
    """
    settings = Settings(
        _flags(options), load_catalogue().rules if rules is None else rules, options["config"]
    )
    paths, piped = options["paths"] or (".",), None
    if "-" in paths:
        piped = Input(options["stdin_filename"] or STDIN_NAME, data=_read_standard_input())
    found = find_inputs(paths, settings, piped)
    require_replaceable(options.get("output"), _paths_read(settings, found))
    return settings, found


def _read_standard_input() -> bytes:
    if sys.stdin is None:
        raise values.SettingsError("cannot read standard input: it is closed")
    try:
        return sys.stdin.buffer.read(_MOST_PIPED_BYTES)
    except OSError as error:
        raise values.SettingsError(f"cannot read standard input: {error.strerror}") from None


def _paths_read(settings: Settings, found: Found) -> Iterator[str]:
    for entry in found.inputs:
        settings.file_for(entry.path)  # reads it
        yield from (entry.path,) if entry.data is None else (entry.path, "/dev/stdin")
    yield from found.excluded
    yield from (entry.path for entry in found.recordings)
    yield from settings.paths_read()
    yield from (file.baseline for file in settings.files if file.baseline)


def _flags(options: Mapping[str, Any]) -> Layer:
    build = BuildOptions()
    own = BuildOptions(
        defines=options["defines"],
        include_dirs=options["include_dirs"],
        includes=options["includes"],
        version=options["std"],
    )
    for later in (*options["build_options"], own):
        build = build.merged(later)
    launch = Launch(
        local_size=options["local_size"] or None,
        null_local_size=options["local_size"] == (),
        global_size=options["global_size"],
        arguments=dict(options["arguments"]),
        local_arguments=dict(options["local_arguments"]),
    )
    devices = [
        name for text in options["devices"] for name in ([text] if os.path.exists(text) else text.split(","))
    ]
    return Layer(
        build=build,
        is_complete=bool(options["build_options"]),
        explore=options.get("explore"),
        devices=tuple(devices) or None,
        select=values.split_names(options.get("select", ())) or None,
        ignore=values.split_names(options.get("ignore", ())),
        launch=stated(launch, "the command line"),
        recordings=options.get("recordings", ()),
        only_kernels=values.split_names(options["kernels"]),
    )

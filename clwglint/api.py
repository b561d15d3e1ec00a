"""The Python API, which `clwglint` itself exports. docs/python-api.md describes it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias, TypedDict, Unpack

from clwglint.build import parse_build_options
from clwglint.driver.catalogue import load_catalogue
from clwglint.driver.inputs.files import Input, find_inputs
from clwglint.driver.merging.shared_causes import say_once
from clwglint.driver.results import Report
from clwglint.driver.run import run_checks
from clwglint.driver.stack import with_room
from clwglint.findings import Finding, Location
from clwglint.launch import Launch
from clwglint.report import FOR_PEOPLE, FORMATS, render
from clwglint.report.escape import printable
from clwglint.settings import values
from clwglint.settings.layer import Layer, stated
from clwglint.settings.lookup import Settings
from clwglint.settings.values import SettingsError

__all__ = ["Finding", "Location", "Report", "SettingsError", "format_report", "lint_paths", "lint_string"]

_Path: TypeAlias = str | os.PathLike[str]
_Size: TypeAlias = int | str | Sequence[int]
_Names: TypeAlias = _Path | Sequence[_Path] | None


class _Options(TypedDict, total=False):
    """None stands for an option that is not given."""

    build_options: _Names
    local_size: _Size | None
    global_size: _Size | None
    args: Mapping[str, int | float] | None
    local_args: Mapping[str, int] | None
    kernels: _Names
    devices: _Names
    select: _Names
    ignore: _Names
    config: _Path | None
    explore: bool | None


def lint_paths(paths: _Path | Iterable[_Path], **options: Unpack[_Options]) -> Report:
    """Check files and folders, as `clwglint check` does. Raises `SettingsError` for a bad option."""
    listed = [paths] if isinstance(paths, str | os.PathLike) else paths
    return _lint([os.fspath(path) for path in listed], None, options)


def lint_string(text: str, *, filename: _Path | None = "<string>", **options: Unpack[_Options]) -> Report:
    """Check `text` as if it were the file `filename`. Raises `SettingsError` for a bad option."""
    return _lint(["-"], Input(os.fspath(filename or "<string>"), data=text.encode(errors="replace")), options)


def format_report(report: Report, format: str = "text") -> str:
    """The report as `--format` prints it, without colour."""
    if format not in FORMATS:
        raise SettingsError(values.unknown("format", format, FORMATS, f"use one of {', '.join(FORMATS)}"))
    text = render(format, report, load_catalogue().rules)
    if format in FOR_PEOPLE:
        text += "".join(f"warning: {printable(warning)}\n" for warning in report.warnings)
        text += "".join(f"error: {printable(error.message)}\n" for error in report.errors)
    return text


def _lint(paths: Sequence[str], piped: Input | None, options: _Options) -> Report:
    for name in options.keys() - _Options.__annotations__.keys():
        raise TypeError(values.unknown("option", name, _Options.__annotations__, "see docs/python-api.md"))
    try:
        flags = _flags(options)
    except ValueError as error:
        raise SettingsError(str(error)) from None
    config = options.get("config")
    # All of it on another thread, so that nothing here catches what the caller's signal handler raises.
    return with_room(lambda: _run(paths, piped, flags, os.fspath(config) if config else None))


def _run(paths: Sequence[str], piped: Input | None, flags: Layer, config: str | None) -> Report:
    catalogue = load_catalogue()
    settings = Settings(flags, catalogue.rules, config)
    return say_once(run_checks(find_inputs(paths, settings, piped), settings, catalogue))


def _flags(options: _Options) -> Layer:
    local, whole = options.get("local_size"), options.get("global_size")
    local_size = None if local is None else values.parse_local_size(_size_text(local))
    launch = Launch(
        local_size=local_size or None,
        null_local_size=local_size == (),
        global_size=None if whole is None else values.parse_size(_size_text(whole)),
        arguments={
            name: values.parse_number(str(value)) for name, value in (options.get("args") or {}).items()
        },
        local_arguments={
            name: values.parse_count(str(size)) for name, size in (options.get("local_args") or {}).items()
        },
    )
    return Layer(
        build=parse_build_options(" ".join(_names(options.get("build_options")))),
        is_complete=options.get("build_options") is not None,
        explore=options.get("explore"),
        devices=_names(options.get("devices")) or None,
        select=values.split_names(_names(options.get("select"))) or None,
        ignore=values.split_names(_names(options.get("ignore"))),
        launch=stated(launch, "the caller"),
        only_kernels=_names(options.get("kernels")),
    )


def _size_text(size: _Size) -> str:
    return ",".join(map(str, size)) if isinstance(size, Iterable) and not isinstance(size, str) else str(size)


def _names(names: _Names) -> tuple[str, ...]:
    if names is None:
        return ()
    return tuple(os.fspath(name) for name in ([names] if isinstance(names, str | os.PathLike) else names))

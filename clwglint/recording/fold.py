"""Turns the log of a run into a recording."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from math import inf, prod

from clwglint.build import BuildOptions, split_options
from clwglint.frontend import read_program
from clwglint.ir.program import Program
from clwglint.recording.arguments import ArgumentReader, parameters_of
from clwglint.recording.log import Log, LoggedBuild, LoggedLaunch
from clwglint.recording.model import Build, Kernel, RecordedLaunch, Recording
from clwglint.recording.options import PATH_FLAGS, build_options
from clwglint.recording.origins import trace_origins
from clwglint.recording.paths import PortablePaths, is_outside
from clwglint.source import Source

_MOST_ALIKE = 6  # launches of a kernel with one local size and one use of its buffers
_MOST_LAUNCHES = 24  # of a kernel
_NAMED_HEADERS = "named-headers"  # the folder that stands for the headers given to clCompileProgram


@dataclass(kw_only=True)
class _Unit:
    """A build whose paths have been made portable."""

    logged: LoggedBuild
    text: str
    options: tuple[str, ...]
    headers: dict[str, str]
    program: Program
    launches: dict[str, list[LoggedLaunch]] = field(default_factory=lambda: defaultdict(list))


def fold(log: Log, root: str, files: Collection[str]) -> Recording:
    """The recording of a run. `files` are those of the project, relative to its root."""
    launches = log.launches()
    launched = {build for program, _ in launches for build in log.units_of(program)}
    distinct: dict[object, _Unit] = {}
    units: dict[str, _Unit] = {}
    for name, logged in log.builds.items():
        if name in launched or name not in log.failed:
            unit = _unit(logged, root, files)
            units[name] = distinct.setdefault(
                (unit.text, unit.options, *unit.headers.items(), logged.device), unit
            )
    without_source = set()
    for (program, kernel), logged_launches in launches.items():
        parts = [units[build] for build in log.units_of(program)]
        defining = [unit for unit in parts if any(each.name == kernel for each in unit.program.kernels)]
        if holder := next(iter(defining or [u for u in parts if kernel in u.text or len(parts) == 1]), None):
            holder.launches[kernel] += logged_launches
        else:
            without_source.add(kernel)
    kept = list(distinct.values())
    texts = trace_origins((text for u in kept for text in (u.text, *u.headers.values())), root, files)
    builds = [
        Build(
            texts[unit.text],
            unit.options,
            {path: texts[text] for path, text in unit.headers.items()},
            unit.logged.device,
            {name: _kernel(unit.program, name, each) for name, each in unit.launches.items()},
        )
        for unit in kept
    ]
    return Recording(None, builds, sorted(without_source))


def _unit(logged: LoggedBuild, root: str, files: Collection[str]) -> _Unit:
    """Read a build as its driver did, to learn its headers: the driver opens those itself."""
    paths, named = PortablePaths(root), os.path.join(root, _NAMED_HEADERS)
    try:
        given = list(split_options(logged.options))
    except ValueError:
        given = [("", word) for word in logged.options.split()]
    given = [*([("-I", named)] if logged.headers else []), *given]
    given = [
        (flag, os.path.join(logged.folder, value) if flag in PATH_FLAGS else value) for flag, value in given
    ]
    source = Source(os.path.join(logged.folder, "<program>"), logged.text)
    for name, text in logged.headers.items():
        path = os.path.normpath(os.path.join(named, name))
        source.carried[path] = Source(path, text)
    try:
        build = build_options((flag + value for flag, value in given), logged.device, logged.folder)
    except ValueError:  # checking the recording says so
        build = BuildOptions()
    program = read_program(source, build)
    if program.headers and os.path.realpath(logged.folder) != os.path.realpath(root):
        given.append(("-I", logged.folder))  # drivers look there too
    rewrite = {"-I": paths.of_folder, "-include": paths.of_file}
    options = tuple(flag + rewrite.get(flag, paths.in_text)(value) for flag, value in given)
    if not program.headers:  # such a folder would only make equal builds differ
        options = tuple(word for word in options if not (word.startswith("-I") and is_outside(word[2:])))
    text = paths.in_text(logged.text)
    headers = {paths.of_file(os.path.abspath(header.path)): header.text for header in program.headers}
    carried = {path: paths.in_text(text) for path, text in headers.items() if path not in files}
    return _Unit(logged=logged, text=text, options=options, headers=carried, program=program)


def _kernel(program: Program, name: str, logged: Sequence[LoggedLaunch]) -> Kernel:
    function = next((kernel for kernel in program.kernels if kernel.name == name), None)
    read = ArgumentReader(function).with_numbers if function else lambda each: each.launch
    launches = sorted(set(map(read, logged)))
    kept = sorted(_chosen(launches))
    return Kernel(parameters_of(function) if function else None, kept, len(kept) < len(launches))


def _chosen(launches: Sequence[RecordedLaunch]) -> list[RecordedLaunch]:
    """A few launches of each kind, with the extremes first."""
    if len(launches) <= _MOST_ALIKE:
        return list(launches)
    kinds: dict[object, list[RecordedLaunch]] = defaultdict(list)
    for launch in launches:
        uses = (
            (a.kind, a.size if a.kind == "local" else 0, a.allocation, a.access) for a in launch.arguments
        )
        kinds[launch.local_size, *uses].append(launch)
    ranked = [
        (rank, min(at, len(kinds) - 1 - at), launch)
        for at, alike in enumerate(kinds.values())
        for rank, launch in enumerate(list(dict.fromkeys(_extremes_first(alike)))[:_MOST_ALIKE])
    ]
    return [launch for *_, launch in sorted(ranked)[:_MOST_LAUNCHES]]


def _extremes_first(launches: Sequence[RecordedLaunch]) -> Iterator[RecordedLaunch]:
    """The largest and the smallest, the one with the least room, those with extreme numbers, and the rest."""

    def size(launch: RecordedLaunch) -> tuple[int, RecordedLaunch]:
        return prod(launch.global_size), launch

    def room(launch: RecordedLaunch) -> float:
        least = min((each.size for each in launch.arguments if each.kind == "buffer"), default=inf)
        return least / max(prod(launch.global_size), 1)

    yield from (max(launches, key=size), min(launches, key=size), min(launches, key=room))
    for at in range(len(launches[0].arguments)):
        by_number = sorted(launches, key=lambda launch: launch.arguments[at].numbers)
        if by_number[0].arguments[at].numbers != by_number[-1].arguments[at].numbers:
            yield from (by_number[-1], by_number[0])
    yield from launches

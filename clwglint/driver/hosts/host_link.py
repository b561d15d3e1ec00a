"""Finds the kernel that a launch runs, and its build options. An ambiguous name links to none."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache

from clwglint.build import BuildOptions, parse_option, split_options
from clwglint.driver.hosts.kernel_index import KERNEL_FOLDERS, FileGroup, KernelIndex
from clwglint.frontend import read_program
from clwglint.frontend.preprocess.templates import readings
from clwglint.host.records import HostLaunch, HostProgram, KernelProgram
from clwglint.ir.nodes import Function
from clwglint.ir.program import Program, Trouble
from clwglint.settings.resolved import FileSettings
from clwglint.source import HOLE, Source, SourceError, load_source

_RAGGED_SINCE = 200  # the version assumed where it is out of sight, so that a smaller last group may be legal


@dataclass(frozen=True)
class Build:
    """One kernel source, as a host builds it."""

    source: Source
    options: BuildOptions
    text_whole: bool  # the host adds nothing to the text, and changes nothing in it
    has_holes: bool  # parts of the text are computed at run time

    @property
    def is_whole(self) -> bool:
        """Whether all the options and all the pieces of the text were seen."""
        has_computed_define = any(HOLE in define for define in self.options.defines)
        return self.text_whole and not (self.options.has_unread or has_computed_define)


class Linker:
    """Links the launches of one host program, and reads each build of a source only once."""

    def __init__(
        self, host: HostProgram, settings_for: Callable[[str], FileSettings], kernel_files: Sequence[str]
    ) -> None:
        self._host = host
        self._settings_for = settings_for
        self._index = KernelIndex.of_run(kernel_files)
        self._folder = os.path.dirname(host.source.path)
        self._embedded: dict[tuple[str, str, int], Source] = {}
        self.dependencies: set[str] = set()
        self.read = cache(self._read)
        self.readings = cache(readings)
        self._load = cache(self._load_file)
        self._named = cache(self._find_named)

    def embedded_builds(self) -> list[Build]:
        """Every embedded source, under each set of options that it is built with."""
        builds = (self._build(self._shared(p.embedded), p) for p in self._host.programs if p.embedded)
        return list(dict.fromkeys(builds))

    def link(self, launch: HostLaunch) -> tuple[Build, Function] | None:
        """The kernel that a launch runs, and its build: the only one of its name in the nearest place."""
        name = launch.kernel_name
        for builds in self._places(launch.program, name) if name else ():
            found = [
                (b, kernel) for b in builds for kernel in self.program_of(b).kernels if kernel.name == name
            ]
            if found:
                # A kernel that is found by its name alone, and takes fewer arguments, is some other one.
                is_sure = launch.program and found[0][0].text_whole
                fits = is_sure or max(launch.arguments, default=-1) < len(found[0][1].parameters)
                return found[0] if len(found) == 1 and fits else None
        return None

    def program_of(self, build: Build) -> Program:
        """The source as the host builds it. The user's options come after the host's, and win."""
        stated = self._settings_for(build.source.path).builds[0]
        first = build.source if build.source.choices else self.readings(build.source)[0]
        return self.read(first, build.options.merged(stated), ())

    def is_fragment(self, build: Build) -> bool:
        """Whether the source does not parse, and that may be because part of it is out of sight."""
        is_seen = build.text_whole and not (build.options.has_unread or build.has_holes)
        return not is_seen and any(p.kind is Trouble.SYNTAX for p in self.program_of(build).problems)

    def _read(self, source: Source, options: BuildOptions, macros: tuple[str, ...]) -> Program:
        program = read_program(source, options, macros, self._settings_for(source.path).kernels)
        # A hole is not a definition that the user could supply.
        program.problems = [
            p for p in program.problems if p.kind is Trouble.SYNTAX or p.reading or HOLE not in p.subject
        ]
        self.dependencies |= program.dependencies
        return program

    def _places(self, program: KernelProgram | None, name: str) -> Iterator[Iterable[Build]]:
        """The groups of sources that may define a kernel of this program, nearest first."""
        if program and program.parts:
            seen = (part for part in program.parts if part.embedded or part.file)
            yield [build for part in seen for build in next(self._places(part, name))]
        if program and program.embedded:
            yield [self._build(self._shared(program.embedded), program)]
            return
        if program and program.file and (path := self._named(program.file)):
            yield self._builds([path], program)
            return
        unseen = replace(program, whole=False) if program else KernelProgram(whole=False)
        embedded = self.embedded_builds()
        yield [self._build(build.source, unseen) for build in embedded] if program else embedded
        if not (program and program.file):
            yield self._builds(filter(None, map(self._named, self._host.kernel_files)), unseen)
        yield from self._in_group(self._index.beside(self._folder), unseen, name)
        yield from self._in_group(self._index.everywhere, unseen, name)

    def _in_group(self, group: FileGroup, program: KernelProgram, name: str) -> Iterator[Iterable[Build]]:
        """The files of a group that mention the name, and then those whose unseen headers may."""
        self.dependencies |= group.dependencies
        yield self._builds(group.mentioning(name), program)
        yield self._builds(group.with_unseen_headers, program)

    def _builds(self, paths: Iterable[str], program: KernelProgram) -> Iterator[Build]:
        distinct = {os.path.realpath(path): path for path in paths}
        return (self._build(source, program) for source in map(self._load, distinct.values()) if source)

    def _shared(self, source: Source) -> Source:
        """The one `Source` that stands for this string, however often it is built."""
        return self._embedded.setdefault((source.path, source.text, source.host_offsets[0]), source)

    def _build(self, source: Source, program: KernelProgram) -> Build:
        return Build(source, self.options_of(program), program.whole, has_holes=HOLE in source.text)

    def options_of(self, program: KernelProgram | None) -> BuildOptions:
        """The options that the host builds a program with, as far as they can be read."""
        if program and program.parts:
            program = program.parts[0]
        options = _readable_options(program.options if program else None)
        if program and program.is_precompiled:
            options = replace(options, has_unread=True, version=options.version or _RAGGED_SINCE)
        elif options.has_unread and options.version is None and self._host.names_a_version:
            options = replace(options, version=_RAGGED_SINCE)
        folders = (os.path.normpath(os.path.join(self._folder, folder)) for folder in options.include_dirs)
        return replace(options, include_dirs=tuple(folders))

    def _load_file(self, path: str) -> Source | None:
        self.dependencies.add(path)
        try:
            return load_source(path)
        except SourceError:
            return None

    def _find_named(self, written: str) -> str | None:
        """The path of a file that the host names. Its working folder is unknown, so several are tried."""
        parts = written.replace("\\", "/").split("/")
        if HOLE in parts[-1] or "\0" in written:
            return None
        known = parts[max((i + 1 for i, part in enumerate(parts) if HOLE in part), default=0) :]
        for above in ("", "..", "../.."):
            for tail in ("/".join(known), *(os.path.join(folder, parts[-1]) for folder in KERNEL_FOLDERS)):
                path = os.path.normpath(os.path.join(self._folder, above, tail))
                self.dependencies.add(path)
                if os.path.isfile(path):
                    return path
        alike = self._index.by_file_name.get(parts[-1], [])
        return alike[0] if len(alike) == 1 else None


def _readable_options(written: str | None) -> BuildOptions:
    """The options that can be read. One that is computed or not understood costs only itself."""
    options = BuildOptions(has_unread=written is None)
    try:
        for flag, value in split_options(written or ""):
            options = options.merged(_readable_option(flag, value))
    except ValueError:
        return BuildOptions(has_unread=True)
    return options


def _readable_option(flag: str, value: str) -> BuildOptions:
    if value.startswith("-cl-std=CLC++"):  # a superset of OpenCL C 2.0 or 3.0, which may not parse
        return BuildOptions(version=300 if "2021" in value else 200, has_unread=True)
    with suppress(ValueError):
        if flag == "-I" or not value.startswith(HOLE):
            return parse_option(flag, value)
    return BuildOptions(has_unread=True)

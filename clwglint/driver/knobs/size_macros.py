"""Finds the macros that may set a kernel's sizes, and reads its source again with other values of them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple, TypeAlias

from clwglint.build import BuildOptions, macro_name
from clwglint.driver.builds.job import Predefined
from clwglint.frontend import read_program
from clwglint.ir.nodes import Function
from clwglint.plugin.context import FileContext
from clwglint.source import Source, Span, unsaved_files

_MOST_MACROS = 12  # each costs a reading of the source
_DEFINITION = re.compile(r"(?m)^[ \t]*#[ \t]*define[ \t]+(\w+)((?:\\\n|.)*)")
_INTEGER = re.compile(r"[ \t][ \t(]*([1-9][0-9]{0,8}|0[xX][0-9a-fA-F]{1,7})[uUlL]*[ \t)]*(?:$|/[/*])")
_NAME = re.compile(r"[A-Za-z_]\w*")


class Definition(NamedTuple):
    """One place that gives a macro a whole number. It may be in an `#if` arm that is off."""

    name: str
    value: int
    digits: Span | None  # None: it is a -D option


Changes: TypeAlias = tuple[tuple[Definition, int], ...]  # each with its new value, which is smaller


class SizeMacros:
    """The macros of one build. Each set of changes is read once, for all its kernels."""

    def __init__(self, file: FileContext) -> None:
        self._file = file
        self._readings: dict[Changes, FileContext] = {}
        self._definitions: dict[str, list[Definition]] = {}
        self._mentions: dict[str, list[str]] = {}  # the names in each macro's bodies
        for option in file.build.defines:
            self._add(macro_name(option), " " + option.partition("=")[2], None, 0)
        for source in file.program.source, *file.program.headers:
            for match in _DEFINITION.finditer(source.text):
                self._add(match[1], match[2], source, match.start(2))

    def _add(self, name: str, body: str, source: Source | None, start: int) -> None:
        """Note one definition of a macro, whose body starts at this offset. A -D option has no source."""
        if name not in self._file.program.names_looked_up:
            return
        self._mentions.setdefault(name, []).extend(_NAME.findall(body))
        if number := _INTEGER.match(body):
            digits = Span(source, start + number.start(1), start + number.end(1)) if source else None
            self._definitions.setdefault(name, []).append(Definition(name, int(number[1], 0), digits))

    def of(self, kernel: Function) -> list[Definition]:
        """The numbers that the kernel's code leads to; first those of its head and `__local` variables."""
        names: dict[str, None] = {}
        for span in self._spans(kernel):
            pending = _NAME.findall(span.text)
            for name in pending:
                if name not in names:
                    names[name] = None
                    pending += self._mentions.get(name, ())
        found = (each for name in names for each in self._definitions.get(name, ()) if each.value > 1)
        return list(dict.fromkeys(found))[:_MOST_MACROS]

    def _spans(self, kernel: Function) -> Iterator[Span]:
        """The code to search for macros: the kernel's sizes, its functions, then the program's scope."""
        program = self._file.program
        used = {function.name for function in program.used_by(kernel)}
        own = [span for span, name in program.outline if name in used]
        for span in program.size_spans:
            if any(span.source is whole.source and whole.start <= span.start < whole.end for whole in own):
                yield span
        yield from own
        yield from (span for span, name in program.outline if name is None)

    def read(self, changes: Changes) -> FileContext:
        """The build with these values in place of the old ones. No file is touched."""
        if changes not in self._readings:
            self._readings[changes] = self._read(changes)
        return self._readings[changes]

    def _read(self, changes: Changes) -> FileContext:
        file, source = self._file, self._file.program.source
        options = tuple(f"{old.name}={value}" for old, value in changes if old.digits is None)
        texts: dict[Source, str] = {}
        for old, value in changes:
            if at := old.digits:
                text = texts.get(at.source, at.source.text)
                # Padded, so that everything else keeps its place.
                texts[at.source] = text[: at.start] + str(value).rjust(at.end - at.start) + text[at.end :]
        if (own := texts.pop(source, None)) is not None:
            edited = Source(source.path, own, source.host, source.host_offsets, source.host_files)
            source = edited.under(source.choices)
        build = file.build.merged(BuildOptions(defines=options))
        device = next((Predefined(d.macros, d.undefined_macros) for d in file.devices), Predefined())
        with unsaved_files({header.path: text.encode() for header, text in texts.items()}):
            program = read_program(source, device.under(build), device.macros)
        return replace(file, program=program, build=build)

"""Supplies what a source lacks, where the project has it: a header's folder, a file in front, a host's `-D`.

Each of these is a guess. It is kept only if the source then reads better than before.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice, takewhile

from clwglint.build import BuildOptions
from clwglint.driver.inputs.project import RUN, Project, folders_near
from clwglint.frontend.preprocess.headers import folders_around
from clwglint.ir.program import Problem, Program, Trouble
from clwglint.plugin.context import Supply
from clwglint.settings.describe import build_flags

MOST_TRIALS = 8  # readings of one source with a further guess
_NOT_NAMES = (Trouble.SYNTAX, Trouble.ERROR_DIRECTIVE, Trouble.MISSING_HEADER)
# `#include QUOTE(FOLDER/name.h)`, where the host defines both macros.
_COMPUTED_INCLUDE = re.compile(r"#\s*include\s+(\w+)\(\s*(?:([A-Z_]+)/)?[\w/.-]+\.\w+\s*\)")


class Completion:
    """The guesses for one source. Those that one build needed are kept for the next."""

    def __init__(self, project: Project, read: Callable[[BuildOptions], Program]) -> None:
        self._project = project
        self._read = read
        self._tried: set[BuildOptions] = set()
        self.options = BuildOptions()
        self.supplies: list[Supply] = []
        self.dependencies: set[str] = set()
        self.scopes: set[str] = set()  # those of the project that were searched

    def complete(self, build: BuildOptions, program: Program) -> Program:
        """The best reading of a build. `program` is its reading under the guesses so far."""
        while len(self._tried) < MOST_TRIALS and _has_something_to_gain(program):
            guesses = (guess for guess in self._guesses(build, program) if guess.options not in self._tried)
            if (guess := next(guesses, None)) is None:
                break
            options, trial = self._try(guess, self.options, build)
            # The #include lines that a guess opens may need one of their own before they help.
            if not guess.options.includes and not _cured(guess, trial):
                for further in islice(
                    (g for g in self._for_headers(trial) if g.options not in self._tried), 1
                ):
                    options, trial = self._try(further, options, build)
                    guess = guess._replace(options=guess.options.merged(further.options))
            cured = _cured(guess, trial)
            if cured and _is_no_worse(trial, program, opens_headers=not guess.options.includes):
                self.supplies.append(guess._replace(cures=cured))
                self.options, program = options, trial
        return program

    def _try(self, guess: Supply, before: BuildOptions, build: BuildOptions) -> tuple[BuildOptions, Program]:
        """Read with one more guess. A file goes in front of those that need it, and otherwise after them."""
        self._tried.add(guess.options)
        needers = {os.path.abspath(problem.span.source.path) for problem in guess.cures}
        is_needed = not needers.isdisjoint(map(os.path.abspath, before.includes))
        options = guess.options.merged(before) if is_needed else before.merged(guess.options)
        trial = self._read(build.merged(options))
        self.dependencies |= trial.dependencies
        return options, trial

    def _guesses(self, build: BuildOptions, program: Program) -> Iterator[Supply]:
        """The likeliest first: a header that the source names goes before a file that it does not."""
        yield from self._for_headers(program)
        if not (names := _missing_names(program)):
            return
        if re.search(r"(?s)#\s*if.{0,2000}?#\s*include", program.source.text):
            yield from self._own_includes(build, program, names)
        yield from self._files_in_front(program, names)
        yield from self._options_of_hosts(program, names)

    def _for_headers(self, program: Program) -> Iterator[Supply]:
        """What would let the `#include` lines that failed find their files."""
        by_folder: dict[str, list[Problem]] = {}
        for header in _first_of_each(program, lambda p: p.kind is Trouble.MISSING_HEADER).values():
            if folder := self._folder_of(header):
                by_folder.setdefault(folder, []).append(header)
        for folder, found in by_folder.items():
            yield Supply(BuildOptions(include_dirs=(folder,)), f"the folder {folder}", tuple(found))
        yield from _computed_includes(_missing_names(program))

    def _folder_of(self, header: Problem) -> str | None:
        """The folder near the source that holds a header, or else the nearest one in the run."""
        path = (header.span.source.host or header.span.source).path
        if header.leads:
            return header.leads[0]
        self.dependencies.update(
            os.path.join(f, header.subject) for f in folders_around(os.path.dirname(path))
        )
        self.scopes.add(RUN)
        folders = sorted((_distance(path, f), f) for f in self._project.folders_holding(header.subject))
        is_clear = folders and all(distance != folders[0][0] for distance, _ in folders[1:])
        return folders[0][1] if is_clear else None

    def _own_includes(
        self, build: BuildOptions, program: Program, names: dict[str, Problem]
    ) -> Iterator[Supply]:
        """The macros that switch on the source's own `#include` lines."""
        from clwglint.frontend.preprocess.exploring import Explorer

        if opening := Explorer(program, build.merged(self.options), ()).opening_includes():
            options = replace(opening, defines=opening.defines + opening.assumed, assumed=())
            yield Supply(
                options, f"the headers that {' '.join(build_flags(options))} brings in", tuple(names.values())
            )

    def _files_in_front(self, program: Program, names: dict[str, Problem]) -> Iterator[Supply]:
        """Each file that defines missing names, if no other as near defines the same."""
        path = (program.source.host or program.source).path
        near = [] if path.startswith("<") else list(folders_near(path))
        self.scopes.update((*near, RUN))
        known = {os.path.realpath(each) for each in (path, *(header.path for header in program.headers))}
        offers: dict[str, tuple[int, int, frozenset[str], str]] = {}
        for scope in (*near, RUN):
            for other, defined in self._project.definitions(scope).items():
                offered = defined.intersection(names)
                # Far away, a constant of the same name most likely belongs to another program.
                if scope == RUN and all(names[name].kind is Trouble.UNKNOWN_NAME for name in offered):
                    continue
                if offered and (real := os.path.realpath(other)) not in known:
                    offers.setdefault(real, (-len(offered), _distance(path, other), offered, other))
        ranked = sorted(offers.values(), key=lambda offer: (offer[:2], offer[3]))
        for offer in ranked:
            if sum(offer[:3] == other[:3] for other in ranked) == 1:
                cures = tuple(problem for name, problem in names.items() if name in offer[2])
                yield Supply(BuildOptions(includes=(offer[3],)), offer[3], cures)

    def _options_of_hosts(self, program: Program, names: dict[str, Problem]) -> Iterator[Supply]:
        """The `-D` options on which the hosts agree. A number needs a host that names this source."""
        stem = os.path.splitext(os.path.basename(program.source.path))[0]
        words = [os.path.basename(program.source.path), stem, *(kernel.name for kernel in program.kernels)]
        found: dict[str, tuple[str, str]] = {}
        for name in names:
            given = self._project.options.get(name, [])
            self.dependencies.update(host for host, _ in given)
            own = [pair for pair in given if self._project.mentions(pair[0], words)]
            values = {define: host for host, define in own or given}
            if (
                len(values) == 1
                and (define := next(iter(values)))
                and (own or not re.search(r"=\W*\d", define))
            ):
                found[name] = define, values[define]
        if found:
            hosts = " and ".join(dict.fromkeys(host for _, host in found.values()))
            options = BuildOptions(defines=tuple(define for define, _ in found.values()))
            yield Supply(
                options, f"{hosts} ({' '.join(build_flags(options))})", tuple(map(names.__getitem__, found))
            )


def _has_something_to_gain(program: Program) -> bool:
    """False for a file of helpers that reads well enough, since it has no kernel to check."""
    is_damaged = any(problem.kind in (Trouble.SYNTAX, Trouble.MISSING_HEADER) for problem in program.problems)
    return bool(program.problems and (program.kernels or program.gaps or is_damaged))


def _cured(guess: Supply, trial: Program) -> tuple[Problem, ...]:
    left = {problem.subject for problem in trial.problems}
    return tuple(problem for problem in guess.cures if problem.subject not in left)


def _missing_names(program: Program) -> dict[str, Problem]:
    return _first_of_each(program, lambda p: p.kind not in _NOT_NAMES and p.subject.isidentifier())


def _first_of_each(program: Program, is_wanted: Callable[[Problem], bool]) -> dict[str, Problem]:
    first: dict[str, Problem] = {}
    for problem in filter(is_wanted, program.problems):
        first.setdefault(problem.subject, problem)
    return first


def _computed_includes(names: dict[str, Problem]) -> Iterator[Supply]:
    for problem in names.values():
        if (include := _COMPUTED_INCLUDE.match(problem.span.text)) and include[1] == problem.subject:
            quote, folder = include.groups()
            defines = (f"{quote}(x)={quote}_(x)", f"{quote}_(x)=#x", *([f"{folder}=."] if folder else []))
            yield Supply(
                BuildOptions(defines=defines), "its use, as a macro that quotes a header's name", (problem,)
            )


def _is_no_worse(trial: Program, before: Program, *, opens_headers: bool) -> bool:
    """Whether a guess lost no kernel, and broke no syntax. A file in front must bring no kernels."""

    def errors(program: Program, is_own: bool) -> int:
        syntax = (problem for problem in program.problems if problem.kind is Trouble.SYNTAX)
        return sum((problem.span.source is program.source) == is_own for problem in syntax)

    def kernels(program: Program, is_own: bool) -> int:
        return sum((kernel.span.source is program.source) == is_own for kernel in program.kernels)

    return (
        kernels(trial, True) >= kernels(before, True)
        and errors(trial, True) <= errors(before, True)
        and errors(trial, False) <= errors(before, False)
        and (opens_headers or kernels(trial, False) <= kernels(before, False))
    )


def _distance(path: str, other: str) -> int:
    """How many folders lie above a file, up to the one that it shares with another."""
    own, theirs = (os.path.abspath(each).split(os.sep) for each in (os.path.dirname(path), other))
    return len(own) - sum(takewhile(bool, map(str.__eq__, own, theirs)))

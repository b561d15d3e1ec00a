"""Finds the arms of conditionals that a build leaves off, and makes up a few builds that take them."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache

from clwglint.build import BuildOptions, macro_name
from clwglint.frontend.preprocess.arms import MOST_BUILDS, VERSION, Arm, Choice, Left, MadeUpBuild, as_flags
from clwglint.frontend.preprocess.conditions import INCLUDING
from clwglint.frontend.preprocess.contents import Contents, Head, may_hold_kernel
from clwglint.frontend.preprocess.directives import Directives, defined_name
from clwglint.frontend.preprocess.dry_run import DryRun
from clwglint.frontend.preprocess.headers import cut_main, read_header
from clwglint.frontend.preprocess.macro_search import Goal, MacroSearch, State, choices
from clwglint.frontend.tokens import Passage, Text, spell
from clwglint.ir.program import Program
from clwglint.source import SourceError

_MOST_DRY_RUNS = 4 * MOST_BUILDS
_MOST_STEPS = 200_000  # of all the searches for one source
_header_contents = lru_cache(maxsize=256)(Contents)


class Explorer:
    """The arms of one source that one build of it leaves off."""

    def __init__(
        self, program: Program, build: BuildOptions, macros: Sequence[str], *, has_devices: bool = False
    ) -> None:
        self._main = cut_main(program.source)
        self._build, self._version, self._macros = build, program.version, macros
        self._used = {function.name for kernel in program.kernels for function in program.used_by(kernel)}
        self._base = DryRun(self._main, build, program.version, macros)
        self._directives = Directives(self._base)
        fixed = {
            *map(macro_name, (*build.defines, *macros)),
            *build.undefines,
            *[VERSION][: build.version or 0],
        }
        self._search = MacroSearch(self._directives, self._base, fixed, has_devices)
        self._contents = {self._main: Contents(self._main)}
        self._taken = set(self._base.taken)
        self._errors = list(self._base.errors)  # the #error lines met so far, which a build must avoid
        self._dry_runs = 0
        self._units: dict[str, set[str]] = defaultdict(set)
        self._indexed: set[Text] = set()
        self._needs: dict[Arm, dict[str, Choice]] = {}
        self.dependencies: set[str] = set()
        self.arms = [arm for text in self._base.includers for arm in self._arms_of(text)]
        self.left: dict[Arm, Left] = {}

    @property
    def heads_taken(self) -> list[Head]:
        """The kernels of the source itself that some build has taken so far."""
        return [head for head in self._contents[self._main].heads if head.passage in self._taken]

    def builds(self, has_room: Callable[[], bool]) -> Iterator[MadeUpBuild]:
        """Yield builds until every arm is taken or is in `left`. Those with kernels come first."""
        made = 0
        while pending := self._pending():
            if not has_room() or self._dry_runs >= _MOST_DRY_RUNS or self._search.steps > _MOST_STEPS:
                self.left |= dict.fromkeys(pending, Left.OVER_THE_CAP)
            elif build := self._make(pending) or (self._make(pending[:1]) if pending[1:] else None):
                made += 1
                yield build
            else:
                self.left.setdefault(pending[0], Left.NOT_FOUND)
        if has_room() and not made and self._base.errors and (build := self._make([])):
            yield build

    def flags_for_the_rest(self) -> list[str]:
        """Options that would take the arms that were left for want of room, one string for each build."""
        arms = (arm for arm, why in self.left.items() if why is Left.OVER_THE_CAP)
        is_used = self._contents[self._main].is_used
        needs = (self._needs.get(arm, {}) for arm in arms)
        # A macro that the code uses needs its real value.
        known = (own for own in needs if all(how.is_exact or not is_used(name) for name, how in own.items()))
        return list(dict.fromkeys(map(as_flags, filter(None, known))))[: 4 * MOST_BUILDS]

    def opening_includes(self) -> BuildOptions | None:
        """The options that take the first #include of the source that is left off and can be taken."""
        for passage in self._directives.conditional(self._main):
            is_wanted = passage.directive in INCLUDING and passage not in self._taken and _is_quoted(passage)
            if is_wanted and (state := self._search.find([(passage, True)], {}, sizes=False)):
                return _options(choices(state))
        return None

    def _pending(self) -> list[Arm]:
        """The arms that are still to be taken, and can be."""
        for arm in self.arms:
            if arm not in self._needs and arm not in self.left and arm.passage not in self._taken:
                self._classify(arm)
        pending = [arm for arm in self._needs if arm not in self.left and arm.passage not in self._taken]
        return sorted(pending, key=lambda arm: (not (arm.heads or arm.makes_kernels), not arm.barriers))

    def _classify(self, arm: Arm) -> None:
        if self._search.steps > _MOST_STEPS:
            self.left[arm] = Left.OVER_THE_CAP
        elif (state := self._search.find([(arm.passage, True)], {}, sizes=True)) is None:
            self.left[arm] = Left.OFF if self._search.was_thorough else Left.NOT_FOUND
        elif not _is_worth_a_size(arm) and any(choice.is_size for choice in choices(state).values()):
            self.left[arm] = Left.NEEDS_SIZE
        else:
            self._needs[arm] = choices(state)

    def _make(self, arms: Sequence[Arm]) -> MadeUpBuild | None:
        """A build that takes the first of these arms, and as many others as go with it, and no #error."""
        while self._dry_runs < _MOST_DRY_RUNS:
            state, packed = self._pack(arms)
            if not (chosen := choices(state)):
                return None
            self._dry_runs += 1
            options = _options(chosen)
            run = DryRun(
                self._main, self._build.merged(options), options.version or self._version, self._macros
            )
            self.dependencies |= run._program.dependencies
            self.arms += (arm for text in self._directives.add(run) for arm in self._arms_of(text, run))
            if new_errors := [error for error in run.errors if error not in self._errors]:
                self._errors += dict.fromkeys(new_errors)
                continue
            if set(run.errors) - set(self._base.errors) or (arms and arms[0].passage not in run.taken):
                return None
            self._taken |= run.taken
            for_errors = chosen.keys() - {name for arm in packed for name in self._needs[arm]}
            return MadeUpBuild(options, chosen, [(arm, {*self._needs[arm], *for_errors}) for arm in packed])
        return None

    def _pack(self, arms: Sequence[Arm]) -> tuple[State, list[Arm]]:
        """The macros for the first arm, and for each other one that cannot interfere with those before."""
        goals: list[Goal] = [(arm.passage, True) for arm in arms[:1]]
        state = self._search.find(goals, {}, sizes=True) or {}
        for error in self._errors:
            # The goals are met anew only if need be, since that takes far longer.
            avoiding = self._search.find([(error, False)], state, sizes=True)
            avoiding = avoiding or self._search.find([*goals, (error, False)], {}, sizes=True)
            if avoiding is not None:
                state = avoiding
                goals.append((error, False))
            elif arms and error not in self._base.errors:
                self.left[arms[0]] = Left.OFF if self._search.was_thorough else Left.NOT_FOUND
                return {}, []
        packed = list(arms[:1])
        self._index_units()
        switches: dict[str, set[str]] = defaultdict(set)  # by unit, the macros that the packed arms set

        def claim(arm: Arm) -> None:
            for name in self._needs[arm]:
                for unit in self._units.get(name, ()):
                    switches[unit].add(name)

        for arm in packed:
            claim(arm)
        for arm in arms[1:]:
            if self._search.steps > _MOST_STEPS:
                break
            needs = self._needs[arm]
            units = (unit for name in needs if not state.get(name) for unit in self._units.get(name, ()))
            if any(switches[unit].difference(needs) for unit in units):
                continue
            if wider := self._search.find([(arm.passage, True)], state, sizes=_is_worth_a_size(arm)):
                state = wider
                packed.append(arm)
                claim(arm)
        return state, packed

    def _index_units(self) -> None:
        """Note the functions and macros whose text each macro chooses.

        Two switches in one function may exclude each other without saying so. They get a build each.
        """
        for text in self._base.includers.keys() - self._indexed:
            self._indexed.add(text)
            contents = self._contents.get(text)
            for passage in self._directives.conditional(text):
                if passage.directive == "define":
                    units = {defined_name(passage)}
                elif contents and passage.directive is None:
                    units = contents.functions[passage]
                else:
                    continue
                step = self._directives.innermost(passage)
                if step and (step[1] or passage.directive is None):
                    for token in step[0].tokens:
                        self._units[token.value] |= units

    def _arms_of(self, text: Text, run: DryRun | None = None) -> Iterator[Arm]:
        """In a header, only those with kernels, and those in the functions that the kernels use."""
        is_main = text is self._main
        if not is_main and "barrier" not in text.joined and not may_hold_kernel(text.joined):
            return
        contents = self._contents[text] = self._contents[text] if is_main else _header_contents(text)
        heads = defaultdict(list)
        for head in contents.heads:
            heads[head.passage].append(head)
        self._used.update(head.name for head in contents.heads)
        for passage in self._directives.conditional(text):
            if passage in (run or self._base).taken and not run:
                continue
            functions = frozenset(contents.functions[passage])
            makes_kernels, barriers, accesses = False, 0, 0
            if passage.directive in INCLUDING:
                makes_kernels = self._includes_kernels(passage)
            elif passage.directive == "define" and contents.is_used(defined_name(passage)):
                makes_kernels = contents.makes_kernels(passage) and not self._contents[self._main].heads
                barriers = contents.barriers(passage) if is_main else 0
            elif passage.directive is None and (is_main or not self._used.isdisjoint(functions)):
                makes_kernels = not heads[passage] and contents.makes_kernels(passage)
                barriers, accesses = contents.barriers(passage), contents.accesses(passage)
            is_wanted = heads[passage] or makes_kernels or barriers or accesses
            is_wanted = is_wanted or (is_main and contents.may_skip_barriers(passage))
            if is_wanted and (step := self._directives.innermost(passage)):
                yield Arm(passage, *step, tuple(heads[passage]), makes_kernels, barriers, accesses, functions)

    def _includes_kernels(self, include: Passage) -> bool:
        if not include.tokens or include.tokens[0].type != "STRING_LITERAL":
            return False
        source = include.text.source
        for folder in (os.path.dirname((source.host or source).path), *self._build.include_dirs):
            path = os.path.normpath(os.path.join(folder, include.tokens[0].value[1:-1]))
            self.dependencies.add(path)
            with suppress(OSError, SourceError):
                header = read_header(path)
                return may_hold_kernel(header.joined) and bool(_header_contents(header).heads)
        return False


def _is_worth_a_size(arm: Arm) -> bool:
    return bool(arm.heads or arm.makes_kernels or arm.barriers)


def _is_quoted(include: Passage) -> bool:
    return not re.match(r"\s*<", spell(include.tokens))


def _options(chosen: dict[str, Choice]) -> BuildOptions:
    macros = {name: choice for name, choice in chosen.items() if name != VERSION}
    values = {name: 1 if how.value is None else how.value for name, how in macros.items() if how.is_defined}
    return BuildOptions(
        defines=tuple(f"{name}={value}" for name, value in values.items() if macros[name].is_exact),
        assumed=tuple(f"{name}={value}" for name, value in values.items() if not macros[name].is_exact),
        undefines=tuple(name for name in macros if name not in values),
        version=chosen[VERSION].value if VERSION in chosen else None,
    )

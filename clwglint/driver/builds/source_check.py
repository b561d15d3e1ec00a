"""Checks the builds of one source: those given, completed if need be, and those made up from them."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from clwglint.build import BuildOptions
from clwglint.driver.builds.build_check import Checked, check_kernels, check_whole_file
from clwglint.driver.builds.completion import Completion
from clwglint.driver.builds.job import Job, Predefined
from clwglint.driver.builds.ledger import Ledger
from clwglint.driver.builds.made_up_builds import (
    ADVICE,
    NOT_EXPLORED,
    REASONS,
    SeenCode,
    as_guess,
    assumed_lock_step,
    gaps_of_arms,
)
from clwglint.driver.outcome import Outcome
from clwglint.findings import SEVERITY, Finding
from clwglint.frontend.limits import LimitReached
from clwglint.frontend.preprocess.arms import MOST_BUILDS, Arm, Left, MadeUpBuild
from clwglint.frontend.preprocess.conditions import ALL_REMOVED
from clwglint.ir.program import Gap, Program, Trouble
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.rule import Rule
from clwglint.source import Source

if TYPE_CHECKING:
    from clwglint.frontend.preprocess.contents import Head

# The made-up builds of one source may together read this many tokens, which large headers soon use up.
_MOST_TOKENS = 1_500_000
_NOT_NAMES = (Trouble.SYNTAX, Trouble.ERROR_DIRECTIVE)


class _Given(NamedTuple):
    """A build that the user or a host gave."""

    file: FileContext  # with what was supplied
    stated: FileContext  # without it
    predefined: Predefined
    completion: Completion | None
    checked: Checked


class SourceCheck:
    """Give it each build, then call `finish`."""

    def __init__(self, job: Job, rules: Sequence[Rule]) -> None:
        self._job = job
        self._rules = rules
        self._ledger = Ledger(job.chooses)
        self._given: list[_Given] = []
        self._seen = SeenCode()
        self._builds_left = MOST_BUILDS if job.explores else 0
        self._tokens_left = _MOST_TOKENS
        self._gaps: list[Gap] = []
        self._heads: list[Head] = []
        self.rest = Outcome()  # all that belongs to no given build

    def add(self, file: FileContext, predefined: Predefined) -> None:
        """Check the kernels of a build that the user or a host gave."""
        job, stated = self._job, file
        completion = Completion(job.project, partial(predefined.read, job)) if job.project else None
        if completion:
            file = replace(file, program=completion.complete(file.build, file.program))
        checked = check_kernels(file, job.kernels_of(file), self._rules)
        self._ledger.add_build(file.program, checked.contexts)
        self._given.append(_Given(file, stated, predefined, completion, checked))

    def finish(self) -> Iterator[tuple[FileContext, Checked]]:
        """Explore, apply the rules on whole files, and yield each given build with its outcome."""
        left = self._explore_all()
        lost = self._ledger.add_lost(self._heads)
        reasons = {why: text if self._job.explores else NOT_EXPLORED for why, text in REASONS.items()}
        self._ledger.add_arms({arm: reasons.get(why) for arm, why in left.items()})
        self.rest.coverage = self._ledger.coverage()
        if self._job.explores:
            chosen = {a: why for a, why in left.items() if any(map(self._job.chooses, ("", *a.functions)))}
            self._gaps += [*gaps_of_arms(chosen), *self._gaps_of_lost(lost)]
        # That one build has no kernel is no news if another has, or if it is said which were not checked.
        is_said = self._ledger.has_kernels or any(gap.whole for gap in self._gaps)
        for file, stated, _, completion, checked in self._given:
            program = file.program
            gaps = [gap for gap in program.gaps if not (is_said and gap.reason.startswith(ALL_REMOVED))]
            own = self._gaps
            for removed in set(program.gaps).difference(gaps):
                # A warning takes the place of the old one, where a suppression or a baseline may expect it.
                own = [gap._replace(span=removed.span) if gap.whole else gap for gap in own]
                self.rest.is_guessed = True
            file = replace(file, program=replace(program, gaps=gaps + own))
            if completion:
                file = replace(file, supplies=tuple(completion.supplies))
                self._absorb(completion, program.source.path)
            check_whole_file(file, checked, self._rules)
            of_exploring = {gap.reason for gap in self._gaps}
            checked.findings = [
                replace(f, build="") if f.message in of_exploring else f for f in checked.findings
            ]
            if completion and program is not stated.program:
                checked.findings = self._with_supplies_named(checked.findings, completion, stated)
            self._note_undefined(program)
            yield file, checked

    def _explore_all(self) -> dict[Arm, Left]:
        """Check the made-up builds, and return the arms that no build took."""
        left: dict[tuple[Source, int], tuple[Arm, Left]] | None = None
        for file, _, predefined, completion, _ in self._given:
            own: dict[Arm, Left] = {}
            if _may_hide_code(file.program):
                with suppress(LimitReached):
                    own = self._explore(file, predefined, completion)
            by_place = {(arm.span.source, arm.passage.start): (arm, why) for arm, why in own.items()}
            left = by_place if left is None else {key: left[key] for key in left if key in by_place}
        return dict((left or {}).values())

    def _explore(
        self, file: FileContext, predefined: Predefined, completion: Completion | None
    ) -> dict[Arm, Left]:
        from clwglint.frontend.preprocess.exploring import Explorer

        job, supplied = self._job, completion.options if completion else BuildOptions()
        build = predefined.under(file.build).merged(supplied)
        explorer = Explorer(file.program, build, predefined.macros, has_devices=bool(file.devices))
        if job.is_complete and not job.explores:
            explorer.left = dict.fromkeys(explorer.arms, Left.OFF)
        else:
            for made_up in explorer.builds(lambda: self._builds_left > 0 and self._tokens_left > 0):
                self._check_made_up(made_up, file, predefined, completion)
        self._heads += explorer.heads_taken
        self.rest.dependencies |= explorer.dependencies
        if not job.is_complete and (job.explores or not job.project):  # or the file is explored on its own
            self.rest.cures += (
                (file.program.source.path, "builds", flags) for flags in explorer.flags_for_the_rest()
            )
        return explorer.left

    def _check_made_up(
        self, made_up: MadeUpBuild, given: FileContext, predefined: Predefined, completion: Completion | None
    ) -> None:
        job, build = self._job, given.build.merged(made_up.options)
        program = predefined.read(job, build.merged(completion.options) if completion else build)
        if completion:
            program = completion.complete(build, program)
        if self._builds_left == MOST_BUILDS:
            for file, *_ in self._given:
                for kernel in file.program.kernels:
                    self._seen.add(file.program, kernel)
        self._builds_left -= 1
        self._tokens_left -= program.token_count
        width = None if job.lock_step else assumed_lock_step(made_up)
        file = replace(given, program=program, build=build, lock_step=job.lock_step or width)
        in_given = {kernel.name for kernel in given.program.kernels}
        kernels = [
            KernelContext(file, kernel, launch)
            for kernel in program.kernels
            if self._seen.add(program, kernel)
            for launch in job.launches_of(kernel.name)
            or (() if kernel.name in in_given else job.unseen_launches)
            if job.chooses(kernel.name)
        ]
        checked = check_kernels(file, kernels, self._rules)
        # What a made-up build cannot read may be the fault of the guess, so only coverage counts it.
        check_whole_file(replace(file, program=replace(program, problems=[], gaps=[])), checked, self._rules)
        self._ledger.add_build(program, kernels, [arm for arm, _ in made_up.needs])
        checked.forget_analyses()
        self._note_undefined(program)
        old = {problem.span for problem in given.program.problems}
        errors = [p for p in program.problems if p.kind is Trouble.SYNTAX and p.span not in old]
        if errors and not self._gaps:
            reason = f"a build that was made up to reach this code cannot read it: {errors[0].subject}"
            self._gaps.append(Gap(errors[0].span, reason, ADVICE, whole=False))
        if completion and completion.supplies:
            checked.findings = self._with_supplies_named(checked.findings, completion, None)
        used = {kernel.name: [each.name for each in program.used_by(kernel)] for kernel in program.kernels}
        checked.findings = [
            as_guess(finding, made_up, used.get(finding.kernel or "", ()), width)
            for finding in self._unknown_so_far(checked.findings)
        ]
        self.rest.absorb(checked)

    def _unknown_so_far(self, findings: Sequence[Finding]) -> list[Finding]:
        """Those that no earlier build has at the same place, with the same rule and level or a graver one."""
        known: dict[object, int] = {}
        for outcome in (self.rest, *(checked for *_, checked in self._given)):
            for finding in outcome.findings:
                key = finding.rule, finding.location.place, finding.verdict
                known[key] = max(known.get(key, 0), SEVERITY[finding.level])
        return [
            finding
            for finding in findings
            if known.get((finding.rule, finding.location.place, finding.verdict), -1)
            < (finding.level != "note")
        ]

    def _with_supplies_named(
        self, findings: Sequence[Finding], completion: Completion, stated: FileContext | None
    ) -> list[Finding]:
        """An error stays one only if the build as it was stated has it too."""
        certain = set()
        if stated and any(finding.level == "error" for finding in findings):
            plain = check_kernels(stated, self._job.kernels_of(stated), self._rules)
            check_whole_file(stated, plain, self._rules)
            certain = {(each.rule, each.location.place) for each in plain.findings if each.level == "error"}
        guess = ("read with", "; ".join(supply.source for supply in completion.supplies) + ", on a guess")
        return [
            finding
            if finding.level == "note" or (finding.rule, finding.location.place) in certain
            else replace(finding, level="warning", evidence=(*finding.evidence, guess))
            for finding in findings
        ]

    def _gaps_of_lost(self, lost: Sequence[Head]) -> Iterator[Gap]:
        """A gap for the kernels that no build could read, unless a syntax error or a gap says so already."""
        for file, *_ in self._given:
            gaps, problems = file.program.gaps, file.program.problems
            if any(gap.whole and not gap.reason.startswith(ALL_REMOVED) for gap in gaps):
                return
            if any(problem.kind is Trouble.SYNTAX for problem in problems):
                return
        for head in lost[:1]:
            subject = (
                f"kernel {head.name} and {len(lost) - 1} more were" if lost[1:] else f"kernel {head.name} was"
            )
            yield Gap(
                head.span, f"{subject} not checked: no build that was tried could read it", ADVICE, True
            )

    def _absorb(self, completion: Completion, path: str) -> None:
        options = completion.options
        self.rest.is_guessed |= bool(completion.supplies)
        self.rest.dependencies |= completion.dependencies
        self.rest.scopes |= completion.scopes
        self.rest.cures += ((path, "include-dirs", folder) for folder in options.include_dirs)
        self.rest.cures += ((path, "include", header) for header in options.includes)
        self.rest.cures += ((path, "defines", define) for define in options.defines)

    def _note_undefined(self, program: Program) -> None:
        self.rest.undefined.update(
            problem.subject for problem in program.problems if problem.kind not in _NOT_NAMES
        )


def _may_hide_code(program: Program) -> bool:
    """Whether a conditional, or something that could not be read, may have kept code from the checks."""
    headers = (
        header.text for header in program.headers if "barrier" in header.text or "kernel" in header.text
    )
    has_conditional = any(re.search(r"(?:#|%:)\s*if", text) for text in (program.source.text, *headers))
    return has_conditional or bool(program.problems or program.gaps)

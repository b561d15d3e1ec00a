"""Gives every suspect of a search its verdict: excused or unchecked by the table, refuted, or reported."""

from __future__ import annotations

from typing import TypeAlias

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.facts import COLLISIONS, Fault, Outcome, Verdict
from clwglint.analysis.tracing.judge import witness
from clwglint.analysis.tracing.judge.candidates import Candidate
from clwglint.analysis.tracing.judge.challenges import challenges, refutes
from clwglint.analysis.tracing.judge.data_placed import Pair, data_placed_pairs
from clwglint.analysis.tracing.judge.excuses import excuse_for
from clwglint.analysis.tracing.judge.search import Search
from clwglint.analysis.uniformity import Uniformity

# Both caps are for one kernel. What lies past either is unchecked.
_MOST_EXAMINED = 4000
_MOST_CHALLENGED = 256  # of those that no excuse covers
_WEIGHTY_CHALLENGES = 5
# One pair of sites may be judged in several runs, and the gravest outcome stands.
_GRAVITY: dict[Outcome, int] = {"refuted": 0, "excused": 1, "unchecked": 2, "reported": 3}

_Key: TypeAlias = tuple[Fault, frozenset[Site]]


def judge_kernel(kernel: LaunchedKernel, uniformity: Uniformity) -> Judge:
    """Search and judge without computing the values that are stored to buffers, which is most of the work.

    If two stores still collide, do it again with that buffer's values, since equal stores do not race.
    """
    judge = Judge(Search(kernel, uniformity), is_final=False)
    if not judge.unvalued:
        return judge
    return Judge(Search(kernel, uniformity, frozenset(judge.unvalued)), is_final=True)


class Judge:
    def __init__(self, search: Search, *, is_final: bool) -> None:
        """Unless it `is_final`, a judge that finds something `unvalued` only completes that set."""
        self.search = search
        self.upheld: list[Candidate] = []  # one for each fault and ordered pair of sites that is reported
        self.unvalued: set[Storage] = set()  # upheld stores meet there, whose values were not computed
        self._verdicts: dict[_Key, Verdict] = {}
        if unexcused := self._unexcused():
            search.runner.renew_budget()  # reaching a fault must not use up what judging it needs
        for at, candidate in enumerate(unexcused):
            storage = candidate.suspect.storage
            if self.unvalued and not is_final and storage not in candidate.run.unvalued - self.unvalued:
                continue
            if at < _MOST_CHALLENGED:
                self._challenge(candidate)
            else:
                self._give(candidate, "unchecked", "cap", "the kernel has more suspects than are judged")
        if is_final or not self.unvalued:
            self._judge_the_rest()

    def _judge_the_rest(self) -> None:
        """Give verdicts to the suspects of discarded launches, and to accesses that only data keeps apart."""
        search = self.search
        for run in search.discarded:
            for candidate in search.candidates(run)[:_MOST_CHALLENGED]:
                if _key(candidate) not in self._verdicts:
                    self._set_aside(candidate)
        for run in search.reach.runs:
            for pair in data_placed_pairs(search.runner, run):
                self._excuse_unmet(pair)

    @property
    def verdicts(self) -> list[Verdict]:
        """One for each fault and pair of sites."""
        return list(self._verdicts.values())

    def _unexcused(self) -> list[Candidate]:
        """Apply the table to the suspects of every run, and return the first that is left of each kind."""
        search = self.search
        left: dict[tuple[Fault, tuple[Site, ...]], Candidate] = {}
        examined = 0
        for run in search.reach.runs:
            racing = {site for each in search.steering(run) if not each.is_bad_access for site in each.sites}
            for candidate in search.candidates(run):
                if (candidate.fault, candidate.sites) in left:
                    continue
                if (examined := examined + 1) > _MOST_EXAMINED:
                    if _key(candidate) not in self._verdicts:
                        self._give(
                            candidate, "unchecked", "cap", "the kernel has more suspects than are judged"
                        )
                elif candidate.fault is Fault.UNSET and candidate.sites[0] in racing:
                    self._give(
                        candidate, "reported", "race", "it is read too early, which is judged as a race"
                    )
                elif excuse := excuse_for(candidate):
                    self._give(candidate, excuse.verdict, excuse.name, excuse.reason)
                else:
                    left[candidate.fault, candidate.sites] = candidate
        return list(left.values())

    def _challenge(self, candidate: Candidate) -> None:
        """Refute a candidate by a run that was made or can be made, or else uphold it."""
        runner = self.search.runner
        clean = next((run for run in list(runner.runs.values()) if refutes(run, candidate)), None)
        for passed, sample in enumerate(() if clean else challenges(candidate)):
            if sample in runner.runs:
                continue
            if not runner.has_budget:
                if self._is_believed_unchallenged(candidate, passed):
                    break
                self._give(
                    candidate, "unchecked", "budget", "the budget ran out before other guesses were tried"
                )
                return
            if refutes(run := runner.run(sample), candidate):
                clean = run
                break
        if clean:
            self._give(
                candidate, "refuted", "clean-run", "another launch makes the same accesses cleanly", clean
            )
        else:
            self.upheld.append(candidate)
            self.unvalued |= candidate.run.unvalued & {candidate.suspect.storage}
            self._give(candidate, "reported", "witness", "no other guess refutes it")

    def _is_believed_unchallenged(self, candidate: Candidate, passed: int) -> bool:
        """True if no guess has placed the accesses, or the weightiest challenges were met at a known size."""
        is_placed = candidate.slices.address_inputs or candidate.is_bad_access or candidate.is_one_store
        return not is_placed or (self.search.kernel.local_size is not None and passed >= _WEIGHTY_CHALLENGES)

    def _set_aside(self, candidate: Candidate) -> None:
        """Judge a suspect that only a discarded guess showed, by the launch that was assumed instead."""
        base = self.search.base
        if candidate not in self.search.steering(candidate.run):
            return
        if not candidate.is_bad_access and (excuse := excuse_for(candidate)):
            self._give(candidate, excuse.verdict, excuse.name, excuse.reason, base)
        elif refutes(base, candidate) and base.sample.global_size != base.sample.local_size:
            self._give(
                candidate, "refuted", "clean-run", "another launch makes the same accesses cleanly", base
            )
        else:
            reason = "it shows only at a guessed launch, and another suits the kernel better"
            self._give(candidate, "excused", "other-launch", reason, base)

    def _excuse_unmet(self, pair: Pair) -> None:
        """Excuse two accesses that other data may bring together, unless they have a graver verdict."""
        sites, storage = frozenset(pair.sites), pair.storage
        known = (self._verdicts.get((fault, sites)) for fault in COLLISIONS)
        if all(verdict is None or verdict.outcome == "refuted" for verdict in known):
            accesses = tuple(dict.fromkeys(site.node for site in pair.sites))
            reason = "an index comes from data, and only other data than was tried would make them meet"
            self._verdicts[pair.fault, sites] = Verdict(
                "excused", pair.fault, storage.variable, storage.space, accesses, "other-data", reason
            )

    def _give(
        self, candidate: Candidate, outcome: Outcome, ground: str, reason: str, run: Run | None = None
    ) -> None:
        known = self._verdicts.get(key := _key(candidate))
        if known and _GRAVITY[known.outcome] >= _GRAVITY[outcome]:
            return
        storage, launch = candidate.suspect.storage, None
        if run:
            launch = witness.scenario(candidate.runner, run, candidate.slices.paths, [0], 0)
            if candidate.fault is Fault.CROSS_GROUP:
                launch = launch._replace(global_size=run.sample.global_size)
        accesses = tuple(dict.fromkeys(site.node for site in candidate.sites))
        self._verdicts[key] = Verdict(
            outcome, candidate.fault, storage.variable, storage.space, accesses, ground, reason, launch
        )


def _key(candidate: Candidate) -> _Key:
    return candidate.fault, frozenset(candidate.sites)

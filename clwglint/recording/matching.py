"""Finds the runs of tokens that a built text shares with the code that it may have been made from."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from itertools import pairwise
from typing import NamedTuple, TypeAlias

Seed: TypeAlias = tuple[str, ...]
SEED_LENGTH = 6  # tokens
_LEAST_JUMP = 12  # a run that does not follow the one before must have this many tokens
_NEAR = 600  # tokens, such as those of a template's arm that is not taken
_MOST_PLACES = 64  # that are tried for one seed
_LONGEST_GAP = 200
_LEAST_AT_AN_END = 4  # tokens of a short run that does not lie between two long ones


class Run(NamedTuple):
    """`length` tokens of the built text from `start` on equal those of an original from `position` on."""

    start: int
    original: int
    position: int
    length: int

    @property
    def end(self) -> int:
        return self.start + self.length

    @property
    def positions(self) -> range:
        return range(self.position, self.position + self.length)


def seeds(tokens: Sequence[str]) -> Iterator[Seed]:
    return zip(*(tokens[at:] for at in range(SEED_LENGTH)), strict=False)


class Matcher:
    def __init__(self, originals: Sequence[Sequence[str]], texts: Iterable[Sequence[str]]) -> None:
        """`texts` are all the built texts that will be matched."""
        self._originals = originals
        self._known = {token for tokens in originals for token in tokens}
        wanted = {seed for built in texts for seed in seeds(self._as_written(built))}
        self._places: dict[Seed, dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
        for original, tokens in enumerate(originals):
            for position, seed in enumerate(seeds(tokens)):
                if seed in wanted:
                    self._places[seed][original].append(position)

    def runs(self, built: Sequence[str]) -> list[Run]:
        """The runs of a built text, in order."""
        built = self._as_written(built)
        long = self._long_runs(built)
        gaps = pairwise([None, *long, None])
        return sorted([*long, *(run for gap in gaps for run in _short_runs(built, self._originals, *gap))])

    def _as_written(self, built: Sequence[str]) -> list[str]:
        """The tokens without the prefix that a generator gives names, to keep them apart from its users'."""
        known = self._known
        bare = (token if token in known else token.partition("_")[2] for token in built)
        return [name if name in known else token for name, token in zip(bare, built, strict=True)]

    def _long_runs(self, built: Sequence[str]) -> list[Run]:
        """Each is the longest there is, but one that follows the last is preferred."""
        found: list[Run] = []
        start = 0
        while start < len(built):
            last = found[-1] if found else None
            candidates = self._candidates(built, start, last)
            best = max(candidates, key=lambda run: _score(run, last), default=None)
            if best and _score(best, last)[0] >= _LEAST_JUMP:
                found.append(best)
                start = best.end
            else:
                start += 1
        return found

    def _candidates(self, built: Sequence[str], start: int, last: Run | None) -> Iterator[Run]:
        places = self._places.get(tuple(built[start : start + SEED_LENGTH]), {})
        for original, positions in places.items():
            tokens, is_same = self._originals[original], last is not None and last.original == original
            if last and is_same:
                positions = sorted(positions, key=lambda at: abs(at - last.positions.stop))
            for position in positions[: _MOST_PLACES if is_same else max(_MOST_PLACES // len(places), 2)]:
                length, most = SEED_LENGTH, min(len(built) - start, len(tokens) - position)
                while length < most and built[start + length] == tokens[position + length]:
                    length += 1
                yield Run(start, original, position, length)


def _score(run: Run, last: Run | None) -> tuple[int, int]:
    distance = run.position - last.positions.stop if last and last.original == run.original else _NEAR
    if abs(distance) >= _NEAR:
        return run.length, -_NEAR
    return run.length + _LEAST_JUMP * (2 if distance >= 0 else 1), -abs(distance)


def _short_runs(
    built: Sequence[str], originals: Sequence[Sequence[str]], before: Run | None, after: Run | None
) -> Iterator[Run]:
    """The runs in the gap between two, such as those between the placeholders of a template."""
    start, end = before.end if before else 0, after.start if after else len(built)

    def within(run: Run, first: int, last: int, written: range, least: int) -> list[Run]:
        tokens = originals[run.original][written.start : written.stop]
        blocks = SequenceMatcher(None, built[first:last], tokens, autojunk=False).get_matching_blocks()
        return [Run(first + a, run.original, written.start + b, n) for a, b, n in blocks if n >= least]

    if before and after and _is_short_gap(before, after):
        yield from within(before, start, end, range(before.positions.stop, after.position), 1)
        return
    reach = min(end - start, _LONGEST_GAP)
    if before:
        written = range(before.positions.stop, before.positions.stop + 2 * reach)
        yield from (tail := within(before, start, start + reach, written, _LEAST_AT_AN_END))
        start = tail[-1].end if tail else start
    if after:
        written = range(max(after.position - 2 * reach, 0), after.position)
        yield from within(after, max(start, end - reach), end, written, _LEAST_AT_AN_END)


def _is_short_gap(before: Run, after: Run) -> bool:
    is_near = before.original == after.original and 0 <= after.position - before.positions.stop <= _NEAR
    return is_near and after.start - before.end <= _LONGEST_GAP


def places_of(runs: Sequence[Run]) -> dict[int, tuple[int, int]]:
    """For the tokens of a built text, the original and the position that each was written at, if any.

    The few tokens that a placeholder gave are placed at the placeholder.
    """
    places = {run.start + at: (run.original, run.position + at) for run in runs for at in range(run.length)}
    for before, after in pairwise(runs):
        first = before.positions.stop
        if _is_short_gap(before, after) and after.start - before.end <= 2 * _LEAST_JUMP:
            for at in range(after.start - before.end):
                places[before.end + at] = before.original, max(min(first + at, after.position - 1), first)
    return places

"""Groups equal keys by giving them small numbers, so that a plain array can hold something for each."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from clwglint.analysis.tracing.execute.values import INT64, Value

ABOVE_ALL = 1 << 62
# Gaps between the numbers cost less than sorting, up to this many for each key and this many more.
_GAPS_A_KEY, _FREE_GAPS = 8, 1 << 13


class Numbering(NamedTuple):
    """A number for each of some keys. The numbers are in the order of the keys, from 0 and below `end`."""

    numbers: Value
    end: int

    def filled(self, default: int) -> Value:
        """An array with an entry for each number."""
        entries = np.empty(self.end, INT64)
        entries.fill(default)
        return entries

    def least(self, values: Value, among: Value = slice(None)) -> Value:
        """For each number, the least of the values of some keys; `ABOVE_ALL` if none has that number."""
        found = self.filled(ABOVE_ALL)
        np.minimum.at(found, self.numbers[among], values)
        return found

    def greatest(self, values: Value, among: Value = slice(None)) -> Value:
        """For each number, the greatest of the values of some keys; -1 if none has that number."""
        found = self.filled(-1)
        np.maximum.at(found, self.numbers[among], values)
        return found

    def shared_with(self, among: Value) -> Value:
        """For each key, whether one of some keys equals it."""
        is_among = np.zeros(self.end, bool)
        is_among[self.numbers[among]] = True
        return is_among[self.numbers]

    def firsts(self, ranks: Value) -> Value:
        """The position of the key of least rank among each set of equal ones, in order of rank."""
        firsts = (self.least(ranks)[self.numbers] == ranks).nonzero()[0]
        return firsts[ranks[firsts].argsort()]


def bounds(values: Value) -> tuple[int, int]:
    """The least and the greatest value. `min` and `max` take several times as long on a short array."""
    return values.item(values.argmin()), values.item(values.argmax())


def number(keys: Value) -> Numbering:
    """Numbers some integers, of which there must be at least one."""
    lowest, highest = bounds(keys)
    if highest - lowest < _GAPS_A_KEY * len(keys) + _FREE_GAPS:
        return Numbering(keys - lowest if lowest else keys, highest - lowest + 1)
    order = keys.argsort(kind="stable")  # fastest where the keys come in ascending runs
    in_order, numbers = keys[order], np.zeros(len(keys), INT64)
    numbers[order[1:]] = (in_order[1:] != in_order[:-1]).cumsum()
    return Numbering(numbers, numbers.item(order[-1]) + 1)

"""The built-ins that combine or exchange values across a work-group or a sub-group.

Only the active lanes take part. The non-uniform forms are defined that way, and for the others it
makes a difference only under divergence, which is a fault of its own.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import lru_cache, partial

import numpy as np

from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.values import INT64, DType, Value, first_row, with_rows

_OPERATORS: dict[str, np.ufunc] = {
    "add": np.add,
    "mul": np.multiply,
    "min": np.fmin,
    "max": np.fmax,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
}
_WORD_BITS = 32
_BALLOT_BITS = np.arange(4 * _WORD_BITS)[:, None]  # a ballot is a uint4


class Teams:
    """The lanes of a run, divided into the work-groups or sub-groups that a collective spans."""

    def __init__(self, machine: Machine, in_sub_groups: bool) -> None:
        self.lanes = lanes = machine.lanes
        self.active = machine.mask
        self.width = machine.sample.sub_group_size  # of a whole sub-group
        self.starts = lanes.sub_group_starts if in_sub_groups else lanes.group_starts
        team = lanes.sub_group if in_sub_groups else lanes.group
        # For each lane: its team's first lane and size, and its own id within the team.
        self.first = self.starts[team]
        self.size = (lanes.sub_group_sizes if in_sub_groups else lanes.group_sizes)[team]
        self.id = lanes.index - self.first

    def per_lane(self, value: Value) -> Value:
        """The value with an entry for each lane, even if all lanes agree on it."""
        return np.broadcast_to(value, (*value.shape[:-1], self.lanes.count))

    def pick(self, value: Value, ids: Value) -> Value:
        """What the team-mates with these ids hold. An id outside the team gives the lane's own value."""
        ids = np.where((ids >= 0) & (ids < self.size), ids, self.id)
        return self.per_lane(value)[..., self.first + ids]


def _identity(operation: str, dtype: DType) -> Value:
    """The value that an operation starts from, and so what an exclusive scan gives the first item."""
    if dtype.kind == "b":
        return np.bool_(operation == "and")
    if operation in ("min", "max"):
        low, high = (-np.inf, np.inf) if dtype.kind == "f" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        return dtype.type(high if operation == "min" else low)
    return np.int64({"mul": 1, "and": -1}.get(operation, 0)).astype(dtype)


def _operands(operation: str, teams: Teams, value: Value) -> tuple[np.ufunc, Value, Value]:
    """The operator, its identity, and the operands with that identity in the inactive lanes."""
    if operation.startswith("logical_"):
        operation, value = operation.removeprefix("logical_"), value != 0
    identity = _identity(operation, value.dtype)
    return _OPERATORS[operation], identity, np.where(teams.active, value, identity)


def _reduce(operation: str, teams: Teams, value: Value, cluster: Value = None) -> Value:
    operator, _, operands = _operands(operation, teams, value)
    is_start = teams.id == 0 if cluster is None else teams.id % np.maximum(_integer(cluster), 1) == 0
    totals = operator.reduceat(operands, np.flatnonzero(is_start), axis=-1, dtype=operands.dtype)
    return totals[..., np.cumsum(is_start) - 1]


def _scan(operation: str, is_exclusive: bool, teams: Teams, value: Value) -> Value:
    operator, identity, operands = _operands(operation, teams, value)
    pieces = np.split(operands, teams.starts[1:], axis=-1)
    totals = np.concatenate([operator.accumulate(piece, -1, operands.dtype) for piece in pieces], axis=-1)
    return np.where(teams.id == 0, identity, np.roll(totals, 1, axis=-1)) if is_exclusive else totals


def _integer(value: Value) -> Value:
    return first_row(value).astype(INT64)


def _first_active(teams: Teams) -> Value:
    return _reduce("min", teams, teams.id)


def _broadcast(teams: Teams, value: Value, *local_id: Value) -> Value:
    linear_id = np.int64(0)
    for dimension in reversed(range(len(local_id))):
        linear_id = linear_id * _integer(teams.lanes.local_size[dimension]) + _integer(local_id[dimension])
    return teams.pick(value, linear_id)


def _rotate(teams: Teams, value: Value, delta: Value, cluster: Value = None) -> Value:
    size = teams.width if cluster is None else np.maximum(_integer(cluster), 1)
    return teams.pick(value, teams.id // size * size + (teams.id + _integer(delta)) % size)


def _shuffle_two(teams: Teams, low: Value, high: Value, ids: Value) -> Value:
    """Picks from two sub-groups' worth of values, laid end to end, as Intel's shuffles do."""
    return np.where(ids < teams.width, teams.pick(low, ids), teams.pick(high, ids - teams.width))


def _pack(bits: Value) -> Value:
    """A ballot, from a row for each of its bits."""
    return (bits.astype(INT64) << _BALLOT_BITS % _WORD_BITS).reshape(4, _WORD_BITS, -1).sum(axis=1)


def _bits_below(ballot: Value, end: Value) -> Value:
    """A row for each bit of a ballot; those from `end` on are cleared."""
    words = with_rows(ballot.astype(INT64), 4).repeat(_WORD_BITS, axis=0)
    return (words >> _BALLOT_BITS % _WORD_BITS & 1) * (end > _BALLOT_BITS)


def _ballot(teams: Teams, predicate: Value) -> Value:
    own_bit = (first_row(predicate) != 0).astype(INT64) << teams.id % _WORD_BITS
    return _reduce("or", teams, own_bit * (teams.id // _WORD_BITS == np.arange(4)[:, None]))


def _bit(teams: Teams, ballot: Value, at: Value) -> Value:
    return (_bits_below(ballot, teams.size) * (_integer(at) == _BALLOT_BITS)).sum(axis=0)


def _lane_mask(compare: np.ufunc, teams: Teams) -> Value:
    return _pack(compare(_BALLOT_BITS, teams.id) & (teams.width > _BALLOT_BITS))


Collective = Callable[..., Value]  # of the `Teams` and the call's arguments

# By the name without its prefixes, and the number of arguments.
_COLLECTIVES: dict[tuple[str, int], Collective] = {
    ("all", 1): partial(_reduce, "logical_and"),
    ("any", 1): partial(_reduce, "logical_or"),
    ("all_equal", 1): lambda teams, x: _reduce("min", teams, x) == _reduce("max", teams, x),
    ("elect", 0): lambda teams: teams.id == _first_active(teams),
    **{("broadcast", count): _broadcast for count in (2, 3, 4)},
    ("broadcast_first", 1): lambda teams, x: teams.pick(x, _first_active(teams)),
    ("shuffle", 2): _broadcast,
    ("shuffle_xor", 2): lambda teams, x, mask: teams.pick(x, teams.id ^ _integer(mask)),
    ("shuffle_up", 2): lambda teams, x, delta: teams.pick(x, teams.id - _integer(delta)),
    ("shuffle_down", 2): lambda teams, x, delta: teams.pick(x, teams.id + _integer(delta)),
    ("shuffle_up", 3): lambda teams, x, y, by: _shuffle_two(
        teams, x, y, teams.width + teams.id - _integer(by)
    ),
    ("shuffle_down", 3): lambda teams, x, y, by: _shuffle_two(teams, x, y, teams.id + _integer(by)),
    ("rotate", 2): _rotate,
    ("clustered_rotate", 3): _rotate,
    ("ballot", 1): _ballot,
    ("inverse_ballot", 1): lambda teams, x: _bit(teams, x, teams.id),
    ("ballot_bit_extract", 2): _bit,
    ("ballot_bit_count", 1): lambda teams, x: _bits_below(x, teams.size).sum(axis=0),
    ("ballot_inclusive_scan", 1): lambda teams, x: _bits_below(x, teams.id + 1).sum(axis=0),
    ("ballot_exclusive_scan", 1): lambda teams, x: _bits_below(x, teams.id).sum(axis=0),
    ("ballot_find_lsb", 1): lambda teams, x: _bits_below(x, teams.size).argmax(axis=0),
    ("ballot_find_msb", 1): lambda teams, x: (_bits_below(x, teams.size) * _BALLOT_BITS).max(axis=0),
    ("eq_mask", 0): partial(_lane_mask, np.equal),
    ("ge_mask", 0): partial(_lane_mask, np.greater_equal),
    ("gt_mask", 0): partial(_lane_mask, np.greater),
    ("le_mask", 0): partial(_lane_mask, np.less_equal),
    ("lt_mask", 0): partial(_lane_mask, np.less),
}
for _name in (*_OPERATORS, "logical_and", "logical_or", "logical_xor"):
    _COLLECTIVES[f"reduce_{_name}", 1] = _COLLECTIVES[f"clustered_reduce_{_name}", 2] = partial(
        _reduce, _name
    )
    _COLLECTIVES[f"scan_inclusive_{_name}", 1] = partial(_scan, _name, False)
    _COLLECTIVES[f"scan_exclusive_{_name}", 1] = partial(_scan, _name, True)


@lru_cache(maxsize=1024)
def find_collective(name: str, argument_count: int) -> Collective | None:
    """The function that computes a collective, or None if this built-in is not one that is modelled."""
    match = re.fullmatch("(?:intel_|get_)?(?:sub|work)_group_(?:non_uniform_)?(.*)", name)
    return _COLLECTIVES.get((match[1], argument_count)) if match else None

"""The one table of built-in functions."""

from __future__ import annotations

from enum import Enum, IntEnum, auto
from typing import NamedTuple

LOCAL_FENCE, GLOBAL_FENCE, IMAGE_FENCE = 1, 2, 4


class Scope(IntEnum):
    """The widest set of work-items that agree on a value. A combination takes the `min`."""

    ITEM = 0
    SUB_GROUP = 1
    GROUP = 2
    LAUNCH = 3


class Kind(Enum):
    PURE = auto()  # maths, `min`, `select`, image queries; `sincos` and the like write through a pointer
    CONVERT = auto()  # convert_T
    REINTERPRET = auto()  # as_T
    WORK_ITEM = auto()  # ids and sizes
    BARRIER = auto()  # the flags come first
    FENCE = auto()
    COLLECTIVE = auto()  # reductions, scans, votes, broadcasts, shuffles and ballots
    BLOCK_READ = auto()  # intel_sub_group_block_read*
    BLOCK_WRITE = auto()
    ASYNC_COPY = auto()
    WAIT = auto()  # wait_group_events
    ATOMIC = auto()  # the pointer comes first
    VLOAD = auto()  # (offset, pointer)
    VSTORE = auto()  # (data, offset, pointer)
    IMAGE_READ = auto()
    IMAGE_WRITE = auto()
    OTHER = auto()  # printf, prefetch, pipes, enqueue_kernel


class Builtin(NamedTuple):
    name: str  # as written
    kind: Kind
    # The items that must all reach a call together; None if it may run under divergence.
    converges: Scope | None = None
    # The positions of the arguments that must be equal across those items.
    uniform_arguments: tuple[int, ...] = ()
    # The items that agree on the result whatever the arguments; None if it follows from the arguments.
    result: Scope | None = None
    # For an atomic: add, sub, inc, dec, min, max, and, or, xor, xchg, cmpxchg, load, store or init,
    # whatever the spelling. The 2.0 form, which takes the expected value by pointer, is compare_exchange.
    operation: str = ""

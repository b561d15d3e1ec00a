"""What tracing finds. Importing this does not load NumPy."""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal, NamedTuple, TypeAlias

from clwglint.ir.nodes import BuiltinCall, Call, Expr, Loop, Node, Variable
from clwglint.ir.types import Space
from clwglint.launch import Shape
from clwglint.source import Span


class Fault(StrEnum):
    RACE = "group"  # within a group, with no barrier between
    UNFENCED = "unfenced"  # within a group, across barriers that do not fence this memory
    CROSS_GROUP = "cross-group"
    UNFINISHED_COPY = "copy"  # an access to what an async copy is still reading or writing
    OVERRUN = "overrun"  # an access outside a local variable
    UNSET = "unset"  # a read of local memory that nothing has written


COLLISIONS = (Fault.RACE, Fault.UNFENCED, Fault.CROSS_GROUP, Fault.UNFINISHED_COPY)
BAD_ACCESSES = (Fault.OVERRUN, Fault.UNSET)


class Item(NamedTuple):
    """A work-item."""

    local_id: Shape
    group: Shape


class Scenario(NamedTuple):
    """The launch in which something was seen, and which parts of it matter and were guessed."""

    local_size: Shape
    global_size: Shape | None  # None where it does not matter
    given: tuple[tuple[str, float], ...]  # arguments and their values
    guessed: tuple[tuple[str, float], ...]
    sub_group_size: int | None  # a guess; None where it does not matter
    guessed_data: bool  # it depends on what buffers hold
    certain: bool  # nothing that matters was guessed
    ragged: tuple[tuple[str, float], ...] = ()  # the guesses that were chosen to leave a group partly idle
    sample: object = None  # the `Sample` that was run, from which a reproduction starts


Outcome: TypeAlias = Literal["reported", "refuted", "excused", "unchecked"]


class Verdict(NamedTuple):
    """What became of the suspicion of one fault, at one access or between two."""

    outcome: Outcome
    fault: Fault
    variable: Variable
    space: Space
    accesses: tuple[Expr, ...]
    ground: str  # the name of the excuse, or of the cap
    reason: str  # a sentence for the user
    launch: Scenario | None = None  # the one that refutes it, or that was assumed instead


class WitnessAccess(NamedTuple):
    """One work-item's access."""

    node: Expr
    action: Literal["read", "write", "atomic", "copy from", "copy to"]
    item: Item
    calls: tuple[Call, ...]  # that led to it, outermost first
    counters: tuple[tuple[str, int], ...]  # of the loops around it


class BarrierPlace(NamedTuple):
    """Where a barrier would have to stand to come between two accesses."""

    before: Node  # the statements, side by side or the same, that hold the two accesses
    after: Node
    back_edge: Loop | None  # the second access is in a later iteration of this loop
    is_divergent: bool  # only some work-items may get there


class Race(NamedTuple):
    """Two accesses that conflict. It stands for all those that the same fix cures."""

    fault: Fault
    space: Space
    is_image: bool
    element: str  # such as "tile[3][4]"
    first: WitnessAccess
    second: WitnessAccess
    others: tuple[WitnessAccess, ...]
    scenario: Scenario
    barriers: tuple[BuiltinCall, ...]  # and fences, that stand between the two and do not help
    has_narrow_barrier: bool  # the memory scope of the first of those is less than the group
    place: BarrierPlace
    further_places: tuple[BarrierPlace, ...]  # where code that is written for lock-step needs barriers too
    is_contended: bool  # both items store to the element by the same statement
    lock_step: int | None  # it is safe if this many neighbouring items run in lock-step


class BadAccess(NamedTuple):
    """An access outside a local variable, or to a part of it that nothing has written."""

    variable: Variable
    element: str
    capacity: int | None  # bytes
    is_below: bool  # the index is negative, or was before it wrapped around
    access: WitnessAccess
    others: tuple[WitnessAccess, ...]
    scenario: Scenario


class Divergence(NamedTuple):
    """One item reaches a call that another of its group, or sub-group, does not."""

    present: Item
    absent: Item
    counters: tuple[tuple[str, int], ...]
    scenario: Scenario


class MiscountedWait(NamedTuple):
    """A `wait_group_events` that counts more events than its pointer leads to."""

    call: BuiltinCall
    events: Variable
    wanted: int
    available: int
    scenario: Scenario


class BankConflict(NamedTuple):
    node: Expr
    variable: Variable
    ways: int
    stride: int  # bytes between neighbouring items
    scenario: Scenario


class SizeTrial(NamedTuple):
    local_size: Shape
    problem: str | None  # None: it ran clean. Otherwise a few words, such as "overruns tile"
    span: Span | None = None  # where the problem is


Demand: TypeAlias = Literal["exactly", "at most", "at least", "power of two", "sizes such as"]


class SizeAssumption(NamedTuple):
    """The kernel works only for some group sizes."""

    kind: Demand
    size: Shape  # the bound, whose neighbour was run too; for the last two kinds, one size that works
    span: Span  # the code that ties the kernel to it
    trials: tuple[SizeTrial, ...] = ()
    broken_by: Scenario | None = None  # the known launch, if it is one that does not work
    others: tuple[Span, ...] = ()  # what else goes wrong at that launch


class LostPartial(NamedTuple):
    """A partial result that a tree reduction never adds in, because it halves an odd count."""

    span: Span  # the loop, or the first step
    element: str
    store: WitnessAccess
    partials: int  # the results of that step
    scenario: Scenario


class LocalUse(NamedTuple):
    """How much of a `__local` argument the kernel touches at the launch's local size."""

    bytes: int
    span: Span  # the access that reaches furthest
    guessed: bool  # it may depend on a size or an argument that was not given


@dataclass(kw_only=True, eq=False, repr=False)
class SizeSurvey:
    trials: list[SizeTrial] = field(default_factory=list)
    assumption: SizeAssumption | None = None
    # For each `__local` argument whose use is linear in the group size: bytes per item, and fixed bytes.
    local_growth: dict[Variable, tuple[int, int]] = field(default_factory=dict)


@dataclass(kw_only=True, eq=False, repr=False)
class Trace:
    """All that the runs of one kernel show."""

    verdicts: list[Verdict] = field(default_factory=list)  # one for each suspect, reported or not
    races: list[Race] = field(default_factory=list)
    overruns: list[BadAccess] = field(default_factory=list)
    unset_reads: list[BadAccess] = field(default_factory=list)
    unawaited_copies: list[tuple[BuiltinCall, Scenario]] = field(default_factory=list)
    miscounted_waits: list[MiscountedWait] = field(default_factory=list)
    bank_conflicts: list[BankConflict] = field(default_factory=list)
    divergences: dict[BuiltinCall, Divergence] = field(default_factory=dict)
    converged: set[BuiltinCall] = field(default_factory=set)  # all items reach these alike, nothing guessed
    assumption: SizeAssumption | None = None
    lost_partial: LostPartial | None = None
    local_use: dict[Variable, LocalUse] = field(default_factory=dict)
    unreached: list[Expr] = field(default_factory=list)  # barriers and shared accesses that no run got to
    unfollowed: list[Expr] = field(default_factory=list)  # accesses whose memory is not known
    gave_up: str | None = None  # completes "the kernel ..."
    cut_loops: list[Loop] = field(default_factory=list)  # the base run left these early
    groups_run: int | None = None  # None if every group of the launch was run
    ran: bool = False  # some accesses were checked

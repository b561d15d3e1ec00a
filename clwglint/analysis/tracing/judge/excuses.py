"""Every ground on which a suspect is not reported, but for a clean run. The first row that applies decides.

False alarms come from invented launches, arguments and data, and these are the defences. Each row has a
correct kernel that needs it and a faulty twin, in `tests/analysis/tracing/judge/test_excuses.py`.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple

from clwglint.analysis.tracing.detect.suspects import Doubt
from clwglint.analysis.tracing.facts import BAD_ACCESSES, COLLISIONS, Fault
from clwglint.analysis.tracing.judge import unused_dimensions
from clwglint.analysis.tracing.judge.candidates import Candidate
from clwglint.analysis.tracing.judge.conditions import data, guesses, ordering, unseen


class Excuse(NamedTuple):
    name: str
    # "reported" is for a suspect that follows from a fault which has a finding of its own.
    verdict: Literal["excused", "unchecked", "reported"]
    faults: tuple[Fault, ...]
    applies: Callable[[Candidate], bool]
    reason: str
    # Such a suspect still shows that a guessed launch does not suit the kernel, so the search tries another.
    steers_search: bool = False


_UNSET, _ANY = (Fault.UNSET,), (*COLLISIONS, *BAD_ACCESSES)

# fmt: off
EXCUSES = (
    Excuse("padding", "excused", _UNSET, lambda candidate: candidate.suspect.doubt is Doubt.PARTLY_SET,
           "a part of the value was set, and the rest may be padding or an unused component"),
    Excuse("spare-item", "excused", _UNSET, lambda candidate: candidate.suspect.doubt is Doubt.NEVER_STORED,
           "the item that reads it stores nothing afterwards"),
    Excuse("divergent-barrier", "reported", _UNSET, ordering.follows_a_divergent_barrier,
           "the items that miss a barrier miss their stores as well"),

    # What buffers hold
    Excuse("index-in-range", "excused", BAD_ACCESSES, data.has_loaded_index,
           "the index comes from data, which the host may keep in range"),
    Excuse("own-row", "excused", COLLISIONS, data.updates_own_row,
           "each item updates a row of its own, unless its data is out of range"),
    Excuse("distinct-indices", "excused", COLLISIONS, data.has_two_loaded_indices,
           "both indices come from data, which the host may keep distinct"),
    Excuse("separate-parts", "excused", COLLISIONS, data.has_one_loaded_index,
           "one index comes from data, which the host may keep clear of the other access"),
    Excuse("data-picks-writer", "excused", COLLISIONS, data.data_picks_the_writer,
           "data decides which items store, and it may let only one through"),

    # Guesses that were made to reach code
    Excuse("macros-agree", "excused", COLLISIONS, guesses.needs_macros_that_agree,
           "the index uses several undefined macros, whose real values may keep the items apart"),
    Excuse("contrived-index", "excused", COLLISIONS, guesses.has_contrived_index,
           "the index uses an argument whose value was chosen to reach code or to fit an array"),
    Excuse("forced-branch", "excused", _ANY, guesses.needs_a_forced_branch,
           "it shows only when a branch is forced, which real data and arguments may never do"),

    # Order without a barrier
    Excuse("loaded-before-barrier", "excused", (Fault.UNFENCED,), ordering.was_loaded_before_the_barrier,
           "the value went into local memory before the barrier, so its load is complete"),
    Excuse("wait", "excused", COLLISIONS, ordering.is_ordered_by_waiting,
           "a lock, or a wait for a flag, stands between the accesses"),
    Excuse("optimistic-read", "excused", COLLISIONS, ordering.is_optimistic_read,
           "the plain read only prepares an atomic, which may check it"),
    Excuse("atomic-winner", "excused", COLLISIONS, ordering.is_ordered_by_atomics,
           "an access runs only in the item that wins an exchange or draws the last ticket"),
    Excuse("lock-step", "excused", (Fault.RACE,), ordering.is_safe_as_declared,
           "the items run in lock-step, as the settings declare", steers_search=True),

    # The guessed launch
    Excuse("unused-dimension", "excused", COLLISIONS, unused_dimensions.has_unused_dimension,
           "the store only repeats itself along a dimension, whose size is taken to be one",
           steers_search=True),
    Excuse("unfit-size", "excused", COLLISIONS, guesses.overlaps_at_an_unfit_size,
           "the stores meet at a guessed local size, which does not fit the kernel's arrays either",
           steers_search=True),
    Excuse("all-guessed", "excused", COLLISIONS, guesses.rests_on_a_made_up_build,
           "the build, the launch and the value of a macro that it rests on are all guessed",
           steers_search=True),
    Excuse("overrun-at-guess", "excused", (Fault.OVERRUN,), guesses.overruns_at_a_guess,
           "it rests on guessed arguments, data or groups, and the host may pass ones that fit",
           steers_search=True),
    Excuse("unset-at-guess", "excused", _UNSET, guesses.is_unset_at_a_guess,
           "it rests on guessed sizes, arguments or data, and the real ones may set every element",
           steers_search=True),

    # Code that was not seen
    Excuse("unseen-barrier", "unchecked", COLLISIONS,
           lambda candidate: candidate.suspect.doubt is Doubt.UNSEEN_BARRIER,
           "a statement between them could not be seen into, and it may be a barrier"),
    Excuse("unseen-store", "unchecked", _UNSET, unseen.may_be_set_by_unseen_code,
           "code that could not be seen into may set it"),
    Excuse("skipped-store", "unchecked", _UNSET, unseen.may_be_set_by_a_skipped_pass,
           "a loop that was cut short may set it"),
    Excuse("unseen-index", "unchecked", _ANY, unseen.rests_on_unseen_code,
           "the index, the guard or the value uses a function or type that is not known"),
    Excuse("cut-loop", "unchecked", _ANY, unseen.follows_a_cut_loop,
           "the index uses a variable of a loop that was cut short"),

    # Last, since it takes runs of the whole kernel
    Excuse("unused-value", "excused", _UNSET, lambda candidate: candidate.search.is_harmless(candidate),
           "the kernel stores the same results whatever the unset memory holds", steers_search=True),
    Excuse("unused-so-far", "unchecked", _UNSET, lambda each: each.search.is_harmless_so_far(each),
           "its value reached no result, but a loop was cut short"),
)
# fmt: on


def excuse_for(candidate: Candidate) -> Excuse | None:
    """The first row that applies to a candidate."""
    rows = (row for row in EXCUSES if candidate.fault in row.faults)
    return next((row for row in rows if row.applies(candidate)), None)


def steers_search(candidate: Candidate) -> bool:
    """True unless a row shows that the candidate says nothing about how well its launch suits the kernel."""
    rows = (row for row in EXCUSES if candidate.fault in row.faults and not row.steers_search)
    return not any(row.applies(candidate) for row in rows)

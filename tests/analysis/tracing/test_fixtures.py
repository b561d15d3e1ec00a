"""What must hold for the `*.correct.cl` and `*.faulty.cl` fixtures, beyond their `want` comments."""

from itertools import pairwise

import pytest
from linting import ROOT, brief, header_args, lint

FIXTURES = ROOT / "tests/fixtures"
LAUNCH_OPTIONS = {"--local-size", "--global-size", "--arg", "--local-arg"}
# These are right for some launch, so they are faults only at the one that they name.
NEED_THEIR_LAUNCH = {
    "elements_for_bytes",
    "exchange_then_plain_store",
    "first_group_only",
    "first_items_clear",
    "global_id_as_index",
    "inclusive_chunk",
    "local_id_for_global",
    "offset_by_argument",
    "one_leader_for_each_row",
    "pitch_below_width",
    "radius_too_large",
    "ring_wraps",
    "shift_by_argument",
    "third_dimension_ignored",
    "wrong_row_pitch",
}
# Without their launch these are right for some local size, and a note of assumed-group-size is all they get.
GET_ONLY_A_NOTE_ON_THE_SIZE = {
    "barrier_only_in_loop",
    "butterfly_at_96",
    "byte_index_wraps",
    "clamped_store",
    "doubling_stride",
    "fewer_sub_groups",
    "hundred_items",
    "larger_than_summed",
    "literal_block",
    "ragged_last_group_sum",
    "return_before_wait",
    "smaller_than_written",
    "square_tile",
    "table_one_each",
    "undeclared",
    "vector_halves",
}
RULES_OF_NOTES = {"bank-conflict", "incomplete-analysis", "needless-global-fence"}


def name_of(path):
    return path.name.split(".")[0]


def each(kind):
    paths = sorted(FIXTURES.glob(f"*/*.{kind}.cl"))
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.name}")


def alarms(path, args):
    return [finding for finding in lint(*args, path) if finding["level"] != "note"]


def without_launch(args):
    return [word for before, word in pairwise(["", *args]) if LAUNCH_OPTIONS.isdisjoint((before, word))]


@each("correct")
def test_a_correct_kernel_raises_no_alarm_with_or_without_its_launch(path):
    args = header_args(path.read_text())
    assert list(map(brief, alarms(path, args))) == []
    if without_launch(args) != args:
        assert list(map(brief, alarms(path, without_launch(args)))) == []


@each("faulty")
def test_a_fault_is_found_without_its_launch_unless_it_is_listed(path):
    rule = path.parent.name
    findings = lint(*without_launch(header_args(path.read_text())), path)
    found = {f["rule"] for f in findings if f["level"] != "note" or f["rule"] == rule in RULES_OF_NOTES}
    if name_of(path) in NEED_THEIR_LAUNCH:
        assert not found, "it no longer needs its launch"
    elif name_of(path) in GET_ONLY_A_NOTE_ON_THE_SIZE:
        assert not found, "it now gets more than a note"
        assert "assumed-group-size" in {finding["rule"] for finding in findings}
    else:
        assert rule in found


def test_the_lists_name_only_fixtures():
    faulty = set(map(name_of, FIXTURES.glob("*/*.faulty.cl")))
    assert faulty >= NEED_THEIR_LAUNCH | GET_ONLY_A_NOTE_ON_THE_SIZE


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("local-race/matvec_tile_refill", "at the end of the loop on line 8"),
        ("local-race/work_queue", "at the end of the loop on line 7"),
        ("local-race/double_buffered_scan", "split the statement"),
        ("local-race/continue_past_barrier", "at the start of the loop"),
        ("local-race/compaction_refill", "at the end of the loop"),
        ("local-race/shared_loop_temporary", "private variable"),
        ("local-race/vstore_overlap", "no barrier helps"),
        ("local-race/write_fence", "replace write_mem_fence"),
        ("local-race/guarded_exchange", "a barrier cannot go here"),
        ("local-race/after_early_return", "a barrier cannot go here"),
        ("local-race/unrolled_tail", "run 32 items in lock-step, set `lock-step: 32`"),
        ("local-race/clamped_store", "no barrier helps"),
        ("local-race/carved_scratch", "correct the index"),
        ("local-race/plain_histogram", "use an atomic"),
        ("global-race/running_maximum", "use an atomic"),
        ("global-race/blocks_overlap", "no barrier helps"),
        ("global-race/image_in_place", "CLK_IMAGE_MEM_FENCE"),
        ("cross-group-race/time_steps", "split it at line 8"),
        ("cross-group-race/merged_bins", "use an atomic"),
        ("cross-group-race/leaders_add", "use an atomic"),
        ("cross-group-race/narrow_atomic_scope", "memory_scope_device"),
        ("cross-group-race/grid_of_groups", "make the index differ"),
        ("fence-mismatch/both_spaces", "add CLK_GLOBAL_MEM_FENCE"),
        ("assumed-group-size/hundred_items", "reqd_work_group_size(64, 1, 1)"),
        ("bank-conflict/transposed_tile", "from 32 elements to 33"),
    ],
)
def test_the_help_suits_the_fault(name, advice):
    path = FIXTURES / f"{name}.faulty.cl"
    [finding] = lint("--select", path.parent.name, *header_args(path.read_text()), path)
    assert advice in finding["help"]

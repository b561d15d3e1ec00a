"""What must hold for the `*.correct.cl` and `*.faulty.cl` fixtures, beyond their `want` comments."""

import re

import pytest
from linting import ROOT, brief, header_args, lint

FIXTURES = ROOT / "tests/fixtures"
LAUNCH_OPTIONS = ("--local-size", "--global-size", "--arg", "--local-arg")
PLACED_BARRIER = re.compile(r"add (barrier\(\w+\)) just before line (\d+)(?:;|$)")
# These are right for some launch, so they are faults only at the one that they name.
NEED_THEIR_LAUNCH = {
    "elements_for_bytes",
    "exchange_then_plain_store",
    "first_group_only",
    "first_items_clear",
    "inclusive_chunk",
    "local_id_for_global",
    "narrow_atomic_scope",
    "offset_by_argument",
    "one_leader_for_each_row",
    "pitch_below_width",
    "radius_too_large",
    "ring_wraps",
    "shift_by_argument",
    "third_dimension_ignored",
    "wrong_row_pitch",
}


def each(kind, but=()):
    paths = sorted(path for path in FIXTURES.glob(f"*/*.{kind}.cl") if path.name.split(".")[0] not in but)
    return pytest.mark.parametrize("path", paths, ids=lambda path: f"{path.parent.name}/{path.name}")


def alarms(path, args):
    return [finding for finding in lint(*args, path) if finding["level"] != "note"]


def without_launch(args):
    pairs = zip(args[::2], args[1::2], strict=True)
    return [word for pair in pairs if pair[0] not in LAUNCH_OPTIONS for word in pair]


@each("correct")
def test_a_correct_kernel_raises_no_alarm_with_or_without_its_launch(path):
    args = header_args(path.read_text())
    assert list(map(brief, alarms(path, args) + alarms(path, without_launch(args)))) == []


@each("faulty", but=NEED_THEIR_LAUNCH)
def test_a_fault_is_found_without_its_launch(path):
    rules = f"{path.parent.name},cross-group-race,assumed-group-size"
    assert lint("--select", rules, *without_launch(header_args(path.read_text())), path)


@each("faulty")
def test_a_fault_is_one_finding_and_its_help_is_right(path, tmp_path):
    text = path.read_text()
    args, rule = header_args(text), path.parent.name
    [finding] = [f for f in lint(*args, path) if f["level"] != "note" or f["rule"] == rule]
    assert finding["rule"] == rule
    if rule == "cross-group-race":
        assert "barrier" not in finding["help"]
    if placed := PLACED_BARRIER.match(finding["help"]):
        lines = text.split("\n")
        lines.insert(int(placed[2]) - 1, f"{placed[1]};")
        (mended := tmp_path / path.name).write_text("\n".join(lines))
        assert list(map(brief, alarms(mended, args))) == []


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

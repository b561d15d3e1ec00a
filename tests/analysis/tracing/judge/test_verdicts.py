"""No suspect is dropped in silence: it is reported, or `--show-excused` says what became of it."""

import pytest
from analysis.tracing.twins import LAUNCH, ONE_GROUP, alarms, check_twins, correct, faulty, verdicts

from clwglint.analysis.tracing.judge import verdicts as judge

MISSING_BARRIER = "local int s[64]; s[lid] = gid; out[gid] = s[63 - lid];"


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("global-race", "out[in[0] + gid«¦ / 2»] = gid;"),
        ("global-race", "if (in[0]) out[gid«¦ / 2»] = gid;"),
        (
            "cross-group-race",
            "int x = 0; for (int i = 0; i < 4; i++) x += atomic_add(state, 0); out[«gid¦lid»] = gid + x;",
        ),
        ("global-race", "if (atomic_xchg(&state[gid], 1) == 0) out[gid«¦ / 2»] = gid;"),
        (
            "cross-group-race",
            "intel_sub_group_block_write((global uint *)out«+ gid - get_sub_group_local_id()¦», gid);",
        ),
    ],
)
def test_what_all_items_share_excuses_no_race(rule, text):
    check_twins(rule, text, **LAUNCH)


def test_excused_suspects_do_not_use_up_the_cap():
    distractions = "".join(f"if (in[gid] > 0) state[{k}] = gid;\n" for k in range(200))
    [finding] = alarms(distractions + MISSING_BARRIER, **LAUNCH)
    assert (finding.rule, finding.level) == ("local-race", "error")


def test_a_cap_that_is_hit_is_said(monkeypatch):
    monkeypatch.setattr(judge, "_MOST_CHALLENGED", 0)
    [line] = verdicts(MISSING_BARRIER, **LAUNCH)
    assert "incomplete-analysis" in line
    assert "more suspects than are judged" in line


def test_a_refuted_suspect_names_the_clean_launch():
    lines = verdicts("local int s[64]; s[lid * 64 / n] = gid;", **LAUNCH)
    assert any("refuted" in line and "n = " in line for line in lines)


def test_accesses_that_no_data_happened_to_bring_together_are_excused():
    [line] = verdicts("if (in[gid] < 0) out[abs(in[gid])] = gid;", **ONE_GROUP)
    assert "excused" in line


def test_a_kernel_that_is_not_run_says_which_pitch_it_trusts():
    text = """kernel void twin(global int *out, int pitch) {
        out[get_global_id(0) + get_global_id(1) * «get_global_size(0)¦pitch»] = get_global_id(1);
    }"""
    assert verdicts(correct(text)) == []
    [line] = verdicts(faulty(text))
    assert line.endswith("(wide-pitch)")


def test_an_excused_store_does_not_hide_another_to_the_same_element():
    text = """int seen = out[lid];
    atomic_add(&out[group * 64 + in[gid] % 64], 1);
    barrier(CLK_GLOBAL_MEM_FENCE);
    atomic_inc(&out[gid]);
    state[gid] = seen;"""
    [finding] = alarms(text, **LAUNCH)
    assert finding.rule == "cross-group-race"


def test_each_missing_barrier_is_one_finding():
    text = """local int a[64], b[64];
    a[lid] = b[lid] = gid;
    int x = a[63 - lid] + b[63 - lid];
    SYNC
    a[lid] = x;
    out[gid] = a[63 - lid];"""
    assert [finding.rule for finding in alarms(text, **LAUNCH)] == ["local-race"] * 2


def test_a_read_that_is_only_added_by_an_atomic_is_not_checked_by_it():
    check_twins(
        "global-race", "int x = *state; «atomic_cmpxchg(state, x, 1)¦atomic_add(state, x)»;", **ONE_GROUP
    )


def test_a_stale_read_may_prepare_an_atomic_but_not_a_barrier():
    text = """local int left;
    if (!lid) left = 100;
    SYNC if (left > 0) { atomic_dec(&left); «¦SYNC» }"""
    check_twins("local-race", text, **LAUNCH)


def test_the_winner_of_an_atomic_does_not_wait_for_a_clearing_store():
    text = """«¦if (!gid) *out = 0;»
    int found = in[gid] == 12345;
    if (found) if (!(atomic_or(&state[in[gid + 256]], 1) & 1)) atomic_inc(out);"""
    check_twins("cross-group-race", text, **LAUNCH)


def test_a_loop_may_store_in_some_passes_what_it_reads_in_others():
    text = """local int s[256];
    for (int i = 0; i < 2; i++) {
        int at = in[gid + i * 256], x = 0;
        if (at & 1) x = s[at & 255];
        SYNC «s[at & 255] = x;¦atomic_add(&s[at & 255], x);» SYNC
        out[gid] += x;
    }"""
    check_twins("uninitialized-local", text, **LAUNCH)


def test_steps_that_fences_part_are_one_finding():
    steps = "".join(f"x = s[lid ^ {d}]; s[lid] += x; mem_fence(CLK_LOCAL_MEM_FENCE);\n" for d in (1, 2, 4, 8))
    assert len(alarms("local int s[64]; int x; s[lid] = gid; SYNC " + steps, **LAUNCH)) == 1

"""Faults that show only for some arguments and data, each with the correct kernel beside it."""

import pytest
from analysis.tracing.twins import LAUNCH, alarms, check_twins, verdicts

EXCHANGE = "s[lid] = gid; «SYNC¦» out[gid] = s[63 - lid];"
SUM = "for (int d = 32; d; d /= 2) { SYNC if (lid < d) s[lid] += s[lid + d]; } if (!lid) out[group] = s[0];"


@pytest.mark.parametrize("launch", [LAUNCH, {}], ids=["given", "guessed"])
@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("local-race", "if (*in) return;" + EXCHANGE),
        ("local-race", "if (in[group] == 77) {" + EXCHANGE + "}"),
        (
            "local-race",
            "s[lid] = 0; SYNC if (in[gid] == -1) s[lid] = gid; «SYNC¦» if (in[gid] == -2) out[gid] = s[0];",
        ),
        ("local-race", "s[lid] = 0; «SYNC¦» if (in[gid] < -5) atomic_inc(&s[in[gid + 256] & 63]);"),
        ("local-race", "if (group == 3) {" + EXCHANGE + "}"),
        ("local-race", "for (int i = 0; i < n; i++) if (i == n - 1) {" + EXCHANGE + "}"),
        (
            "local-race",
            """for (int t = 0; t < n; t += m) {
                s[lid] = in[t + lid]; SYNC
                for (int j = 0; j < m; j++) out[gid] += s[j];
                «SYNC¦»
            }""",
        ),
        ("uninitialized-local", "«s[lid] = 0;¦» if (gid < n) s[lid] = in[gid];" + SUM),
        ("uninitialized-local", "«s[lid] = 0;¦» for (int i = lid; i < n; i += 64) s[lid] = in[i];" + SUM),
        (
            "cross-group-race",
            "«¦if (gid == 0) *state = 0;» if (in[gid] * 31 + gid == 12345) out[atomic_inc(state)] = gid;",
        ),
        (
            "cross-group-race",
            "«¦if (gid == 0) *state = 0;» if (in[gid] == 12345 || gid == 0) atomic_inc(state);",
        ),
    ],
)
def test_a_fault_behind_a_guard_is_reached(rule, text, launch):
    check_twins(rule, "local int s[64];" + text, **launch)


def test_a_ragged_size_is_named_as_the_condition():
    [finding] = alarms("local int s[64]; if (gid < n) s[lid] = in[gid];" + SUM)
    assert finding.level == "warning"
    assert finding.message.endswith("unless n is a multiple of the group size")


@pytest.mark.parametrize(
    "body",
    [
        # The size of a tile, which the host fixes.
        "if (lid < n) s[lid] = in[gid];" + SUM,
        # Another argument places the stores, and must agree with the bound.
        "for (int i = lid; i < n; i += 64) s[(i << (m & 16)) & 63] = in[i]; SYNC out[gid] = s[lid];",
        # Another argument tells the last group apart.
        "if (gid < n) s[lid] = in[gid]; if (group != m - 1) {" + SUM + "}",
    ],
)
def test_a_bound_is_not_made_ragged_against_the_kernel(body):
    assert alarms("local int s[64];" + body) == ()


def test_tests_of_a_groups_data_that_exclude_each_other_are_not_forced_together():
    body = "local int s[64]; s[lid] = 0; SYNC if (in[group] == -1) s[lid] = gid;"
    assert alarms(body + "if (in[group] == -2) out[gid] = s[63 - lid];", **LAUNCH) == ()


def test_an_id_that_data_picks_is_not_forced_in_every_item():
    assert alarms("if (lid == in[group] - 1000) out[group] = gid;", **LAUNCH) == ()


def test_an_access_that_no_run_reaches_is_unchecked():
    lines = verdicts("if (gid * gid == n * m + 3) out[0] = out[1] + 1;")
    assert any("no launch that was tried gets here" in line for line in lines)


def test_a_small_slice_is_still_made_in_a_huge_kernel(monkeypatch):
    monkeypatch.setattr("clwglint.analysis.structure.slicing._ROOM", -(10**9))
    text = "local int s[64], pass; s[lid] = 0; SYNC atomic_inc(&s[in[gid] & 63]);"
    check_twins("local-race", text + "if (!lid) pass = 1; «SYNC¦» out[gid] = pass;", **LAUNCH)


def test_a_sum_by_compare_exchange_orders_nothing():
    text = """local int total, best;
    if (!lid) total = best = 0;
    SYNC int seen, found = total; SYNC
    do { seen = found; found = atomic_cmpxchg(&total, seen, seen + in[gid]); } while (found != seen);
    SYNC
    int is_better = total > best; «SYNC¦»
    if (is_better && !lid) best = total;"""
    check_twins("local-race", text, **LAUNCH)

"""Each excuse keeps a correct kernel quiet that nothing else would, and its faulty twin is still reported."""

import re

import pytest
from analysis.tracing.twins import LAUNCH, ONE_GROUP, alarms, check_twins, correct, verdicts
from linting import ROOT

from clwglint.analysis.tracing.judge import excuses

FILLED = "local int s[64]; s[lid] = gid; SYNC "
FENCE = "barrier(CLK_GLOBAL_MEM_FENCE);"
UNSET, OVERRUN = "uninitialized-local", "local-out-of-bounds"

# The excuse, the rule of the faulty twin, the launch, and the kernels.
# fmt: off
TWINS = [
    ("padding", UNSET, ONE_GROUP, """local int4 s[64]; «s[lid].xyz = gid;¦» SYNC
        int4 all = s[63 - lid]; vstore4(all, gid, out);"""),
    ("spare-item", UNSET, ONE_GROUP, """local int s[64]; if (lid < 8) s[lid] = gid; SYNC
        int x = scale(s[lid]); if (lid < «8¦9») out[gid] = x;"""),
    ("divergent-barrier", UNSET, LAUNCH, """local int s[64];
        if (lid < 8) { s[lid] = gid; «SYNC¦» } SYNC out[gid] = s[lid];"""),
    ("index-in-range", OVERRUN, LAUNCH, FILLED + "out[gid] = s[«in[gid]¦lid + 1»];"),
    ("index-in-range", OVERRUN, LAUNCH, FILLED + "out[gid] = s[in[gid] & «255¦127»];"),
    ("index-in-range", UNSET, ONE_GROUP,
     "local int s[256]; «s[lid] = gid;¦» SYNC out[gid] = s[in[gid]];"),
    ("own-row", "global-race", ONE_GROUP, "out[«gid * 10 + ¦»in[gid]]++;"),
    ("distinct-indices", "local-race", LAUNCH,
     FILLED + "s[in[gid] & 63] «= lid¦+= 1»; SYNC out[gid] = s[lid];"),
    ("distinct-indices", "local-race", LAUNCH,
     FILLED + "s[in[gid] & «63¦15»] = lid; SYNC out[gid] = s[lid];"),
    ("distinct-indices", "global-race", ONE_GROUP, "out[in[«gid¦gid / 2»]] = gid;"),
    ("separate-parts", "global-race", ONE_GROUP,
     "«out[in[gid]] = 1;¦atomic_inc(&out[in[gid]]);» out[gid] = 0;"),
    ("separate-parts", "cross-group-race", LAUNCH,
     f"«if (in[gid] > 5) ¦»state[gid] = gid; «¦{FENCE}» out[gid] = state[in[gid]];"),
    ("data-picks-writer", "global-race", LAUNCH, "if (in[«gid¦0»] > 0) *out = gid;"),
    ("macros-agree", "global-race", LAUNCH, "out[«gid * (BYTES / ITEMS / 128)¦gid / 2»] = gid;"),
    ("contrived-index", "global-race", LAUNCH, "if (n == 0) out[«gid * n¦gid / 2»] = gid;"),
    ("forced-branch", "local-race", ONE_GROUP, """local int depth;
        if (lid == 0) depth = 0;
        SYNC if (in[gid] > 5) atomic_inc(&depth);
        SYNC if («depth < 0¦depth < -in[gid]») depth = 0;
        SYNC out[gid] = depth;"""),
    ("loaded-before-barrier", "fence-mismatch", LAUNCH, """local int s[64];
        «s[lid] = out[gid];¦s[lid] = out[gid] = gid;» SYNC out[gid ^ 1] = s[63 - lid];"""),
    ("wait", "cross-group-race", LAUNCH, f"""
        «¦if (lid == 0) while (atomic_add(state, 0) < 4);»
        out[gid] = gid; {FENCE}
        «if (lid == 0) {{ atomic_inc(state); while (atomic_add(state, 0) < 4); }}¦»
        {FENCE} out[256 + gid] = out[255 - gid];"""),
    ("wait", "cross-group-race", LAUNCH, """if (lid == 0) {
        out[group] = gid;
        atomic_xchg(&state[group], 1);
        «if (group) do pause(); while (!atomic_or(&state[group - 1], 0));¦»
        if (group) out[8 + group] = out[group - 1];
    }"""),
    ("optimistic-read", "global-race", ONE_GROUP, """int seen = *state;
        «atomic_cmpxchg(state, seen, seen + gid);¦out[gid] = seen; atomic_inc(state);»"""),
    ("atomic-winner", "cross-group-race", LAUNCH, """if (lid == 0) {
        out[group + 1] = in[gid];
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        if («atomic_inc(state)¦group» == 3) out[0] = out[1] + out[2] + out[3] + out[4];
    }"""),
    ("atomic-winner", "cross-group-race", LAUNCH, """if (lid == 0) {
        out[group] = in[gid];
        atomic_xchg(&state[group], 1);
        if (group && atomic_xchg(&state[group« - 1¦ + 8»], 1)) out[8 + group] = out[group - 1];
        «¦if (!atomic_xchg(&state[16 + group], 1)) out[16] = out[3 - group];»
    }"""),
    ("lock-step", "local-race", LAUNCH, FILLED + "s[lid] = s[lid ^ «1¦32»];"),
    ("unused-dimension", "global-race", {}, """kernel void twin(global int *out, int n) {
        int x = get_global_id(0), y = get_global_id(1);
        if (x > n) out[«x¦x + y»] = x * y;
    }"""),
    ("unfit-size", "cross-group-race", {}, """local int s[«2¦4096»];
        for (int k = 0; k < «LOADS¦2»; k++) s[lid + k * size] = out[gid + k * size] = gid;"""),
    ("unfit-size", "local-race", {}, """local int s[ITEMS];
        uint back = «ITEMS / 8 - 1 - (uint)lid¦lid / 2»;
        s[back] = gid; s[back + ITEMS / 8 + 1] = lid;"""),
    ("all-guessed", "global-race", {}, """
        #ifdef LAST
        kernel void twin(global int *out) {
            int gid = get_global_id(0);
            out[«gid / LAST¦gid / 2»] = gid;
        }
        #endif"""),
    ("overrun-at-guess", OVERRUN, LAUNCH, "local int s[65]; s[lid + «n - 3 * m¦2»] = gid;"),
    ("unset-at-guess", UNSET, LAUNCH,
     "local int s[64]; if (lid < «in[group] % 7¦7») s[lid] = gid; SYNC out[gid] = s[lid];"),
    ("unseen-barrier", "local-race", ONE_GROUP,
     "local int s[64]; s[lid] = gid; «report(gid);¦» out[gid] = s[63 - lid];"),
    ("unseen-store", UNSET, LAUNCH, "local int s[64]; «fill(s);¦» SYNC out[gid] = s[lid];"),
    ("skipped-store", UNSET, LAUNCH, """local int s[8000];
        «if (lid == 0) for (int i = 0; i < 8000; i++) s[i] = i;¦» SYNC out[gid] = s[7999 - lid];"""),
    ("unseen-index", "local-race", LAUNCH,
     "local int s; if («is_leader()¦lid < 2») s = lid; SYNC out[gid] = s;"),
    ("unseen-index", "local-race", LAUNCH,
     "local int s[64]; s[lid] = gid; out[gid] = s[«own_slot()¦scramble(in[gid])» & 63];"),
    ("unseen-index", "local-race", LAUNCH, """local int s[64];
        if (is_chosen(n) > 0) { s[lid] = gid; out[gid] = s[63 - lid]; «¦SYNC» }"""),
    ("unseen-index", "local-race", LAUNCH,
     "local int s; s = «work_group_total¦scaled»(gid); SYNC out[gid] = s;"),
    ("cut-loop", "local-race", LAUNCH, """local int s[64];
        int at = 0;
        for (int i = 0; i < 100000; i++) at += i == 99999 ? lid : 0;
        s[«at¦lid / 2»] = gid; SYNC out[gid] = s[0];"""),
    ("unused-value", UNSET, LAUNCH,
     "local int s[64]; if (lid < 8) s[lid] = gid; out[gid] = «select(0, s[lid], lid < 8)¦s[lid]»;"),
    ("unused-so-far", UNSET, LAUNCH, """local int s[64]; if (lid < 8) s[lid] = gid;
        for (int i = 0; i < 100000; i++) out[gid] += «select(0, s[lid], lid < 8)¦s[lid]»;"""),
]
# fmt: on


def test_every_excuse_has_twins():
    assert {name for name, *_ in TWINS} == {row.name for row in excuses.EXCUSES}


@pytest.mark.parametrize(("name", "rule", "launch", "text"), TWINS, ids=[row[0] for row in TWINS])
def test_an_excuse_is_needed_and_no_wider_than_its_cause(name, rule, launch, text, monkeypatch, tmp_path):
    options = dict(launch)
    if name == "lock-step":
        options["config"] = tmp_path / "settings.yaml"
        options["config"].write_text("lock-step: 32\n")
    check_twins(rule, text, **options)
    [row] = [row for row in excuses.EXCUSES if row.name == name]
    if row.verdict != "reported":
        assert any(row.reason in line for line in verdicts(correct(text), **options))
    monkeypatch.setattr(excuses, "EXCUSES", [other for other in excuses.EXCUSES if other is not row])
    assert alarms(correct(text), **options), "the correct kernel is quiet without the excuse too"


def test_the_manual_lists_every_excuse_in_the_order_of_the_table():
    listed = re.findall(r"^\| `([a-z-]+)` \|", (ROOT / "docs/tracing.md").read_text(), re.MULTILINE)
    names = [row.name for row in excuses.EXCUSES if row.verdict == "excused"]
    assert [name for name in listed if name in names] == names

"""Each defence against false alarms keeps a correct kernel quiet, and still lets its faulty twin be caught.

In the kernels, `«a¦b»` reads `a` in the correct one and `b` in the faulty one.
"""

import json
import os
import re

import pytest
from linting import ROOT, run

from clwglint import lint_string
from clwglint.analysis.tracing.judge import policies

CHOICE = re.compile("«(.*?)¦(.*?)»", re.DOTALL)
KERNEL = """
kernel void twin(global const int *in, global int *out, global int *state, int n, int m) {{
    int lid = get_local_id(0), gid = get_global_id(0), size = get_local_size(0), group = get_group_id(0);
    {}
}}"""
SYNC = "barrier(CLK_LOCAL_MEM_FENCE);"
LAUNCH = {"local_size": 64, "global_size": 256}
RULES = [
    "local-race",
    "global-race",
    "cross-group-race",
    "fence-mismatch",
    "uninitialized-local",
    "local-out-of-bounds",
]


def alarms(body, **options):
    text = body if "kernel void" in body else KERNEL.format(body)
    report = lint_string(text.replace("SYNC", SYNC), select=RULES, **options)
    assert not report.errors
    return report.findings


@pytest.fixture
def twins(monkeypatch):
    """With `without`, also checks that it is this policy which keeps the correct kernel quiet."""

    def check(rule, text, without=None, **options):
        correct, faulty = CHOICE.sub(r"\1", text), CHOICE.sub(r"\2", text)
        assert [finding.message for finding in alarms(correct, **options)] == []
        assert rule in {finding.rule for finding in alarms(faulty, **options)}
        if without:
            if without in policies.EXCUSES:
                monkeypatch.setattr(policies, "EXCUSES", [e for e in policies.EXCUSES if e is not without])
            else:
                monkeypatch.setattr(policies, without.__name__, lambda *_: ())
            assert alarms(correct, **options), f"the kernel is quiet even without {without.__name__}"

    return check


# Excuses


def test_an_unseen_function_may_pick_one_writer(twins):
    body = "local int s; if («is_leader()¦lid < 2») s = lid; SYNC out[gid] = s;"
    twins("local-race", body, policies.rests_on_unseen_code, **LAUNCH)


def test_an_unseen_function_may_set_memory(twins):
    body = "local int s[64]; «fill(s);¦» SYNC out[gid] = s[lid];"
    twins("uninitialized-local", body, policies.may_have_been_set_unseen, **LAUNCH)


def test_a_loop_that_was_cut_short_may_set_memory(twins):
    body = """local int s[8000];
    «if (lid == 0) for (int i = 0; i < 8000; i++) s[i] = i;¦»
    SYNC out[gid] = s[7999 - lid];"""
    twins("uninitialized-local", body, policies.may_have_been_set_unseen, **LAUNCH)


def test_loaded_indices_are_distinct_unless_they_are_counted(twins):
    body = "local int s[64]; s[lid] = 0; SYNC s[in[gid] & 63] «= lid¦+= 1»; SYNC out[gid] = s[lid];"
    twins("local-race", body, policies.is_made_by_data, **LAUNCH)


def test_loaded_indices_are_in_range(twins):
    body = "local int s[64]; s[lid] = gid; SYNC out[gid] = s[«in[gid]¦lid + 1»];"
    twins("local-out-of-bounds", body, policies.is_made_by_data, **LAUNCH)


def test_select_may_drop_an_unset_value(twins):
    body = "local int s[64]; if (lid < 8) s[lid] = gid; out[gid] = «select(0, s[lid], lid < 8)¦s[lid]»;"
    twins("uninitialized-local", body, policies.may_be_discarded, **LAUNCH)


def test_counts_stay_in_a_row_that_the_id_picks(twins):
    body = "out[«gid * 10 + ¦»in[gid]]++;"
    twins("global-race", body, policies.is_made_by_data, local_size=64, global_size=64)


def test_a_gather_is_meant_to_meet_the_stores_before_a_global_barrier(twins):
    body = "state[gid] = gid; «¦barrier(CLK_GLOBAL_MEM_FENCE);» out[gid] = state[in[gid]];"
    twins("cross-group-race", body, **LAUNCH)


def test_undefined_macros_agree_with_each_other(twins):
    body = "out[«gid * (BYTES / ITEMS / 128)¦gid / 2»] = gid;"
    twins("global-race", body, policies.needs_macros_that_agree, **LAUNCH)


def test_a_forced_path_is_trusted_only_for_a_missing_barrier(twins):
    body = """local int s[64];
    if (n == 0) { s[lid] = gid; «SYNC¦» out[gid * n] = s[63 - lid]; }"""
    twins("local-race", body, policies.comes_of_a_forced_path, **LAUNCH)


def test_a_counter_is_not_trusted_after_its_loop_was_cut(twins):
    body = """local int s[64];
    int at = 0;
    for (int i = 0; i < 100000; i++) at += i == 99999 ? lid : 0;
    s[«at¦lid / 2»] = gid; SYNC out[gid] = s[0];"""
    twins("local-race", body, policies.follows_a_cut_loop, **LAUNCH)


def test_a_value_in_local_memory_was_loaded_before_the_barrier(twins):
    body = """local int s[64];
    «s[lid] = out[gid];¦s[lid] = out[gid] = gid;» SYNC out[gid ^ 1] = s[63 - lid];"""
    twins("fence-mismatch", body, policies.was_loaded_before_the_barrier, **LAUNCH)


def test_a_home_made_grid_barrier_is_left_to_spin_wait(twins):
    body = """out[gid] = gid;
    barrier(CLK_GLOBAL_MEM_FENCE);
    «if (lid == 0) { atomic_inc(state); while (atomic_add(state, 0) < 4); }¦»
    barrier(CLK_GLOBAL_MEM_FENCE);
    out[256 + gid] = out[255 - gid];"""
    twins("cross-group-race", body, policies.is_ordered_by_waiting, **LAUNCH)


def test_data_may_pick_one_writer(twins):
    body = "if («in[gid] > 0¦gid > 0») *out = gid;"
    twins("global-race", body, policies.data_picks_the_writer, **LAUNCH)


def test_a_plain_read_may_prepare_an_atomic(twins):
    body = """int seen = *state;
    «atomic_cmpxchg(state, seen, seen + gid);¦out[gid] = seen; atomic_inc(state);»"""
    twins("global-race", body, policies.is_optimistic_read, local_size=64, global_size=64)


def test_the_last_ticket_orders_groups(twins):
    body = """if (lid == 0) {
        out[group + 1] = in[gid];
        mem_fence(CLK_GLOBAL_MEM_FENCE);
        if («atomic_inc(state)¦group» == 3) out[0] = out[1] + out[2] + out[3] + out[4];
    }"""
    twins("cross-group-race", body, policies.is_ordered_by_atomics, **LAUNCH)


def test_a_mask_says_that_loaded_indices_may_be_anything(twins):
    body = "local int s[64]; s[lid] = gid; SYNC out[gid] = s[in[gid] & «63¦127»];"
    twins("local-out-of-bounds", body, **LAUNCH)


def test_an_unset_read_at_a_guessed_size_must_show_at_any_size(twins):
    body = "local int s[257]; s[lid + 1] = gid; SYNC out[gid] = s[«size - lid¦lid»];"
    twins("uninitialized-local", body)


def test_an_overrun_at_a_guessed_argument_blames_the_guess(twins):
    body = "local int s[65]; s[lid + «n - 3 * m¦2»] = gid;"
    twins("local-out-of-bounds", body, policies.misfit_is_a_wrong_guess, **LAUNCH)


# Dimensions that are probably not used


def test_a_dimension_that_a_store_ignores_has_size_one(twins):
    text = """kernel void twin(global int *out) {
        int x = get_global_id(0), y = get_global_id(1);
        out[«x¦x + y»] = x * y;
    }"""
    twins("global-race", text, policies.flattened)


def test_one_result_means_one_group_unless_it_is_added_up(twins):
    twins("cross-group-race", "if (lid == 0) out[0] «=¦+=» in[gid];", policies.flattened)


def test_a_given_launch_is_never_flattened():
    [finding] = alarms("if (lid == 0) out[0] = gid;", **LAUNCH)
    assert (finding.rule, finding.level) == ("cross-group-race", "error")


def test_a_kernel_without_local_ids_may_be_meant_for_groups_of_one(twins):
    text = """kernel void twin(global const int *in, global int *out) {
        local int sum;
        sum = 0;
        for (int i = 0; i < 8; i++) sum += in[get_group_id(0) * 8 + i«¦ + get_local_id(0)»];
        out[get_global_id(0)] = sum;
    }"""
    twins("local-race", text, policies.flattened)


# Challenges


def test_a_global_race_must_survive_unrelated_strides(twins):
    body = "out[«lid + group * (n / 256)¦lid / 2 + n»] = gid;"
    twins("global-race", body, policies._with_unrelated_strides, **LAUNCH)


def test_a_race_must_survive_other_shapes(twins):
    body = "local int s[256]; s[lid] = gid; if (n == 7) out[gid] = s[«lid & 63¦lid ^ 1»];"
    twins("local-race", body, policies._with_other_shapes)


def test_a_race_must_survive_other_sub_group_sizes(twins):
    body = """local int s[128];
    s[get_sub_group_id() * 16 + get_sub_group_local_id()«¦ / 2»] = gid;"""
    twins("local-race", body, policies._with_other_sub_groups, **LAUNCH)


def test_a_kernel_that_never_counts_sub_groups_has_one(twins):
    body = "out[group] = sub_group_reduce_add(in[gid])«¦ + lid»;"
    twins("global-race", body, policies._with_other_sub_groups, **LAUNCH)


def test_arguments_are_tied_to_the_group_size(twins):
    body = "local int s[64]; s[«lid / n¦lid / 2»] = gid;"
    twins("local-race", body, policies.with_arguments_tied_to_the_size, **LAUNCH)


def test_a_bound_may_be_one_below_the_group_size(twins):
    body = "local int s[64]; if (lid < «n¦size») s[lid + 1] = gid;"
    twins("local-out-of-bounds", body, **LAUNCH)


def test_one_round_does_not_refute_a_race_across_the_back_edge(twins):
    body = """local int s[64];
    for (int i = 0; i < n; i++) { s[lid] = in[gid + i]; SYNC out[gid] += s[63 - lid]; «SYNC¦» }"""
    twins("local-race", body, **LAUNCH)


def test_idle_witnesses_do_not_refute_a_race(twins):
    body = "local int s[64]; s[lid] = gid; «SYNC¦» if (lid < n) out[gid] = s[lid & 62 | lid >> 5];"
    twins("local-race", body, **LAUNCH)


# Which launches are tried


def launch_of(body, **options):
    [finding] = alarms(body, **options)
    return finding.level, dict(finding.evidence)


def test_the_shape_comes_from_the_user_the_attribute_or_the_arrays():
    body = "local int s[128]; s[lid] = gid; out[gid] = s[127 - lid];"
    required = KERNEL.format(body).replace(
        "kernel", "__attribute__((reqd_work_group_size(128, 1, 1))) kernel"
    )
    for level, evidence in (launch_of(body, local_size=128), launch_of(required)):
        assert level == "error"
        assert evidence["launch"].startswith("local size 128")
    assert launch_of(body) == ("warning", {"guessed": "local size 128"})


def test_shapes_that_do_not_fit_give_way_to_one_that_does(twins):
    body = """local int s[1024];
    s[lid] = gid; «SYNC¦»
    if (lid < 128) out[gid] = s[lid + 128];"""
    twins("local-race", body)


def test_a_kernel_that_counts_sub_groups_gets_two(twins):
    body = """local int s[32];
    if (get_sub_group_local_id() == 0) s[get_sub_group_id()] = gid;
    «barrier¦sub_group_barrier»(CLK_LOCAL_MEM_FENCE);
    out[gid] = s[0];"""
    twins("local-race", body)


def test_a_degenerate_argument_shows_no_unset_read(twins):
    body = "local int s[64]; «for (int i = lid; i < n; i += size) s[i & 63] = i;¦» SYNC out[gid] = s[0];"
    twins("uninitialized-local", body, **LAUNCH)


def test_a_given_argument_is_believed_however_degenerate():
    body = "local int s[64]; if (lid < n) s[lid] = gid; SYNC out[gid] = s[0];"
    [finding] = alarms(body, args={"n": 0}, **LAUNCH)
    assert (finding.rule, finding.level) == ("uninitialized-local", "error")


# Lock-step


def unrolled(first_stride):
    steps = "".join(f"s[lid] += s[lid + {first_stride >> k}];\n" for k in range(first_stride.bit_length()))
    return f"volatile local int s[256]; s[lid] = gid; SYNC if (lid < {first_stride}) {{ {steps} }}"


@pytest.mark.parametrize(
    ("first_stride", "declared", "levels"),
    [
        (32, None, ["warning"]),
        (32, 16, ["warning"]),
        (32, 32, []),
        (32, 64, []),
        (64, 32, ["warning"]),
        (64, 64, []),
        (128, 64, ["error"]),
    ],
)
def test_the_lock_step_setting_covers_its_width_only(first_stride, declared, levels, tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text(f"lock-step: {declared}\n" if declared else "{}\n")
    findings = alarms(unrolled(first_stride), local_size=256, config=config)
    assert [finding.level for finding in findings] == levels
    assert all(
        (f"{first_stride} items run in lock-step" in f.message) == (f.level == "warning") for f in findings
    )


@pytest.mark.parametrize("store", ["s[0] = lid;", "s[0] += lid;"])
def test_lock_step_does_not_order_one_store(store, tmp_path):
    config = tmp_path / "settings.yaml"
    config.write_text("lock-step: 32\n")
    [finding] = alarms(f"volatile local int s[1]; s[0] = 0; SYNC {store}", local_size=32, config=config)
    assert (finding.rule, finding.level) == ("local-race", "error")


def test_results_repeat_in_another_process_and_order():
    files = sorted((ROOT / "tests/fixtures").glob("*-race/*.faulty.cl"))[::3]

    def findings(seed, paths):
        environment = os.environ | {"PYTHONHASHSEED": seed}
        done = run("--no-cache", "--jobs=1", "--format=json", *paths, env=environment)
        return sorted(json.loads(done.stdout)["findings"], key=json.dumps)

    first = findings("1", files)
    assert len(first) > len(files) / 2
    assert first == findings("2", files[::-1])

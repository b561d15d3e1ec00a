"""Which launches are tried, and which clean runs may refute a suspect."""

import json
import os

import pytest
from analysis.tracing.twins import KERNEL, LAUNCH, alarms, check_twins, correct
from linting import ROOT, run

from clwglint.analysis.tracing.judge import challenges


@pytest.fixture
def twins(monkeypatch):
    """With `without`, also checks that it is this challenge which keeps the correct kernel quiet."""

    def check(rule, text, without=None, **options):
        check_twins(rule, text, **options)
        if without:
            monkeypatch.setattr(challenges, without.__name__, lambda *_: ())
            assert alarms(correct(text), **options), f"the kernel is quiet even without {without.__name__}"

    return check


def test_a_mask_says_that_loaded_indices_may_be_anything(twins):
    body = "local int s[64]; s[lid] = gid; SYNC out[gid] = s[in[gid] & «63¦127»];"
    twins("local-out-of-bounds", body, **LAUNCH)


def test_an_unset_read_at_a_guessed_size_must_show_at_any_size(twins):
    body = "local int s[257]; s[lid + 1] = gid; SYNC out[gid] = s[«size - lid¦lid»];"
    twins("uninitialized-local", body)


# Dimensions that are probably not used


def test_one_result_means_one_group_unless_it_is_added_up(twins):
    twins("cross-group-race", "if (lid == 0) out[0] «=¦+=» in[gid];")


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
    twins("local-race", text)


# Challenges


def test_a_global_race_must_survive_unrelated_strides(twins):
    body = "out[«lid + group * (n / 256)¦lid / 2 + n»] = gid;"
    twins("global-race", body, challenges._with_unrelated_strides, **LAUNCH)


def test_a_race_must_survive_other_shapes(twins):
    body = "local int s[256], t[256]; s[lid] = gid; if (gid > n) t[«lid & 63¦lid / 2»] = gid;"
    twins("local-race", body, challenges._with_other_shapes)


def test_a_race_must_survive_other_sub_group_sizes(twins):
    body = """local int s[128];
    s[get_sub_group_id() * 16 + get_sub_group_local_id()«¦ / 2»] = gid;"""
    twins("local-race", body, challenges._with_other_sub_groups, **LAUNCH)


def test_a_kernel_that_never_counts_sub_groups_has_one(twins):
    body = "out[group] = sub_group_reduce_add(in[gid])«¦ + lid»;"
    twins("global-race", body, challenges._with_other_sub_groups, **LAUNCH)


def test_arguments_are_tied_to_the_group_size(twins):
    body = "local int s[64]; s[«lid * 64 / n¦lid / 2»] = gid;"
    twins("local-race", body, challenges._with_arguments_tied_to_the_size, **LAUNCH)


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


def test_a_shift_of_zero_refutes_nothing(twins):
    body = "local int s[64]; s[lid] = gid; «SYNC¦» out[gid] = s[(lid + n) % 64];"
    twins("local-race", body, **LAUNCH)


def test_a_group_whose_reads_miss_the_stores_refutes_nothing(twins):
    body = "local int s[64]; s[lid] = gid; «SYNC¦» if (in[group] == 5) out[gid] = s[63 - lid];"
    twins("local-race", body)


def test_stores_that_meet_at_every_size_are_not_blamed_on_the_size(twins):
    text = """kernel void twin(global int *out) {
        local int part[192];
        int row = get_local_id(1), lane = get_local_id(0);
        if (row == 1) part[lane] = row;
        if (row == 2) part[64 + lane] = row;
        if (row == 3) part[«128¦64» + lane] = row;
        SYNC if (row == 0) out[get_global_id(0)] = part[lane] + part[64 + lane] + part[128 + lane];
    }"""
    twins("local-race", text)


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

"""Correct kernels, in the styles of shipped code, that a wrong guess of the launch would flag."""

import pytest

from clwglint import lint_string

CORRECT = {
    "four rows of items fill sixteen": """
        kernel void k(global const float *in, global float *out) {
            local float tile[16][17];
            int x = get_local_id(0), y = get_local_id(1);
            for (int quarter = 0; quarter < 4; quarter++)
                tile[x][y + 4 * quarter] = in[quarter * 64 + y * 16 + x];
            tile[x][y] = in[x + 300 + y];
            barrier(CLK_LOCAL_MEM_FENCE);
            out[y * 16 + x] = tile[y][x] + tile[15][15];
        }""",
    "one item for each group, as on a CPU": """
        kernel void k(global const float *in, global float *out) {
            local float sums[8];
            for (int i = 0; i < 8; i++) sums[i] = 0;
            for (int i = 0; i < 64; i++) sums[i % 8] += in[get_group_id(0) * 64 + i];
            out[get_global_id(0)] = sums[0] + sums[7];
        }""",
    "undefined tile sizes that depend on each other": """
        kernel void k(global float *out, int pitch) {
            int row = get_group_id(0) * BLOCK + get_local_id(0);
            for (int step = 0; step < STEPS; step++)
                out[(row + step * THREADS) * pitch] = row;
        }""",
    "a row length that leaves room for the halo": """
        kernel void k(global const int *in, global int *out, int row, int halo, local int *tile) {
            int x = get_local_id(0), y = get_local_id(1), at = get_global_id(1) * 4096 + get_global_id(0);
            tile[y * row + halo + x] = in[at];
            if (x < halo) tile[y * row + x] = in[at - halo];
            barrier(CLK_LOCAL_MEM_FENCE);
            int sum = 0;
            for (int d = 0; d <= halo; d++) sum += tile[y * row + x + d];
            out[at] = sum;
        }""",
    "two halves whose length is an argument": """
        kernel void k(global int *data, int n, local int *halves) {
            int lid = get_local_id(0), from = 0;
            halves[lid] = data[lid];
            for (int d = 1; d < n; d *= 2, from = 1 - from) {
                barrier(CLK_LOCAL_MEM_FENCE);
                int left = lid >= d ? halves[from * n + lid - d] : 0;
                halves[(1 - from) * n + lid] = halves[from * n + lid] + left;
            }
            data[lid] = halves[from * n + lid];
        }""",
    "a last pass whose one group copies out its result": """
        kernel void k(global const float *in, global float *result, local float *s) {
            s[get_local_id(0)] = in[get_global_id(0)];
            barrier(CLK_LOCAL_MEM_FENCE);
            event_t done = async_work_group_copy(result, s, 4, 0);
            wait_group_events(1, &done);
        }""",
    "a group that is one wavefront of 64": """
        kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(global float *data) {
            local float s[64];
            local float *mine = s + get_sub_group_id() * 64;
            mine[get_sub_group_local_id()] = data[get_global_id(0)];
            sub_group_barrier(CLK_LOCAL_MEM_FENCE);
            data[get_global_id(0)] = mine[get_sub_group_local_id() ^ 1];
        }""",
}
KNOCK_ONS = {
    "barrier-divergence": """
        kernel void k(global int *data) {
            local int s[64];
            int lid = get_local_id(0), gid = get_global_id(0);
            if (lid % 2 == 0) { s[lid] = 1; barrier(CLK_LOCAL_MEM_FENCE); data[gid] = s[63 - lid]; }
        }""",
    "invalid-declaration": """
        kernel void k(global int *data) { local int first = 0; data[get_global_id(0)] = first; }""",
    "spin-wait": """
        kernel void k(global int *carry, volatile global int *ready, global int *out) {
            int group = get_group_id(0);
            if (get_local_id(0) == 0) {
                carry[group] = group;
                atomic_xchg(&ready[group], 1);
                if (group == 0) return;
                while (atomic_add(&ready[group - 1], 0) == 0);
                out[group] = carry[group - 1];
            }
        }""",
}


def alarms(text, **options):
    report = lint_string(text, build_options="-cl-std=CL2.0", **options)
    assert not report.errors
    return [finding for finding in report.findings if finding.level != "note"]


@pytest.mark.parametrize("name", CORRECT)
def test_a_correct_kernel_is_quiet_with_no_launch_given(name):
    assert [finding.message for finding in alarms(CORRECT[name])] == []


@pytest.mark.parametrize("rule", KNOCK_ONS)
def test_what_follows_from_a_fault_is_not_reported_beside_it(rule):
    assert [finding.rule for finding in alarms(KNOCK_ONS[rule], local_size=64, global_size=128)] == [rule]


@pytest.mark.parametrize(("sync", "rules"), [("barrier(CLK_LOCAL_MEM_FENCE);", []), ("", ["local-race"])])
def test_the_fields_of_an_argument_of_undefined_type_are_guessed(sync, rules):
    text = f"""
        kernel void k(global int *data, Layout info) {{
            local int s[64];
            int lid = get_local_id(0), gid = get_global_id(0);
            s[lid] = data[info.offset + gid];
            {sync}
            if (gid < info.dims[0]) data[info.offset + gid] = s[63 - lid];
        }}"""
    assert [finding.rule for finding in alarms(text)] == rules

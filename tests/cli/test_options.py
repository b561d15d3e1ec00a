"""Options that describe a launch or a target reach the analyses."""

import pytest
from linting import lint

FIELD = """
typedef struct { int count; struct { int width; } size; } Shape;
kernel void k(global int *out, Shape shape) {
    if (get_global_id(0) >= shape.size.width) return;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 1;
}"""
FOUR_SUB_GROUPS = """
kernel __attribute__((reqd_work_group_size(256, 1, 1))) void k(global int *out) {
    local int sums[4];
    const int sum = sub_group_reduce_add(out[get_global_id(0)]);
    if (get_sub_group_local_id() == 0) sums[get_sub_group_id()] = sum;
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = sums[0];
}"""


def alarms(folder, text, options):
    (folder / "k.cl").write_text(text)
    found = lint("k.cl", *options.split(), cwd=folder)
    return [f"{finding['level']}[{finding['rule']}]" for finding in found if finding["level"] != "note"]


@pytest.mark.parametrize(
    ("argument", "expected"),
    [
        ("shape.size.width=256", []),
        ("shape.size.width=250", ["error[barrier-divergence]"]),
        ("shape.count=256", ["warning[barrier-divergence]"]),
    ],
)
def test_arg_sets_a_field_of_a_struct(tmp_path, argument, expected):
    assert alarms(tmp_path, FIELD, f"--local-size 64 --global-size 256 --arg {argument}") == expected


@pytest.mark.parametrize(("width", "overruns"), [(64, False), (32, True)])
def test_a_target_sets_the_width_of_a_sub_group(tmp_path, width, overruns):
    (tmp_path / "gpu.yaml").write_text(f"version: 1\nsub_group_sizes: [{width}]\n")
    found = alarms(tmp_path, FOUR_SUB_GROUPS, "--std CL2.0 --device gpu.yaml")
    assert any("local-out-of-bounds" in alarm for alarm in found) == overruns

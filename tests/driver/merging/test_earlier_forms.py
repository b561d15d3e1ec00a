"""A suppression or an old baseline entry for a fault that is now reported elsewhere, or by another rule."""

import json

from linting import invoke
from projects import places, write

STORE, LOAD = "tile[lid] = lid;", "out[get_global_id(0)] = tile[63 - lid];"
RACY = f"""\
__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(__global int *out)
{{
    __local int tile[64];
    const int lid = get_local_id(0);
    {STORE}
    {LOAD}
}}
"""
ARGS = ("a.cl", "--select", "local-race,unused-suppression", "--format", "concise")


def test_a_suppression_serves_at_either_access_and_nowhere_else(tmp_path):
    def suppressed_at(code):
        text = RACY.replace(code, f"{code} // clwglint: ignore[local-race]")
        return places(invoke(*ARGS, cwd=write(tmp_path, {"a.cl": text})))

    assert suppressed_at(STORE) == suppressed_at(LOAD) == []
    assert len(suppressed_at("tile[64];")) == 2


def test_an_entry_of_the_first_release_serves_at_either_access_and_nowhere_else(tmp_path):
    def exit_code(code):
        entry = {"path": "a.cl", "function": "k", "rule": "local-race", "level": "error", "cause": ""}
        baseline = json.dumps({"version": 1, "findings": [{**entry, "code": code}]})
        write(tmp_path, {"a.cl": RACY, "base.json": baseline})
        return invoke(*ARGS, "--baseline", "base.json", cwd=tmp_path).exit_code

    assert [exit_code(code) for code in (STORE, LOAD, "__local int tile[64];")] == [0, 0, 1]


def test_what_accepted_an_overrun_under_its_old_rule_still_does(tmp_path):
    store = "out[get_global_id(0) + 1] = 0;"
    kernel = f"__kernel void k(__global int *out)\n{{\n    {store}\n}}\n"
    settings = "kernels:\n  k:\n    global-size: 64\n    buffer-sizes: {out: 256}\n"
    entry = {"path": "a.cl", "function": "k", "rule": "unguarded-global-id", "level": "warning", "cause": ""}
    baseline = json.dumps({"version": 1, "findings": [{**entry, "code": store}]})
    write(tmp_path, {"a.cl": kernel, ".clwglint.yaml": settings, "base.json": baseline})
    assert "global-out-of-bounds" in invoke("a.cl", cwd=tmp_path).stdout
    assert invoke("a.cl", "--baseline", "base.json", cwd=tmp_path).exit_code == 0
    write(tmp_path, {"a.cl": kernel.replace(store, f"{store} // clwglint: ignore[unguarded-global-id]")})
    assert invoke("a.cl", cwd=tmp_path).exit_code == 0

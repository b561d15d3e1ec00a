"""A suppression or an old baseline entry that stands at the other access of a race."""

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

"""Findings inside an excluded header."""

import pytest
from linting import lint
from projects import write

HEADER = """
void sync(void) { barrier(CLK_LOCAL_MEM_FENCE); }
void sync_if(int c) { if (c) barrier(CLK_LOCAL_MEM_FENCE); }
void put(local int *t, int i) { t[i] = i; }
int get(local int *t, int i) { return t[i]; }
void diverge(void) { if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE); }
int race(local int *t) { t[get_local_id(0)] = 1; return t[63 - get_local_id(0)]; }
"""


@pytest.mark.parametrize(
    ("body", "rules"),
    [
        ("if (i < 32) sync();", ["barrier-divergence"]),
        ("sync_if(i & 1);", ["barrier-divergence"]),
        ("put(t, i); out[get_global_id(0)] = get(t, 63 - i);", ["local-race"]),
        ("diverge();", []),
        ("out[get_global_id(0)] = race(t);", []),
    ],
)
def test_only_what_the_kernel_causes_is_reported(tmp_path, body, rules):
    start = "kernel void k(global int *out) { local int t[64]; int i = get_local_id(0);"
    files = {"v.h": HEADER, "a.cl": f'#include "v.h"\n{start} {body} }}', ".clwglint.yaml": "exclude: v.h"}
    assert [finding["rule"] for finding in lint("--local-size=64", cwd=write(tmp_path, files))] == rules

"""A kernel that is as it was is not traced again, and its findings are those of a fresh check."""

from collections import Counter

import pytest
from linting import ROOT, header_args, lint

from clwglint.analysis.reuse import reusing_results
from clwglint.analysis.tracing import conclusions

SHIFT = """kernel void NAME(global int *out, int n)
{
    local int tile[64];
    int lid = get_local_id(0);
    tile[lid] = out[lid];
    out[lid] = tile[(lid + STEP) % 64];
}
"""
RACY = SHIFT.replace("NAME", "racy").replace("STEP", "1")
EXAMPLES = sorted((ROOT / "examples" / "kernels").glob("*.cl"))


@pytest.fixture
def traced(monkeypatch):
    """How often each kernel has been traced."""
    counts, conclude = Counter(), conclusions.conclude

    def counting(kernel, uniformity):
        counts[kernel.function.name] += 1
        return conclude(kernel, uniformity)

    monkeypatch.setattr(conclusions, "conclude", counting)
    return counts


def check(folder, text, *args):
    (folder / "k.cl").write_text(text)
    return lint("k.cl", "--show-excused", *args, cwd=folder)


def test_builds_trace_only_the_kernels_that_they_change(tmp_path, traced):
    (tmp_path / ".clwglint.yaml").write_text("version: 1\nbuilds: [-DSTEP=0, -DSTEP=64, -DSTEP=128]\n")
    steady = SHIFT.replace("NAME", "steady").replace("STEP", "0")
    check(tmp_path, steady + SHIFT.replace("NAME", "varying"), "--local-size=64", "--select=local-race")
    assert traced == {"steady": 1, "varying": 3}


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_a_kernel_that_moved_has_the_findings_of_a_fresh_check(tmp_path, traced, path):
    text = path.read_text()
    moved, args = f"// a new\n// heading\n{text}", header_args(text)
    expected = check(tmp_path, moved, *args)
    with reusing_results():
        check(tmp_path, text, *args)
        traced.clear()
        assert check(tmp_path, moved, *args) == expected
    assert not traced


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (RACY.replace("+ 1", "+ 0"), RACY),
        *(
            (definition.format(0) + SHIFT, definition.format(1) + SHIFT)
            for definition in (
                "#define STEP {}\n",
                "constant int STEP = {};\n",
                "int step_of(void) {{ return {}; }}\n#define STEP step_of()\n",
                "typedef struct {{ char a[64 + {}]; }} T;\n#define STEP sizeof(T)\n",
            )
        ),
    ],
)
def test_a_change_in_what_a_kernel_uses_is_seen(tmp_path, before, after):
    with reusing_results():
        assert not check(tmp_path, before, "--local-size=64", "--select=local-race")
        (finding,) = check(tmp_path, after, "--local-size=64", "--select=local-race")
    assert finding["level"] == "error"


@pytest.mark.parametrize("harmless", ["--arg=n=0", "--local-size=1", "--config=warps.yaml"])
def test_a_change_of_launch_is_seen(tmp_path, harmless):
    (tmp_path / "warps.yaml").write_text("version: 1\nlock-step: 64\n")
    text = SHIFT.replace("STEP", "n").replace("local int", "volatile local int")
    args = ["--select=local-race", "--local-size=64", "--arg=n=1"]
    with reusing_results():
        assert all(finding["level"] == "note" for finding in check(tmp_path, text, *args, harmless))
        assert [finding["level"] for finding in check(tmp_path, text, *args)] == ["warning"]

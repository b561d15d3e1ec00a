"""`--write-baseline` and `--baseline`."""

import json

import pytest
from linting import invoke, run
from projects import FAULTY, ONE_RULE, places, write

GUARDED = "    if (get_local_id(0) == 0)\n        barrier(CLK_LOCAL_MEM_FENCE);\n"


@pytest.fixture
def project(tmp_path):
    write(tmp_path, {"src/a.cl": FAULTY})
    assert invoke(".", "--write-baseline", "base.json", *ONE_RULE, cwd=tmp_path).exit_code == 0
    return tmp_path


def new_findings(project, text):
    write(project, {"src/a.cl": text})
    return places(invoke(".", "--baseline", "base.json", *ONE_RULE, cwd=project))


def test_the_gate_is_green_until_the_next_fault(tmp_path):
    write(tmp_path, {"b.cl": FAULTY, "a/a.cl": FAULTY, ".clwglint.yaml": "baseline: base.json"})
    assert run(".", "--write-baseline", "base.json", cwd=tmp_path).returncode == 0
    document = json.loads((tmp_path / "base.json").read_text())
    paths = [entry["path"] for entry in document["findings"]]
    assert (document["version"], paths) == (1, sorted(paths))
    assert not list(tmp_path.glob("*.tmp"))
    assert run(".", cwd=tmp_path / "a").returncode == 0
    assert invoke(".", "--no-baseline", cwd=tmp_path).exit_code == 1
    write(tmp_path, {"c.cl": FAULTY})
    assert places(run(".", *ONE_RULE, cwd=tmp_path)) == ["c.cl:4"]


def test_entries_survive_moved_lines_and_new_spacing(project):
    assert (
        new_findings(project, "// new\n\n" + FAULTY.replace("    ", "\t").replace("barrier(", "barrier ("))
        == []
    )


def test_a_second_copy_of_an_old_fault_is_new(project):
    assert new_findings(project, FAULTY.replace(GUARDED, GUARDED * 2)) == ["src/a.cl:6"]
    assert new_findings(project, FAULTY.replace(" k(", " copy(") + FAULTY) == ["src/a.cl:4"]


def test_the_new_fault_is_the_one_reported_even_above_a_like_one(project):
    assert new_findings(project, FAULTY.replace(GUARDED, GUARDED.replace("== 0", "> 3") + GUARDED)) == [
        "src/a.cl:4"
    ]


def test_an_incomplete_run_leaves_the_baseline_alone(project):
    before = (project / "base.json").read_bytes()
    result = invoke("gone.cl", "--write-baseline", "base.json", cwd=project)
    assert (result.exit_code, (project / "base.json").read_bytes()) == (2, before)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{\n<<<<<<< HEAD", "base.json:2: not a baseline"),
        ("[]", "not a baseline"),
        ('{"version": 1, "findings": [{"path": 1}]}', "not a baseline"),
        ('{"version": 2}', "has version 2"),
    ],
)
def test_a_bad_baseline_is_refused(project, text, complaint):
    result = invoke(".", "--baseline", "base.json", cwd=write(project, {"base.json": text}))
    assert result.exit_code == 2
    assert complaint in result.stderr


def test_an_entry_hides_no_graver_finding(project):
    write(project, {".clwglint.yaml": "levels: {barrier-divergence: note}"})
    assert new_findings(project, FAULTY) == []
    invoke(".", "--write-baseline", "base.json", cwd=project)
    write(project, {".clwglint.yaml": ""})
    assert new_findings(project, FAULTY) == ["src/a.cl:4"]


LEAVING = """\
__kernel void k(__global int *out, int n)
{
    const int lid = get_local_id(0);
    if (lid >= n) return;
    barrier(CLK_LOCAL_MEM_FENCE);
}
"""


@pytest.mark.parametrize(
    ("old", "new", "is_new"),
    [
        ("    barrier", "    if (lid & 1) return;\n    barrier", True),
        ("if (lid >= n) return;", "for (int i = 0; i < out[lid]; i++)", True),
        ("if (lid >= n) return;", "if ((lid) /* idle */\n >= n) {\n return; // done\n }", False),
        ("lid", "item", False),
        ("FENCE);", "FENCE); // all meet here", False),
        ("get_local_id(0);", "(int)get_local_id(0);\n    out[get_global_id(0)] = 0;", False),
    ],
)
def test_an_entry_hides_only_the_causes_that_it_records(tmp_path, old, new, is_new):
    invoke(".", "--write-baseline", "base.json", *ONE_RULE, cwd=write(tmp_path, {"src/a.cl": LEAVING}))
    assert bool(new_findings(tmp_path, LEAVING.replace(old, new))) == is_new


def test_a_second_kernel_that_diverges_at_a_shared_barrier_is_new(tmp_path):
    helper = "void sync(void) { barrier(CLK_LOCAL_MEM_FENCE); }\n"
    caller = "kernel void {}(void) {{ if (get_local_id(0) < 2) sync(); }}\n"
    write(tmp_path, {"src/a.cl": helper + caller.format("a")})
    invoke(".", "--write-baseline", "base.json", *ONE_RULE, cwd=tmp_path)
    assert new_findings(tmp_path, helper + caller.format("a") + caller.format("b")) == ["src/a.cl:1"]


def test_an_entry_holds_with_and_without_the_host_program(project):
    host = """
        import pyopencl as cl
        program = cl.Program(context, open("src/a.cl").read()).build()
        program.k(queue, (128,), (64,), out)
    """
    assert new_findings(write(project, {"main.py": host}), FAULTY) == []

"""Coverage: the state of each kernel, the summary, the table and the gate."""

import json

import pytest
import yaml
from linting import invoke
from projects import CLEAN, write

BROKEN = "__kernel void broken(__global int *out) { @@ ) ] }\n"
EITHER_HEAD = "#if B\n__kernel\n#else\n__kernel __attribute__((vec_type_hint(int)))\n#endif\n"
GUARDED = "#ifdef A\n" + CLEAN.replace("fill", "guarded") + "#endif\n"


def states(folder, files, *args):
    coverage = json.loads(invoke(".", "--format=json", *args, cwd=write(folder, files)).stdout)["coverage"]
    return [(kernel["name"], kernel["state"]) for file in coverage["files"] for kernel in file["kernels"]]


@pytest.mark.parametrize(
    ("text", "args", "expected"),
    [
        (GUARDED, (), ("guarded", "full")),
        (GUARDED, ("--no-explore",), ("guarded", "none")),
        (GUARDED, ("--build-options=-DB",), ("guarded", "off")),
        (GUARDED.replace("__kernel ", EITHER_HEAD), ("--no-explore",), ("guarded", "none")),
        (CLEAN.replace("fill", "k").replace("1", "VALUE"), (), ("k", "part")),
        ("__kernel void k(__global int *out) { out = ; }", (), ("k", "part")),
        ("int f() { return VALUE; }\n__kernel void k() { f(); }", (), ("k", "part")),
        ("int f() { return VALUE; }\n__kernel void k() { }", (), ("k", "full")),
        ("__kernel void k(__global int *, ] +) { }", (), ("k", "none")),
    ],
)
def test_each_kernel_has_its_own_state(tmp_path, text, args, expected):
    assert states(tmp_path, {"k.cl": CLEAN + text}, *args) == [("fill", "full"), expected]


def test_a_kernel_of_any_stated_build_is_checked(tmp_path):
    files = {"k.cl": GUARDED, ".clwglint.yaml": "builds: {A: [null, 1]}"}
    assert states(tmp_path, files) == [("guarded", "full")]
    assert invoke(".", cwd=tmp_path).exit_code == 0


def test_a_file_or_a_host_that_cannot_be_read_counts_as_not_checked(tmp_path):
    files = {"a.cl": CLEAN, "b.cl": b"\0", "c.py": "import pyopencl\ndef (", "d.cl": "MAKE_KERNELS(float)\n"}
    assert [state for _, state in states(tmp_path, files)] == ["full", "none", "none", "none"]


def test_excluded_and_unchosen_kernels_do_not_count(tmp_path):
    files = {"a.cl": CLEAN + GUARDED + BROKEN, "b.cl": BROKEN, ".clwglint.yaml": "exclude: b.cl"}
    assert states(tmp_path, files, "--kernel=fill", "--no-explore") == [("fill", "full")]


def test_the_gate_holds_whatever_else_is_allowed_and_from_the_cache(tmp_path):
    write(tmp_path, {"a.cl": CLEAN, "b.cl": BROKEN})

    def run(*args):
        return invoke(".", "--fail-on=never", *args, cwd=tmp_path)

    assert [run(f"--min-coverage={least}").exit_code for least in (50, "50.1%", 101)] == [0, 1, 2]
    assert "1 in full (50%)" in run().stdout
    write(tmp_path, {".clwglint.yaml": "min-coverage: 90"})
    assert "the least allowed is 90%" in run().stderr
    assert [run().exit_code, run("--min-coverage=0").exit_code] == [1, 0]


@pytest.mark.parametrize("name", ["text", "concise", "sarif"])
def test_the_table_gives_the_reason(tmp_path, name):
    write(tmp_path, {"a.cl": CLEAN.replace("1", "VALUE")})
    result = invoke(".", "--coverage", "--format", name, cwd=tmp_path)
    assert "fill: nothing defines VALUE" in (result.stderr if name == "sarif" else result.stdout)


@pytest.mark.parametrize(
    ("builds", "expected"),
    [
        ("{T: [int, half], N: [null, -1]}", ["-DT=int", "-DT=int -DN=-1", "-DT=half", "-DT=half -DN=-1"]),
        ("[-DA, {kind: [-DB -DC, -cl-std=CL2.0], N: 4}]", ["-DA", "-DB -DC -DN=4", "-cl-std=CL2.0 -DN=4"]),
    ],
)
def test_a_matrix_of_builds(tmp_path, builds, expected):
    write(tmp_path, {"a.cl": CLEAN, ".clwglint.yaml": f"builds: {builds}"})
    assert yaml.safe_load(invoke(".", "--show-settings", cwd=tmp_path).stdout)["a.cl"]["builds"] == expected


@pytest.mark.parametrize(
    ("setting", "complaint"),
    [
        ("builds: {T: []}", "T needs its values"),
        ("builds: {1x: [a]}", "not NAME"),
        ("builds: {T: [[a]]}", "single value"),
        ("builds: {" + ", ".join(f"M{n}: [0, 1]" for n in range(40)) + "}", "over 256 builds"),
        ("explore: maybe", "neither true nor false"),
        ("min-coverage: 200", "not a percentage"),
    ],
)
def test_a_wrong_setting_is_refused_with_its_line(tmp_path, setting, complaint):
    result = invoke(".", cwd=write(tmp_path, {"a.cl": CLEAN, ".clwglint.yaml": setting}))
    assert result.exit_code == 2 and ".clwglint.yaml:1: " in result.stderr and complaint in result.stderr


@pytest.mark.parametrize(
    ("macro", "head"),
    [
        ("DECLARE(name) name(int n)", "DECLARE(first)"),
        ("NAMED(a, b) a##b", "NAMED(fir, st)(int n)"),
        ("DECLARE(type, name) name(type n)", "DECLARE(int, first)"),
    ],
)
def test_a_kernel_that_a_macro_names_counts_once(tmp_path, macro, head):
    text = f"#define {macro}\n#if 1\n__kernel void {head} {{ }}\n#endif\n"
    assert states(tmp_path, {"k.cl": text}) == [("first", "full")]

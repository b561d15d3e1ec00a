"""`clwglint limits`."""

import json
import re

import pytest
from linting import ROOT, invoke

from clwglint.devices.catalogue import catalogued_gpus

TALLY = """
__kernel void tally(read_only image2d_t picture, __global int *out) {
    __local int dark;
    __local float3 spare[10];
    int pair[2] = {get_global_id(0), get_global_id(1)};
    if (get_local_id(0) + get_local_id(1) == 0) dark = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    if (read_imagef(picture, (int2)(pair[0], pair[1])).x < 0.5f) atomic_inc(&dark);
    barrier(CLK_LOCAL_MEM_FENCE);
    out[pair[1] * get_global_size(0) + pair[0]] = dark;
}"""
SUM_OF_256 = """
__kernel void sum(__global int *p, int n) {
    __local int held[256];
    int me = get_local_id(0), value = 0;
    if (get_global_id(0) < n)
        value = p[get_global_id(0)];
    held[me] = value;
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = 128; step > 0; step /= 2) {
        if (me < step) held[me] += held[me + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    p[get_global_id(0)] = held[0];
}"""
ROWS = """
__kernel void rows(__global float *p, __local float *rows) {
    for (int i = 0; i < 64; i++) rows[get_local_id(0) * 64 + i] = p[get_global_id(0)];
    p[get_global_id(0)] = rows[get_local_id(0) * 64 + 63];
}"""


@pytest.fixture
def limits(tmp_path):
    def run(text, options="", name="k.cl"):
        (tmp_path / name).write_text(text)
        return invoke("limits", *options.split(), name, cwd=tmp_path)

    return run


@pytest.fixture
def described(limits):
    def run(text, options="", name="k.cl"):
        result = limits(text, f"--format=json {options}", name)
        assert result.exit_code == 0, result.stderr
        [kernel] = json.loads(result.stdout)["kernels"]
        return kernel

    return run


def summary(target):
    return tuple(target[key] for key in ("verdict", "largest_group", "certainty", "limited_by"))


def test_what_a_kernel_needs(described):
    kernel = described(TALLY)
    assert (kernel["name"], kernel["line"], kernel["local_memory_bytes"]) == ("tally", 2, 4)
    assert [v["name"] for v in kernel["unused_local_variables"]] == ["spare"]
    assert kernel["private_arrays"] == [
        {"name": "pair", "type": "int[2]", "path": "k.cl", "line": 5, "bytes": 8}
    ]
    assert (kernel["barriers"], kernel["atomics"], kernel["image_reads"]) == (2, 1, 1)
    assert [target["device"] for target in kernel["targets"]] == [gpu.name for gpu in catalogued_gpus()]


def test_a_report_is_a_risk_and_a_stated_limit_is_a_refusal(described):
    devices = "--device adreno-320 --device videocore-iv --device amd-gfx906 --device amd-tahiti"
    targets = described(TALLY, f"--local-size 16,8 {devices}")["targets"]
    assert list(map(summary, targets)) == [
        ("at risk", 32, "reported", "report"),
        ("does not fit", 12, "exact", "device"),
        ("fits", 256, "exact", "device"),
        ("fits", 256, "at most", "device"),
    ]
    assert "local memory and atomics" in targets[0]["reasons"][0]
    assert "8x4" in targets[0]["advice"][0]


def test_a_legal_barrier_on_the_old_amd_compiler(described):
    kernel = described(SUM_OF_256, "--device amd-evergreen")
    [target] = kernel["targets"]
    assert summary(target) == ("at risk", 64, "reported", "barrier")
    assert "Barrier caused limited groupsize" in target["reasons"][0]
    assert "get_local_size" in target["advice"][0]
    assert "select() for the branch on line 5" in target["advice"][1]
    assert kernel["size_assumption"]["size"] == [256, 1, 1]
    assert {"local_size": [256, 1, 1], "problem": None} in kernel["sizes_tried"]


def test_the_kernels_own_code_limits_the_group(described):
    [target] = described(SUM_OF_256, "--device nvidia-h100 --local-size 512")["targets"]
    assert summary(target) == ("does not fit", 256, "traced", "code")


def test_a_bound_on_one_dimension_is_no_limit_on_the_group(described):
    text = """__kernel void k(__global int *p) {
        __local int tile[16][16];
        tile[get_local_id(1)][get_local_id(0)] = *p;
        p[get_global_id(0) + 1] = tile[get_local_id(1)][get_local_id(0)];
    }"""
    [target] = described(text, "--device amd-gfx906 --local-size 16,8")["targets"]
    assert summary(target) == ("fits", 256, "exact", "device")


def test_an_argument_that_grows_with_the_group_limits_it(described):
    kernel = described(ROWS, "--device amd-tahiti --local-size 256")
    assert [(a["bytes_per_item"], a["fixed_bytes"]) for a in kernel["local_arguments"]] == [(256, 0)]
    assert summary(kernel["targets"][0]) == ("does not fit", 128, "traced", "local-memory")


def test_a_given_argument_size_counts(described):
    kernel = described(ROWS, "--device amd-tahiti --local-arg rows=40000")
    assert (kernel["local_memory_bytes"], kernel["local_memory_is_complete"]) == (40000, True)
    assert kernel["targets"][0]["verdict"] == "does not fit"


def test_an_undefined_size_is_never_a_figure(limits):
    text = "__kernel void k(__global int *p) { __local int a[TILE]; a[0] = *p; *p = a[1]; }"
    document = json.loads(limits(text, "--format=json --device amd-tahiti").stdout)
    [kernel] = document["kernels"]
    assert (kernel["local_variables"][0]["bytes"], kernel["local_memory_is_complete"]) == (None, False)
    assert kernel["targets"][0]["verdict"] == "at risk"
    assert "TILE" in document["warnings"][0]


def test_a_host_program_gives_the_launch(described):
    host = (
        "import pyopencl as cl\n"
        'source = "__kernel void fill(__global int *p) { p[get_global_id(0)] = 0; }"\n'
        "program = cl.Program(context, source).build()\n"
        "program.fill(queue, (1024,), (512,), buffer)\n"
    )
    kernel = described(host, "--device amd-tahiti", "host.py")
    assert (kernel["local_size"], kernel["targets"][0]["verdict"]) == ([512, 1, 1], "does not fit")


def test_the_table_keeps_names_as_text(limits):
    page = limits(TALLY, "--device adreno-320 --local-size 16,8", "[bold]\x1b:x:.cl").stdout
    assert "[bold]\\x1b:x:.cl:2" in page
    assert all(part in page for part in ("at risk", "int[2]", "never used", "rough estimate", "compute unit"))


def test_an_unreadable_file_does_not_stop_the_others(limits):
    result = limits(TALLY, "absent.cl")
    assert (result.exit_code, "absent.cl" in result.stderr, "tally" in result.stdout) == (2, True, True)


def test_code_that_cannot_be_parsed_does_not_look_clean(limits):
    result = limits(TALLY + "\n__kernel void broken( {")
    assert (result.exit_code, "warning: k.cl:12" in result.stdout, "tally" in result.stdout) == (
        1,
        True,
        True,
    )


def test_a_kernel_that_is_not_there_is_an_error(limits):
    result = limits(TALLY, "--kernel taly")
    assert (result.exit_code, "taly" in result.stderr) == (2, True)


def test_every_field_is_documented(described):
    kernel = described(ROWS)
    page = (ROOT / "docs" / "devices.md").read_text(encoding="utf-8")
    fields = [*kernel, *kernel["targets"][0], *kernel["local_arguments"][0]]
    assert [field for field in fields if f"`{field}`" not in page] == []


def test_a_needed_size_above_a_certain_limit_does_not_fit(described):
    devices = "--device videocore-iv --device apple-cpu --device adreno-320 --device apple-m1"
    verdicts = [target["verdict"] for target in described(SUM_OF_256, devices)["targets"]]
    assert verdicts == ["does not fit", "at risk", "at risk", "fits"]


def test_a_reduction_that_leaves_out_an_element_does_not_fit(described):
    halving_96 = SUM_OF_256.replace("256", "96").replace("128", "48")
    kernel = described(halving_96, "--device apple-m1 --local-size 96")
    assert {"local_size": [96, 1, 1], "problem": "leaves out held[2]"} in kernel["sizes_tried"]
    assert (kernel["targets"][0]["verdict"], kernel["size_assumption"]) == ("does not fit", None)


def test_a_launch_at_which_the_code_goes_wrong_does_not_fit(described):
    [target] = described(SUM_OF_256, "--device apple-m1 --local-size 64")["targets"]
    assert target["verdict"] == "does not fit"
    assert "launch 256, with the global size rounded up to a multiple" in target["advice"][0]


@pytest.mark.parametrize(
    ("text", "options", "verdict"),
    [
        (TALLY, "--device adreno-304", "at risk"),
        (TALLY, "--device adreno-304 --local-size 64", "at risk"),
        (TALLY, "--device mali-g52 --local-size 64", "fits"),  # every device has its 4 bytes
        (ROWS, "--device mali-g52 --local-size 64", "at risk"),
        ("__attribute__((reqd_work_group_size(N, 1, 1))) kernel void k() {}", "--device apple-m1", "at risk"),
    ],
)
def test_nothing_fits_an_unknown_limit(described, text, options, verdict):
    assert described(text, options)["targets"][0]["verdict"] == verdict


@pytest.mark.parametrize(("local", "total"), [(512, 2048), (300, 900), (257, 514)])
def test_the_advised_launch_fits(described, local, total):
    def target(local, total):
        return described(ROWS, f"--device amd-tahiti --local-size {local} --global-size {total}")["targets"][
            0
        ]

    smaller, rounded = re.search(
        r"launch (\d+)(?:.* up to (\d+))?", target(local, total)["advice"][0]
    ).groups()
    assert target(smaller, rounded or total)["verdict"] == "fits"


def test_a_line_in_another_file_is_named_with_it(limits, tmp_path):
    (tmp_path / "sync.h").write_text("\nvoid sync() { barrier(CLK_LOCAL_MEM_FENCE); }\n")
    page = limits('#include "sync.h"\nkernel void k() { sync(); }', "--device apple-cpu --format json").stdout
    assert "the barrier on sync.h:2" in page


@pytest.mark.parametrize("width", [60, 70, 80, 100])
def test_the_tables_fit_the_terminal_and_lose_no_name(limits, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    for page in limits(TALLY, "--local-size 16,8").stdout, invoke("devices").stdout:
        assert max(map(len, page.splitlines())) <= width
        assert "…" not in page and all(gpu.name in page for gpu in catalogued_gpus())


@pytest.mark.parametrize("name", ["k.cl", "sizes.def", "clwglint.yaml"])
def test_the_report_replaces_no_input(limits, tmp_path, name):
    (tmp_path / "sizes.def").write_text("#define N 1\n")
    (tmp_path / "clwglint.yaml").write_text("version: 1\n")
    result = limits(f'#include "sizes.def"\n{TALLY}', f"-o {name}")
    assert (result.exit_code, "will not write" in result.stderr) == (2, True)
    assert "largest" not in (tmp_path / name).read_text()

"""The ways out that `clwglint limits` names, `--max-group-size`, and the rows for several kernels."""

import json
import re
import shlex

import pytest
from linting import ROOT, invoke, lint

TRANSPOSE = """
__kernel void turn(__global const float *in, __global float *out) {
    __local float tile[TILE][TILE];
    const int x = get_local_id(0), y = get_local_id(1);
    tile[y][x] = in[get_global_id(1) * get_global_size(0) + get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = tile[TILE - 1 - x][y];
}"""
DEFAULT = "#ifndef TILE\n#define TILE 32\n#endif\n"
SUM = """
__kernel void sum(__global const int *in, __global int *out) {
    __local int held[WG];
    const int me = get_local_id(0);
    held[me] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = WG / 2; step > 0; step /= 2) {
        if (me < step) held[me] += held[me + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (me == 0) out[get_group_id(0)] = held[0];
}"""
REQUIRED = "__attribute__((reqd_work_group_size({})))"
FILL = "\n__kernel void fill(__global int *p) { p[get_global_id(0)] = 0; }"


@pytest.fixture
def limits(tmp_path):
    def run(text, options, name="k.cl"):
        (tmp_path / name).write_bytes(text.encode())
        result = invoke("limits", *options.split(), name, cwd=tmp_path)
        assert result.exit_code == 0, result.stderr
        return result.stdout

    return run


@pytest.fixture
def target(limits):
    def first_target(text, options, name="k.cl"):
        return json.loads(limits(text, f"--format=json {options}", name))["kernels"][0]["targets"][0]

    return first_target


def settings(target):
    knob = target["knob"]
    return knob and ({macro["name"]: macro["value"] for macro in knob["macros"]}, knob["local_size"][:2])


@pytest.mark.parametrize(("most", "verdict"), [(64, "fits"), (63, "does not fit")])
def test_the_drivers_figure_is_the_limit(target, most, verdict):
    found = target(FILL, f"--local-size 64 --max-group-size {most}")
    assert (found["verdict"], found["largest_group"], found["limited_by"]) == (verdict, most, "driver")


def test_the_drivers_figure_replaces_guesses_but_not_the_devices_limits(target):
    assert target(FILL, "--local-size 256 --device adreno-320 --max-group-size 256")["verdict"] == "fits"
    assert target(FILL, "--local-size 64 --device videocore-iv --max-group-size 64")["largest_group"] == 12


@pytest.mark.parametrize("options", ["0", "many", "64 --probe"])
def test_a_bad_figure_is_refused(options):
    result = invoke("limits", "--max-group-size", *options.split(), "k.cl")
    assert (result.exit_code, "--max-group-size" in result.stderr) == (2, True)


@pytest.mark.parametrize("launch", ["", "--local-size 32,32", "--local-size 16,16 --global-size 64,64"])
def test_the_largest_value_that_fits_is_named(target, launch):
    found = target(DEFAULT + TRANSPOSE, f"--device amd-tahiti {launch}")
    assert found["advice"][0] == "with -DTILE=16 it fits: 16x16 items, 1 KiB"
    assert found["advice"][1] == "launch it with local size 16x16"
    page = (ROOT / "docs" / "devices.md").read_text(encoding="utf-8")
    assert [
        field for field in (*found["knob"], *found["knob"]["macros"][0]) if f"`{field}`" not in page
    ] == []


@pytest.mark.parametrize("launch", ["", "--local-size 32,32"])
def test_ids_made_for_one_size_rule_out_a_smaller_launch_that_runs_clean(target, launch):
    adapts = TRANSPOSE.replace("TILE - 1 - x", "x")
    by_hand = re.sub(r"get_global_id\((.)\)", r"(get_group_id(\1) * TILE + get_local_id(\1))", adapts)
    assert settings(target(by_hand, f"-DTILE=32 --max-group-size 64 {launch}")) == ({"TILE": 8}, [8, 8])
    literal = target(by_hand.replace("TILE", "32"), f"--max-group-size 64 {launch}")
    assert (literal["verdict"], "rewrite" in " ".join(literal["advice"])) == ("does not fit", True)
    assert target(adapts, "-DTILE=32 --max-group-size 64")["verdict"] == "fits"


def test_following_the_advice_gives_a_clean_kernel_that_fits(target, tmp_path):
    assert settings(target(SUM, "-DWG=512 --max-group-size 200")) == ({"WG": 128}, [128, 1])
    assert target(SUM, "-DWG=128 --local-size 128 --max-group-size 200")["verdict"] == "fits"
    assert lint("k.cl", "-DWG=128", "--local-size=128", cwd=tmp_path) == []


@pytest.mark.parametrize("define", ["#define WG 512", "\ufeff#\tdefine\tWG (0x200u) // items\r"])
def test_a_plain_define_is_named_by_its_line(target, tmp_path, define):
    found = target(f"{define}\n{SUM}", "--max-group-size 64")
    assert found["advice"][0].startswith("with `#define WG 64` on line 1 it fits")
    assert (tmp_path / "k.cl").read_bytes().decode().startswith(define)


def test_the_definition_in_force_is_found_in_a_header(target, tmp_path):
    header = "#ifdef SMALL\n#define BASE 16\n#else\n#define BASE 128\n#endif\n#define WG (2 * BASE)\n"
    (tmp_path / "sizes.h").write_text(header)
    [macro] = target(f'#include "sizes.h"\n{SUM}', "--max-group-size 64")["knob"]["macros"]
    assert macro == {"name": "BASE", "value": 32, "old_value": 128, "path": "sizes.h", "line": 4}


def test_a_define_in_a_host_program_is_named_by_the_hosts_line(target):
    host = (
        f'import pyopencl as cl\nsource = """\n#define WG 512{SUM}"""\n'
        "cl.Program(context, source).build().sum(queue, (1024,), (512,), a, b)\n"
    )
    assert "`#define WG 256` on line 3" in target(host, "--device amd-tahiti", "host.py")["advice"][0]


def test_a_value_that_fits_but_goes_wrong_is_passed_over(target):
    text = REQUIRED.format("WG, 1, 1") + SUM  # which needs a power of two
    assert settings(target(text, "-DWG=384 --max-group-size 200")) == ({"WG": 128}, [128, 1])


def test_a_value_that_the_source_forbids_is_not_named(target):
    assert (
        target(f"#if WG < 128\n#error too small\n#endif{SUM}", "-DWG=256 --max-group-size 64")["knob"] is None
    )


def test_no_value_is_named_for_a_kernel_with_a_race(target):
    text = SUM.replace("barrier(CLK_LOCAL_MEM_FENCE);", "", 1)
    found = target(text, "-DWG=256 --local-size 256 --max-group-size 64")
    assert (found["knob"], "does not run clean" in " ".join(found["reasons"])) == (None, True)


def test_a_smaller_launch_is_not_passed_off_as_clean(target):
    text = "kernel void k(global int *p) { local int a; a = get_global_id(0); p[get_global_id(0)] = a; }"
    assert target(text, "--local-size 256 --max-group-size 64")["advice"][0].startswith("first mend")


def test_only_the_side_that_a_macro_sets_is_cut(target):
    text = TRANSPOSE.replace("[TILE][TILE]", "[8][WIDE]").replace(
        "[TILE - 1 - x][y]", "[7 - y][WIDE - 1 - x]"
    )
    assert settings(target(text, "-DWIDE=64 --local-size 64,8 --max-group-size 128")) == (
        {"WIDE": 16},
        [16, 8],
    )


def test_both_sides_follow_a_macro_that_equals_them_though_cutting_one_runs_clean(target):
    text = """__kernel void k(__global float *p, __local float *tile) {
        const int x = get_local_id(0), y = get_local_id(1), at = get_global_id(1) * 4096 + get_global_id(0);
        tile[y * TILE + x] = p[at] + p[-1 - (get_group_id(0) * TILE + x)];
        barrier(CLK_LOCAL_MEM_FENCE);
        for (int k = 0; k < TILE; k++) p[at] += tile[k * TILE + x];
    }"""
    assert settings(target(text, "-DTILE=16 --local-size 16,16 --max-group-size 64")) == ({"TILE": 8}, [8, 8])


def test_the_sides_of_a_square_change_together(target):
    text = REQUIRED.format("W, H, 1") + TRANSPOSE.replace("[TILE][TILE]", "[H][W]").replace("TILE", "H")
    assert settings(target(text, "-DW=32 -DH=32 --max-group-size 64")) == ({"W": 8, "H": 8}, [8, 8])


def test_a_macro_that_sets_only_local_memory(target):
    text = """__kernel void k(__global float *p) {
        __local float chunk[CHUNK];
        for (int i = get_local_id(0); i < CHUNK; i += get_local_size(0)) chunk[i] = i;
        barrier(CLK_LOCAL_MEM_FENCE);
        p[get_global_id(0)] = chunk[CHUNK - 1 - get_local_id(0)];
    }"""
    assert settings(target(text, "-DCHUNK=16384 --local-size 64 --device amd-tahiti")) == (
        {"CHUNK": 8192},
        [64, 1],
    )
    found = target(text, "-DCHUNK=512 --local-size 512 --device amd-tahiti")
    assert (found["knob"], found["advice"][0]) == (None, "launch 256")


@pytest.mark.parametrize(
    "use",
    ["atomic_inc(&bins[p[get_global_id(0)]]);", "for (int i = 0; i < n; i++) atomic_inc(&bins[i]);"],
)
def test_the_length_of_a_table_is_no_knob(target, use):
    text = f"""__kernel void k(__global uchar *p, __global int *out, int n) {{
        __local int bins[BINS];
        bins[get_local_id(0)] = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        {use}
        barrier(CLK_LOCAL_MEM_FENCE);
        out[get_global_id(0)] = bins[BINS - 1 - get_local_id(0)];
    }}"""
    assert target(text, "-DBINS=256 --local-size 256 --max-group-size 64")["knob"] is None


def test_an_argument_that_stays_within_the_tile_leaves_the_knob(target):
    text = SUM.replace("*out)", "*out, int n)").replace("= held[0]", "= held[min(n, WG - 1) & (WG - 1)]")
    assert settings(target(text, "-DWG=256 --max-group-size 64")) == ({"WG": 64}, [64, 1])


def test_a_macro_that_only_equals_the_size_is_no_knob(target):
    text = SUM.replace("WG", "256").replace("in[get_global_id(0)]", "in[get_global_id(0)] * SCALE")
    assert target(text, "-DSCALE=256 --local-size 256 --max-group-size 64")["knob"] is None


def test_other_kernels_that_the_macro_changes_are_named(target):
    found = target(SUM + SUM.replace("sum", "again") + FILL, "-DWG=128 --max-group-size 64 --kernel sum")
    assert found["advice"][-1] == "that also changes again"


@pytest.mark.parametrize("others", ["", FILL])
def test_the_printed_command_rewrites_a_kernel_that_has_no_knob(
    limits, target, tmp_path, monkeypatch, others
):
    monkeypatch.setenv("COLUMNS", "60")
    text = SUM.replace("WG", "256").replace("int held", "T held") + others
    page = limits(text, "-DT=int --device adreno-320", "my kernel.cl")
    assert max(map(len, page.splitlines())) <= 60
    words = shlex.split(re.search(r"clwglint coarsen.*", page.replace("\\\n", ""))[0])
    assert words[2:9] == ["my kernel.cl", "--kernel", "sum", "--local-size", "256", "--to", "128"]
    result = invoke(*words[1:], cwd=tmp_path)
    assert result.exit_code == 0, result.stderr
    assert target(result.stdout, "-DT=int --max-group-size 128")["verdict"] == "fits"


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (SUM, "-DWG=256", "-DWG=64"),
        (FILL, "", "launch 64"),
        (SUM.replace("[WG]", "[9000]").replace("WG", "256"), "--device amd-tahiti", "of local memory"),
        (SUM.replace("WG", "256").replace("barrier(CLK_LOCAL_MEM_FENCE);", "", 1), "", "cannot be coarsened"),
    ],
)
def test_no_rewrite_is_offered_where_it_is_needless_or_cannot_help(target, text, options, said):
    found = target(text, f"--local-size 256 --max-group-size 64 {options}")
    assert (found["coarsen_command"], said in " ".join(found["reasons"] + found["advice"])) == (None, True)


@pytest.mark.parametrize("width", [60, 120])
def test_several_kernels_get_a_row_each_and_misfits_come_first(limits, monkeypatch, width):
    monkeypatch.setenv("COLUMNS", str(width))
    page = limits(FILL + SUM, "-DWG=512 --device amd-tahiti")
    assert re.findall(r"(?m)^(sum|fill) ", page)[:2] == ["sum", "fill"]
    assert "-DWG=256" in page and "live values" not in page
    assert max(map(len, page.splitlines())) <= width


def test_the_long_form_and_json_keep_the_order_of_the_source(limits):
    options = "-DWG=512 --device amd-tahiti"
    assert limits(FILL + SUM, f"{options} --long").count("live values") == 2
    assert limits(FILL + SUM, f"{options} --kernel sum").count("live values") == 1
    kernels = json.loads(limits(FILL + SUM, f"{options} --format json"))["kernels"]
    assert [kernel["name"] for kernel in kernels] == ["fill", "sum"]

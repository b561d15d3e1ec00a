"""Made-up builds: which arms are opened, what is said of them, and what stays closed."""

import json

import pytest
from linting import invoke, lint
from projects import CLEAN, FAULTY, write

from clwglint.frontend.preprocess.arms import MOST_BUILDS

SPLIT = "if (get_local_id(0) == 0) barrier(CLK_LOCAL_MEM_FENCE);"


def kernel(body, name="k"):
    return f"__kernel void {name}(__global int *out)\n{{\n{body}\n}}\n"


def under(condition, code=SPLIT):
    return f"{condition}\n{code}\n#endif\n"


def alarms(folder, text, *args):
    findings = lint("k.cl", *args, cwd=write(folder, {"k.cl": text}))
    return [(f["rule"], f["level"], f["build"]) for f in findings if f["level"] != "note"]


def coverage(folder, text, *args):
    result = invoke("k.cl", "--format=json", *args, cwd=write(folder, {"k.cl": text}))
    return json.loads(result.stdout)["coverage"]["files"][0]["kernels"]


@pytest.mark.parametrize(
    ("before", "condition", "build"),
    [
        ("", "#ifdef A", "-DA"),
        ("", "#if A", "-DA=1"),
        ("", "#if defined(A) && defined B && MODE == 2", "-DA -DB -DMODE=2"),
        ("", "#if defined(A) && 3 == A", "-DA=3"),
        ("", "#if !defined(A)\n#elif A != 4\n#else", "-DA=4"),
        ("", "#if MODE == 0\n#elif MODE == 1\n#elif MODE == 2", "-DMODE=2"),
        ("", "#if MODE == 0\n#elif MODE == 1\n#elif MODE == 2\n#else", "-DMODE=3"),
        ("", "#if MODE && MODE == 7", "-DMODE=7"),
        ("#define WIDE 9\n", "#if MODE == 0\n#elif MODE == WIDE", "-DMODE=9"),
        ("", "#if GROUP < 8\n#elif GROUP < 16\n#elif GROUP < 32\n#elif GROUP < 64", "-DGROUP=32"),
        ("", "#if GROUP >= 256", "-DGROUP=256"),
        ("", "#if __OPENCL_C_VERSION__ >= 200", "-cl-std=CL2.0"),
        ("", "#ifndef cl_khr_fp64", "-Ucl_khr_fp64"),
        ("#ifndef A\n#define A 0\n#endif\n", "#if A == 1", "-DA=1"),
        ("#ifdef B\n#define A\n#endif\n", "#ifdef A", "-DB"),
        ("#define TILED 5\n#define IS(x) (MODE == (x))\n", "#if IS(TILED)", "-DMODE=5"),
        ("#if defined(A) && !defined(B)\n#error A needs B\n#endif\n", "#ifdef A", "-DA -DB"),
    ],
)
def test_an_arm_is_checked_in_a_build_that_the_finding_names(tmp_path, before, condition, build):
    text = before + kernel(under(condition))
    assert alarms(tmp_path, text, "--local-size=64") == [("barrier-divergence", "warning", build)]
    assert alarms(tmp_path, text, "--local-size=64", "--no-explore") == []


@pytest.mark.parametrize(
    ("before", "condition", "args"),
    [
        ("", "#if 0", ()),
        ("", "#if 0 && defined(A)", ()),
        ("", "#if MODE == 1 && MODE == 2", ()),
        ("", "#if MODE == 0\n#elif MODE == 1\n#elif MODE == 1", ()),
        ("", "#ifdef __cplusplus", ()),
        ("", "#ifdef __CUDACC__", ()),
        ("", "#ifndef __OPENCL_VERSION__", ()),
        ("", "#ifdef DEBUG_TILES", ()),
        ("#define A 0\n", "#if A", ()),
        ("#ifndef K_H\n#define K_H\n#endif\n", "#ifndef K_H", ()),
        ("#ifdef A\n#error not supported\n#endif\n", "#ifdef A", ()),
        ("", "#if MODE == 2", ("-DMODE=1",)),
        ("", "#if __OPENCL_C_VERSION__ >= 200", ("--std=CL1.2",)),
        ("", "#ifdef A", ("--build-options=-DB",)),
    ],
)
def test_an_arm_that_is_ruled_out_is_left_off_and_is_no_gap(tmp_path, before, condition, args):
    text = before + kernel(under(condition))
    assert alarms(tmp_path, text, *args) == []
    [entry] = coverage(tmp_path, text, *args)
    assert (entry["state"], len(entry["left_off"])) == ("full", 1)


@pytest.mark.parametrize("code", ["if (get_local_id(0) >= 32) return;", "if (get_local_id(0) == 0)"])
def test_an_arm_that_only_steers_items_past_a_barrier(tmp_path, code):
    text = kernel(under("#ifdef A", code) + "barrier(CLK_LOCAL_MEM_FENCE);")
    assert alarms(tmp_path, text, "--local-size=64") == [("barrier-divergence", "warning", "-DA")]
    assert alarms(tmp_path, text.replace("local_id", "group_id"), "--local-size=64") == []


def test_one_macro_given_leaves_the_others_open_and_explore_opens_complete_options(tmp_path):
    text = kernel(under("#if defined(A) && B == 1"))
    for args in (["-DB=1"], ["--build-options=-DB=1", "--explore"]):
        assert alarms(tmp_path, text, *args) == [("barrier-divergence", "warning", "-DA")]
    write(tmp_path, {".clwglint.yaml": "explore: false"})
    assert alarms(tmp_path, text) == []


def test_a_fault_of_the_given_build_stays_an_error_and_is_said_once(tmp_path):
    text = FAULTY.replace("= 1;", "= 1;\n" + under("#ifdef A", "barrier(CLK_LOCAL_MEM_FENCE);"))
    assert alarms(tmp_path, text) == [("barrier-divergence", "error", None)]


def test_switches_in_one_function_are_never_combined(tmp_path):
    stores = under("#ifdef UP", "t[i] = 1;") + under("#ifdef DOWN", "t[63 - i] = 2;")
    text = kernel(f"__local int t[64]; int i = get_local_id(0);\n{stores}")
    assert alarms(tmp_path, text, "--local-size=64") == []
    assert coverage(tmp_path, text, "--local-size=64")[0]["state"] == "full"


def test_kernels_share_a_build_and_each_names_only_its_own_macros(tmp_path):
    count = MOST_BUILDS + 4
    text = "".join(under(f"#ifdef K{n}", kernel(SPLIT, f"k{n}")) for n in range(count))
    assert [build for *_, build in alarms(tmp_path, text)] == [f"-DK{n}" for n in range(count)]


def test_no_size_is_invented(tmp_path):
    body = "__local int t[N]; t[get_local_id(0)] = 1; barrier(CLK_LOCAL_MEM_FENCE); out[0] = t[0];"
    assert alarms(tmp_path, under("#if N > 0", kernel(body)), "--local-size=64") == []
    racy = kernel("__local int t[4];\n" + under("#if WIDTH >= 64", "t[0] = get_local_id(0); out[0] = t[0];"))
    assert alarms(tmp_path, racy, "--local-size=64") == []
    assert "needs a size" in coverage(tmp_path, racy)[0]["gaps"][0]


def test_an_arm_for_warps_is_checked_at_their_width(tmp_path):
    def steps(first):
        step = f"for (int s = {first}; s > 0; s /= 2) if (i < s) t[i] += t[i + s];"
        start = (
            "volatile __local int t[128]; int i = get_local_id(0); t[i] = i; barrier(CLK_LOCAL_MEM_FENCE);"
        )
        return kernel(
            f"{start}\n{under('#ifdef WARPS_ARE_ATOMIC', step)}if (!i) out[get_group_id(0)] = t[0];"
        )

    assert alarms(tmp_path, steps(16), "--local-size=128") == []
    assert ("local-race", "warning", "-DWARPS_ARE_ATOMIC") in alarms(tmp_path, steps(64), "--local-size=128")


def test_a_race_in_a_buffer_needs_something_that_is_not_guessed(tmp_path):
    text = under("#ifdef ROWS", kernel("out[get_global_id(1) % ROWS] = get_global_id(0);"))
    assert alarms(tmp_path, text) == []
    assert ("global-race", "warning", "-DROWS") in alarms(tmp_path, text, "--local-size=8,8")


def test_the_cap_shows_in_coverage_and_in_a_note(tmp_path):
    text = kernel("".join(under(f"#ifdef M{n}", "barrier(CLK_LOCAL_MEM_FENCE);") for n in range(40)))
    [entry] = coverage(tmp_path, text)
    assert entry["state"] == "part" and len(entry["gaps"]) == 40 - MOST_BUILDS
    [note] = lint("k.cl", "--select=incomplete-analysis", cwd=tmp_path)
    assert f"cap of {MOST_BUILDS} builds" in note["message"]


def test_a_kernel_that_no_build_reaches_is_a_warning(tmp_path):
    text = CLEAN + under("#if A * B == 1001 && A > 1 && B > 1", kernel(""))
    assert alarms(tmp_path, text) == [("incomplete-analysis", "warning", None)]
    assert [entry["state"] for entry in coverage(tmp_path, text)] == ["full", "none"]


def test_what_a_made_up_build_cannot_read_is_no_alarm_but_a_gap(tmp_path):
    text = kernel(under("#ifdef A", "barrier(CLK_LOCAL_MEM_FENCE); out = ;"))
    assert alarms(tmp_path, text) == []
    assert coverage(tmp_path, text)[0]["state"] == "part"


def test_kernels_of_a_header_or_a_macro_under_a_conditional(tmp_path):
    write(tmp_path, {"more.h": kernel(SPLIT, "more")})
    maker = f"#define MAKE(name) __kernel void name() {{ {SPLIT} }}\n"
    for text in (under("#ifdef A", '#include "more.h"'), maker + under("#ifdef A", "MAKE(more)")):
        assert alarms(tmp_path, CLEAN + text) == [("barrier-divergence", "warning", "-DA")]


@pytest.mark.parametrize(("options", "expected"), [('"-DOTHER"', 0), ("options_from_the_user()", 1)])
@pytest.mark.parametrize("is_embedded", [False, True])
def test_a_host_that_shows_all_its_options_turns_exploring_off(tmp_path, options, expected, is_embedded):
    text = kernel(under("#ifdef A")) + under("#ifdef B", kernel("", "other"))
    source = f'"""{text}"""' if is_embedded else 'open("k.cl").read()'
    host = (
        f"import pyopencl as cl\nprogram = cl.Program(context, {source}).build(options={options})\n"
        "program.k(queue, (256,), (64,), buffer)\n"
    )
    write(tmp_path, {"host.py": host} | ({} if is_embedded else {"k.cl": text}))
    report = json.loads(invoke(".", "--format=json", cwd=tmp_path).stdout)
    assert sum(finding["rule"] == "barrier-divergence" for finding in report["findings"]) == expected
    assert (report["coverage"]["full"], report["coverage"]["off"]) == (1 + expected, 1 - expected)


def test_a_suppression_of_the_old_warning_is_not_called_unused(tmp_path):
    text = "// clwglint: ignore-file[incomplete-analysis]\n" + under("#ifdef A", CLEAN)
    assert lint("k.cl", cwd=write(tmp_path, {"k.cl": text})) == []


def test_line_ends_and_a_byte_order_mark_change_nothing(tmp_path):
    text = kernel(under("#\tif defined(A) /* \xe9 */ && \\\n B"))
    expected = alarms(tmp_path, text)
    for data in (b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(), text.encode("latin-1")):
        assert alarms(tmp_path, data) == expected != []

"""`--reproduce`: Oclgrind shows each fault at its line, and shows none once the fault is mended."""

import json
import re
import shutil
import subprocess

import pytest
from linting import invoke
from projects import CLEAN, FAULTY, write
from recorded_builds import recording_of

needs_oclgrind = pytest.mark.skipif(not shutil.which("oclgrind-kernel"), reason="Oclgrind is not installed")
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"


def kernel(body, parameters="", before=""):
    return f"""{before}
__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(__global int *out{parameters})
{{
    __local int tile[64];
    const int lid = get_local_id(0), gid = get_global_id(0);
    {body}
}}
"""


EXCHANGE = "tile[lid] = lid; // here\n /*mend*/ out[gid] = tile[63 - lid];"
RACY = kernel(EXCHANGE)
RACES = {
    "plain": RACY,
    "flag": kernel(f"if (done[0]) return; {EXCHANGE}", ", __global const int *done"),
    "argument": kernel(f"if (mode == 7) {{ {EXCHANGE} }}", ", int mode"),
    "struct": kernel(
        f"if (o.mode == 3) {{ {EXCHANGE} }}",
        ", options o, float3 unused",
        "typedef struct { char pad; int mode; } options;",
    ),
    "forced test": kernel(
        "if (keys[gid] == 123456) tile[lid] = lid; // here\n /*mend*/ out[gid] = tile[63 - lid];",
        ", __global const int *keys",
    ),
    "long loop": kernel(
        f"for (int i = 0; i < n * m; i += 64) {{ tile[lid] = in[i + lid]; {BARRIER} // here\n"
        "out[gid] += tile[63 - lid]; /*mend*/ }",
        ", __global const int *in, int n, int m",
    ),
    "table": kernel(
        "tile[lid] = in[where[gid]]; // here\n /*mend*/ out[gid] = tile[63 - lid];",
        ", __global const float *in, __constant uint *where",
    ),
    "local argument": kernel(EXCHANGE.replace("tile", "spare"), ", __local int *spare"),
    "undefined macro": kernel(EXCHANGE.replace("= lid", "= lid * SCALE")),
    "made-up build": kernel(f"\n#ifdef FAST\n{EXCHANGE}\n#endif"),
    "half": kernel(
        EXCHANGE.replace("= lid", "= in[gid] * 0.5h + as_ushort(in[0]) + vload_half(1, in)"),
        ", __global const half *in",
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable",
    ),
    "image": kernel(
        "tile[lid] = read_imagei(in, near, (int2)(gid, 0)).x; // here\n"
        "/*mend*/ write_imagei(to, (int2)(gid, 0), (int4)(tile[63 - lid]));",
        ", __read_only image2d_t in, write_only image2d_t to",
        "const sampler_t near = CLK_FILTER_NEAREST;",
    ),
    "sub-groups": kernel(
        "int sum = sub_group_reduce_add(lid);\n"
        "if (get_sub_group_local_id() == 0) tile[get_sub_group_id()] = sum; // here\n"
        "/*mend*/ out[gid] = tile[0];"
    ),
    "another kernel is broken": RACY + "__kernel void other(__global int *out) { undeclared(out); }\n",
}


def reproduce(folder, files, *args):
    write(folder, files)
    return invoke("--format=concise", "--reproduce", "the runs", *args, *list(files)[:1], cwd=folder)


def oclgrind(folder, result, rule):
    """The symptom that was promised for a rule, and what the printed command says."""
    symptom, command = re.search(rf'To see {rule} at .*, look for "(.*)" .*\n(.*)', result.stdout).groups()
    done = subprocess.run(command, shell=True, cwd=folder, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0 and "FATAL" not in done.stderr, done.stderr
    return symptom, done.stderr


@needs_oclgrind
@pytest.mark.parametrize("name", RACES)
def test_oclgrind_shows_the_race_until_it_is_mended(tmp_path, name):
    result = reproduce(tmp_path, {"k.cl": RACES[name]})
    assert result.exit_code == 1
    _, report = oclgrind(tmp_path, result, "local-race")
    assert "data race at local memory" in report and "// here" in report
    assert "Invalid" not in report
    for source in (tmp_path / "the runs").glob("*.cl"):
        source.write_text(source.read_text().replace("/*mend*/", BARRIER))
    assert "data race" not in oclgrind(tmp_path, result, "local-race")[1]


_COPY = "event_t copy = async_work_group_copy(tile, in, 64, 0);"
FAULTS = [
    ("barrier-divergence", kernel(f"if (lid & 1) {{ {BARRIER} }} else {{ {BARRIER} }}")),
    ("global-race", kernel("out[get_group_id(0)] = in[gid];", ", __global const int *in")),
    ("cross-group-race", kernel("if (lid == 0) out[0] += 1;")),
    ("fence-mismatch", kernel(EXCHANGE.replace("/*mend*/", "barrier(CLK_GLOBAL_MEM_FENCE);"))),
    ("local-out-of-bounds", kernel(f"tile[lid + 1] = 1; {BARRIER} out[gid] = tile[1];")),
    ("uninitialized-local", kernel(f"if (lid < 32) tile[lid] = 1; {BARRIER} out[gid] = tile[lid];")),
    (
        "private-out-of-bounds",
        kernel("int own[4]; for (int i = 0; i <= 4; i++) own[i] = i; out[gid] = own[2];"),
    ),
    ("private-out-of-bounds", kernel("int own[6]; vstore4((int4)(0), 1, own); out[gid] = own[4];")),
    (
        "uninitialized-local",
        kernel(f"__local int seen; if (out[gid] == 7) seen = 1; {BARRIER} out[gid] = seen;"),
    ),
    ("async-copy-wait", kernel(f"{_COPY} out[gid] = tile[0];", ", __global const int *in")),
    ("misaligned-access", kernel("*(__global int4 *)(out + 4 * gid + 1) = (int4)(1);")),
    ("async-copy-wait", kernel(_COPY, ", __global const int *in")),
    (
        "async-copy-wait",
        kernel(f"{_COPY} out[gid] = tile[0]; wait_group_events(1, &copy);", ", __global int *in"),
    ),
]


@needs_oclgrind
@pytest.mark.parametrize(("rule", "text"), FAULTS, ids=[rule for rule, _ in FAULTS])
def test_oclgrind_shows_each_kind_of_fault(tmp_path, rule, text):
    symptom, report = oclgrind(tmp_path, reproduce(tmp_path, {"k.cl": text}), rule)
    assert symptom.lower() in report.lower()


@needs_oclgrind
def test_the_source_needs_no_header_or_option(tmp_path):
    text = '#include "sizes.h"\n' + kernel(EXCHANGE.replace("63", "LAST")).replace("\n", "\r\n")
    header = "#pragma once\n#if WIDE\n#define LAST \\\n  (SIDE - 1)\n#else\n#error narrow\n#endif\n"
    files = {"a b#c.cl": text, "inc/sizes.h": header}
    result = reproduce(tmp_path, files, "-Iinc", "-DWIDE", "-DSIDE=64")
    shutil.rmtree(tmp_path / "inc")
    assert "data race" in oclgrind(tmp_path, result, "local-race")[1]


@needs_oclgrind
def test_a_kernel_in_a_host_runs_with_the_launch_of_the_host(tmp_path):
    source = RACY.replace("__attribute__((reqd_work_group_size(64, 1, 1)))", "").replace("63", "15")
    host = f'import pyopencl as cl\np = cl.Program(context, """{source}""").build()\n'
    result = reproduce(tmp_path, {"run.py": host + "p.k(queue, (48,), (16,), out)\n"})
    assert "data race" in oclgrind(tmp_path, result, "local-race")[1]
    assert re.search(r"48 1 1.*\n16 1 1", next(tmp_path.rglob("*.sim")).read_text())


@needs_oclgrind
@pytest.mark.parametrize(("size", "rule"), [(64, "global-out-of-bounds"), (400, "unguarded-global-id")])
def test_a_buffer_keeps_the_size_that_the_host_gives_it(tmp_path, size, rule):
    host = f"""import pyopencl as cl
program = cl.Program(context, open("k.cl").read()).build()
program.fill(queue, ((100 + 63) // 64 * 64,), (64,), cl.Buffer(context, cl.mem_flags.READ_WRITE, {size}))
"""
    result = reproduce(tmp_path, {"run.py": host, "k.cl": CLEAN})
    assert "Invalid write" in oclgrind(tmp_path, result, rule)[1]
    assert f"size={size} " in next(tmp_path.rglob("*.sim")).read_text()


@needs_oclgrind
def test_a_recorded_build_is_reproduced(tmp_path):
    text = kernel(f"\n#if SIDE == 8\n{EXCHANGE}\n#endif")
    files = {"k.cl": text, "run.json": recording_of("k.cl", "-DSIDE=8")}
    result = reproduce(tmp_path, files, "--recording=run.json", "--no-explore")
    assert "data race" in oclgrind(tmp_path, result, "local-race")[1]


@needs_oclgrind
def test_buffers_have_room_for_a_cursor_that_the_kernel_moves(tmp_path):
    result = reproduce(tmp_path, {"k.cl": kernel("out[(*cursor)++] = lid;", ", __global int *cursor")})
    report = oclgrind(tmp_path, result, "global-race")[1]
    assert "data race" in report and "Invalid" not in report


@needs_oclgrind
def test_opencl_c_2_is_asked_for_unless_a_pointer_is_generic(tmp_path):
    text = RACY.replace("get_global_id(0)", "get_global_linear_id()")
    result = reproduce(tmp_path, {"k.cl": text}, "--std=CL2.0")
    assert "-cl-std=CL2.0" in result.stdout and "data race" in oclgrind(tmp_path, result, "local-race")[1]
    generic = kernel(f"int *any = out; {EXCHANGE} any[gid] += 1;")
    assert "lacks the generic address space" in reproduce(tmp_path, {"k.cl": generic}, "--std=CL2.0").stdout


def test_a_huge_launch_is_cut_and_that_is_said(tmp_path):
    result = reproduce(tmp_path, {"k.cl": RACY}, "--global-size", 1 << 26)
    assert "the global size is cut from 67108864 to 64" in result.stdout


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (kernel("write_imagei(to, (int2)(0), (int4)(lid));", ", write_only image2d_t to"), "without images"),
        (kernel(f"sub_group_barrier(CLK_LOCAL_MEM_FENCE); {EXCHANGE}"), "Oclgrind lacks sub_group_barrier"),
        (kernel(EXCHANGE.replace("= lid", "= helper(lid)")), "helper is not defined"),
        (
            kernel(
                "if (in[gid] * in[gid] == 1522756) tile[lid] = 1; out[gid] = tile[63 - lid];",
                ", __global int *in",
            ),
            "no data was found",
        ),
    ],
)
def test_says_why_where_it_cannot(tmp_path, text, reason):
    result = reproduce(tmp_path, {"k.cl": text}, "--select=local-race,global-race")
    assert re.search(f"No reproduction of .*{reason}", result.stdout)
    assert result.exit_code == 1 and not (tmp_path / "the runs").exists()


def test_writes_nothing_for_what_is_not_reported(tmp_path):
    suppressed = RACY.replace("// here", "// clwglint: ignore[local-race]")
    assert reproduce(tmp_path, {"k.cl": CLEAN + suppressed}).exit_code == 0
    assert not (tmp_path / "the runs").exists()


def test_a_report_for_programs_stays_whole(tmp_path):
    result = reproduce(tmp_path, {"k.cl": FAULTY}, "--format=json")
    assert json.loads(result.stdout)["findings"] and "oclgrind-kernel --data-races" in result.stderr


def test_replaces_its_own_files_and_does_not_reproduce_those(tmp_path):
    reproduce(tmp_path, {"k.cl": RACY})
    assert reproduce(tmp_path, {"k.cl": RACY.replace("63 - lid", "lid ^ 1")}, "the runs").exit_code == 1
    source, _ = sorted((tmp_path / "the runs").iterdir())
    assert "lid ^ 1" in source.read_text()


@pytest.mark.parametrize("suffix", ["cl", "sim"])
@pytest.mark.parametrize("change", ["edited", "the user's", "a link", "a link to nothing"])
def test_never_replaces_a_file_of_the_user(tmp_path, suffix, change):
    reproduce(tmp_path, {"k.cl": RACY})
    (path,) = tmp_path.glob(f"the runs/*.{suffix}")
    if change.startswith("a link"):
        path.unlink()
        path.symlink_to(tmp_path / ("k.cl" if change == "a link" else ".clwglint.yaml"))
    else:
        path.write_text(path.read_text() + "\n" if change == "edited" else CLEAN)
    before = {each: each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()}
    result = reproduce(tmp_path, {"k.cl": RACY})
    assert result.exit_code == 2 and "will not write" in result.stderr
    assert before == {each: each.read_bytes() for each in tmp_path.rglob("*") if each.is_file()}


def test_a_file_is_no_folder(tmp_path):
    result = invoke("--reproduce", "k.cl", "k.cl", cwd=write(tmp_path, {"k.cl": RACY}))
    assert result.exit_code == 2 and (tmp_path / "k.cl").read_text() == RACY

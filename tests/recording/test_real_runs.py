"""Records real programs on PoCL."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from linting import COMMAND, invoke, lint, run

pytestmark = pytest.mark.skipif(
    not (shutil.which("cc") and Path("/etc/OpenCL/vendors/pocl.icd").exists()), reason="needs cc and PoCL"
)
KERNEL = """\
__kernel void shift(__global float *in, __global float *out, int n, __local float *tile)
{
    const int lid = get_local_id(0), gid = get_global_id(0);
    tile[lid] = gid < n ? in[gid] : 0;
#ifndef FAST
    barrier(CLK_LOCAL_MEM_FENCE);
#endif
    if (gid < n)
        out[gid] = tile[(lid + 1) % get_local_size(0)];
}
"""


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    """The compiled host. Its runs share PoCL's cache, and a compiler that builds the layer only once."""
    folder = tmp_path_factory.mktemp("host")
    source = Path(__file__).with_name("host.c")
    subprocess.run(["cc", source, "-o", folder / "host", "-pthread", "-l:libOpenCL.so.1"], check=True)
    (folder / "cc.sh").write_text(
        f'for word; do [ "$last" = -o ] && out=$word; last=$word; done; kept={folder}/layer.so\n'
        'if [ -f $kept ]; then cp $kept "$out"; else cc -Wall -Werror "$@" && cp "$out" $kept; fi\n'
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CC", f"sh {folder}/cc.sh")
        patch.setenv("POCL_CACHE_DIR", str(folder / "pocl"))
        patch.setenv("OCL_ICD_VENDORS", "/etc/OpenCL/vendors/pocl.icd")
        yield folder / "host"


@pytest.fixture
def project(tmp_path, host):
    (tmp_path / "shift.cl").write_text(KERNEL)
    return tmp_path


def record(project, *command):
    return invoke("record", "--output", "run.json", "--", *command, cwd=project)


def launches(project):
    programs = json.loads((project / "run.json").read_text())["programs"]
    return [launch for each in programs for launch in each["kernels"]["shift"]["launches"]]


def alarms(project):
    found = lint("--recording", "run.json", ".", cwd=project)
    return [(f["location"]["path"], f["level"], f["rule"]) for f in found if f["level"] != "note"]


def test_a_launch_is_written_with_its_sizes_and_arguments(project, host):
    assert record(project, host, "plain", "shift.cl").exit_code == 0
    (launch,) = launches(project)
    assert (launch["local-size"], launch["global-size"]) == ([16], [64])
    assert [(each["name"], each["kind"], each["bytes"]) for each in launch["arguments"]] == [
        ("in", "buffer", 8192),
        ("out", "buffer", 4096),
        ("n", "value", 4),
        ("tile", "local", 64),
    ]
    assert (launch["arguments"][0]["access"], launch["arguments"][2]["value"]) == ("read-only", 60)
    assert alarms(project) == []


def test_a_race_under_the_real_option_is_an_error(project, host):
    record(project, host, "plain", "shift.cl", "-DFAST")
    assert alarms(project) == [("shift.cl", "error", "local-race")]


def test_threads_and_children_are_recorded_the_same_each_time(project, host):
    command = "sh", "-c", f"{host} threads shift.cl & {host} plain shift.cl; wait"
    record(project, *command)
    first = (project / "run.json").read_text()
    assert [launch["arguments"][2]["value"] for launch in launches(project)] == [1, 2, 3, 4, 60]
    record(project, *command)
    assert (project / "run.json").read_text() == first


def test_a_crash_keeps_the_launches_and_gives_its_exit_code(project, host):
    assert record(project, host, "crash", "shift.cl").exit_code == 128 + 9
    assert len(launches(project)) == 1


def test_of_a_long_loop_a_few_rounds_are_kept_with_the_first_and_the_last(project, host):
    record(project, "sh", "-c", f"{host} loop shift.cl")
    values = [launch["arguments"][2]["value"] for launch in launches(project)]
    assert len(values) <= 6 and 1 in values and max(values) == 1000
    found = lint("--recording", "run.json", ".", cwd=project)
    assert any("only some of the launches" in finding["message"] for finding in found)


def test_sub_buffers_shared_memory_and_clones(project, host):
    record(project, host, "parts", "shift.cl")
    seen = [
        [(a["allocation"], a["offset"], a["bytes"]) for a in each["arguments"][:2]]
        for each in launches(project)
    ]
    assert seen == [[(0, 1024, 512), (0, 0, 4096)], [(0, 256, 1792), (1, 0, 4096)]]


def test_a_refused_launch_counts_only_if_the_kernel_never_ran(project, host):
    record(project, host, "probe", "shift.cl")
    assert [launch["local-size"] for launch in launches(project)] == [[16]]
    record(project, host, "ragged", "shift.cl")
    assert [rule for *_, rule in alarms(project)] == ["indivisible-global-size"]


def test_a_header_given_to_the_compiler_is_found_in_the_project(project, host):
    (project / "shift.cl").write_text('#include "given.h"\n' + KERNEL)
    (project / "options.h").write_text("#define WIDTH_OF_A_TILE 16\n")
    assert record(project, host, "link", "shift.cl", "", "options.h").exit_code == 0
    assert alarms(project) == []
    (project / "options.h").write_text("#define FAST\n")
    assert alarms(project) == [("shift.cl", "error", "local-race")]


@pytest.mark.parametrize(
    ("what", "options", "reason"),
    [
        ("idle", "", "no kernel launched"),
        ("binary", "", "from a binary"),
        ("plain", "-Dlid=", "1 build failed"),
    ],
)
def test_with_nothing_recorded_the_old_file_stays(project, host, what, options, reason):
    (project / "run.json").write_text("old")
    result = record(project, host, what, "shift.cl", options)
    assert (result.exit_code, (project / "run.json").read_text()) == (2, "old")
    assert reason in result.stderr


def test_kernels_from_binaries_are_said_to_be_unchecked(project, host):
    record(project, "sh", "-c", f"{host} plain shift.cl; {host} binary shift.cl")
    assert alarms(project) == [("run.json", "warning", "incomplete-analysis")]


def test_the_command_has_its_own_streams_environment_and_exit_code(project, host):
    script = f'{host} plain shift.cl; cat; echo "[$OPENBLAS_NUM_THREADS]" >&2; exit 7'
    environment = {name: value for name, value in os.environ.items() if name != "OPENBLAS_NUM_THREADS"}
    result = run(
        "record", "-o", "run.json", "--", "sh", "-c", script, cwd=project, input="in", env=environment
    )
    assert (result.returncode, result.stdout, result.stderr.split("\n")[0]) == (7, "in", "[]")


def test_a_signal_to_the_recorder_ends_the_command_and_keeps_its_launches(project, host):
    script = f"{host} plain shift.cl; kill -TERM $PPID; exec sleep 60"
    result = subprocess.run([COMMAND, "record", "-o", "run.json", "--", "sh", "-c", script], cwd=project)
    assert (result.returncode, len(launches(project))) == (128 + 15, 1)


@pytest.mark.parametrize(
    ("command", "message"),
    [("true", "no OpenCL loader took up the layer"), ("./absent", "cannot run ./absent")],
)
def test_a_command_that_is_no_opencl_program(project, command, message):
    result = record(project, command)
    assert result.exit_code == 2 and message in result.stderr
    assert not (project / "run.json").exists()


def test_a_loader_without_layers_gives_way_to_one_that_has_them(project, host, monkeypatch):
    (project / "libOpenCL.so.1").write_text("not a loader that has layers")
    monkeypatch.setenv("LD_LIBRARY_PATH", str(project))
    assert record(project, host, "plain", "shift.cl").exit_code == 0


def test_it_says_that_it_needs_a_compiler(project, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    assert "needs a C compiler" in record(project, "true").stderr


def test_it_will_not_write_over_a_source(project):
    result = invoke("record", "-o", "shift.cl", "--", "touch", "ran", cwd=project)
    assert result.exit_code == 2 and not (project / "ran").exists()


def test_pyopencl_with_its_own_loader_and_a_template(project):
    pytest.importorskip("pyopencl")
    (project / "shift.cl").unlink()
    template = KERNEL.replace("float", "${real}").replace("#ifndef FAST\n", "").replace("#endif\n", "")
    script = project / "main.py"
    script.write_text(f'''\
import string, numpy, pyopencl as cl
SOURCE = string.Template("""
{template}""")
context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
buffers = [cl.Buffer(context, cl.mem_flags.READ_WRITE, 256) for _ in range(2)]
program = cl.Program(context, SOURCE.substitute(real="float")).build()
program.shift(queue, (64,), (16,), *buffers, numpy.int32(60), cl.LocalMemory(64)).wait()
''')
    assert record(project, sys.executable, "main.py").exit_code == 0
    assert sys.prefix not in (project / "run.json").read_text()
    assert [each for each in alarms(project) if each[2] != "uninitialized-buffer"] == []
    script.write_text(script.read_text().replace("    barrier(CLK_LOCAL_MEM_FENCE);\n", ""))
    assert ("main.py", "error", "local-race") in alarms(project)

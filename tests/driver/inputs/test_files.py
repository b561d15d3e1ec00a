"""Which files a run checks, and what it makes of those that it cannot."""

import json
import os

import pytest
from linting import invoke, run
from projects import CLEAN, FAULTY, ONE_RULE, places, write

HOST = f'import pyopencl as cl\nprogram = cl.Program(context, """\n{FAULTY}""").build()\n'


@pytest.mark.parametrize(
    ("text", "flags", "code"),
    [(CLEAN, [], 0), (FAULTY, [], 1), (FAULTY, ["--fail-on", "never"], 0), (FAULTY, ["--ignore", "all"], 0)],
)
def test_exit_code(tmp_path, text, flags, code):
    assert run("a.cl", *flags, cwd=write(tmp_path, {"a.cl": text})).returncode == code


def test_a_note_fails_only_when_asked(tmp_path):
    write(tmp_path, {"a.cl": "// clwglint: ignore[barrier-divergence]\n" + CLEAN})
    codes = [invoke("a.cl", "--fail-on", level, cwd=tmp_path).exit_code for level in ("warning", "note")]
    assert codes == [0, 1]


def test_a_folder_honours_nested_gitignore_files(tmp_path):
    names = ["a.cl", "b.ocl", "c.opencl", "d.clh", "e.txt", "build/x.cl", "src/x.gen.cl", "src/keep.gen.cl"]
    write(tmp_path, dict.fromkeys(names, FAULTY))
    write(
        tmp_path, {".git/HEAD": "", ".gitignore": "build/\r\n*.gen.cl\n!\n", "src/.gitignore": "!keep.gen.cl"}
    )
    kept = ["a.cl:4", "b.ocl:4", "c.opencl:4", "d.clh:4", "src/keep.gen.cl:4"]
    assert places(run(".", *ONE_RULE, cwd=tmp_path)) == kept
    assert places(invoke("src", *ONE_RULE, cwd=tmp_path)) == ["src/keep.gen.cl:4"]
    assert places(invoke("build", "e.txt", *ONE_RULE, cwd=tmp_path)) == ["build/x.cl:4", "e.txt:4"]


def test_links_neither_loop_nor_repeat_a_file(tmp_path):
    write(tmp_path, {"src/a.cl": FAULTY})
    (tmp_path / "src/loop").symlink_to(tmp_path)
    (tmp_path / "alias.cl").symlink_to("src/a.cl")
    (tmp_path / "self.cl").symlink_to("self.cl")
    result = invoke(".", "src/../src/a.cl", *ONE_RULE, cwd=tmp_path)
    assert places(result) == ["src/a.cl:4"]
    assert "cannot read self.cl" in result.stderr


def test_standard_input(tmp_path):
    assert places(run("-", *ONE_RULE, input=FAULTY, cwd=tmp_path)) == ["<stdin>:4"]
    named = invoke("-", "--stdin-filename", "gen.py", *ONE_RULE, stdin=HOST, cwd=tmp_path)
    assert places(named) == ["gen.py:6"]


def test_only_host_files_that_use_opencl_are_checked(tmp_path):
    write(tmp_path, {"gpu.py": HOST, "plain.c": "int main() { ) }", "kernels.h": FAULTY})
    assert places(invoke(".", *ONE_RULE, cwd=tmp_path)) == ["gpu.py:6", "kernels.h:4"]
    named = invoke("plain.c", cwd=tmp_path)
    assert named.exit_code == 0
    assert "Checked 0 files" in named.stdout
    assert "1 file with no use of OpenCL" in named.stdout


@pytest.mark.parametrize("name", ["missing.cl", "binary.cl", "wide.cl", "wide.cpp", "pipe.cl"])
def test_an_unreadable_file_is_reported_and_the_others_are_checked(tmp_path, name):
    wide = FAULTY.encode("utf-16")
    write(tmp_path, {"a.cl": FAULTY, "binary.cl": b"\x7fELF\0\0", "wide.cl": wide, "wide.cpp": wide})
    os.mkfifo(tmp_path / "pipe.cl")
    result = invoke(name, "a.cl", "--format", "json", cwd=tmp_path)
    report = json.loads(result.stdout)
    assert result.exit_code == 2
    assert f"cannot read {name}" in result.stderr
    assert [error["path"] for error in report["errors"]] == [name]
    assert "barrier-divergence" in {finding["rule"] for finding in report["findings"]}


def test_nothing_to_check_is_not_clean(tmp_path):
    result = invoke(".", cwd=write(tmp_path, {"notes.txt": ""}))
    assert result.exit_code == 2
    assert "nothing to check" in result.stderr


def test_kernel_chooses_kernels_and_must_match(tmp_path):
    write(tmp_path, {"a.cl": FAULTY + CLEAN})
    assert invoke("a.cl", "--kernel", "fill", cwd=tmp_path).exit_code == 0
    misspelt = invoke("a.cl", "--kernel", "fil", cwd=tmp_path)
    assert misspelt.exit_code == 2
    assert "did you mean 'fill'?" in misspelt.stderr


def test_an_argument_that_no_kernel_has_is_pointed_out(tmp_path):
    result = invoke("a.cl", "--local-arg", "outt=4", cwd=write(tmp_path, {"a.cl": CLEAN}))
    assert result.exit_code == 0
    assert "warning: unknown kernel argument 'outt'; did you mean 'out'?" in result.stderr


@pytest.mark.parametrize(
    ("flags", "advice"),
    [
        (["--select", "local-rase"], "did you mean 'local-race'?"),
        (["--local-size", "1,2,3,4"], "one to three whole numbers"),
        (["--global-size", "-1"], "one to three whole numbers"),
        (["--arg", "n"], "NAME=VALUE"),
        (["--arg", "n=nan"], "not a number"),
        (["--local-arg", "s=1.5"], "whole number"),
        (["--std", "CL9"], "CL1.2"),
        (["-D", "1x"], "NAME=VALUE"),
        (["--build-options=-D'x"], "not closed"),
        (["--device", "no-such-gpu"], "no-such-gpu"),
        (["--config", "none.yaml"], "cannot read none.yaml"),
        (["--output", "a.cl/report"], "cannot write"),
        (["--statistics", "--format", "json"], "--statistics"),
    ],
)
def test_bad_usage(tmp_path, flags, advice):
    result = invoke("a.cl", *flags, cwd=write(tmp_path, {"a.cl": CLEAN}))
    assert result.exit_code == 2
    assert advice in result.stderr


def test_a_header_seen_from_several_kernels_and_files_gives_one_finding(tmp_path):
    helper = "void sync(void) {\n    if (get_local_id(0) == 0)\n        barrier(CLK_LOCAL_MEM_FENCE);\n}\n"
    user = '#include "{}sync.h"\n__kernel void {}(void) {{ sync(); }}\n'
    write(tmp_path, {"sync.h": helper, "a.cl": user.format("", "a"), "sub/b.cl": user.format("../", "b")})
    assert places(invoke(".", *ONE_RULE, cwd=tmp_path)) == ["sync.h:3"]
    assert "= kernels: a, b" in invoke(".", cwd=tmp_path).stdout


def test_kernel_files_are_checked_whatever_their_extension(tmp_path):
    settings = "version: 1\nkernel-files: ['device/*']\nexclude: ['device/old.*']\n"
    names = ("device/a.txt", "device/b.py", "device/old.txt", "other/c.txt")
    write(tmp_path, {".clwglint.yaml": settings, **dict.fromkeys(names, FAULTY)})
    assert places(invoke("check", *ONE_RULE, ".", cwd=tmp_path)) == ["device/a.txt:4", "device/b.py:4"]
    assert places(invoke("check", *ONE_RULE, "device/b.py", cwd=tmp_path)) == ["device/b.py:4"]


def test_portable_kernel_code_is_found_by_its_head(tmp_path):
    portable = "KERNEL void k(GLOBAL int *a) {\n    if (LOCAL_ID)\n        SYNC_THREADS;\n}\n"
    others = {"helper.cc": f"WITHIN_{portable}", "declared.h": "KERNEL void k(GLOBAL int *a);"}
    write(tmp_path, {"sum.cc": portable, **others})
    assert places(invoke("check", *ONE_RULE, ".", cwd=tmp_path)) == ["sum.cc:3"]


def test_the_keyword_may_follow_void(tmp_path):
    kernel = "void kernel k() { if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE); }"
    write(tmp_path, {"a.h": kernel, "b.clh": kernel, "c.cpp": f'auto source = "{kernel}";'})
    assert places(invoke("check", *ONE_RULE, ".", cwd=tmp_path)) == ["a.h:1", "b.clh:1", "c.cpp:1"]

"""`clwglint coarsen`: its options, its files and their encodings."""

import pytest
from linting import invoke

KERNEL = """\
// Reverses each block, à la carte.
__kernel void k(__global int *data)
{
\t__local int s[SIZE];
\ts[get_local_id(0)] = data[get_global_id(0)];
\tbarrier(CLK_LOCAL_MEM_FENCE);
#ifdef NEGATE
\tdata[get_global_id(0)] = -s[SIZE - 1 - get_local_id(0)];
#else
\tdata[get_global_id(0)] = s[SIZE - 1 - get_local_id(0)];
#endif
}
"""
OPTIONS = ("-DSIZE=16", "--local-size=16", "--to=4")
HELPER = "int turned(__local int *s, int v) {\n  s[ID] = v;\n  barrier(1);\n  return s[15 - ID];\n}\n"
CALLER = (
    "__kernel void k(__global int *p) { __local int s[16]; p += get_global_id(0); *p = turned(s, *p); }\n"
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "k.cl").write_text(KERNEL, encoding="utf-8")
    return tmp_path


def test_the_result_goes_to_standard_output_and_lints_clean(folder):
    result = invoke("coarsen", "k.cl", *OPTIONS, "--global-size=64", cwd=folder)
    assert result.exit_code == 0
    assert "reqd_work_group_size(4, 1, 1)" in result.stdout
    assert "\t\ts[get_local_id(0)] =" in result.stdout
    assert "local size 4, and global size 16," in result.stderr
    assert "local memory: unchanged" in result.stderr
    assert (folder / "k.cl").read_text(encoding="utf-8") == KERNEL
    assert invoke("check", "-", "-DSIZE=16", stdin=result.stdout).exit_code == 0


def test_a_branch_that_was_off_stops_the_build(folder):
    text = invoke("coarsen", "k.cl", *OPTIONS, cwd=folder).stdout
    assert "#ifdef NEGATE\n#error" in text
    text = invoke("coarsen", "k.cl", *OPTIONS, "-DNEGATE", cwd=folder).stdout
    assert "#else\n#error" in text
    assert text.count("#error") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_encoding_and_line_endings_are_kept(folder, encoding, newline):
    plain = invoke("coarsen", "k.cl", *OPTIONS, cwd=folder).stdout
    (folder / "é k.cl").write_bytes(KERNEL.replace("\n", newline).encode(encoding))
    assert invoke("coarsen", "é k.cl", *OPTIONS, "-o", "out.cl", cwd=folder).exit_code == 0
    assert (folder / "out.cl").read_bytes() == plain.replace("\n", newline).encode(encoding)


@pytest.mark.parametrize("output", ["k.cl", "link", "sizes.inc", ".clwglint.yaml"])
def test_no_input_is_replaced(folder, output):
    (folder / "link").symlink_to("k.cl")
    (folder / "sizes.inc").write_text("#define UNUSED 1\n")
    (folder / ".clwglint.yaml").write_text("{}\n")
    before = (folder / output).read_bytes()
    result = invoke("coarsen", "k.cl", *OPTIONS, "--include=sizes.inc", "-o", output, cwd=folder)
    assert result.exit_code == 2
    assert "will not write" in result.stderr
    assert (folder / output).read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("k.cl --to=4", "with --local-size"),
        ("k.cl --local-size=16 --to=16", "fewer than the 16"),
        ("k.cl --local-size=16 --to=0", "at least 1 item"),
        ("k.cl --local-size=16 --to=2,2", "more dimensions"),
        ("k.cl --local-size=16 --to=4 --kernel=j", "no kernel is named j; k.cl has k"),
        ("k.cl k.cl --to=4", "give one file"),
        (". --to=4", "give one file"),
        ("gone.cl --to=4", "gone.cl"),
    ],
)
def test_a_wrong_command_is_an_error(folder, arguments, said):
    result = invoke("coarsen", "-DSIZE=16", *arguments.split(), cwd=folder)
    assert (result.exit_code, result.stdout) == (2, "")
    assert said in result.stderr


def test_a_helper_in_a_header_is_copied(tmp_path):
    (tmp_path / "turn.h").write_text(f"#define ID get_local_id(0)\n{HELPER}")
    (tmp_path / "k.cl").write_text(f'#include "turn.h"\n{CALLER}')
    text = invoke("coarsen", "k.cl", *OPTIONS, cwd=tmp_path).stdout
    assert text.startswith('#include "turn.h"\n')
    assert "void turned_coarse(__local int *s, int v[ITEMS], int result[ITEMS])" in text


def test_a_kernel_in_a_header_is_copied_in(tmp_path):
    (tmp_path / "all.h").write_text(f"#pragma once\n{HELPER}{CALLER}")
    (tmp_path / "k.cl").write_text('#define ID get_local_id(0)\n#include "all.h"\n')
    text = invoke("coarsen", "k.cl", *OPTIONS, cwd=tmp_path).stdout
    assert "\n#include" not in text
    assert "void turned(__local int *s, int v[ITEMS], int result[ITEMS])" in text


def test_a_second_kernel_of_the_result_can_be_coarsened_but_not_the_first():
    both = KERNEL + KERNEL.replace("void k(", "void j(")
    first = invoke("coarsen", "-", *OPTIONS, "--kernel=k", stdin=both).stdout
    assert invoke("coarsen", "-", *OPTIONS, "--kernel=j", stdin=first).exit_code == 0
    again = invoke("coarsen", "-", "-DSIZE=16", "--to=2", "--kernel=k", stdin=first)
    assert again.exit_code == 1
    assert "coarsened already" in again.stderr

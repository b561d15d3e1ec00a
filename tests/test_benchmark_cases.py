"""The cases in benchmarks/: every marked fault is caught at its line, and nothing correct raises an alarm."""

import pytest
from linting import lint

from benchmarks import scaling
from benchmarks.mutants import with_early_return
from benchmarks.reach import with_divergent_barriers
from benchmarks.scoring import read_finding
from benchmarks.small_cases import CASES, judge_case


def in_process(arguments, folder):
    return list(map(read_finding, lint(*arguments, cwd=folder)))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.name)
def test_case(path):
    count = judge_case(path, in_process)
    assert bool(count["faults"]) == (".bad." in path.name)
    assert (count["located"], count["false_alarms"]) == (count["faults"], 0)


def test_an_early_return_is_added_to_kernels_alone_and_moves_no_line():
    text = b"void f(int a) {}\nkernel void none(void) {}\n__kernel void k(global int *p,\n int n)\n{\n}"
    flagged = b" int n, __global const int *is_done_)\n{ if (*is_done_) return;"
    assert with_early_return(text) == text.replace(b" int n)\n{", flagged)


def test_only_live_barriers_with_a_line_of_their_own_are_made_divergent():
    others = b"/*\nbarrier(0);\n*/\n// barrier(0);\nx = 1; barrier(0);\n"
    text, lines = with_divergent_barriers(others + b"  barrier(F); // why\r\n")
    assert (text, lines) == (others + b"{ if (get_local_id(0) == 0) barrier(F); } // why\r\n", [6])


@pytest.mark.parametrize(
    ("shape", "size", "right", "wrong"),
    [
        ("builds", 1000, "tile[lid] = x + 9", "tile[lid] = x; tile[lid + 64] = x"),
        ("stated-builds", 100, "x + 1;", "x; if (STEP == 9) tile[lid + 64] = x;"),
        ("recorded-builds", 100, "x + 1;", "x; if (STEP == 9) tile[lid + 64] = x;"),
        ("recorded-launches", 100, "x + 1;", "x; if (n * n == 1600 * 1600) tile[lid + 64] = x;"),
    ],
)
def test_the_tenth_build_or_launch_of_a_scaling_shape_is_checked(shape, size, right, wrong):
    def rules_broken(size):
        files = scaling.SHAPES[shape](size)
        report, _ = scaling.lint(files | {"k.cl": files["k.cl"].replace(right, wrong)})
        return {finding.rule for finding in report.findings}

    assert (rules_broken(size * 9 // 10), rules_broken(size)) == (set(), {"local-out-of-bounds"})

"""Following the help of the rules on declarations, definitions and devices cures what they report."""

import re
import shlex

import pytest
from linting import brief, lint

FILL = "kernel void k(global int *p) { p[get_global_id(0)] = 1; }"
REVERSE = """kernel void k(global int *p) {
    local int t[SIZE];
    int v = p[get_global_id(0)];
    if (v < 0) v = 0;
    t[get_local_id(0)] = v;
    barrier(CLK_LOCAL_MEM_FENCE);
    p[get_global_id(0)] = t[SIZE - 1 - get_local_id(0)];
}"""
HALVING = """kernel void k(global int *p, global int *sums, local int *t) {
    int me = get_local_id(0);
    t[me] = p[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    for (int step = get_local_size(0) / 2; step > 0; step /= 2) {
        if (me < step) t[me] += t[me + step];
        barrier(CLK_LOCAL_MEM_FENCE);
    }
    if (me == 0) sums[get_group_id(0)] = t[0];
}"""
HEAVY = """kernel void k(global float *p) {
    float a[100], sum = 0;
    for (int i = 0; i < 100; i++) a[i] = p[get_global_id(0) * 100 + i];
    for (int i = 0; i < 100; i++) sum += a[i] * a[99 - i];
    p[get_global_id(0) * 100] = sum;
}"""


@pytest.fixture
def check(tmp_path):
    def run(text, options="", rule=None):
        """The help of `rule`, or with no rule every warning and error."""
        (tmp_path / "k.cl").write_text(text)
        findings = lint(*shlex.split(options), *([f"--select={rule}"] if rule else []), "k.cl", cwd=tmp_path)
        if rule:
            return " ".join(finding["help"] for finding in findings)
        return [brief(finding) for finding in findings if finding["level"] != "note"]

    return run


@pytest.mark.parametrize(
    ("text", "advice", "old", "new"),
    [
        ("kernel int k() {}", "declare it `void`", "int", "void"),
        ("kernel void k(read_only global int *p) {}", "write `const` instead", "read_only", "const"),
        ("kernel void k(write_only global int *p) {}", "remove `write_only`", "write_only", ""),
        ("kernel void k(image2d_t *p) {}", "plain `image2d_t` parameter", "*", ""),
        ("kernel void k(int * global p) {}", "move `__global` before", "int * global", "global int *"),
        ("kernel void k(global int * global p) {}", "remove the `__global` after", "* global", "*"),
        ("kernel void k(global int n) {}", "remove `__global`", "global", ""),
        ("kernel void k(global int n) {}", "make it a pointer", "int n", "int *n"),
        ("kernel void k(read_write image2d_t p) {}", "read one image", "read_write", "read_only"),
        ("kernel void k(size_t n) {}", "such as `ulong`", "size_t", "ulong"),
        ("kernel void k(ptrdiff_t n) {}", "such as `long`", "ptrdiff_t", "long"),
        ("kernel void k(event_t e) {}", "variable of the kernel", "event_t e) {", ") { event_t e;"),
        ("kernel void k(int *p) {}", "point to `__global`", "int *", "global int *"),
        ("kernel void k(global int *global *p) {}", "one flat buffer", "*global *p", "*p, int offset"),
        ("kernel void k(int n) { local int t[n]; }", "use a constant", "[n]", "[8]"),
        ("local int t; kernel void k() {}", "outermost block", "local int t; kernel void k() {", "kernel void k() { local int t;"),  # noqa: E501
        ("int n; kernel void k() {}", "`__constant` with a value", "int n", "constant int n = 1"),
        ("constant int n; kernel void k() {}", "give it a value", "n;", "n = 1;"),
        ("kernel void k() { global int n; }", "remove `__global`", "global", ""),
        ("kernel void k() { { local int t; } }", "outermost block", "{ local int t; }", "local int t;"),
        (
            "kernel void k() { local int t = 0; }",
            "let one work-item assign it",
            " = 0;",
            "; if (get_local_id(0) == 0) t = 0; barrier(CLK_LOCAL_MEM_FENCE);",
        ),
    ],
)  # fmt: skip
def test_an_invalid_declaration(check, text, advice, old, new):
    assert advice in check(text, "--std=CL1.2", "invalid-declaration")
    assert check(text.replace(old, new), "--std=CL1.2") == []


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("kernel void k(global T *p) {}", "int"),
        ("kernel void NAMED(a, b)(global int *p) {}", "k"),
        ("kernel void k(int n) { n = n OP 2; }", "+"),
        ("kernel void k(int n) { ALIGNED(8) int x; }", ""),
        ("#ifndef N\n#error\n#endif\nkernel void k() {}", "1"),
    ],
)
def test_a_missing_definition(check, text, value):
    advice = check(text, "", "missing-definition")
    options = re.search(r"-D .*(?=, or)", advice)[0].replace("=...", f"={value}")
    assert (check(text, options, "missing-definition"), check(text, options)) == ("", [])


def test_a_missing_header(check, tmp_path):
    (tmp_path / ".git").mkdir()
    (tmp_path / "inc").mkdir()
    (tmp_path / "inc/size.h").write_text("#define SIZE 64\n")
    text = f'#include "size.h"\n{REVERSE}'
    option = re.search(r"-I \w+", check(text, "", "missing-definition"))[0]
    assert check(text, option, "missing-definition") == ""


@pytest.mark.parametrize(("local", "total"), [(256, 1024), (200, 1000), (131, 262)])
def test_a_smaller_launch(check, local, total):
    advice = check(
        FILL, f"--device adreno-320 --local-size {local} --global-size {total}", "kernel-size-limit"
    )
    smaller, rounded = re.search(r"such as (\d+)(?:.* rounded up to (\d+))?", advice).groups()
    assert check(FILL, f"--device adreno-320 --local-size {smaller} --global-size {rounded or total}") == []


@pytest.mark.parametrize("rule", ["illegal-group-size", "assumed-group-size"])
def test_the_advised_size_suits_both_the_kernel_and_the_target(check, rule):
    advice = check(HALVING, "--device amd-tahiti --local-size 1000 --global-size 3000", rule)
    local, total = re.search(r"(?:such as|local size) (\d+),.* up to (\d+)", advice).groups()
    assert check(HALVING, f"--device amd-tahiti --local-size {local} --global-size {total}") == []


@pytest.mark.parametrize(("text", "needs_rewriting"), [(REVERSE, True), (FILL, False)])
def test_an_illegal_size_that_the_kernel_needs(check, text, needs_rewriting):
    advice = check(text, "-DSIZE=512 --device amd-tahiti --local-size 512", "illegal-group-size")
    assert advice.startswith("shrink the kernel's tile") == needs_rewriting


def test_an_argument_that_is_given_more_than_it_uses(check):
    options = "--device amd-tahiti --local-size 256 --local-arg t="
    used = re.search(r"only the ([\d,]+) bytes", check(HALVING, f"{options}100000", "local-memory-size"))[1]
    assert check(HALVING, options + used.replace(",", "")) == []


def test_no_smaller_launch_is_offered_to_a_kernel_that_it_would_break(check):
    advice = check(REVERSE, "-DSIZE=256 --device adreno-320 --local-size 256", "kernel-size-limit")
    assert "such as" not in advice and "follow get_local_size" in advice


@pytest.mark.parametrize(
    ("text", "options", "rule"),
    [
        (HEAVY, "--device nvidia-h100 --local-size 1024", "kernel-size-limit"),
        (REVERSE, "-DSIZE=512 --device amd-gfx906", "kernel-size-limit"),
        (REVERSE, "-DSIZE=512 --device intel-fpga --local-size 512", "barrier-limits-group-size"),
    ],
)
def test_a_required_size(check, text, options, rule):
    attribute = re.search(r"reqd_work_group_size\(.*?\)", check(text, options, rule))[0]
    assert check(f"__attribute__(({attribute})) {text}", options) == []


def test_a_smaller_tile(check):
    advice = check(REVERSE, "-DSIZE=512 --device apple-m1", "kernel-size-limit")
    most = re.search(r"at most (\d+)", advice)[1]
    assert check(REVERSE, f"-DSIZE={most} --device apple-m1") == []


def test_select_for_a_branch(check):
    options, rule = "-DSIZE=256 --device amd-evergreen --local-size 256", "barrier-limits-group-size"
    assert check(REVERSE, options, rule).startswith("replace the branches that only assign with select()")
    assert check(REVERSE.replace("if (v < 0) v = 0;", "v = select(v, 0, v < 0);"), options) == []
    assert "select()" not in check(REVERSE.replace("v = 0;", "v = 0; while (v > 9) v /= 2;"), options, rule)


def test_less_local_memory(check):
    text, options = "kernel void k(local char *t) { t[get_local_id(0)] = 0; }", "--device amd-gfx906"
    advice = check(text, f"{options} --local-arg t=40000", "local-memory-pressure")
    size = re.search(r"down to ([\d,]+)", advice)[1].replace(",", "")
    assert check(text, f"{options} --local-arg t={size}", "local-memory-pressure") == ""

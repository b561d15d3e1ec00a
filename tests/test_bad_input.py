"""Bad input, through the installed command with every rule on.

Each bad file gets a clear message, and the faulty kernel beside it is still reported. A worker that dies is
in shell/test_process.py.
"""

import json
import os
import re

import pytest
from linting import run
from projects import FAULTY, write

from benchmarks.scaling import repeat
from clwglint import lint_string
from clwglint.frontend.limits import MAX_KERNELS, MAX_NESTING, MAX_WORK
from clwglint.report import FORMATS
from clwglint.source import MAX_FILE_BYTES

SYNC = "barrier(CLK_LOCAL_MEM_FENCE);"
EXCHANGE = f"t[lid] = #; {SYNC} x = t[lid ^ 1]; {SYNC}"
RACE = "t[lid] = 1; x = t[lid ^ 1];"


def kernel(body, before=""):
    return f"""{before}
        kernel __attribute__((reqd_work_group_size(64, 1, 1))) void bad(global int *out, int n) {{
            local int t[64]; int lid = get_local_id(0), x = 0;
            {body}
            out[get_global_id(0)] = x;
        }}"""


def doubling(first, step):
    return first + "".join(step.format(new=level + 1, old=level) for level in range(40))


def said_about_bad_file(folder):
    """The exit code, and each message on bad.cl, once the file beside it is seen to have been checked."""
    write(folder, {"beside.cl": FAULTY})
    result = run("bad.cl", "beside.cl", "--no-cache", "--jobs=1", "--format=concise", cwd=folder)
    assert "beside.cl:4:9: error[barrier-divergence]" in result.stdout
    assert not re.search("Traceback|internal error|failed on|Warning", result.stderr)
    lines = (result.stdout + result.stderr).splitlines()
    return result.returncode, "\n".join(line for line in lines if "bad.cl" in line)


CHECKED_IN_PART = {
    "doubling-macro": (
        doubling("#define M0 x x x x x x x x\n", "#define M{new} M{old} M{old}\n") + "M40",
        "the macro M40 expands past the limit",
    ),
    "many-tokens": (";" * (MAX_WORK + 1), "the file expands past the limit"),
    "many-kernels": (repeat("kernel void k#() {}", MAX_KERNELS + 2), "and 1 more were not checked"),
    "much-code": (
        f"void f(int n) {{ {'n++;' * 2000} }}" + repeat("kernel void k#() { f(0); }", 70),
        "past the limit of 200,000 operations",
    ),
    "includes-itself": ('#include "bad.cl"\n' * 2, "#include nests more than 100 deep"),
    "includes-a-device": ('#include "/dev/zero"', "/dev/zero: it is not a regular file"),
    "parentheses": (kernel("x = " + "(" * 100_000 + "1" + ")" * 100_000 + ";"), "more than 5,000 levels"),
    "recursion": (
        kernel("f(t, lid);", f"void f(local int *t, int i) {{ t[i] = 1; {SYNC} f(t, i); }}"),
        "calls f recursively",
    ),
    "doubling-helpers": (
        kernel(
            "f40(t, lid);",
            doubling(
                f"void f0(local int *t, int i) {{ t[i] = 1; {SYNC} }}",
                "void f{new}(local int *t, int i) {{ f{old}(t, i); f{old}(t, i ^ {old}); }}",
            ),
        ),
        "only partly checked for races",
    ),
    "huge-array": (
        kernel(f"local int a[1UL << 40]; a[lid] = n; {SYNC} x = a[lid ^ 1];"),
        "needs 4,398,046,511,104 bytes of local memory",
    ),
}
DEPTH = MAX_NESTING - 10
ANALYSED = {
    "endless-loop": (kernel(f"for (;;) {{ {RACE} }}"), "[local-race]"),
    "nested-blocks": (kernel("{" * DEPTH + RACE + "}" * DEPTH), "[local-race]"),
    "long-sum": (kernel(f"if (lid {'+ n ' * DEPTH} == 7) {SYNC}"), "[barrier-divergence]"),
    "else-ifs": (
        kernel(repeat(f"if (n == #) {{ {EXCHANGE} }} else", 2000) + f"{{ {RACE} if (lid) {SYNC} }}"),
        "[barrier-divergence]",
    ),
}
REFUSED = {
    "binary": (b"\x7fELF\0\0", "it is a binary file"),
    "utf-16": (FAULTY.encode("utf-16"), "saved as UTF-16"),
    "large": (b" " * (MAX_FILE_BYTES + 1), "larger than the limit"),
}


@pytest.mark.parametrize("name", CHECKED_IN_PART | ANALYSED | REFUSED)
def test_a_bad_file(name, tmp_path):
    text, expected = (CHECKED_IN_PART | ANALYSED | REFUSED)[name]
    code, said = said_about_bad_file(write(tmp_path, {"bad.cl": text}))
    assert expected in said
    assert code == (2 if name in REFUSED else 1)
    assert name not in ANALYSED or "warning[incomplete-analysis]" not in said


@pytest.mark.parametrize(
    ("make", "expected"),
    [(os.mkfifo, "not a regular file"), (lambda path: path.symlink_to(path), "levels of symbolic links")],
    ids=["pipe", "symlink-loop"],
)
@pytest.mark.parametrize("is_included", [False, True], ids=["named", "included"])
def test_a_path_that_is_no_file(make, expected, is_included, tmp_path):
    make(tmp_path / ("bad.h" if is_included else "bad.cl"))
    if is_included:
        write(tmp_path, {"bad.cl": '#include "bad.h"'})
    code, said = said_about_bad_file(tmp_path)
    assert expected in said
    assert code == (1 if is_included else 2)


@pytest.mark.parametrize("form", FORMATS)
def test_control_characters_and_markup_stay_text(form, tmp_path):
    name = "[red]<b>\x1b[2J\n::error::.cl"
    write(tmp_path, {name: FAULTY.replace("0) ==", "0) /* \x1b]0;x\x07 \u202e [/red] */ ==")})
    output = run(".", f"--format={form}", cwd=tmp_path).stdout
    assert "barrier-divergence" in output
    assert output.replace("\n", "").isprintable()
    assert "\n::error::" not in output
    if form == "json":
        assert json.loads(output)["findings"][0]["location"]["path"] == name


# What `python -m benchmarks.fuzz` has found, cut down.
ONCE_CRASHED = {
    "switch-on-a-local-in-a-group-of-one": "kernel void k() { local uchar a; switch (a) {} }",
    "huge-sub-group": (
        "kernel __attribute__((intel_reqd_sub_group_size(1UL << 63))) void k(global int *out) { *out = 1; }"
    ),
    "copy-with-an-argument-missing": (
        "kernel void k(global int *p) { local int t[4]; async_work_group_copy(t, p, 4); p[p[1]] = t[0]; }"
    ),
    "event-at-program-scope": (
        "event_t copied = async_work_group_copy(); kernel void k() { wait_group_events(1, &copied); }"
    ),
}


@pytest.mark.parametrize("name", ONCE_CRASHED)
@pytest.mark.parametrize("size", [1, 32])
def test_no_rule_crashes(name, size):
    report = lint_string(ONCE_CRASHED[name], local_size=size, global_size=size)
    assert (report.kernels, report.errors) == (1, ())


@pytest.mark.parametrize("items", [2**62 - 1, 2**63, 2**64 - 1])
def test_a_global_size_near_the_largest_is_checked(items):
    report = lint_string(kernel(RACE), global_size=items)
    assert report.errors == ()
    assert "local-race" in {finding.rule for finding in report.findings}

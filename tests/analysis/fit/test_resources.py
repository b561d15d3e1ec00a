"""What a kernel needs, and the launches that were seen to run or fail on an NVIDIA H100 and H200."""

import pytest
from linting import lint

from clwglint.analysis.barriers.nearby_branches import branches_beside, only_assigns
from clwglint.analysis.fit.launch_sizes import shrunk
from clwglint.driver.builds.kernel_check import kernel_contexts
from clwglint.settings.resolved import FileSettings
from clwglint.source import Source


def kernel_of(body, before=""):
    text = f"{before}\n__kernel void k(__global float16 *p, int n) {{\n{body}\n}}"
    return list(kernel_contexts(Source("k.cl", text), FileSettings()))[-1]


def vectors_live(body, before=""):
    """Whole `float16`s at the peak, which is coarse enough to leave out counters and addresses."""
    return kernel_of(body, before).resources.live.words // 16


def test_a_called_kernel_brings_its_local_memory():
    inner = "__kernel void inner(__global float16 *p) { __local float16 a[2]; a[0] = *p; *p = a[1]; }"
    assert kernel_of("inner(p); inner(p);", inner).resources.local_memory().bytes == 128


def test_a_branch_on_a_constant_variable_is_dead_code():
    body = "__local float16 a[8]; const bool tiled = WIDE > 4; if (tiled) { a[n] = *p; *p = a[0]; }"
    assert [
        kernel_of(body, f"__constant int WIDE = {n};").resources.local_memory().bytes for n in (4, 5)
    ] == [0, 512]


def test_a_name_in_sizeof_is_no_use():
    assert kernel_of("__local int a[8]; *p = sizeof a;").resources.local_memory().bytes == 0


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("float16 a = p[0]; p[1] = a; float16 b = p[2]; p[3] = b;", 1),
        ("float16 a = p[0], b = p[2]; p[1] = a; p[3] = b;", 2),
        ("float16 a = p[0], unused = p[2]; p[1] = a;", 1),
        ("float16 a = p[0]; p[1] = a; float16 b = p[2]; p[3] = b; a = p[4]; p[5] = a;", 1),
        ("if (n) { float16 a = p[0]; p[1] = a; } else { float16 b = p[2]; p[3] = b; }", 1),
        ("float16 a = p[0]; while (n--) { p[1] = a; float16 b = p[2]; p[3] = b; }", 2),
        ("float16 a = p[0]; for (;;) { float16 b = p[2]; p[3] = b; if (n) break; } p[1] = a;", 2),
        ("float16 a = p[0], b = p[1]; switch (n) { case 0: p[2] = a; break; default: p[2] = b; }", 2),
        ("float16 a[4]; for (int i = 0; i < 4; i++) a[i] = p[i]; p[0] = a[3];", 4),
        ("float16 a[4]; for (int i = 0; i < 4; i++) a[i] = p[i]; p[0] = a[n];", 0),
        ("float16 a[4]; for (int i = n; i < 4; i++) a[i] = p[i]; p[0] = a[3];", 0),
        ("float16 a[8]; fill(a); p[0] = a[3];", 0),
    ],
)
def test_live_values(body, expected):
    assert vectors_live(body) == expected


def test_a_helper_adds_to_what_is_live_across_its_call():
    helper = "void swap(__global float16 *p) { float16 x = p[0], y = p[1]; p[0] = y; p[1] = x; }"
    assert vectors_live("float16 a = p[2]; swap(p); p[3] = a;", helper) == 3


def test_deeply_nested_loops_are_not_exponential():
    assert vectors_live("float16 a = p[0];" + "while (n--) " * 40 + "p[1] = a;") == 1


def test_the_nearest_branches_are_beside_a_barrier_and_so_are_those_that_only_assign():
    kernel = kernel_of(
        """if (n > 1) n = 1; else n = 0;
        if (n > 2) *p = 0;
        barrier(CLK_LOCAL_MEM_FENCE);
        if (n > 3) n = atomic_inc((__global int *)p);
        if (n > 4) *p = 0;"""
    )
    found = [
        (b.condition.span.text, only_assigns(b)) for b in branches_beside(kernel, kernel.resources.barriers)
    ]
    assert found == [("n > 1", True), ("n > 2", False), ("n > 3", False)]


@pytest.mark.parametrize(
    ("size", "most", "each", "expected"),
    [
        ((16, 8, 1), 32, None, (8, 4, 1)),
        ((1000, 1, 1), 384, None, (250, 1, 1)),
        ((521, 1, 1), 256, None, (256, 1, 1)),
        ((1, 1, 128), 1024, (1024, 1024, 64), (1, 1, 64)),
        ((3, 3, 3), 1, None, (1, 1, 1)),
    ],
)
def test_a_smaller_shape_is_suggested(size, most, each, expected):
    assert shrunk(size, most, each) == expected


SIZE_RULES = (
    "illegal-group-size,indivisible-global-size,required-size-mismatch,local-memory-size,kernel-size-limit"
)
PLAIN = "__kernel void k() {}"
REQUIRES_64 = "__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k() {}"


def with_argument(type_, declared=""):
    return f"__kernel void k(__local {type_} *s) {{ {declared} s[0] = 0; }}"


def with_live_floats(count):
    each = f"for (int i = 0; i < {count}; i++)"
    return f"""__kernel void k(__global float *p) {{
        int g = get_global_id(0);
        float a[{count}], sum = 0;
        {each} a[i] = p[g + i * 1024];
        for (int r = 0; r < get_num_groups(0); r++) {each} a[i] = a[i] * a[(i + 1) % {count}] + 1.0f;
        {each} sum += a[i];
        p[g] = sum;
    }}"""


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        (PLAIN, "--local-size 2048", "error illegal-group-size"),
        (PLAIN, "--local-size 64,64", "error illegal-group-size"),
        (PLAIN, "--local-size 1,1,128", "error illegal-group-size"),
        (PLAIN, "--local-size 1024", None),
        (PLAIN, "--local-size 256 --global-size 1000", "error indivisible-global-size"),
        (REQUIRES_64, "--local-size 128", "error required-size-mismatch"),
        (REQUIRES_64, "--local-size none", "error required-size-mismatch"),
        (with_argument("char"), "--local-arg s=49152", "error local-memory-size"),
        (with_argument("char"), "--local-arg s=49151", None),
        (with_argument("float"), "--local-arg s=49149", "error local-memory-size"),
        (with_argument("float"), "--local-arg s=49148", None),
        (with_argument("float4"), "--local-arg s=49137", "error local-memory-size"),
        (with_argument("float4"), "--local-arg s=49136", None),
        (
            with_argument("float", "__local float u[256]; u[0] = s[1]; s[2] = u[1];"),
            "--local-arg s=48125",
            "error local-memory-size",
        ),
        (
            with_argument("float", "__local float u[256]; u[0] = s[1]; s[2] = u[1];"),
            "--local-arg s=48124",
            None,
        ),
        ("__kernel void k(__global float *p) { __local float s[12288]; s[0] = *p; *p = s[1]; }", "", None),
        (with_live_floats(56), "--local-size 1024", None),
        (with_live_floats(64), "--local-size 1024", "warning kernel-size-limit"),
        (with_live_floats(112), "--local-size 512", None),
        (with_live_floats(128), "--local-size 512", "warning kernel-size-limit"),
        (with_live_floats(160), "--local-size 256", None),
        (with_live_floats(160), "--local-size 512", "warning kernel-size-limit"),
    ],
)
def test_launches_seen_on_hopper(tmp_path, text, options, expected):
    (tmp_path / "k.cl").write_text(text)
    findings = lint("--device=nvidia-h100", "--select", SIZE_RULES, *options.split(), "k.cl", cwd=tmp_path)
    assert [f"{f['level']} {f['rule']}" for f in findings] == ([expected] if expected else [])

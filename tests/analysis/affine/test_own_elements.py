"""Which kernels are cleared without a trace."""

import random

import pytest
from analysis.tracing.twins import correct, faulty

from clwglint.analysis.affine.own_elements import stores_with_assumed_pitch, writes_only_own_elements
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing import trace_kernel
from clwglint.analysis.tracing.conclusions import conclude
from clwglint.analysis.uniformity import analyse_uniformity
from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.launch import Launch
from clwglint.source import Source

X, Y, Z = (f"get_global_id({d})" for d in range(3))
W, H = "get_global_size(0)", "get_global_size(1)"


HEAD = """
typedef struct { short scale; char values[6]; } block;
void put(global int *to, int at, int value) { to[at] = value; }
kernel void k(global int *out, int w, int h, int first, uchar step, write_only image2d_t image)"""


def launched(body, **launch):
    program = read_program(Source("k.cl", f"{HEAD} {{ {body} }}"), BuildOptions())
    return LaunchedKernel(program, program.kernels[0], Launch(**launch))


def verdict(body, **launch):
    kernel = launched(body, **launch)
    sites = kernel.accesses.contested
    if not writes_only_own_elements(kernel, sites):
        return "traced"
    return "assumed" if stores_with_assumed_pitch(kernel, sites) else "certain"


@pytest.mark.parametrize(
    "body",
    [
        f"out[first + {X}] += 1;",
        f"out[w - 1 - 2 * {X}] = 1;",
        f"out[{Y} * {W} + {X}] = 1;",
        f"out[{X} * {H} + {Y}] = 1;",
        f"out[({Z} * {H} + {Y}) * {W} + {X}] = 1;",
        f"if ({X} < w && h > {Y}) out[{Y} * w + {X}] = 1;",
        f"if (w - 1 >= {X}) out[{Y} * w + {X}] = 1;",
        f"if ({X} < w && {Y} < w) out[{Y} * w + {X}] = 1;",
    ],
)
def test_certainly_own(body):
    assert verdict(body) == "certain"


@pytest.mark.parametrize(
    "body",
    [
        f"out[{X} * w] = 1;",
        f"out[mad24((int){Y}, w, (int){X})] = 1;",
        f"if ({X} < w) {{}} out[{Y} * w + {X}] = 1;",
        f"out[{X} / w * h + {X} % w] = 1;",
        f"if ((uint){X} + 0xFFFFFFFFu < w) out[{Y} * w + {X}] = 1;",
        f"for (int c = 0; c < 3; c++) out[({Y} * w + {X}) * 3 + c] = 1;",
        f"out[({Z} * h + {Y}) * w + {X}] = 1;",
    ],
)
def test_own_if_the_pitch_is_wide_enough(body):
    assert verdict(body) == "assumed"


@pytest.mark.parametrize(
    "body",
    [
        f"out[{X} / 2] = {X};",
        f"out[(uchar){X}] = 1;",
        f"out[{X} - {X}] = 1;",
        f"out[first + {X}] = out[first + {X} + 1];",
        f"out[{X}] = {Y};",
        f"out[{X} + {Y}] = 1;",
        f"out[{X} + 16 * {Y}] = 1;",
        f"out[{Y} * {H} + {X}] = 1;",
        f"out[{Y} * {W} + 4 * {X}] = 1;",
        f"out[({Z} + {Y}) * w + {X}] = 1;",
        f"out[{Z} * {H} + {Y} * {W} + {X}] = 1;",
        f"out[{X} * get_global_offset(0)] = 1;",
        f"out[{Y} * (w - 1) + {X}] = 1;",
        f"if ({X} <= w) out[{Y} * w + {X}] = 1;",
        f"if (w < {X}) return; out[{Y} * w + {X}] = 1;",
        f"if ({X} < w && {Y} < h) out[{Y} * h + {X}] = 1;",
        f"for (int i = {X}; i < w; i++) out[i] = 1;",
        f"out[{X} % w * w + {X} / w] = 1;",
        f"out[{X} / w * h + {X} % first] = 1;",
        f"for (int i = 0; i < w; i++) out[{X} * h + i] = 1;",
        f"if ({X} >= 8) goto store; if ({X} < 8) {{ store: out[{Y} * 8 + {X}] = 1; }}",
    ],
)
def test_items_that_can_collide_are_traced(body):
    assert verdict(body) == "traced"


ROW = {"local_size": (16,), "global_size": (64,), "arguments": {"w": 8, "h": 4, "first": 0, "step": 256}}
PLANE = ROW | {"local_size": (4, 2), "global_size": (16, 4)}
IDS = f"int x = {X}, lid = get_local_id(0), group = get_group_id(0);"

# The first of each pair is shown to be right with no launch. The second races at this launch.
TWINS = [
    (ROW, "out[2 * x] = x; out[2 * x + «1¦2»] = x;"),
    (ROW, "for (int c = 0; c «<¦<=» 3; c++) out[3 * x + c] = x;"),
    (ROW, "for (int c = 0; c < «4¦5»; c += 2) { out[4 * x + c] = x; out[4 * x + c + 1] = x; }"),
    (ROW, "for (int c = 0; c < 3; c++) { «¦c++;» out[3 * x + c] = x; «¦out[3 * x] = x;» }"),
    (ROW, "int c; for (c = 0; c < 3; c++) out[3 * x + c] = x; «¦out[3 * x + c] = x;»"),
    (ROW, "for (int c = 0; c < «w¦w + 1»; c++) out[x * w + c] = x;"),
    (ROW, f"for (int i = x; i < 999; i += «{W}¦get_local_size(0)») out[i] = x;"),
    (ROW, "if (x «<¦<=» w) for (int row = 0; row < h; row++) out[row * w + x] = x;"),
    (ROW, "out[group * get_local_size(0) + lid] = out[«x¦lid»];"),
    (ROW, "if (lid < «8¦9») out[group * 8 + lid] = x;"),
    (ROW, "if (x / w «<¦<=» h) out[x % w * h + x / w] = x;"),
    (ROW, "vstore3((int3)x, «x, out¦0, out + 2 * x»);"),
    (ROW, "out = (global int *)((global char *)out + first); out += «x¦x / 2»; *out = x;"),
    (ROW, "((global «char¦int» *)((global char *)out + x))[0] = x;"),
    (
        ROW,
        "global block *b = (global block *)out + x; for (int i = 0; i < «6¦7»; i++) b->values[i] = b->scale;",
    ),
    (ROW, "put(out + x, «0¦-lid», x);"),
    (ROW, "int at; «¦if (x < 9)» at = x; out[at] = x;"),
    (ROW, "int at = x; for (int i = 0; i < 2; i++) { out[at] = x; «¦at = 0;» }"),
    (ROW, "out[x * «1¦step»] = x;"),
    (ROW, "out[x << «2¦28»] = x;"),
    (ROW, "atomic_inc(out + x % 4); «atomic_xchg(out, x)¦out[0] = x»;"),
    (PLANE, f"if (x >= w «||¦&&» {Y} >= h) return; out[{Y} * w + x] = x;"),
    (PLANE, f"if (x < w) out[{Y} * w + x] = x; «¦else out[{Y} * w + x] = x;»"),
    (PLANE, f"if (!(x >= «w¦2 * w»)) write_imagei(image, (int2)({Y} * w + x, 0), (int4)x);"),
    (PLANE, f"int2 at = (int2)(x, {Y}); «¦at.y = 0;» write_imagei(image, at, (int4){Y});"),
]


def races(kernel):
    """The races that tracing reports, as such or as a group size that the launch does not keep to."""
    trace = trace_kernel(kernel, analyse_uniformity(kernel))
    return trace.races or (trace.assumption and trace.assumption.broken_by)


@pytest.mark.parametrize(("launch", "text"), TWINS)
def test_a_proof_spares_the_run_but_not_that_of_a_faulty_twin(launch, text):
    right, wrong = (IDS + side(text) for side in (correct, faulty))
    assert verdict(right) == verdict(right, **launch) == "certain"
    assert races(launched(wrong, **launch))


@pytest.mark.parametrize(
    ("body", "fitting", "narrow"),
    [
        (f"out[{Y} * w + x] = x;", PLANE | {"arguments": {"w": 16}}, PLANE),
        ("out[group * 16 + lid] = x;", {"local_size": (16,)}, {"local_size": (32,)}),
        (f"out[x] = {Y};", {"global_size": (64,)}, {"global_size": (64, 2)}),
        ("out[x] = x; out[x] += get_local_size(1);", {"local_size": (8,)}, {"local_size": (8, 2)}),
        ("out[lid] = x;", ROW | {"global_size": (16,)}, ROW),
        ("out[x] = out[group * 16 + lid] + 1;", ROW, ROW | {"global_offset": (1,)}),
    ],
)
def test_a_launch_settles_a_kernel_or_shows_its_race(body, fitting, narrow):
    assert verdict(IDS + body, **fitting) == "certain"
    assert races(launched(IDS + body, **narrow))


def test_a_pitch_is_not_assumed_under_a_given_launch():
    assert verdict(f"out[{Y} * w + {X}] = 1;", local_size=(8, 8)) == "traced"


def random_body(choose):
    """Stores that are near to tiling a buffer, with strides and bounds that are often slightly wrong."""

    def store():
        index = f"({row} * {pitch} + {column}) * {size} + {choose(['0', 'c', 'c', '1', '2 - c'])}"
        return f"{choose(guards)} out[{index}] = x + 100 * y;"

    column, row = choose([("x", "y"), ("y", "x"), ("x % w", "(x / w + 4 * y)"), ("lid", "(group + 4 * y)")])
    pitch, size = choose(["w", "w", "h", "4", "16", W, H, "(w + 1)"]), choose(["1", "2", "3", "3", "4"])
    guards = ["", f"if ({column} < {pitch})", f"if ({column} <= {pitch})", f"if ({pitch} > {column} + 1)"]
    loop = (
        f"for (int c = {choose('001')}; c {choose(['<', '<', '<='])} {choose('123')}; c += {choose('112')})"
    )
    return f"{IDS} int y = {Y}; {loop} {{ {store()} {store() if choose([True, False]) else ''} }}"


def test_no_run_finds_a_race_in_a_kernel_that_was_shown_to_have_none():
    choose, shown = random.Random(17).choice, 0
    for _ in range(300):
        body = random_body(choose)
        if "certain" in (verdict(body), verdict(body, **PLANE)):
            kernel, shown = launched(body, **PLANE), shown + 1
            assert not conclude(kernel, analyse_uniformity(kernel)).verdicts, body
    assert shown > 40

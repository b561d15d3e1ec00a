"""Which kernels are cleared without a trace."""

import pytest

from clwglint.analysis.affine.own_elements import stores_with_assumed_pitch, writes_only_own_elements
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.launch import Launch
from clwglint.source import Source

X, Y, Z = (f"get_global_id({d})" for d in range(3))
W, H = "get_global_size(0)", "get_global_size(1)"


def verdict(body):
    text = f"kernel void k(global int *out, int w, int h, int first) {{ {body} }}"
    program = read_program(Source("k.cl", text), BuildOptions())
    kernel = LaunchedKernel(program, program.kernels[0], Launch())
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
    ],
)
def test_certainly_own(body):
    assert verdict(body) == "certain"


@pytest.mark.parametrize(
    "body",
    [
        f"out[{X} * w] = 1;",
        f"out[mad24((int){Y}, w, (int){X})] = 1;",
        f"if ({X} < w && h > {Y}) out[{Y} * w + {X}] = 1;",
        f"if (w - 1 >= {X}) out[{Y} * w + {X}] = 1;",
        f"if ({X} < w && {Y} < w) out[{Y} * w + {X}] = 1;",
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
    ],
)
def test_items_that_can_collide_are_traced(body):
    assert verdict(body) == "traced"

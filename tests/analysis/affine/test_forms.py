"""The affine form, and the sizes that are read off it."""

import pytest

from clwglint import lint_string
from clwglint.analysis.affine.forms import Forms
from clwglint.analysis.affine.polynomials import as_constant
from clwglint.analysis.affine.size_hints import suggested_sizes
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing.explore.runner import Runner
from clwglint.analysis.tracing.explore.shapes import Shapes
from clwglint.analysis.uniformity import analyse_uniformity
from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope
from clwglint.launch import Launch
from clwglint.source import Source


def launched(body, launch=None, attribute="", **options):
    text = f"""
    typedef struct {{ int count; int dims[2]; }} shape_t;
    int flat(int x, int y, int w) {{ return y * w + x; }}
    int fetch(global int *p) {{ return atomic_inc(p); }}
    kernel {attribute} void k(global int *out, global const int *in, int n, shape_t shape) {{
        const int lid = get_local_id(0), x = get_global_id(0), y = get_global_id(1);
        {body}
    }}"""
    program = read_program(Source("k.cl", text), BuildOptions(version=200))
    return LaunchedKernel(program, program.kernels[0], launch or Launch(), **options)


def probed(body, launch=None):
    """The kernel's forms, and that of each argument of `probe`."""
    kernel = launched(body, launch)
    forms = kernel.once(Forms)
    return forms, *(
        forms.form_of(each) for call in kernel.outline.of(ir.UnknownCall) for each in call.arguments
    )


@pytest.mark.parametrize(
    "body",
    [
        "probe(mad24(y, n, x), x + n * y);",
        "probe(flat(x, y, n), flat(x, 0, 1) + mul24(n, y));",
        "probe((x << 2) - x, -(-3 * (size_t)x));",
        "int2 at = (int2)(x, y); probe(at.y, convert_int(get_global_id(1)));",
        "int half_way = x / 2; probe(half_way + in[0], in[0] + x / 2);",
        "int later; later = x + shape.dims[1]; probe(later, shape.dims[1] + x);",
    ],
)
def test_spellings_of_one_value_have_one_form(body):
    forms, first, second = probed(body)
    assert first == second and forms.is_fixed(first)


@pytest.mark.parametrize(
    "body",
    [
        "probe((uchar)x, x);",
        "probe(x / 2 * 2, x);",
        "probe(shape.dims[0], shape.dims[1]);",
        "probe(n); n++; probe(n);",
        "probe(out[0]); out[0] = 1; probe(out[0]);",
        "probe(fetch(out), fetch(out));",
        "int i = x; probe(i); i += 4; probe(i);",
        "int i = x; int *p = &i; *p = 3; probe(i, x);",
        "local int shared; if (lid == 0) shared = x; probe(shared, x);",
        "int last; for (int i = 0; i < n; i++) { int now = in[i]; if (i) probe(now, last); last = now; }",
    ],
)
def test_values_that_may_differ_have_different_forms(body):
    _, first, second = probed(body)
    assert first != second


@pytest.mark.parametrize(
    ("value", "scope"),
    [
        ("in[n / 2] + TILE", Scope.LAUNCH),
        ("x + n - x", Scope.LAUNCH),
        ("in[get_group_id(0)]", Scope.GROUP),
        ("in[x]", Scope.ITEM),
        ("min(x, n)", Scope.ITEM),
    ],
)
def test_scope(value, scope):
    forms, form = probed(f"probe({value});")
    assert forms.scope(form) is scope


def test_the_launch_gives_sizes_arguments_and_their_fields():
    launch = Launch(local_size=(64,), arguments={"n": 2, "shape.count": 5, "shape.dims[1]": 100})
    forms, form = probed("probe(n * get_local_size(0) + shape.count + shape.dims[1]);", launch)
    assert as_constant(form) is None and as_constant(forms.at_launch(form)) == 233


def test_long_and_circular_definitions_end():
    chain = "".join(f"int v{i + 1} = v{i} * v{i} + 1;" for i in range(300))
    forms, first, second = probed(f"int v0 = x, self = self + 1; {chain} probe(v300, self);")
    assert not forms.is_fixed(first) and not forms.is_fixed(second)


def shapes_of(kernel):
    return Shapes(Runner(kernel, analyse_uniformity(kernel), frozenset()))


@pytest.mark.parametrize(
    ("body", "size"),
    [
        ("local int t[96]; t[lid] = 1;", 96),
        ("local int t[256]; t[lid] = t[lid + 128];", 128),
        ("local int t[960]; for (int i = lid; i < 960; i += 48) t[i] = 0;", 48),
        ("local int t[960]; int i; for (i = 0; i < n; i++); for (i = lid; i < n; i = i + 48) t[i] = 0;", 48),
    ],
)
def test_uniformity_and_tracing_assume_the_same_size(body, size):
    kernel = launched(body)
    assert analyse_uniformity(kernel).as_likely_meant.sizes[0] == shapes_of(kernel).guesses[0][0] == size


def test_an_array_that_only_some_items_use_suggests_no_size():
    assert suggested_sizes(launched("local int t[8]; if (lid < 8) t[lid] = 1;")) == {}


@pytest.mark.parametrize(("stated", "size"), [((), 32), ((8, 16), 16), ((64,), 64), ((32, 64), 32)])
def test_the_sub_group_size_is_one_that_a_target_has(stated, size):
    shapes = shapes_of(launched("out[get_sub_group_id()] = 1;", sub_group_sizes=stated))
    assert shapes.sample((128, 1, 1)).sub_group_size == size


@pytest.mark.parametrize(("width", "races"), [(4, False), (8, True)])
def test_guesses_keep_the_literals_of_a_partly_undefined_required_size(width, races):
    found = lint_string(f"""
        __attribute__((reqd_work_group_size({width}, ROWS, 1))) kernel void k(global float *records) {{
            records[6 * get_global_id(1) + get_local_id(0)] += get_local_id(0);
        }}""").findings
    assert any(each.rule == "global-race" for each in found) is races

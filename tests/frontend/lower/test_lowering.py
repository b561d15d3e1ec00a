import shutil
import subprocess

import pytest
from frontend.reading import kernel, printed, read

from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope, find_builtin
from clwglint.ir.types import Space
from clwglint.ir.walk import Visitor, walk

PARAMETERS = """global int *p, int n, uint u, char c, long l, float f, float4 v, uchar4 b,
    global const half *h, local atomic_uint *counter, read_only image2d_t image, global S *s"""
TYPES = "typedef struct { char tag; int cells[4]; union { int i; float f; }; } S; enum { A = 3, B };"


def lowered(expression):
    return kernel(f"local float t[4][8]; {expression};", PARAMETERS, TYPES).body.statements[-1].expression


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("*p", "p[0]"),
        ("*(p + n)", "p[n]"),
        ("n + p", "(&p[n])"),
        ("p - u", "(&p[(-<long>(u))])"),
        ("n[p]", "p[n]"),
        ("t[1] + n", "(&t[1][n])"),
        ("**t", "t[0][0]"),
        ("s->cells[n]", "s[0].cells[n]"),
        ("s->f", "s[0]..f"),
        ("p == 0", "(p == <__global int *>(0))"),
        ("c + c", "(<int>(c) + <int>(c))"),
        ("n < u", "(<uint>(n) < u)"),
        ("u + l", "(<long>(u) + l)"),
        ("c << l", "(<int>(c) << l)"),
        ("v * n", "(v * <float4>(n))"),
        ("n ? c : f", "(n ? <float>(c) : f)"),
        ("c += f", "(c += f)"),
        ("c = n", "(c = <char>(n))"),
        ("--p", "(p -= 1)"),
        ("v.wx.y + v.hi.lo + v.S2", "((v.s30.s1 + v.s23.s0) + v.s2)"),
        ("(float4)(n, v.xy, 1).y", "float4(<float>(n), v.s01, 1.0).s1"),
        ("(float4)(n)", "<float4>(n)"),
        ("(int)(n, u)", "<int>((n; u))"),
        ("n++ ?: 2", "(n++: int = (n post+= 1); (n++ ? n++ : 2))"),
        ("-({ int x = n; x + 1; })", "(-(x: int = n; (x + 1)))"),
        ("vload4(0, t[1])", "vload4(0, (&t[1][0]))"),
        ("barrier()", "barrier()"),
        ('asm("" : "=r"(n) : "r"(u))', "?asm((&n), u)"),
        ("B + sizeof(S) + sizeof t[0] + vec_step(float3) + '\\n'", "74"),
        ("-7 / 2 * 10 + -7 % 2", "-31"),
        ("(1 << 33) + (uchar)300 + (0u - 1 > 0) + (int)2.9f", "49"),
        ("0 && n", "0"),
        ("1 / 0", "(1 / 0)"),
        ("CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE", "3"),
    ],
)
def test_expressions(written, expected):
    assert printed(lowered(written)) == expected


RESULT_TYPES = {
    "int": [
        "c + c",
        "!l",
        "f < f",
        "mad24(n, n, n)",
        "atomic_inc(p)",
        "any(b.x > v.x)",
        "2147483647",
        "isnan(f)",
    ],
    "uint": ["abs(n)", "0xffffffff", "atomic_fetch_add(counter, 1u)", "get_work_dim()", "min(u, u)"],
    "char": ["max(c, c)", "c++", "convert_char_sat_rte(f)"],
    "long": ["2147483648", "upsample(n, u)", "work_group_reduce_add(l)"],
    "float": ["dot(v, v)", "clamp(f, 0.0f, 1.0f)", "vload_half(0, h)", "l * f", "as_float(n)", "1e-3f"],
    "float4": ["step(f, v)", "select(v, v, v < v)", "read_imagef(image, (int2)(0))", "vloada_half4(0, h)"],
    "int4": ["v < v", "isless(v, v)", "v && v", "vload4(0, p)", "ilogb(v)"],
    "char4": ["b == b", "!b"],
    "uchar4": ["b + b", "b << n", "~b", "abs_diff(b, b)"],
    "float2": ["shuffle(v, (uint2)(0, 1))", "v.even"],
    "int2": ["get_image_dim(image)"],
    "size_t": ["get_local_id(0) + n", "sizeof(n)"],
    "ptrdiff_t": ["p - p"],
    "__local float *": ["t[0] + 1", "&t[1][2]"],
    "__global int *": ["s->cells + 0", "n ? p : 0"],
    "__private int *": ["&n"],
}
TYPED = [(written, kind) for kind, expressions in RESULT_TYPES.items() for written in expressions]


@pytest.mark.parametrize(("written", "expected"), TYPED)
def test_result_types(written, expected):
    assert str(lowered(written).type) == expected


LAYOUTS = [
    ("struct { char a; float3 b; char c; }", 48, 16),
    ("struct { uchar r, g, b; }", 3, 1),
    ("struct __attribute__((packed)) { char a; int b; }", 5, 1),
    ("struct { char a; int b; } __attribute__((packed, aligned(2)))", 6, 2),
    ("struct { char a; int b __attribute__((packed)); short c; }", 8, 2),
    ("struct { char a; char b[3] __attribute__((aligned(8))); }", 16, 8),
    ("struct { char a; Aligned b; }", 32, 16),
    ("struct { char a; struct { long x; bool y; } inner[2]; }", 40, 8),
    ("union { char a[5]; int b; }", 8, 4),
    ("struct Link { struct Link *next; half h; }", 16, 8),
    ("int __attribute__((ext_vector_type(3)))", 16, 16),
    ("unsigned short int", 2, 2),
]
ALIGNED = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\ntypedef int Aligned __attribute__((aligned(16)));\n"


@pytest.mark.parametrize(("written", "size", "align"), LAYOUTS)
def test_layout(written, size, align):
    kind = read(f"{ALIGNED}typedef {written} T; T t;").variables[0].type
    assert (kind.size, kind.align, kind.exact) == (size, align, True)


@pytest.mark.skipif(not shutil.which("clang-19"), reason="clang-19 is not installed")
def test_clang_agrees_with_the_expected_types_and_layouts():
    text = ALIGNED + TYPES
    for i, (written, size, align) in enumerate(LAYOUTS):
        text += f"typedef {written} T{i};"
        text += f'_Static_assert(sizeof(T{i}) == {size} && __alignof(T{i}) == {align}, "");\n'
    text += f"kernel void k({PARAMETERS}) {{ local float t[4][8];\n"
    text += "".join(f'_Static_assert(_Generic({written}, {kind}: 1), "");\n' for written, kind in TYPED) + "}"
    command = ["clang-19", "-x", "cl", "-cl-std=CL2.0", "-target", "spir64", "-fsyntax-only", "-w", "-"]
    assert subprocess.run(command, input=text, capture_output=True, text=True).stderr == ""


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("int a[] = {1, [3] = 2, 3};", "a: int[5] = {@0: 1, @12: 2, @16: 3};"),
        ("int a[2][2] = {1, 2, {3}};", "a: int[2][2] = {@0: 1, @4: 2, @8: 3};"),
        ("S a = {.cells[1] = 1, 2, .f = 3};", "a: S = {@8: 1, @12: 2, @20: 3.0};"),
        ("S a[] = {*s, {1}};", "a: S[2] = {@0: s[0], @24: 1};"),
        ("S a = (S){n};", "a: S = {@0: <char>(n)};"),
        ('char a[] = "a\\0";', "a: char[3] = {@0: 97, @1: 0, @2: 0};"),
        ("float2 a = {1, f};", "a: float2 = float2(1.0, f);"),
        ("float4 a = {0};", "a: float4 = {@0: 0.0};"),
        ("int a = {n};", "a: int = n;"),
        ("int a[N] = {0};", "a: int[] = {@0: 0};"),
        ("const int w = B * 2; local int a[w + 1], *q;", "w: int = 8; local a: int[9]; q: __local int *;"),
        ("typedef local int L; L a; typeof(v) w;", "local a: int; w: float4;"),
        ("int n = 1; { float n = 2; } n++;", "n: int = 1; n: float = 2.0; (n post+= 1);"),
        ("do n--; while (n);", "do while n (n post-= 1);"),
        ("for (int i = 0, j; ; i++) continue;", "i: int = 0; j: int; while 1 step (i post+= 1) continue;"),
        ("if (n) out: return; goto out;", "if n out: return; goto out;"),
        (
            "switch (c) { int x; case 1: case B ... 6: x = 1; default: case N: break; }",
            "x: int; switch <int>(c) case 1, 4..6 (x = 1); case ?, default break;",
        ),
    ],
)
def test_statements(written, expected):
    assert printed(kernel(written, PARAMETERS, TYPES).body) == expected


def test_a_case_in_an_inner_statement_is_a_gap():
    (gap,) = read("kernel void k(int n) { switch (n) { case 0: while (n--) { case 1:; } } }").gaps
    assert "`case`" in gap.reason and not gap.whole


def test_attributes_come_from_anywhere_in_the_head_and_from_a_prototype():
    program = read("""
        __attribute__((__reqd_work_group_size__(2 * 4, 1, 1))) kernel void a(void) {}
        kernel void __attribute__((reqd_work_group_size(8, 1, 1))) b(void) {}
        kernel void c(void) __attribute__((reqd_work_group_size(8, 1, 1)));
        kernel void c(void) {}
        kernel __attribute__((reqd_work_group_size(N, 1, 1))) void d(void) {}
        kernel void e(void) {}""")
    assert [k.required_size for k in program.kernels] == [(8, 1, 1)] * 3 + [None] * 2
    assert program.kernels[3].attributes["reqd_work_group_size"].values == (None, 1, 1)


def test_calls_reach_later_definitions_and_may_recurse():
    program = read("kernel void k(int n) { down(n); } long down(long n) { return down(n - 1); }")
    calls = [node for function in program.functions for node in walk(function) if isinstance(node, ir.Call)]
    assert [printed(call) for call in calls] == ["down(<long>(n))", "down((n - 1))"]
    assert calls[0].function is calls[1].function is program.functions[1]


def test_a_visitor_descends_until_it_has_a_method_for_the_node():
    conditions = []

    class Conditions(Visitor):
        def visit_If(self, node):
            conditions.append(printed(node.condition))

    program = read("kernel void k(int n) { while (n) { if (n > 1) { if (n > 2) n--; } } if (n < 3) n++; }")
    Conditions().visit(program.kernels[0])
    assert conditions == ["(n > 1)", "(n < 3)"]


def test_overloads():
    kinds = ["float", "int", "ulong", "float4", "local int *", "global int *", "S"]
    helpers = "".join(f"__attribute__((overloadable)) void length({kind} x) {{}}" for kind in kinds[-1:])
    helpers += "".join(f"__attribute__((overloadable)) void pick({kind} x) {{}}" for kind in kinds)
    body = "pick(c); pick(f); pick(v); pick(p); pick(get_local_id(0)); length(*s); length(v);"
    *calls, builtin = [
        statement.expression for statement in kernel(body, PARAMETERS, TYPES + helpers).body.statements
    ]
    chosen = [str(call.function.parameters[0].type) for call in calls]
    assert chosen == ["int", "float", "float4", "__global int *", "ulong", "S"]
    assert isinstance(builtin, ir.BuiltinCall)


def test_only_the_called_helpers_of_a_header_are_lowered_but_all_are_parsed(tmp_path):
    (tmp_path / "h.h").write_text("void inner(){} void outer(){ inner(); } void spare(){ 1 +; }")
    program = read('#include "h.h"\nkernel void k(){ outer(); }', path=tmp_path / "t.cl")
    assert [function.name for function in program.functions] == ["inner", "outer", "k"]
    assert [problem.span.source for problem in program.problems] == program.headers


def test_address_spaces():
    program = read(
        "constant int a = 1; int b; const sampler_t c = 0; kernel void k(local int d[4], global int *e){}"
    )
    assert [v.space for v in program.variables] == [Space.CONSTANT, Space.GLOBAL, Space.CONSTANT]
    assert [(p.space, p.type.space) for p in program.kernels[0].parameters] == [
        (Space.PRIVATE, Space.LOCAL),
        (Space.PRIVATE, Space.GLOBAL),
    ]


@pytest.mark.parametrize(
    ("name", "kind", "converges", "result"),
    [
        ("work_group_barrier", Kind.BARRIER, Scope.GROUP, None),
        ("work_group_reduce_logical_xor", Kind.COLLECTIVE, Scope.GROUP, Scope.GROUP),
        ("work_group_scan_exclusive_add", Kind.COLLECTIVE, Scope.GROUP, Scope.ITEM),
        ("sub_group_reduce_max", Kind.COLLECTIVE, Scope.SUB_GROUP, Scope.SUB_GROUP),
        ("sub_group_non_uniform_reduce_add", Kind.COLLECTIVE, None, Scope.SUB_GROUP),
        ("intel_sub_group_shuffle_xor", Kind.COLLECTIVE, None, None),
        ("intel_sub_group_block_read_us8", Kind.BLOCK_READ, Scope.SUB_GROUP, Scope.ITEM),
        ("async_work_group_strided_copy", Kind.ASYNC_COPY, Scope.GROUP, Scope.GROUP),
        ("get_local_size", Kind.WORK_ITEM, None, Scope.GROUP),
        ("mem_fence", Kind.FENCE, None, None),
        ("vstorea_half4_rtz", Kind.VSTORE, None, None),
    ],
)
def test_builtins(name, kind, converges, result):
    builtin = find_builtin(name)
    assert (builtin.name, builtin.kind, builtin.converges, builtin.result) == (name, kind, converges, result)


def test_atomics_have_one_name_for_each_operation():
    names = ["atom_add", "atomic_fetch_add_explicit", "atomic_exchange", "atomic_compare_exchange_weak"]
    assert [find_builtin(name).operation for name in names] == ["add", "add", "xchg", "compare_exchange"]


@pytest.mark.parametrize(
    "name", ["atomic_add_float", "convert_colour", "vload5", "as_matrix", "work_group_sum"]
)
def test_a_helper_named_like_a_builtin_is_none(name):
    assert find_builtin(name) is None

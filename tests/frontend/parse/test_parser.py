import pytest
from frontend.parser_cases import ACCEPTED
from frontend.reading import errors, kernel, printed, read, unknown

from clwglint.ir import nodes as ir
from clwglint.ir.walk import walk


@pytest.mark.parametrize("options", ["", "-cl-std=CL2.0"])
@pytest.mark.parametrize("name", ACCEPTED)
def test_valid_code_is_read_with_no_guess(name, options):
    assert read(ACCEPTED[name], options).problems == []


def test_later_keywords_are_names_in_older_code():
    assert printed(kernel("int pipe = 1, generic = pipe; pipe++;").body) == (
        "pipe: int = 1; generic: int = pipe; (pipe post+= 1);"
    )


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("T x = (T)0;", "x: T = <T>(0);"),
        ("T *p = (global T *)a, q;", "p: T * = <T *>(<__global T *>(a)); q: T;"),
        ("T const *RESTRICT p;", "p: T *;"),
        ("T x; n = (T) - n;", "x: T; (n = <int>(<T>((-n))));"),
        ("n = (N) - n;", "(n = <int>((?N - n)));"),
        ("n = (fn)(n);", "(n = <int>(<fn>(n)));"),
        ("(FLOAT4)(1, 2, 3, n).x;", "(FLOAT4)(1, 2, 3, n).x;"),
        ("VEC(T, 4)\n v = (VEC(T, 4))0;", "v: VEC = <VEC>(0);"),
        ("LOCAL float tile[N];", "local tile: float[];"),
        ("LOCAL_MEM real tile[2] ALIGNED(8);", "local tile: real[2];"),
        ("LOCAL_VK u32 S[64];", "local S: u32[64];"),
        ("LOCAL_AS u32 (*rows)[4]; u32 (*more)[2];", "rows: __local u32[4] *; more: u32[2] *;"),
        ("DECLARE_STUFF\n int b = 1; barrier(1);", "unread; b: int = 1; barrier(1);"),
        ("CHECK(n)\n n = 1;", "unread; (n = 1);"),
        ("BEGIN\n *a = 1;", "unread; (a[0] = 1);"),
        ("STEP;", "unread;"),
        ("if (n) UNROLL for (;;) break;", "if n unread; while 1 break;"),
        ("EACH(i) { n++; }", "unread; if ?EACH() (n post+= 1);"),
        ("helper(n MORE_ARGUMENTS);", "?helper(n);"),
        ("REPEAT(int, i, 4, { n++; }); n--;", "?REPEAT(); (n post-= 1);"),
        ("AT(n) = 1;", "?=(?AT(n), 1);"),
        ("n = i; i = 1; v.x++;", "i: ?; v: ?; (n = <int>(i)); (i = <?>(1)); (v.x post+= 1);"),
        ('printf("%" FORMAT "\\n");', "printf('%\\n');"),
    ],
)
def test_undefined_names_in_a_body(body, expected):
    assert printed(kernel(body, "global int *a, int n").body) == expected


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("kernel void k(global T *a, const dstT b, FLOAT *c)", "a: __global T *, b: dstT, c: FLOAT *"),
        ("kernel void k(global int *a EXTRA_PARAMS)", "a: __global int *"),
        ("kernel void k(T a EXTRA(x), T N)", "a: T, N: T"),
        ("kernel void k(FIRST_ARGS MORE_ARGS int n, IMAGE(src), LAST_ARGS)", "n: int"),
        ("kernel void k(int a EXTRA_PARAMS int b)", "a: int, b: int"),
        ("KERNEL void k(GLOBAL real *RESTRICT a, LOCAL_ARG int *b)", "a: __global real *, b: __local int *"),
        ("KERNEL(64) k(P(T) out)", "out: P"),
        ("TABLES(float)\nTABLES(int)\nkernel SIZE(64) void k(int n)", "n: int"),
        ("TABLES(float);\nkernel void NO_INLINE k(int n) SIZE(64)", "n: int"),
        ("real\nhelper(real x) { return x; }\nINLINE real f(real x);\nkernel void k(void)", ""),
    ],
)
def test_undefined_names_in_a_head(head, expected):
    program = read(head + " { barrier(1); }")
    assert not errors(program)
    (found,) = program.kernels
    assert ", ".join(f"{p.name}: {p.type}" for p in found.parameters) == expected
    assert printed(found.body) == "barrier(1);"


def test_a_kernel_inside_an_undefined_macro_is_a_gap():
    (gap,) = read('#include "wrap.h"\nWRAP(kernel void k(){ barrier(1); })').gaps
    assert gap.whole and "`WRAP`" in gap.reason


def test_a_struct_with_undefined_members_has_no_exact_size():
    program = read("typedef struct { int a; MORE_FIELDS } S; typedef struct { T b; } U; S s; U u;")
    assert not errors(program)
    assert [variable.type.exact for variable in program.variables] == [False, False]


@pytest.mark.parametrize(
    ("body", "count", "expected"),
    [
        ("int a = ; barrier(1); a = (1 + ; n++;", 2, "a: ?; unread; barrier(1); unread; (n post+= 1);"),
        ("n = 1\n barrier(1);", 1, "(n = 1); barrier(1);"),
        ("if (n) n = ; else n = 2;", 1, "if n unread; else (n = 2);"),
        ("if (n +) { n = 1; } else { n = 2; } n = 3;", 1, "unread; (n = 3);"),
        ("for (n = 0; n < ; n++) { n = 1; } n = 3;", 1, "unread; (n = 3);"),
        ("int t[2] = {1 2}; n = 3;", 1, "unread; (n = 3);"),
        ("{ n = @ } n = 3;", 1, "unread; (n = 3);"),
        ("else n = 1; n = 3;", 1, "unread; (n = 3);"),
        ("helper(n)\n if (n) n = 3;", 1, "?helper(n); if n (n = 3);"),
    ],
)
def test_recovery_at_the_statement(body, count, expected):
    program = read(f"kernel void k(int n) {{ {body} }}")
    assert len(errors(program)) == count
    assert printed(program.kernels[0].body) == expected


def test_a_name_from_a_lost_declaration_is_not_called_undefined():
    assert unknown(read("kernel void k(int n) { int a = ; n = a + B; }")) == {"B"}


@pytest.mark.parametrize("broken", ["kernel void a(int n,, int m) { n++; }", "kernel void a() { if (1) { }"])
def test_a_lost_kernel_is_a_gap_and_spares_the_next(broken):
    program = read(broken + "\nkernel void b() { barrier(1); }")
    assert len(errors(program)) == 1
    assert [gap.whole for gap in program.gaps] == [True]
    assert printed(program.kernels[-1].body) == "barrier(1);"


MACROS = (
    "#define N 4\n#define INC(x) x + 1\n#define SWAP(a, b) b - a\n#define ID(x) x\n#define SYNC barrier(1)"
)


@pytest.mark.parametrize(
    ("written", "text", "macro"),
    [
        ("-a + (a*2)", "-a + (a*2)", None),
        ("(a + 1)", "a + 1", None),
        ("p[N]", "p[N]", None),
        ("N * a", "N * a", None),
        ("INC(a)", "INC(a)", "INC"),
        ("SWAP(a, p[0])", "SWAP(a, p[0])", "SWAP"),
        ("ID(a * a)", "a * a", None),
        ("ID(INC(a))", "INC(a)", "INC"),
        ("SYNC", "SYNC", "SYNC"),
        ("ID(barrier(N))", "barrier(N)", None),
        ("*(p + a)", "*(p + a)", None),
    ],
)
def test_the_span_of_an_expression(written, text, macro):
    span = kernel(f"{written};", "global int *p, int a", MACROS).body.statements[0].expression.span
    assert (span.text, span.macro) == (text, macro)


def test_the_spans_of_names_and_loops():
    found = kernel("for (int i = 0; i < 2; i++) {} do {} while (p);", "global int *p")
    assert (found.span.text, found.parameters[0].span.text) == ("k", "p")
    assert [n.span.text for n in walk(found) if isinstance(n, ir.Loop)] == [
        "for (int i = 0; i < 2; i++)",
        "while (p)",
    ]


def test_a_span_stays_in_one_file(tmp_path):
    (tmp_path / "term.h").write_text("\n" * 200 + "n")
    program = read('kernel void k(int n) { n = n +\n#include "term.h"\n; }', path=tmp_path / "t.cl")
    assert all(0 <= n.span.start <= n.span.end <= len(n.span.source.text) for n in walk(program.kernels[0]))

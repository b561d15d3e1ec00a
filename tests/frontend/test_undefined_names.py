"""Code that is valid once the host defines its macros gets no error and no warning without them."""

import pytest
from linting import brief, lint

from tests.frontend.reading import errors, read

BODY = "{ local int t[4]; t[0] = 1; }"
VALID = [
    "kernel void NAMED(scale_, f32)(global float *a) { a[get_global_id(0)] = 1; }",
    "kernel void cat(scale_, 4)(global float *a) {}",
    f"KERNEL(scale)(global float *a) {BODY}",
    f"ENTRY(scale)(global float *a) {BODY}",
    f"ENTRY(scale) {BODY}",
    "kernel SIGNATURE(scale) {}",
    "kernel RETURNS(void) k(global int *a) {}",
    f"EXPORT void NAMED(a)(global float *a) {BODY}",
    "kernel void k(global float *ARG(a), float ARG(b)) {}",
    "constant int table[4] VALUES;",
    "constant int one INIT(1);",
    "kernel void k() { constant int one INIT(1); }",
    "kernel void k(global int *a) { int i = get_global_id(0); a[i] = a[i] OP 3; }",
    "kernel void k(global int *a) { int i = get_global_id(0); a[i] = abs(a[i] BEATS a[i] + 1); }",
    "kernel void k(global int *a) { int i = get_global_id(0); a[i] = i op (i + 1) ? 1 : i OP -1; }",
    "kernel void k(global int *a) { int i = get_global_id(0); if (i CMP LIMIT) a[i] = 1; }",
    "kernel void k(global int *a, int n) { if (get_global_id(0) == 0 && n CMP 2) a[0] = get_local_id(0); }",
    "kernel void k() { local int t[64]; int i = get_local_id(0); t[i] SET 1; t[i] += t[i]; }",
    "kernel void k(global int *a) { for (int i = 1; i CMP 8; i STEP 2) a[get_global_id(0)] += i; }",
]  # fmt: skip
FAULTY = {
    "kernel int NAMED(a, b)(global float *a) { return 1; }": "invalid-declaration",
    "kernel void NAMED(a, b)(float *a) {}": "invalid-declaration",
    "kernel k(global float *a) {}": "invalid-declaration",
    "REGISTER(x);\nlocal int t[4];\nkernel void k() {}": "invalid-declaration",
    "kernel void NAMED(a)() { if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE); }": "barrier-divergence",
    "void FN(sync)() { barrier(CLK_LOCAL_MEM_FENCE); }\n"
    "kernel void k() { if (get_local_id(0)) FN(sync)(); }": "barrier-divergence",
    "kernel void k(int n) { n = n n; }": "parse-error",
    "kernel void k(int n) { n = 1\n T m = 2; }": "parse-error",
}


def alarms(folder, text):
    (folder / "t.cl").write_text(text)
    return [finding for finding in lint("--std=CL1.2", "t.cl", cwd=folder) if finding["level"] != "note"]


@pytest.mark.parametrize("text", VALID)
def test_valid_code_is_quiet(tmp_path, text):
    assert list(map(brief, alarms(tmp_path, text))) == []


@pytest.mark.parametrize(("text", "rule"), FAULTY.items())
def test_a_fault_beside_an_undefined_name_is_still_reported(tmp_path, text, rule):
    assert rule in [finding["rule"] for finding in alarms(tmp_path, text)]


def test_a_function_that_a_macro_opens_gives_no_error(tmp_path):
    text = "BEGIN(k)\nlocal int a[4];\nlocal int b[4];\nint i = get_local_id(0);\na[i] = b[i];\nEND\n"
    assert {finding["level"] for finding in alarms(tmp_path, text)} == {"warning"}


def test_kernels_named_by_one_macro_stay_apart():
    program = read("kernel void N(a, 1)() {}\nkernel void N(b, 1)() {}")
    assert [kernel.name for kernel in program.kernels] == ["N(a,1)", "N(b,1)"]


@pytest.mark.parametrize("text", ["int a;\n/* open", "/*/", "#define A /* open\nint a;", "/* a */ /* b"])
def test_an_unclosed_comment_is_an_error(text):
    [error] = errors(read(text))
    assert (error.span.text, "never closed" in error.subject) == ("/*", True)


@pytest.mark.parametrize("text", ["/* a /*/", "// /*", 'constant char s[] = "/*";', "/**/", ""])
def test_what_only_looks_like_one_is_not(text):
    assert not errors(read(text))


def test_an_unclosed_comment_in_a_header_is_an_error(tmp_path):
    (tmp_path / "h.h").write_text("/* open")
    [error] = errors(read('#include "h.h"\n', path=tmp_path / "k.cl"))
    assert error.span.source.path.endswith("h.h")

"""Which undefined macros could change a kernel, were the host to define them."""

import pytest
from frontend.reading import read

from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.source import Source

DEFAULT = "#ifndef N\n#define N 32\n#endif\n"
PLAIN = "kernel void k(global int *o) { o[0] = 1; }\n"
SIZED = "kernel void k() { local int a[M]; }\n"

CODE, SIZES, NOTHING = (["N"], []), (["N"], ["N"]), ([], [])
CASES = {
    "in a comment": ("// #ifndef N\n" + PLAIN, NOTHING),
    "unused default": (DEFAULT + PLAIN, NOTHING),
    "default of another kernel": (DEFAULT + "kernel void j() { local int a[N]; }\n" + PLAIN, NOTHING),
    "include guard": (f"#ifndef N\n#define N\n{PLAIN}#endif\n", NOTHING),
    "include guard with defined": (f"#if !defined(N)\n#define N 1\n{PLAIN}#endif\n", NOTHING),
    "another function": ("#ifdef N\nvoid f() {}\n#else\nvoid g() {}\n#endif\n" + PLAIN, NOTHING),
    "defined before the test": ("#define N 8\n" + DEFAULT + "kernel void k() { local int a[N]; }", NOTHING),
    "factor": (DEFAULT + "kernel void k(global int *o) { o[0] *= N; }", CODE),
    "in a helper": (DEFAULT + "int f() { return N; }\nkernel void k() { f(); }", CODE),
    "skipped statement": ("kernel void k() {\n#if N > 1\nreturn;\n#endif\n}", CODE),
    "length": (DEFAULT + "#define M (N + 1)\n" + SIZED, SIZES),
    "default of one": ("#ifndef N\n#define N 1\n#endif\n#define M N\n" + SIZED, SIZES),
    "through a constant": (DEFAULT + "constant int M = N;\n" + SIZED, SIZES),
    "through an enumerator": (DEFAULT + "enum { M = N };\n" + SIZED, SIZES),
    "through a second test": (
        DEFAULT + "#if N > 8\n#define M 4\n#else\n#define M 2\n#endif\n" + SIZED,
        SIZES,
    ),
    "attribute": (DEFAULT + "__attribute__((reqd_work_group_size(N, 1, 1)))\n" + PLAIN, SIZES),
    "skipped attribute": (
        "#ifdef N\n__attribute__((reqd_work_group_size(8, 1, 1)))\n#endif\n" + PLAIN,
        SIZES,
    ),
    "element type": (
        "#ifdef N\ntypedef double T;\n#else\ntypedef float T;\n#endif\nkernel void k() { local T a[4]; }",
        SIZES,
    ),
}


@pytest.mark.parametrize(("text", "expected"), CASES.values(), ids=CASES)
def test_macros_deciding(text, expected):
    program = read(text)
    kernel = program.kernels[-1]
    assert (program.macros_deciding(kernel), program.macros_deciding(kernel, sizes_only=True)) == expected


def test_a_header_in_an_arm_is_guarded_too(tmp_path):
    (tmp_path / "sizes.h").write_text("#define M 8\n")
    program = read('#ifndef N\n#include "sizes.h"\n#endif\n' + SIZED, path=tmp_path / "k.cl")
    assert [(macro.name, macro.defines) for macro in program.tested_macros] == [("N", {"M"})]
    assert program.macros_deciding(program.kernels[0], sizes_only=True) == ["N"]


def test_names_looked_up():
    text = "#if defined(A) || B\nC\n#endif\n#define D E\n#define F G\n// H\nconstant int x = D;"
    assert read(text).names_looked_up & set("ABCDEFGH") == set("ABDE")


def test_only_chosen_kernels_count_towards_the_limit(monkeypatch):
    monkeypatch.setattr("clwglint.frontend.lower.workload.MAX_OPERATIONS", 8)
    source = Source("k.cl", PLAIN + PLAIN.replace("void k", "void j"))
    assert read_program(source, BuildOptions()).gaps
    assert not read_program(source, BuildOptions(), kernels=["j"]).gaps

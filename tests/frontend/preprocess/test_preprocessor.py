import shutil
import subprocess

import pytest
from frontend.preprocessor_cases import CASES, MALFORMED
from frontend.reading import errors, preprocess, read, source_of, unknown

from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.frontend.tokens import tokenize
from clwglint.ir.program import Trouble
from clwglint.source import Source


def spelled(tokens):
    return " ".join(token.value for token in tokens)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "g.h").write_text("#ifndef G\n#define G\nint g;\n#endif\n")
    (tmp_path / "e.h").write_text("#ifndef H\n#define H\nfirst\n#else\nsecond\n#endif\n")
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


@pytest.mark.parametrize("name", [*CASES, *MALFORMED])
def test_tokens(name, folder):
    text, expected = (CASES | MALFORMED)[name]
    tokens, program = preprocess(text)
    assert spelled(tokens) == expected
    assert bool(program.problems) == (name in MALFORMED)


TRICKY = r"""
#define CAT(a, ...) a ## __VA_ARGS__
#define STR(...) #__VA_ARGS__
#define XSTR(...) STR(__VA_ARGS__)
#define EMPTY
#define THREE(a, b, c) a ## b ## c
#define APPLY(f, x) f(x) f
#define ID(x) x
#define OPEN ID(
THREE(,,) THREE(1,,3) THREE(,2,) THREE(<,<,=) CAT(ID,)(4) APPLY(ID, ID)(5) OPEN 6)
XSTR(a EMPTY b  ID( c )d 'e' "\n") STR() ID(ID)(7)
ID(8
#define LATE 9
LATE)
#define HAS_ID defined(ID) && !defined NOTHING
#if HAS_ID && (2 || 1 / 0) && '\377' < 0 && -1 >> 1 == -1 && 0xffffffffffffffff > 0
yes
#endif
"""


@pytest.mark.skipif(not shutil.which("clang-19"), reason="clang-19 is not installed")
def test_tokens_agree_with_clang():
    command = ["clang-19", "-x", "cl", "-cl-no-stdinc", "-E", "-P", "-w", "-"]
    theirs = subprocess.run(command, input=TRICKY, capture_output=True, text=True, check=True).stdout
    assert spelled(preprocess(TRICKY)[0]) == spelled(tokenize(theirs, None))


@pytest.mark.parametrize(
    ("text", "value", "place", "macro"),
    [
        ("#define SQ(x) ((x)*(x))\nint b = SQ(\n  q);\n", "q", (3, 3), None),
        ("#define SQ(x) ((x)*(x))\nint b = SQ(\n  q);\n", "*", (2, 9), "SQ"),
        ("#define IN 1\n#define OUT IN\n OUT", "1", (3, 2), "OUT"),
        ("#define IN 1\n#define F(x) x\nF( IN)", "1", (3, 4), "IN"),
        ("int a;   \nint b;\n", "b", (2, 5), None),
        ("int a;\n\x0c\nint b;\n", "b", (3, 5), None),
        ("int a\\\nb, \\\n c;", "c", (3, 2), None),
        ("a ??( b", "b", (1, 7), None),
        ("a;\r\n/* \r\n */\tb;\rc", "c", (4, 1), None),
    ],
)
def test_positions(text, value, place, macro):
    span = next(token.span for token in preprocess(text)[0] if token.value == value)
    assert (span.at().line, span.at().column, span.macro) == (*place, macro)


def test_options_define_and_undefine():
    condition = "A == 1 && B(2) == 3 && !defined cl_khr_fp64 && __OPENCL_C_VERSION__ == 300"
    text = f"#if {condition}\nkernel void k(){{}}\n#endif"
    assert read(text, "-D A '-DB(x)=x+1' -U cl_khr_fp64 -cl-std=CL3.0").kernels
    assert not read(text, "-D A '-DB(x)=x+1' -cl-std=CL3.0").kernels


def test_the_users_macros_win_over_the_devices():
    source = source_of("constant int a = A, b = B;")
    program = read_program(source, BuildOptions(defines=("B=3",)), ["A=1", "B=2"])
    assert [variable.initializer.value for variable in program.variables] == [1, 3]


def test_headers_are_found_beside_their_includer_by_option_and_in_the_working_directory(folder):
    write(folder / "src/near/a.h", '#include "b.h"\n')
    write(folder / "src/near/b.h", "#pragma once\nconstant int b = 1;")
    write(folder / "given/c.h", "constant int c = 1;")
    write(folder / "first.h", '#define NAME "near\\b.h"')
    text = '#include "near/a.h"\n#include NAME\n#include <c.h>\n#include "g.h"'
    program = read(text, "-I given -include first.h", "src/t.cl")
    assert not program.problems
    assert [v.span.at().path for v in program.variables] == ["src/near/b.h", "given/c.h", "g.h"]
    assert {str(folder / "g.h"), str(folder / "src/g.h")} <= program.dependencies


def test_a_header_may_hold_latin_1_and_is_read_again_once_changed(folder):
    for value in (1, 22):
        (folder / "h.h").write_bytes(b"// caf\xe9\nconstant int h = %d;" % value)
        assert read('#include "h.h"').variables[0].initializer.value == value


def test_an_embedded_kernel_includes_from_the_folder_of_its_host(folder):
    write(folder / "host/size.h", "constant int size = 4;")
    text = '#include "size.h"'
    source = Source("<embedded>", text, Source("host/main.c", text), range(len(text) + 1))
    assert read_program(source, BuildOptions()).variables


def test_a_missing_header_is_looked_for_nearby(folder):
    write(folder / "include/lib/tile.h", "")
    write(folder / "src/kernels/t.cl", "")
    program = read('#include "lib/tile.h"\n#include <gone.h>\nkernel void k(){}', path="src/kernels/t.cl")
    assert [(p.kind, p.subject, p.leads) for p in program.problems] == [
        (Trouble.MISSING_HEADER, "lib/tile.h", ("include",)),
        (Trouble.MISSING_HEADER, "gone.h", ()),
    ]
    assert program.kernels


def test_an_error_directive_names_the_macros_that_led_to_it():
    (problem,) = read("#if WIDTH == 4\n#elif defined WIDE\n#else\n#error can't go on\n#endif").problems
    assert (problem.subject, problem.leads) == ("can't go on", ("WIDTH", "WIDE"))


def test_a_condition_that_needs_an_undefined_macro_is_no_syntax_error():
    program = read("#if 256 / WIDTH > 1\n#endif\n#if AT_LEAST(1, 2)\n#endif\n#include CONFIG")
    assert not errors(program)
    assert unknown(program) == {"WIDTH", "AT_LEAST", "CONFIG"}


@pytest.mark.parametrize(
    ("before", "condition", "advice"),
    [
        ("#ifdef FAST", "`#ifdef FAST` is false", "-D FAST"),
        ("#if RANK == 1\n#elif RANK == 2", "`#elif RANK == 2` is false", "-D RANK=..."),
        ("#ifndef SLOW\n#else", "`#ifndef SLOW` is true", "-D SLOW"),
        ("#ifndef cl_khr_fp64", "`#ifndef cl_khr_fp64` is false", "-Ucl_khr_fp64"),
        ("#if __OPENCL_C_VERSION__ >= 200", ">= 200` is false", "--std"),
        ("#if 0", "`#if 0` is false", "enable the code"),
    ],
)
def test_removing_every_kernel_is_a_gap(before, condition, advice):
    text = f"#ifndef GUARD\n{before}\nkernel void k(){{}}\n#endif\n#endif\n"
    (gap,) = read(text).gaps
    assert gap.whole and condition in gap.reason and advice in gap.advice
    assert not read(text + "kernel void other(){}").gaps


def test_removing_the_macro_for_the_keyword_is_a_gap():
    text = "#ifdef ON_DEVICE\n#define ENTRY __kernel\n#else\n#define ENTRY\n#endif\n"
    assert "-D ON_DEVICE" in read(text + "ENTRY void k(){}").gaps[0].advice
    assert not read(text + "void helper(){}").gaps


def test_pragma_pack():
    struct = "\nstruct { char a; int b; } s;\n"
    pragmas = [
        "",
        "#pragma pack(push, 1)",
        "#pragma pack(2)",
        "#pragma pack(pop)",
        "#pragma pack(1)\n#pragma pack()",
    ]
    program = read("".join(pragma + struct for pragma in pragmas))
    assert [variable.type.size for variable in program.variables] == [8, 5, 6, 8, 8]


def test_a_file_of_helpers_is_no_gap():
    assert not read("#if 0\n// kernel\nint f(){}\n#endif\nint g(){}").gaps


@pytest.mark.parametrize(
    "text",
    [
        '// licence\nR"(\n#define N 1\nkernel void k(){ N; }\n)"\n',
        'R"cl(\n#define N 1\n)cl" // it\'s split "here"\n/* R"( */ R"(\nkernel void k(){ N; })"',
        '#pragma once\nstatic const char *source =\n  R"(#define N 1\nkernel void k(){ N; }\n)";',
        "MSTRINGIFY(\n\\n#define N 1 \\n\nkernel void k(){ N; }\n)",
        "STRINGIFY(\n#define N 1\n)\nSTRINGIFY(\nkernel void k(){ N; }\n);",
        "#define TEXT(x) #x\nconst char *source = TEXT(\nkernel void k(){ 1; }\n);",
    ],
)
def test_a_file_wrapped_as_a_string_keeps_its_positions(text):
    program = read(text)
    assert not program.problems
    assert program.kernels[0].span.start == text.index("k(){")


def test_a_macro_that_really_takes_a_kernel_is_not_unwrapped():
    program = read("#define FIRST(a, b) a\nFIRST(\nkernel void a(){ ; },\nkernel void b(){ ; }\n)")
    assert [kernel.name for kernel in program.kernels] == ["a"]

"""Kernels inside host programs: every finding lands on the character where the code was written."""

import pytest
from linting import lint

BODY = "kernel void k(global int *a) { if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE); }"
HEAD, TAIL = BODY.split(" barrier")
C, PYTHON = "#include <CL/cl.h>\n", "import pyopencl as cl\n"


def check(tmp_path, name, text, newline="\n"):
    (tmp_path / name).write_text(text, encoding="utf-8", newline=newline)
    return lint(name, cwd=tmp_path)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "a.c",
            C + f'const char *s = "/* \\"é\\" \\x41\\101 */\\n\\t{HEAD}"\n  /* so */ "\\tbarrier{TAIL}";',
        ),
        ("a.c", C + f'const char *s = "{HEAD} \\\n barrier{TAIL}";'),
        ("a.c", C + f'#define SOURCE "{HEAD}" \\\n " barrier{TAIL}"\nconst char *s = SOURCE;'),
        ("a.c", C + f"#define S(x) #x\nconst char *s = S({HEAD} // why\n\tbarrier{TAIL});"),
        ("a.c", C + f"#define S(...) #__VA_ARGS__\nchar *s = S(\\n#define N 1\\n {HEAD}\n barrier{TAIL});"),
        ("a.cpp", C + f'auto s = R"cl(// "\\n"\n{HEAD}\n\tbarrier{TAIL})cl";'),
        ("a.py", PYTHON + f'é = "é"; s = "\\t{HEAD}\\n" \'\\x20barrier{TAIL}\''),
        ("a.py", PYTHON + f's = r"""// \\n\n{HEAD}\n  barrier{TAIL}"""'),
        (
            "a.py",
            PYTHON
            + 's = f"""\n#define N {n["a"] + 1}\n'
            + BODY.replace("{", "{{").replace("}", "}}")
            + '"""',
        ),
        ("a.py", PYTHON + f'cl.Program(c, "#define N %(n)d %% 2\\n{BODY}" % {{"n": 12345}}).build()'),
        ("a.py", PYTHON + f'cl.Program(c, "#define N WIDE\\n{BODY}".replace("WIDE", "1")).build()'),
        (
            "a.py",
            PYTHON
            + f'from string import Template as T\ncl.Program(c, T("#define N $n\\n{BODY}").substitute(n=1))',
        ),
        ("a.py", PYTHON + f'cl.Program(c, preamble() + "{BODY}").build()'),
    ],
    ids=lambda value: value[-20:] if len(value) < 9 else "",
)
@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["lf", "crlf"])
def test_position(tmp_path, name, text, newline):
    (finding,) = (f for f in check(tmp_path, name, text, newline) if f["level"] != "note")
    before = text[: text.index("barrier(")].split("\n")
    assert finding["rule"] == "barrier-divergence"
    assert (finding["location"]["line"], finding["location"]["column"]) == (len(before), len(before[-1]) + 1)


def test_a_hole_is_an_unknown(tmp_path):
    kernel = "kernel void k(global int *a) {{ local int t[{n}]; t[63] = 1; a[get_global_id(0)] = t[63]; }}"
    text = PYTHON + f'n = %s\ncl.Program(c, f"{kernel}").build().k(queue, (64,), (64,), a)'
    assert "local-out-of-bounds" in {finding["rule"] for finding in check(tmp_path, "a.py", text % "8")}
    assert check(tmp_path, "a.py", text % "int(input())") == []


def test_a_fragment_gives_a_warning_and_no_parse_error(tmp_path):
    text = C + 'const char *start = "__kernel void k(__global int *a) { a[0] = ";'
    assert [(f["rule"], f["level"]) for f in check(tmp_path, "a.c", text)] == [
        ("incomplete-analysis", "warning")
    ]


def test_a_whole_program_that_does_not_parse_is_a_parse_error(tmp_path):
    text = PYTHON + 'cl.Program(c, "kernel void k(global int *a) { a[0] = ; }").build()'
    assert "parse-error" in {finding["rule"] for finding in check(tmp_path, "a.py", text)}


def test_prose_and_docstrings_are_not_kernels(tmp_path):
    assert check(tmp_path, "a.py", f'"""{BODY}"""\n{PYTHON}print("the kernel void of meaning (sic)")') == []


@pytest.mark.parametrize(
    ("comment", "expected"),
    [("", [("one.inc", 4)]), ("// clwglint: ignore-file[barrier-divergence]", [])],
)
def test_strings_joined_from_several_files_keep_their_places(tmp_path, comment, expected):
    divergent = "kernel void k() {\n    if (get_local_id(0))\n        barrier(CLK_LOCAL_MEM_FENCE);\n}"
    correct = "".join(f"kernel void other_{number}() {{ }}\n" for number in range(20))
    (tmp_path / "one.inc").write_text(f'R"({comment}\n{divergent})"\n')
    (tmp_path / "two.inc").write_text(f'R"({correct})"\n')
    parts = "".join(f'std::string {name} =\n#include "{name}.inc"\n;\n' for name in ("one", "two"))
    make = 'void make() { cl::Program program(context, "#define N 1\\n" + one + two); }'
    (tmp_path / "a.cpp").write_text(C + parts + make)
    places = [finding["location"] for finding in lint("a.cpp", cwd=tmp_path)]
    assert [(at["path"], at["line"]) for at in places] == expected

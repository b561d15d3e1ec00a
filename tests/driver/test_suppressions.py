"""Suppression comments, and the rule that reports those that hide nothing."""

import pytest
from linting import invoke, run
from projects import CLEAN, FAULTY, ONE_RULE, places, write

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
IGNORE = "clwglint: ignore[barrier-divergence] one item a group"
IN_KERNEL = IGNORE.replace("ignore", "ignore-kernel")
IN_FILE = IGNORE.replace("ignore", "ignore-file")
BESIDE = FAULTY.replace(BARRIER, f"{BARRIER} // {IGNORE}")
ABOVE = FAULTY.replace(BARRIER, f"// {IGNORE}\n        {BARRIER}")


def check(folder, text, name="a.cl"):
    return places(invoke(name, *ONE_RULE, cwd=write(folder, {name: text})))


def in_c_literals(kernel):
    literals = "".join(f'    "{line}\\n"\n' for line in kernel.splitlines())
    return (
        f"const char *source =\n{literals};\nvoid f() {{ clCreateProgramWithSource(c, 1, &source, 0, 0); }}\n"
    )


def in_python(kernel):
    return f'import pyopencl as cl\ncl.Program(context, """\n{kernel}""").build()\n'


def test_through_the_command(tmp_path):
    result = run(".", cwd=write(tmp_path, {"a.cl": BESIDE, "b.cl": f"// {IN_FILE}\n{CLEAN}"}))
    assert result.returncode == 0
    assert "(1 suppressed)" in result.stdout
    assert "note[unused-suppression]" in result.stdout


@pytest.mark.parametrize(
    "text",
    [
        BESIDE,
        ABOVE,
        ABOVE.replace("\n", "\r\n"),
        FAULTY.replace(BARRIER, f"/* {IGNORE},\n and more */\n // and more\n {BARRIER}"),
        FAULTY.replace(BARRIER, f"/* {IGNORE} */ {BARRIER}"),
        f"// {IN_KERNEL}\n__attribute__((vec_type_hint(int)))\n{FAULTY}",
        FAULTY.replace("= 1;", f"= 1; // {IN_KERNEL}"),
        f"{FAULTY}// {IN_FILE}",
        f'R"(\n{ABOVE})"\n',
        f"#define SYNC {BARRIER}\n" + BESIDE.replace(BARRIER, "SYNC"),
    ],
)
def test_hides(tmp_path, text):
    assert check(tmp_path, text) == []


def test_a_comment_in_a_macro_serves_no_use_of_it(tmp_path):
    text = f"#define SYNC {BARRIER} /* {IGNORE} */\n" + FAULTY.replace(BARRIER, "SYNC")
    assert check(tmp_path, text) == ["a.cl:1 unused-suppression", "a.cl:5"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", in_python(ABOVE)),
        ("a.py", in_python(f"// {IN_KERNEL}\n{FAULTY}")),
        ("a.py", f"# {IN_FILE}\n{in_python(FAULTY)}"),
        ("a.c", in_c_literals(BESIDE)),
        ("a.c", in_c_literals(ABOVE)),
        ("a.c", in_c_literals(FAULTY).replace(f'{BARRIER}\\n"', f'{BARRIER}\\n" // {IGNORE}')),
    ],
)
def test_hides_in_host_programs(tmp_path, name, text):
    assert check(tmp_path, text, name) == []
    assert len(check(tmp_path, text.replace("clwglint", "other"), name)) == 1


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (FAULTY.replace(BARRIER, f'{BARRIER} printf("// {IGNORE}");'), ["a.cl:4"]),
        (FAULTY.replace("== 0)", f"== 0) // {IGNORE}"), ["a.cl:3 unused-suppression", "a.cl:4"]),
        (f"// {IGNORE}\n{FAULTY}", ["a.cl:1 unused-suppression", "a.cl:5"]),
        (f"// {IN_KERNEL}\n{CLEAN}{FAULTY}", ["a.cl:1 unused-suppression", "a.cl:9"]),
        (f"{FAULTY}// {IN_KERNEL}", ["a.cl:4", "a.cl:7 unused-suppression"]),
        (BESIDE.replace("[barrier-divergence]", ""), ["a.cl:4", "a.cl:4 unused-suppression"]),
        (f"// clwglint: a linter\n{CLEAN}", []),
    ],
)
def test_hides_nothing_else(tmp_path, text, expected):
    assert check(tmp_path, text) == expected


def test_a_kernel_suppression_covers_its_helpers_for_that_kernel_alone(tmp_path):
    helper = f"void sync(void) {{ if (get_local_id(0) == 0) {BARRIER} }}\n"
    first = f"{helper}// {IN_KERNEL}\n__kernel void a(void) {{ sync(); }}\n"
    assert check(tmp_path, first) == []
    assert check(tmp_path, first + "__kernel void b(void) { sync(); }\n") == ["a.cl:1"]


def test_each_rule_in_a_list_is_judged_and_only_if_it_ran(tmp_path):
    write(tmp_path, {"a.cl": BESIDE.replace("divergence]", "divergence, local-race, local-rase]")})
    assert invoke("a.cl", *ONE_RULE, cwd=tmp_path).stdout.count("\n") == 1
    text = invoke("a.cl", cwd=tmp_path).stdout
    assert "there is no local-race finding" in text
    assert "did you mean 'local-race'?" in text


def test_a_suppression_in_a_header_is_not_called_unused(tmp_path):
    write(tmp_path, {"h.h": f"// {IGNORE}\nvoid helper(void) {{}}\n"})
    assert check(tmp_path, f'#include "h.h"\n{CLEAN}') == []


def test_a_suppression_for_code_that_this_build_leaves_out_is_left_alone_and_hides_nothing(tmp_path):
    left_out = f"#ifdef OTHER\n// {IN_KERNEL}\n{BESIDE}#endif\n"
    assert check(tmp_path, left_out + FAULTY) == ["a.cl:13"]


def test_the_note_on_an_unused_suppression_can_be_suppressed(tmp_path):
    assert check(tmp_path, f"// clwglint: ignore[barrier-divergence, unused-suppression]\n{CLEAN}") == []

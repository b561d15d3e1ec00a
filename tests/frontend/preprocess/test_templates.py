"""Kernel files with the markup of Mako, Jinja and the like are read without being rendered."""

import pytest
from linting import brief, lint

from clwglint.frontend.preprocess.templates import readings
from tests.frontend.reading import errors, read, source_of, unknown

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
KERNEL = """\
kernel void k(global TYPE *a)
{
    local TYPE t[64];
    int i = get_local_id(0);
    t[i] = a[get_global_id(0)];
BETWEEN
    a[get_global_id(0)] = t[63 - i];
}
"""


def kernel(between="", kind="float"):
    return KERNEL.replace("TYPE", kind).replace("BETWEEN", between)


def check(folder, text, *options, name="t.cl"):
    (folder / name).write_text(text)
    return lint("--local-size=64", *options, ".", cwd=folder)


def alarms(findings):
    return [(f["rule"], f["level"], f["location"]["line"]) for f in findings if f["level"] != "note"]


@pytest.mark.parametrize(
    "kind", ["${T}", "${ a.ctype('x') }", "{{T}}", "{{ T|c }}", "$T", "%TYPE", "%(T)s", "@T@"]
)
def test_a_placeholder_hides_no_fault_and_makes_none(tmp_path, kind):
    assert [(rule, line) for rule, _, line in alarms(check(tmp_path, kernel("", kind)))] == [
        ("local-race", 5)
    ]
    assert alarms(check(tmp_path, kernel(BARRIER, kind))) == []


@pytest.mark.parametrize(
    ("code", "names"),
    [
        ("int x = ${n} + ${ n } + ${n+1} + ${n-1};", {"$n", "$n_1", "$n_12"}),
        ("float x = ${a}.0f + 0.${b} + ${c}f;", {"$a", "$b", "$c$f"}),
        ("${T}4 v${i} = 0;", {"$T$4"}),
        ("int x = {{n}};", {"$n"}),
        ("%TYPE%V x = %VLOAD(0, 1);\n%IF(%V) #pragma unroll %V\nx++;", {"$TYPE$V", "$VLOAD"}),
        ("<% n = {1: 2} %>\n## it's a comment\n${body}\nint x;", {"$body"}),
        ("{# it's a comment #}{% include 'body.cl' %}\nint x;", {"$include"}),
    ],
)
def test_placeholders_read_as_undefined_names(code, names):
    program = read(f"kernel void k() {{\n{code}\n}}")
    assert (errors(program), unknown(program)) == ([], names)


@pytest.mark.parametrize(
    "code",
    [
        "int x[1][1] = {{n}}; struct S { int a[1]; } s = {{n}}, many[] = { {{n}}, {{n}} };",
        "if (n) {{ n++; }}",
        "int N = 2; n = n %N + n++ %N + (n)%N /* ${T} */ %N + n\n%N;",
        'printf("${T} {% if %} %(a)s, %D");',
        "if (n) <% n = 1; %>",
    ],
)
def test_plain_code_is_not_taken_for_a_template(code):
    program = read(f"kernel void k(int n) {{ {code} }}")
    assert (program.problems, program.gaps) == ([], [])


def test_an_option_fills_a_placeholder(tmp_path):
    text = kernel(BARRIER).replace("[64]", "[${n}]")
    assert alarms(check(tmp_path, text)) == []
    assert "local-out-of-bounds" in [rule for rule, *_ in alarms(check(tmp_path, text, "-D$n=8"))]


@pytest.mark.parametrize(
    "between",
    [
        f"% if safe:\n{BARRIER}\n% else:\ni += 0;\n% endif",
        f"% if mode == 1:\n{BARRIER}\n% elif mode == 2:\ni += 0;\n% else:\n{BARRIER}\n% endif",
        f"{{% if safe %}}{BARRIER}{{% else %}}i += 0;{{% endif %}}",
    ],
)
def test_each_arm_is_checked_as_a_guess(tmp_path, between):
    findings = check(tmp_path, kernel(between))
    assert alarms(findings) == [("local-race", "warning", 5)]
    assert "is taken to be" in str(findings[-1]["evidence"]) + str(findings[0]["evidence"])


@pytest.mark.parametrize(
    "between",
    [
        f"% if n > 1:\n{BARRIER}\n% endif",
        f"% if a:\n{BARRIER}\n% endif\n% if not a:\n{BARRIER}\n% endif",
        f"% if a is None:\n{BARRIER}\n% endif\n% if a is not None:\n{BARRIER}\n% endif",
        f"% if False:\nif (i) return;\n% endif\n{BARRIER}",
        f"% if a == 1:\n{BARRIER}\n% endif\n% if a == 2:\n{BARRIER}\n% endif",
        f"% for j in range(n):\n{BARRIER}\n% endfor",
        f"<%doc>\nif (i) return;\n</%doc>\n{BARRIER}",
    ],
)
def test_conditions_agree_with_each_other(tmp_path, between):
    assert alarms(check(tmp_path, kernel(between))) == []


def test_markup_inside_a_name_leaves_it_whole():
    sources = readings(source_of("kernel void sum{% if wide %}_wide{% else %}_narrow{% endif %}() {}"))
    assert [source.choices for source in sources] == [{"wide": True}, {"wide": False}]
    assert [kernel.name for kernel in read(sources[0].text).kernels] == ["sum_wide"]


def test_an_arm_past_the_limit_is_named(tmp_path):
    arms = "".join(f"% elif n == {number}:\nkernel void k{number}() {{}}\n" for number in range(5))
    [finding] = check(tmp_path, f"% if False:\n{arms}% endif\n")
    assert brief(finding).startswith("t.cl:10: warning[incomplete-analysis] the kernel in this part")
    assert "clwglint record" in finding["help"]


def test_a_loop_is_named(tmp_path):
    [finding] = check(tmp_path, kernel(f"% for j in range(n):\n{BARRIER}\n% endfor"))
    assert (finding["rule"], finding["location"]["line"]) == ("incomplete-analysis", 6)


def test_a_definition_is_read_only_if_it_holds_a_kernel(tmp_path):
    text = f'<%def name="piece(x)">\n+ ${{x}} )\n</%def>\n<%def name="whole()">\n{kernel()}</%def>\n'
    assert alarms(check(tmp_path, text)) == [("local-race", "warning", 9)]


def test_a_string_that_runs_over_lines_is_unwrapped(tmp_path):
    text = f'static const char *first = "\n{kernel(BARRIER)}\\n";const char *second = "\n{kernel()[:-1]}";\n'
    assert alarms(check(tmp_path, text.replace(" k(", " one(", 1))) == [("local-race", "error", 15)]


@pytest.mark.parametrize("name", ["t.cl.j2", "t.cl.in", "t.mako"])
def test_a_template_is_found_in_a_folder(tmp_path, name):
    (tmp_path / "page.html.j2").write_text(kernel())
    (tmp_path / "Makefile.in").write_text("all: kernel")
    assert {f["location"]["path"] for f in check(tmp_path, kernel("", "{{T}}"), name=name)} == {name}


@pytest.mark.parametrize(
    "piece", ["${", "${a{", "<%", "{% if a", "{{ a", "{#", "% endif\n", "% if a:\n", "<%def ", "{% if a %}"]
)
def test_runaway_markup_ends(piece):
    program = read("% if a:\n{% set b %}" * (piece[0] == "{") + "kernel void k(${T} a) {" + piece * 5000)
    assert program.problems or program.gaps


def test_a_placeholder_may_stand_for_the_whole_head(tmp_path):
    text = "${kernel_declaration}\n{\n    if (get_local_id(0)) LOCAL_BARRIER;\n}\n"
    assert alarms(check(tmp_path, text, name="t.mako")) == [("barrier-divergence", "warning", 3)]

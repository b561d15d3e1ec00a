"""Kernels that a host puts together from pieces, or renders from a template."""

import pytest
from linting import lint

LINES = [
    "__kernel void k(__global float *a) {",
    "  __local float t[64];",
    "  t[get_local_id(0)] = a[get_global_id(0)];",
    "  SYNC",
    "  a[get_global_id(0)] = t[63 - get_local_id(0)];",
    "}",
]
BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
# The file's name, what comes before the lines, the form of each, and what comes after them.
FORMS = [
    ("a.c", "const char *s[] = {", '"{}\\n",', "NULL};"),
    ("a.c", "const char *s[] = {", '"{}",', "};"),
    ("a.c", "void f(char *s) {", 'strcat(s, "{}\\n");', "}"),
    ("a.c", "void f(char *s) { int n = 0;", 'n += sprintf(s + n, "{}\\n");', "}"),
    ("a.c", "void f(FILE *out) {", 'fprintf(out, "{}\\n");', "}"),
    ("a.cpp", "void f(std::string &s) {", 's.append("{}").append("\\n");', "}"),
    ("a.cpp", "template <class S> void f(S &s) {", 's.append("{}\\n");', "}"),
    ("a.cpp", "std::string f() { std::string s;", 's += "{}\\n";', "return s; }"),
    ("a.cpp", "void f(std::string *s) {", 's->append("{}"); *s += "\\n";', "}"),
    ("a.cpp", "void G::f() {", 'this->s = this->s + "{}\\n";', "}"),
    ("a.cpp", "void f(std::ostream &s) {", 's << "{}" << std::endl;', "}"),
    ("a.cpp", "void f(std::vector<std::string> &s) {", 's.push_back("{}");', "}"),
    ("a.cpp", "std::string f() { return std::string()", '+ "{}\\n"', "; }"),
    ("a.py", "def f():\n  s = ''", '  s += "{}\\n"', "  return s"),
    ("a.py", "def f(s):", '  s.append("{}")', ""),
    ("a.py", "def f(out):", '  out.write("{}\\n")', ""),
    ("a.py", "SOURCE = '\\n'.join([", '  "{}",', "])"),
]
HOST = """\
import pyopencl as cl, jinja2
from mako.template import Template
source = {make}('''
kernel void k(global {T} *a) {{
    local {T} t[{N}];
    t[get_local_id(0)] = a[0];
}}''').render(T="float", N={size})
cl.Program(context, source).build().k(queue, (256,), (64,), a)
"""


def alarms(folder, name, text):
    (folder / name).write_text(text)
    found = lint(name, cwd=folder)
    return [(f["rule"], f["level"], f["location"]["line"]) for f in found if f["level"] != "note"]


def appended(*statements):
    lines = [f's += "{line}\\n";' for line in LINES]
    return "\n".join(["void f(std::string &s, bool fast) {", *lines[:3], *statements, *lines[4:], "}"])


@pytest.mark.parametrize(("name", "before", "form", "after"), FORMS)
def test_each_way_of_joining_lines(tmp_path, name, before, form, after):
    text = "\n".join([before, *map(form.format, LINES), after])
    line = before.count("\n") + 4
    assert alarms(tmp_path, name, text.replace("SYNC", "")) == [("local-race", "warning", line)]
    assert alarms(tmp_path, name, text.replace("SYNC", BARRIER)) == []


@pytest.mark.parametrize(
    ("statements", "is_racy"),
    [
        ([f'if (fast) s += "mem_fence(CLK_LOCAL_MEM_FENCE);"; else s += "{BARRIER}";'], True),
        ([f'if (!fast) s += "{BARRIER}"; else s += "mem_fence(CLK_LOCAL_MEM_FENCE);";'], True),
        ([f'if (fast) s += "{BARRIER}";', f'if (!fast) s += "{BARRIER}";'], False),
        ([f'for (int i = 0; i < n; i++) s += "{BARRIER}";'], False),
        (["add_sync(s);"], False),
        ([f'switch (n) {{ case 0: s += "{BARRIER}"; break; default: s += ";"; }}'], True),
        ([f'switch (n) {{ case 0: s += ";"; default: s += "{BARRIER}"; }}'], False),
        (['if (fast) { s += "}"; return; }', f's += "{BARRIER}";'], False),
        (['if (fast) { s += "}"; return; }'], True),
        (['s += sync_text() + ";";'], False),
        ([f'log += "{BARRIER}";'], True),
    ],
)
def test_branches_loops_and_helpers_of_the_host(tmp_path, statements, is_racy):
    assert alarms(tmp_path, "a.cpp", appended(*statements)) == [("local-race", "warning", 4)] * is_racy


def test_whole_programs_in_one_list_stay_apart(tmp_path):
    text = 'const char *s[] = {"#define N 0\\n__kernel void k() {}",\n"__kernel void j(int N) {}"};'
    assert alarms(tmp_path, "a.c", text) == []


@pytest.mark.parametrize(
    "text",
    [
        appended('s += ") ]";'),
        'void head(Writer &w) { w.line("__kernel void k("); w.line("int n) {"); }',
        'void head(std::string &s) { s += "__kernel void k(__global int *a"; }',
    ],
)
def test_what_cannot_be_put_together_is_named(tmp_path, text):
    (tmp_path / "a.cpp").write_text(text)
    [finding] = lint("a.cpp", cwd=tmp_path)
    assert (finding["rule"], finding["level"]) == ("incomplete-analysis", "warning")
    assert "clwglint record" in finding["help"]


@pytest.mark.parametrize("string", ["__kernel void ", "__kernel void k(__global int *a);"])
def test_a_string_that_only_mentions_a_kernel_is_passed_over(tmp_path, string):
    assert alarms(tmp_path, "a.cpp", f'bool f(std::string s) {{ return s.find("{string}"); }}') == []


@pytest.mark.parametrize(("make", "field"), [("Template", "${%s}"), ("jinja2.Template", "{{ %s }}")])
@pytest.mark.parametrize(("size", "rules"), [("8", ["assumed-group-size"]), ("64", []), ("n", [])])
def test_the_values_that_a_template_is_given_are_used(tmp_path, make, field, size, rules):
    text = HOST.format(make=make, T=field % "T", N=field % "N", size=size)
    assert [rule for rule, *_ in alarms(tmp_path, "a.py", text)] == rules


def test_a_value_that_the_template_changes_is_not_used(tmp_path):
    text = HOST.format(make="Template", T="float", N="<% N = N * 8 %>${N}", size=8)
    assert alarms(tmp_path, "a.py", text) == []


@pytest.mark.parametrize(("value", "rules"), [("True", []), ("False", ["local-race"]), ("x", ["local-race"])])
def test_a_flag_that_is_given_chooses_the_arm(tmp_path, value, rules):
    source = "\n".join(LINES).replace("SYNC", f"% if safe:\n{BARRIER}\n% else:\n;\n% endif")
    text = (
        HOST.partition("source")[0] + f'cl.Program(c, Template("""{source}""").render(safe={value})).build()'
    )
    assert [rule for rule, *_ in alarms(tmp_path, "a.py", text)] == rules


@pytest.mark.parametrize(
    "control", ["if (argc > 1)", "for (int j = 0; j < argc; j++)", 'if (argc > 1) s += ";"; else']
)
@pytest.mark.parametrize(("sync", "rules"), [("", ["local-race"]), (BARRIER, [])])
def test_a_piece_under_a_branch_is_checked_with_the_launch(tmp_path, control, sync, rules):
    text = f"""int main(int argc, char **argv) {{
        std::string s = "{"".join(LINES[:3])}";
        {control} s += "{sync}{LINES[4]}";
        s += "}}";
        cl::Program p(context, s);
        cl::Kernel k(p, "k");
        set_arguments(k);
        queue.enqueueNDRangeKernel(k, cl::NullRange, cl::NDRange(256), cl::NDRange(64));
    }}"""
    assert [(rule, level) for rule, level, _ in alarms(tmp_path, "a.cpp", text)] == [
        (rule, "warning") for rule in rules
    ]


@pytest.mark.parametrize(
    "dress",
    [
        lambda s: (
            "T = "
            + repr(s.replace("{", "{{").replace("}", "}}").replace("float", "{T}").replace(" k(", " {}("))
        ),
        lambda s: "T = " + repr(s.replace("float", "%s")),
        lambda s: f"HEAD = {s[:60]!r}; BODY = {s[60:]!r}; SOURCE = HEAD + BODY",
    ],
    ids=["format", "percent", "names"],
)
@pytest.mark.parametrize(("sync", "rules"), [("", ["local-race"]), (BARRIER, [])])
def test_a_string_that_is_finished_elsewhere(tmp_path, dress, sync, rules):
    text = dress("\n".join(LINES).replace("SYNC", sync))
    assert [rule for rule, *_ in alarms(tmp_path, "a.py", text)] == rules

"""A host file that cannot be read in full says so, and never raises."""

import pytest
from linting import lint

C = "#include <CL/cl.h>\n"
LAUNCH = "clEnqueueNDRangeKernel(q, k, 1, NULL, &n, NULL, 0, NULL, NULL);"
DOUBLING = "".join(f"#define M{i + 1} M{i} M{i}\n" for i in range(40))


@pytest.mark.parametrize(
    ("name", "text", "level"),
    [
        ("python2.py", "import pyopencl\nprint 'x'", "warning"),
        ("deep.py", "import pyopencl\nx = " + "(" * 500 + ")" * 500, "warning"),
        ("huge.c", C + "int x;\n" * 300_000, "warning"),
        ("doubling.c", C + "#define M0 x\n" + DOUBLING + "M40", "warning"),
        ("unclosed.c", C + "#define F(x) x\nint main() { F(", "warning"),
        ("garbled.c", C + f"int main( {{ ]] {LAUNCH[:-9]}", "warning"),
        ("slip.c", C + f"int main() {{ int x = ; {LAUNCH} }}", "note"),
        ("dead.c", C + f"int main() {{ return 0; {LAUNCH} }}", "note"),
        ("returns.c", C + "int g; int main() { " + "if (h()) return g++;" * 3000 + f"{LAUNCH} }}", "warning"),
        ("deep.c", C + "int main() { n = " + "(-" * 5000 + "1" + ")" * 5000 + f"; {LAUNCH} }}", "warning"),
    ],
    ids=lambda value: value[:12],
)
def test_gap(tmp_path, name, text, level):
    (tmp_path / name).write_text(text)
    findings = lint(name, cwd=tmp_path)
    assert {finding["rule"] for finding in findings} == {"incomplete-analysis"}
    assert max(finding["level"] for finding in findings) == level


def test_headers_that_include_each_other(tmp_path):
    (tmp_path / "a.h").write_text('#include "b.h"\n#define GLOBAL 100')
    (tmp_path / "b.h").write_text('#include "a.h"\n#include "main.c"\n#define LOCAL 64')
    launch = LAUNCH.replace("&n, NULL", "&n, &l")
    (tmp_path / "main.c").write_text(
        f'#include "a.h"\nint main() {{ size_t n = GLOBAL, l = LOCAL; {launch} }}'
    )
    assert [finding["rule"] for finding in lint("main.c", cwd=tmp_path)] == ["indivisible-global-size"]


def test_a_launch_that_a_message_names_is_not_one(tmp_path):
    (tmp_path / "a.c").write_text(C + 'int main() { puts("clEnqueueNDRangeKernel() failed"); }')
    assert lint("a.c", cwd=tmp_path) == []

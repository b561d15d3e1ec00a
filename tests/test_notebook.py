"""Jupyter notebooks: a finding names its cell, and points at the line and column of the file."""

import json

import pytest
from linting import brief, invoke, lint

KERNEL = """\
kernel void k(global int *a) {
    /* "é😀" \\ */ if (get_local_id(0) < 32)
        /* \t"é😀" */ barrier(CLK_LOCAL_MEM_FENCE);
}"""
START = "%load_ext pyopencl.ipython_ext\n!ls\nfiles = !ls\nimport pyopencl as cl\ncl.Program?"
MAGIC = f"%%cl_kernel\n{KERNEL}"
STRING = f"%matplotlib inline\nprogram = cl.Program(ctx, r'''{KERNEL}''').build()"


def notebook(*codes, output="", is_split=True):
    cells = [{"cell_type": "markdown", "source": [KERNEL]}]
    for code in (START, *codes):
        source = code.splitlines(keepends=True) if is_split else code
        cells.append({"outputs": [{"text": [output]}], "source": source, "cell_type": "code"})
    return {"cells": cells, "nbformat": 4}


def check(folder, document, **form):
    (folder / "n.ipynb").write_text(json.dumps(document, **{"indent": 1, **form}), encoding="utf-8")
    return lint(".", cwd=folder)


@pytest.mark.parametrize(
    "code", [MAGIC, STRING, f"%%writefile k.cl\n{KERNEL}", f"%%time\ns = r'''{KERNEL}'''"]
)
@pytest.mark.parametrize("form", [{}, {"ensure_ascii": False}, {"indent": None}], ids=str)
@pytest.mark.parametrize("is_split", [True, False])
def test_the_place_of_a_finding(tmp_path, code, form, is_split):
    [finding] = check(tmp_path, notebook(code, output=KERNEL, is_split=is_split), **form)
    assert finding["message"].endswith("(cell 3, line 4)")
    sarif = json.loads(invoke("check", "--no-cache", "--format=sarif", ".", cwd=tmp_path).stdout)
    region = sarif["runs"][0]["results"][0]["locations"][0]["physicalLocation"]["region"]
    line = (tmp_path / "n.ipynb").read_text(encoding="utf-8").split("\n")[region["startLine"] - 1]
    assert line[region["startColumn"] - 1 : region["endColumn"] - 1] == "barrier(CLK_LOCAL_MEM_FENCE)"


def test_the_third_format(tmp_path):
    document = {"worksheets": [{"cells": [{"cell_type": "code", "input": [MAGIC]}]}], "nbformat": 3}
    assert [finding["message"][-16:] for finding in check(tmp_path, document)] == ["(cell 1, line 4)"]


@pytest.mark.parametrize(("code", "name"), [(MAGIC, "k"), (STRING, "%time program.k")])
@pytest.mark.parametrize(("size", "levels"), [(64, ["error"]), (32, [])])
def test_a_launch_in_a_later_cell_is_linked(tmp_path, code, name, size, levels):
    findings = check(tmp_path, notebook(code, f"{name}(queue, (256,), ({size},), a)"))
    assert [finding["level"] for finding in findings if finding["level"] != "note"] == levels


@pytest.mark.parametrize(("limit", "count"), [("32", 1), ("-1", 0)])
def test_the_options_of_the_magic_apply(tmp_path, limit, count):
    code = MAGIC.replace("get_local_id(0) < 32", "N > 0 && get_local_id(0) < N")
    assert len(check(tmp_path, notebook(code.replace("\n", f' -o "-D N={limit}"\n', 1)))) == count


def test_a_cell_that_is_not_python_costs_only_itself(tmp_path):
    findings = check(tmp_path, notebook("print 1", f"print r'''{KERNEL}'''", MAGIC))
    assert [finding["rule"] for finding in findings] == ["incomplete-analysis", "barrier-divergence"]
    assert "warning[incomplete-analysis] the kernel in this cell was not checked" in brief(findings[0])


@pytest.mark.parametrize(
    "code",
    [
        MAGIC.replace("FENCE);", "FENCE); // clwglint: ignore[barrier-divergence]"),
        f"# clwglint: ignore-file[barrier-divergence]\n{STRING}",
    ],
)
def test_suppressions(tmp_path, code):
    assert check(tmp_path, notebook(code)) == []


def test_outputs_may_pass_the_limit_on_other_files(tmp_path):
    assert len(check(tmp_path, notebook(MAGIC, output="x" * (9 << 20)))) == 1


def test_checkpoints_and_other_notebooks_are_passed_over(tmp_path):
    (tmp_path / ".ipynb_checkpoints").mkdir()
    check(tmp_path / ".ipynb_checkpoints", notebook(MAGIC))
    (tmp_path / "other.ipynb").write_text("{")
    assert check(tmp_path, notebook()) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"cells": [{"source": "pyopencl"}', "not valid JSON"),
        ('{"cells": [] <<<<<<< pyopencl', "not valid JSON"),
        ('{"pyopencl": 1}', "no list of cells"),
        ('{"pyopencl": ' + "[" * 1_000_000, "nested too deeply"),
        ('{"pyopencl": ' + "\n" * 9_000_000, "clear its outputs"),
    ],
    ids=lambda value: value[:20].strip(),
)
def test_a_broken_notebook_is_refused(tmp_path, text, cause):
    (tmp_path / "n.ipynb").write_text(text)
    result = invoke("check", "--no-cache", "n.ipynb", cwd=tmp_path)
    assert (result.exit_code, cause in result.stderr) == (2, True)

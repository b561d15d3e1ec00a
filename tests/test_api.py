"""The Python API."""

import re
import subprocess
import sys

import pytest
from linting import ROOT
from projects import CLEAN, FAULTY, FAULTY_IF_GUARD, write

import clwglint


def test_the_examples_in_the_docs_run_and_importing_is_cheap(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.DOTALL)
    script = "import sys, clwglint\nassert 'clwglint.driver' not in sys.modules\n" + "".join(examples)
    script += "test_generated_kernel()\ntest_kernel_files()"
    subprocess.run([sys.executable, "-c", script], cwd=write(tmp_path, {"kernels/a.cl": CLEAN}), check=True)


def test_lint_string():
    assert not clwglint.lint_string(FAULTY_IF_GUARD).fails()
    report = clwglint.lint_string(FAULTY_IF_GUARD, build_options=["-D", "GUARD"], select="barrier-divergence")
    [finding] = report.findings
    assert (finding.kernel, finding.location.path, finding.location.line) == ("k", "<string>", 6)
    assert report.fails("error")
    assert not report.fails("never")


def test_a_launch_reaches_the_rules():
    report = clwglint.lint_string(CLEAN, local_size=64, global_size=(100,), build_options="-cl-std=CL1.2")
    assert [finding.rule for finding in report.findings] == ["indivisible-global-size"]


def test_lint_paths_reports_what_it_could_not_read(tmp_path, cache_folder):
    report = clwglint.lint_paths([write(tmp_path, {"a.cl": FAULTY}), tmp_path / "gone.cl"])
    assert (report.files, len(report.errors)) == (1, 1)
    assert report.fails("never")
    assert "cannot read" in clwglint.format_report(report)
    assert not cache_folder.exists()


def test_the_interpreter_is_left_as_it_was():
    limit = sys.getrecursionlimit()
    clwglint.lint_string(CLEAN)
    assert sys.getrecursionlimit() == limit


def test_bad_options():
    with pytest.raises(clwglint.SettingsError, match="not a size"):
        clwglint.lint_string(CLEAN, local_size=(1, 2, 3, 4))
    with pytest.raises(TypeError, match="did you mean 'local_size'"):
        clwglint.lint_string(CLEAN, localsize=1)

"""The Python API."""

import os
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from linting import ROOT, invoke
from projects import CLEAN, FAULTY, FAULTY_IF_GUARD, with_plugin, write

import clwglint


def test_the_examples_in_the_docs_run_and_importing_is_cheap(tmp_path):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python-api.md").read_text(), re.DOTALL)
    script = "import sys, clwglint\nassert 'clwglint.driver' not in sys.modules\n" + "".join(examples)
    script += "test_generated_kernel()\ntest_kernel_files()"
    subprocess.run([sys.executable, "-c", script], cwd=write(tmp_path, {"kernels/a.cl": CLEAN}), check=True)


def test_lint_string():
    assert not clwglint.lint_string(FAULTY_IF_GUARD, explore=False).fails()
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


def test_options_may_be_none_or_paths(tmp_path):
    profile = write(tmp_path, {"board.yaml": invoke("devices", "amd-tahiti").stdout}) / "board.yaml"
    unset = dict.fromkeys(["args", "local_args", "build_options", "kernels", "select", "ignore", "config"])
    for devices in (None, profile, [profile, "apple-m1"]):
        assert clwglint.lint_string(FAULTY, filename=tmp_path / "a.cl", devices=devices, **unset).findings


def test_threads_leave_the_stack_size_alone():
    with ThreadPoolExecutor(8) as pool:
        assert all(report.fails() for report in pool.map(clwglint.lint_string, [FAULTY] * 32))
    assert threading.stack_size() == 0


def test_an_exception_from_a_signal_handler_stops_the_work_and_reaches_the_caller(tmp_path):
    rule = """
        import os, signal, time
        class Endless(Rule):
            name = "endless"
            def check_file(self, file):
                os.kill(os.getpid(), signal.SIGUSR1)
                while file.program.kernels:
                    time.sleep(0.01)
                return ()
    """
    caller = """
import signal, sys, clwglint
def give_up(*_):
    raise TimeoutError
signal.signal(signal.SIGUSR1, give_up)
try:
    clwglint.lint_string("kernel void k(void) {}")
except TimeoutError:
    print(sys.getrecursionlimit(), clwglint.lint_string("kernel void k(void) {}", ignore="endless").kernels)
"""
    command, environment = [sys.executable, "-c", caller], with_plugin(tmp_path, rule)
    assert subprocess.check_output(command, env=environment, text=True, timeout=120) == "1000 1\n"


def test_paths_on_another_drive(tmp_path, monkeypatch):
    def across_drives(path, start=None):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    write(
        tmp_path, {"a.cl": FAULTY, ".clwglint.yaml": "exclude: b.cl\noverrides: [{paths: a.cl, std: CL1.2}]"}
    )
    monkeypatch.setattr(os.path, "relpath", across_drives)
    assert clwglint.lint_paths(tmp_path).findings
    assert invoke(tmp_path, "--write-baseline", tmp_path / "base.json").exit_code == 0

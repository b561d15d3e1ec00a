"""Output files: what may be replaced, and how."""

import json
import os
import stat
import subprocess

import pytest
from linting import COMMAND, invoke
from projects import CLEAN, FAULTY, write

FILES = {
    "a.cl": '#include "sizes.inc"\n' + FAULTY,
    "b.cl": CLEAN,
    "sizes.inc": "#define N 4\n",
    "first.txt": "#define M 4\n",
    "other.kernel": CLEAN,
    "main.cpp": "int main() {}\n",
    ".clwglint.yaml": "include: first.txt\nbaseline: base.json\n",
    "base.json": '{"version": 1, "findings": []}',
    "mine.yaml": "std: CL1.2\n",
}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def shell(line, cwd):
    command = ["bash", "-c", line.replace("clwglint", '"$0"'), COMMAND]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)


@pytest.fixture
def project(tmp_path):
    write(tmp_path, FILES)
    (tmp_path / "soft.txt").symlink_to("b.cl")
    (tmp_path / "hard.txt").hardlink_to(tmp_path / "first.txt")
    (tmp_path / "here").symlink_to(".")
    return tmp_path


@pytest.mark.parametrize(
    "command", [["check", "-o"], ["limits", "-o"], ["check", "--write-baseline"]], ids=" ".join
)
@pytest.mark.parametrize(
    "target", ["a.cl", "here/b.cl", "soft.txt", "hard.txt", "other.kernel", "main.cpp", ".clwglint.yaml"]
)
def test_no_output_replaces_source_or_settings(project, command, target):
    before = contents(project)
    result = invoke(*command, target, "a.cl", cwd=project)
    assert (result.exit_code, contents(project)) == (2, before)
    assert f"will not write {target}" in result.stderr


@pytest.mark.parametrize(
    "flags",
    [
        ["-o", "sizes.inc", "--write-baseline", "new.json"],
        ["-o", "new/../sizes.inc"],
        ["-o", "base.json"],
        ["-o", "mine.yaml", "--config", "mine.yaml"],
        ["-o", "new.json", "--write-baseline", "./new.json"],
        ["--write-baseline", "mine.yaml"],
    ],
)
def test_nothing_is_written_if_an_output_is_refused(project, flags):
    before = contents(project)
    assert (invoke("a.cl", *flags, cwd=project).exit_code, contents(project)) == (2, before)


@pytest.mark.parametrize(
    "old", ["", '{"findings": [], "version": 7}', '{\n  "version": 1,\n  "findings": [\n<<<<<<< HEAD\n']
)
def test_a_baseline_is_replaced_even_if_it_is_damaged(project, old):
    result = invoke("a.cl", "--write-baseline", "base.json", cwd=write(project, {"base.json": old}))
    assert result.exit_code == 0
    assert json.loads((project / "base.json").read_text())["findings"]


def test_a_report_is_replaced_whole_and_keeps_its_link_and_mode(project):
    assert invoke("a.cl", "-o", "out/report.txt", cwd=project).exit_code == 1
    report = project / "out/report.txt"
    report.chmod(0o640)
    (project / "latest").symlink_to(report)
    with report.open() as reader:
        assert invoke("b.cl", "-o", "latest", cwd=project).exit_code == 0
        assert "barrier-divergence" in reader.read()
    assert "no findings" in report.read_text()
    assert (project / "latest").is_symlink()
    assert (stat.S_IMODE(report.stat().st_mode), os.listdir(report.parent)) == (0o640, ["report.txt"])


def test_devices_and_pipes_are_written_to(project):
    shell("echo before > log; clwglint a.cl -o /dev/stdout >> log; echo after >> log", project)
    log = (project / "log").read_text()
    assert log.startswith("before\n") and "barrier-divergence" in log and log.endswith("after\n")
    assert invoke("a.cl", "-o", os.devnull, cwd=project).exit_code == 1
    assert (
        "barrier-divergence" in shell("mkfifo pipe; cat pipe & clwglint a.cl -o pipe; wait", project).stdout
    )


@pytest.mark.parametrize(
    ("line", "code"),
    [
        ("clwglint - <&-", 2),
        ("clwglint a.cl >&-", 141),
        ("clwglint a.cl -o report.txt >&- <&-", 1),
        ("clwglint missing.cl --format concise 2>&-", 2),
        ("clwglint b.cl --format concise --arg m=1 2>/dev/full", 0),
        ("clwglint rules >/dev/full", 2),
    ],
)
def test_closed_standard_streams(project, line, code):
    result = shell(line, project)
    assert (result.returncode, result.stdout) == (code, "")
    assert "Traceback" not in result.stderr

"""The cache changes no result."""

import os
import subprocess
import sys

import pytest
from linting import COMMAND, invoke, run
from projects import CLEAN, FAULTY, FAULTY_IF_GUARD, ONE_RULE, places, with_plugin, write

LAUNCHER = """\
import pyopencl as cl
program = cl.Program(context, open("k.cl").read()).build()
program.fill(queue, (128,), (64,), buffer)
"""


def entries(cache_folder):
    return {path: path.stat().st_mtime_ns for path in cache_folder.rglob("*.entry")}


def test_a_cached_run_says_the_same_and_imports_no_analysis(tmp_path):
    write(tmp_path, {"a.cl": FAULTY, "b.cl": "// clwglint: ignore[local-race]\n" + CLEAN})
    fresh = run(".", cwd=tmp_path)
    script = "import sys, atexit; from clwglint.cli import main\n"
    script += "atexit.register(lambda: print(*sys.modules, file=sys.stderr)); main()"
    command = [sys.executable, "-P", "-c", script, "."]
    for _ in range(2):
        cached = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (cached.returncode, cached.stdout) == (fresh.returncode, fresh.stdout)
    heavy = {
        "clwglint_rules",
        "clwglint.frontend",
        "clwglint.ir",
        "numpy",
        "yaml",
        "rich",
        "importlib.metadata",
    }
    assert heavy.isdisjoint(cached.stderr.split())
    assert sorted(os.listdir(tmp_path)) == ["a.cl", "b.cl"]


@pytest.mark.parametrize(
    "change",
    [
        {"a.cl": "#define GUARD\n" + FAULTY_IF_GUARD},
        {"inc/present.h": "#define GUARD\n"},
        {"present.h": "#define GUARD\n"},
        {"inc/absent.h": "#define GUARD\n"},
        {".clwglint.yaml": "defines: [GUARD]"},
    ],
    ids=["file", "header", "shadowing header", "missing header", "settings"],
)
def test_a_change_is_noticed(tmp_path, cache_folder, change):
    write(
        tmp_path,
        {"a.cl": '#include "present.h"\n#include "absent.h"\n' + FAULTY_IF_GUARD, "inc/present.h": ""},
    )
    assert invoke("a.cl", "-Iinc", "--no-explore", *ONE_RULE, cwd=tmp_path).exit_code == 0
    assert len(entries(cache_folder)) == 2  # the list of rules, and the file
    assert invoke("a.cl", "-Iinc", "--no-explore", *ONE_RULE, cwd=write(tmp_path, change)).exit_code == 1


def test_an_edit_that_keeps_the_size_and_the_time_is_noticed(tmp_path):
    path = write(tmp_path, {"a.cl": FAULTY.replace("local_id", "group_id")}) / "a.cl"
    assert invoke("a.cl", *ONE_RULE, cwd=tmp_path).exit_code == 0
    before = path.stat()
    path.write_text(FAULTY)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert invoke("a.cl", *ONE_RULE, cwd=tmp_path).exit_code == 1


def test_a_change_to_either_side_of_a_link_is_noticed(tmp_path):
    def mismatches(files):
        return invoke("run.py", "--select=required-size-mismatch", cwd=write(tmp_path, files)).exit_code

    assert mismatches({"run.py": LAUNCHER, "k.cl": CLEAN}) == 0
    assert mismatches({"k.cl": "__attribute__((reqd_work_group_size(32, 1, 1)))\n" + CLEAN}) == 1
    assert mismatches({"run.py": LAUNCHER.replace("64", "32")}) == 0


def test_a_change_to_a_profile_is_noticed(tmp_path):
    from clwglint.devices import catalogue

    profiles = os.path.join(os.path.dirname(catalogue.__file__), "profiles")
    write(tmp_path, {"a.cl": CLEAN})
    codes = []
    for name in ("nvidia-h100", "amd-tahiti"):
        with open(os.path.join(profiles, f"{name}.yaml"), "rb") as profile:
            write(tmp_path, {"gpu.yaml": profile.read()})
        codes.append(invoke("a.cl", "--device=gpu.yaml", "--local-size=512", cwd=tmp_path).exit_code)
    assert codes == [0, 1]


def test_a_new_or_edited_rule_is_noticed(tmp_path):
    rule = """
        class Named(Rule):
            name = "named"
            def check_kernel(self, kernel):
                yield self.finding("{}", kernel.function.span.at())
    """
    project = write(tmp_path / "project", {"a.cl": CLEAN})
    environment = {**os.environ, "PYTHONPATH": str(write(tmp_path / "site", {"empty": ""}))}
    assert run("a.cl", cwd=project, env=environment).returncode == 0
    for message in ("first", "and second"):
        environment = with_plugin(tmp_path / "site", rule.format(message))
        assert f"warning[named]: {message}" in run("a.cl", cwd=project, env=environment).stdout


@pytest.mark.parametrize(
    "damage",
    [lambda data: b"", lambda data: data[:-9], lambda data: data.replace(b'"line":4', b'"line":2')],
    ids=["emptied", "cut", "altered"],
)
def test_a_damaged_cache_is_passed_over(tmp_path, cache_folder, damage):
    invoke("a.cl", *ONE_RULE, cwd=write(tmp_path, {"a.cl": FAULTY}))
    assert entries(cache_folder)
    for path in entries(cache_folder):
        path.write_bytes(damage(path.read_bytes()))
    assert places(invoke("a.cl", *ONE_RULE, cwd=tmp_path)) == ["a.cl:4"]


def test_a_cache_that_cannot_be_written_is_no_error(tmp_path, cache_folder):
    cache_folder.write_text("not a folder")
    assert places(invoke("a.cl", *ONE_RULE, cwd=write(tmp_path, {"a.cl": FAULTY}))) == ["a.cl:4"]


def test_no_cache_writes_nothing(tmp_path, cache_folder):
    invoke("a.cl", "--no-cache", cwd=write(tmp_path, {"a.cl": FAULTY}))
    assert not cache_folder.exists()


def test_old_entries_are_removed(tmp_path, cache_folder):
    old = write(cache_folder, {"v1/old.entry": ""}) / "v1/old.entry"
    os.utime(old, (0, 0))
    invoke("a.cl", cwd=write(tmp_path, {"a.cl": CLEAN}))
    assert not old.exists()


def test_two_runs_at_once(tmp_path):
    write(tmp_path, {f"k{number}.cl": FAULTY for number in range(8)})
    command = [COMMAND, ".", *ONE_RULE]
    runs = [subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    outputs = {process.communicate()[0] for process in runs}
    assert outputs == {run(".", *ONE_RULE, cwd=tmp_path).stdout}
    assert outputs.pop().count("\n") == 8


def test_settings_name_the_same_entry_in_every_process(tmp_path, cache_folder):
    write(tmp_path, {"a.cl": CLEAN, ".clwglint.yaml": "devices: [adreno-320, amd-evergreen, apple-cpu]"})
    for seed in "123":
        run("a.cl", cwd=tmp_path, env={**os.environ, "PYTHONHASHSEED": seed})
    assert len(entries(cache_folder)) == 2

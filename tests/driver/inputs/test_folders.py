"""Which files of a folder are checked: by Git, `.gitignore`, `exclude`, and what a header holds."""

import os
import subprocess
from contextlib import chdir

import pytest
from linting import invoke
from projects import CLEAN, FAULTY, write

from clwglint.driver.inputs.files import find_inputs
from clwglint.settings.layer import Layer
from clwglint.settings.lookup import Settings

NAMES = ["a.cl", "build/b.cl", "build/keep.cl", "build/sub/c.cl", "src/d.cl", "src/build/e.cl"]
PATTERN_LISTS = [
    ["*", "!*/", "!*.cl"],
    ["*", "!*.*", "!*/"],
    ["build/**", "!build/keep.cl"],
    ["build/**", "!build/**/", "!c.cl"],
    ["build/*", "!build/sub/"],
    ["/*", "!/src/"],
    ["build/", "!keep.cl"],
    ["*.cl", "!src/"],
]


@pytest.fixture(autouse=True)
def _no_git_settings_of_the_user(monkeypatch):
    for name in ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"):
        monkeypatch.setenv(name, os.devnull)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)


def find(folder, path="."):
    with chdir(folder):
        return find_inputs([path], Settings(Layer(), []))


def listed(folder, path="."):
    return [entry.path for entry in find(folder, path).inputs]


@pytest.mark.parametrize("patterns", PATTERN_LISTS, ids=" ".join)
def test_gitignore_and_exclude_agree_with_git(tmp_path, patterns):
    files = dict.fromkeys(NAMES, CLEAN)
    plain = write(tmp_path / "plain", {**files, ".gitignore": "\n".join(patterns)})
    excluding = write(tmp_path / "excluding", {**files, ".clwglint.yaml": f"exclude: {patterns}"})
    without_git = listed(plain)
    git(plain, "init")
    assert without_git == listed(excluding) == listed(plain)


def test_an_exception_that_names_its_folder_reaches_into_it(tmp_path):
    write(
        tmp_path, {**dict.fromkeys(NAMES, CLEAN), ".clwglint.yaml": "exclude: [build/, '!./build/keep.cl']"}
    )
    assert listed(tmp_path) == ["a.cl", "build/keep.cl", "src/d.cl"]


def test_git_says_what_is_there(tmp_path, monkeypatch):
    inner = ["module/build/m.cl", "module/old/n.cl", "nested/build/o.cl", "gone.cl", "local.cl"]
    write(
        tmp_path,
        {**dict.fromkeys([*NAMES, *inner], CLEAN), ".gitignore": "build/", "module/.gitignore": "old"},
    )
    for folder in (".", "module", "nested"):
        git(tmp_path / folder, "init")
    git(tmp_path / "module", "add", ".")
    git(tmp_path / "module", "commit", "-m", "kernels")
    git(tmp_path, "submodule", "add", "./module", "module")
    git(tmp_path, "submodule", "absorbgitdirs")
    git(tmp_path, "add", "--force", "build/keep.cl", "gone.cl")
    (tmp_path / "gone.cl").unlink()
    write(tmp_path, {".git/info/exclude": "local.cl"})
    monkeypatch.setenv("GIT_INDEX_FILE", str(tmp_path / ".git/index"))  # as in a commit hook
    assert listed(tmp_path) == ["a.cl", "build/keep.cl", "module/build/m.cl", "nested/build/o.cl", "src/d.cl"]
    assert listed(tmp_path, "src") == ["src/d.cl"]
    assert listed(tmp_path, "build") == ["build/b.cl", "build/keep.cl", "build/sub/c.cl"]


def test_a_repository_cannot_make_git_run_a_program_or_look_elsewhere(tmp_path):
    project = write(tmp_path / "project", {"a.cl": CLEAN})
    git(project, "init")
    git(project, "add", ".")
    git(project, "config", "core.fsmonitor", f"touch {tmp_path}/ran; false")
    git(project, "config", "core.worktree", str(write(tmp_path / "other", {"b.cl": CLEAN})))
    assert listed(project) == ["a.cl"]
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("is_installed", [True, False])
def test_without_an_answer_from_git_what_is_passed_over_is_mentioned(tmp_path, monkeypatch, is_installed):
    write(tmp_path, {"a.cl": CLEAN, "build/b.cl": CLEAN, ".git": "gitdir: nowhere"})
    if not is_installed:
        monkeypatch.setenv("PATH", "")
    assert (listed(tmp_path), find(tmp_path).warnings) == (["a.cl", "build/b.cl"], [])
    result = invoke(".", cwd=write(tmp_path, {".gitignore": "build"}))
    assert (result.exit_code, listed(tmp_path)) == (0, ["a.cl"])
    assert "warning: Git could not list the files" in result.stderr


BODY = " void k(__global int *out) { out[get_global_id(0)] = 1; }\n"


@pytest.mark.parametrize("name", ["k.clh", "k.h"])
@pytest.mark.parametrize(
    "start",
    [
        "__attribute__((reqd_work_group_size(64, 1, 1))) __kernel",
        "\ufeff__kernel",
        "/* 1) ( */ kernel",
        "// for clEnqueueNDRangeKernel(), or cl::Kernel\n__kernel\n",
        "kernel SIZE(64)",
        "#define ENTRY kernel\n#define TUNED(n) \\\r\n ENTRY SIZE(n)\nTUNED(64)",
        '#include "entry.inc"\nENTRY',
    ],
)
def test_a_header_that_defines_a_kernel_is_a_kernel_file(tmp_path, name, start):
    write(tmp_path, {name: (start + BODY).encode(), "entry.inc": "#define ENTRY __kernel\n"})
    assert [(entry.path, entry.is_host) for entry in find(tmp_path).inputs] == [(name, False)]


@pytest.mark.parametrize(
    "text",
    [
        f"const char *source = STRINGIFY(\n__kernel{BODY});",
        f'const char *source = R"cl(\n) __kernel{BODY})cl";',
        f"#define SOURCE STRINGIFY(__kernel{BODY.strip()})\nconst char *source = SOURCE;",
        f"#define ENTRY __kernel\n/*\n__kernel{BODY}*/\n{BODY}",
    ],
)
def test_a_kernel_in_a_string_or_a_comment_makes_no_kernel_file(tmp_path, text):
    write(tmp_path, {"k.h": text, "k.clh": text})
    assert [(entry.path, entry.is_host) for entry in find(tmp_path).inputs] == [("k.h", True)]


def test_utf_16_fails_only_if_it_has_to_do_with_opencl(tmp_path):
    write(tmp_path, {"a.cl": CLEAN, "resource.h": "#define IDD_ABOUT 100\n".encode("utf-16")})
    assert invoke("a.cl", "resource.h", cwd=tmp_path).exit_code == 0
    result = invoke(".", cwd=write(tmp_path, {"k.h": FAULTY.encode("utf-16")}))
    assert result.exit_code == 2
    assert "k.h: it is saved as UTF-16" in result.stderr

"""clwglint as users get it: from a wheel, from Git and through pre-commit, and with a rule of their own.

Nothing is fetched. A folder of links offers the declared dependencies, and nothing else, to each install.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution

import pytest
from linting import ROOT
from packaging.requirements import Requirement
from projects import CLEAN, FAULTY, write

pytestmark = [
    pytest.mark.skipif(not shutil.which("git"), reason="needs git"),
    pytest.mark.xdist_group("install"),
]
PACKAGED = ("clwglint", "rules", "pyproject.toml", "README.md", ".pre-commit-hooks.yaml")
HOST = f'import pyopencl as cl\ncl.Program(context, """\n{FAULTY}""").build()\n'


def call(*command, cwd, env, expect=0):
    result = subprocess.run(list(map(str, command)), cwd=cwd, env=env, capture_output=True, text=True)
    assert result.returncode == expect, result.stdout + result.stderr
    return result.stdout


def commit_all(folder, env):
    for arguments in (["init"], ["add", "."], ["commit", "-m", "Start"]):
        call(
            "git",
            "-c",
            "user.name=test",
            "-c",
            "user.email=test@example.invalid",
            *arguments,
            cwd=folder,
            env=env,
        )


def link_distribution(requirement, folder):
    if requirement.marker is None or requirement.marker.evaluate({"extra": ""}):
        installed = distribution(requirement.name)
        for name in {file.parts[0] for file in installed.files} - {"..", "__pycache__"}:
            if not (folder / name).exists():
                (folder / name).symlink_to(installed.locate_file(name))
        for text in installed.requires or ():
            link_distribution(Requirement(text), folder)


@pytest.fixture(scope="module")
def env(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dependencies")
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())
    for text in project["project"]["dependencies"] + project["build-system"]["requires"]:
        link_distribution(Requirement(text), folder)
    return {
        **{name: value for name, value in os.environ.items() if not name.startswith(("GIT_", "PIP_"))},
        "GIT_CONFIG_GLOBAL": os.devnull,
        "PYTHONPATH": str(folder),
        "PIP_NO_INDEX": "1",
        "PIP_NO_CACHE_DIR": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards
        "PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("pre-commit")),
        "VIRTUALENV_OVERRIDE_APP_DATA": str(tmp_path_factory.mktemp("virtualenv")),
        "VIRTUALENV_SETUPTOOLS": "none",
    }


@pytest.fixture(scope="module")
def repository(tmp_path_factory, env):
    """A Git repository of the tree as it is now, with whatever is not yet committed."""
    folder = tmp_path_factory.mktemp("repository")
    for name in PACKAGED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    commit_all(folder, env)
    return folder


def install(folder, env, *targets):
    """The command of a new virtual environment that holds `targets`."""
    venv.create(folder / "venv", symlinks=True)
    call(sys.executable, "-m", "pip", "--python", "venv/bin/python", "install", *targets, cwd=folder, env=env)
    return folder / "venv/bin/clwglint"


def assert_works(command, folder, env):
    write(folder, {"src/a.cl": FAULTY, "src/host.py": HOST})
    report = call(command, "src", "--device", "amd-tahiti", cwd=folder, env=env, expect=1)
    assert report.count("error[barrier-divergence]") == 2
    assert "## Faulty" in call(command, "explain", "barrier-divergence", cwd=folder, env=env)


def test_a_wheel_and_the_rule_package_of_the_docs(tmp_path, repository, env):
    page = (ROOT / "docs/writing-rules.md").read_text()
    files = dict(re.findall(r"^`(house-rules/\S+)`:\n\n```\w+\n(.*?)^```$", page, re.MULTILINE | re.DOTALL))
    write(tmp_path, {**files, "debug.cl": CLEAN.replace("= 1;", '= printf("x");')})
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", repository, cwd=tmp_path, env=env)
    command = install(tmp_path, env, *tmp_path.glob("clwglint-*.whl"), "./house-rules")
    assert_works(command, tmp_path, env)
    assert "warning[leftover-printf]" in call(command, "debug.cl", cwd=tmp_path, env=env, expect=1)
    assert "serialises" in call(command, "explain", "leftover-printf", cwd=tmp_path, env=env)


def test_a_git_url(tmp_path, repository, env):
    assert_works(install(tmp_path, env, f"git+{repository.as_uri()}"), tmp_path, env)


def test_the_pre_commit_hooks(tmp_path, repository, env):
    revision = call("git", "rev-parse", "HEAD", cwd=repository, env=env).strip()
    both = [{"id": "clwglint"}, {"id": "clwglint-host"}]
    hooks = json.dumps({"repos": [{"repo": str(repository), "rev": revision, "hooks": both}]})
    write(tmp_path, {".pre-commit-config.yaml": hooks, ".clwglint.yaml": "exclude: [vendor/]"})
    write(tmp_path, {"a.cl": FAULTY, "host.py": HOST, "plain.py": "print()", "vendor/v.cl": FAULTY})
    commit_all(tmp_path, env)
    pre_commit = [sys.executable, "-m", "pre_commit", "run"]
    report = call(*pre_commit, "--all-files", cwd=tmp_path, env=env, expect=1)
    assert re.findall(r"--> (\S+?):", report) == ["a.cl", "host.py"]
    assert call(*pre_commit, "--files", "plain.py", "vendor/v.cl", cwd=tmp_path, env=env).count("Passed") == 2

"""The pages: their screens are real output, their links lead somewhere, and their flags are ours."""

import doctest
import re
import shlex
import shutil
import subprocess
import sys

import click
import pytest
from linting import ROOT, invoke

from clwglint.cli.root import clwglint
from clwglint.settings.file import _TOP_KEYS
from clwglint.version import VERSION

PAGES = sorted(path for folder in ("", "docs", "rules") for path in (ROOT / folder).glob("*.md"))
SCREENS = [
    pytest.param(screen, id=f"{page.name}-{number}")
    for page in PAGES
    for number, screen in enumerate(re.findall(r"(?s)```console\n(.*?)```", page.read_text("utf-8")))
]
PAGE_OF_COMMAND = {
    "check": "usage.md",
    "coarsen": "coarsening.md",
    "devices": "devices.md",
    "explain": "usage.md",
    "language-server": "editors.md",
    "limits": "devices.md",
    "record": "recording.md",
    "rules": "usage.md",
}


def read(name):
    return (ROOT / name).read_text("utf-8")


def prose(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text("utf-8"))


def flags(command_name):
    command = clwglint.get_command(click.Context(clwglint), command_name)
    names = (name for parameter in command.params for name in (*parameter.opts, *parameter.secondary_opts))
    return {name for name in names if name.startswith("--")}


@pytest.mark.parametrize("screen", SCREENS)
def test_a_screen_is_what_its_commands_print(screen, tmp_path, monkeypatch):
    """The terminal is 100 columns wide, and `...` stands for anything."""
    monkeypatch.setenv("COLUMNS", "100")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    before, *steps = re.split(r"(?m)^\$ clwglint ", screen)
    assert steps
    assert not before
    for step in steps:
        arguments, _, shown = step.partition("\n")
        printed = invoke(*shlex.split(arguments), cwd=tmp_path).output
        assert doctest.OutputChecker().check_output(shown, printed, doctest.ELLIPSIS), printed


def test_links_lead_to_files_and_headings():
    def anchors(page):
        headings = re.findall(r"(?m)^#+ (.*)", prose(page))
        return {"", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)}

    dead = []
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
            target = page.parent / (path or page.name)
            if not target.exists() or (anchor and anchor not in anchors(target)):
                dead.append(f"{page.name}: {path}#{anchor}")
    assert dead == []


def test_the_readme_lists_every_page():
    pages = [f"docs/{page.name}" for page in (ROOT / "docs").glob("*.md")]
    assert [page for page in pages if f"]({page}) |" not in read("README.md")] == []


@pytest.mark.parametrize("command", clwglint.list_commands(click.Context(clwglint)))
def test_a_command_and_its_flags_are_on_its_page(command):
    assert command in read("docs/usage.md")
    page = read(f"docs/{PAGE_OF_COMMAND[command]}")
    # The flags that say what to read are the same for several commands, and are listed with `check`.
    shared = set() if command == "check" else flags("check") & flags("limits") - {"--format", "--output"}
    assert [flag for flag in flags(command) - shared if not re.search(rf"{flag}(?![\w-])", page)] == []


def test_every_flag_that_a_page_names_exists():
    ours = {"--help", "--version"}.union(*map(flags, PAGE_OF_COMMAND))
    of_clinfo_and_oclgrind = {"--raw", "--json", "--data-races", "--uninitialized"}
    named = {flag for page in PAGES for flag in re.findall(r"`(--[a-z][a-z-]*)", prose(page))}
    assert named - ours - of_clinfo_and_oclgrind == set()


def test_every_settings_key_has_a_row():
    rows = re.findall(r"(?m)^\| `([a-z-]+)` \|", read("docs/configuration.md"))
    assert [key for key in _TOP_KEYS if key not in rows] == []


def test_the_script_for_contributors_runs(tmp_path):
    (script,) = re.findall(r"(?s)```python\n(.*?)```", read("CONTRIBUTING.md"))
    shutil.copy(ROOT / "examples/kernels/nbody.faulty.cl", tmp_path / "kernel.cl")
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True, timeout=120)
    assert "others[lid]" in printed.splitlines()[-1]


def test_the_changelog_has_this_version():
    assert f"\n## {VERSION}\n" in read("CHANGELOG.md")

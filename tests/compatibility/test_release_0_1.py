"""What users wrote for release 0.1 keeps working.

The inputs in `release_0_1/` were written for that release, and the baseline and the outputs were made by
it. Never change them to make a test pass.
"""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from linting import run


@pytest.fixture
def kept(tmp_path):
    return shutil.copytree(Path(__file__).with_name("release_0_1"), tmp_path / "kept")


def within(old, new):
    """`new`, without the fields that it has gained since `old`."""
    if isinstance(old, dict):
        return {name: within(value, new[name]) for name, value in old.items()}
    if isinstance(old, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


def essentials(finding):
    """What does not depend on wording."""
    at = finding["location"]
    return (
        finding["rule"],
        finding["level"],
        finding["kernel"],
        at["path"],
        at["line"],
        finding["fingerprint"],
    )


def test_settings_a_profile_a_baseline_and_suppressions(kept):
    result = run(".", "--format", "json", cwd=kept / "project")
    old, new = json.loads((kept / "project.json").read_text()), json.loads(result.stdout)
    assert (result.returncode, result.stderr, new["version"], new["errors"]) == (1, "", 1, [])
    assert list(map(essentials, new["findings"])) == list(map(essentials, old["findings"]))
    assert within(old["summary"], new["summary"]) == old["summary"]


def test_a_package_of_rules_and_the_fields_of_json(kept):
    environment = {**os.environ, "PYTHONPATH": str(kept / "site")}
    flags = ["--std", "CL1.2", "--local-size", "8,4", "--select", "leftover-printf", "--format", "json"]
    result = run("printing.cl", *flags, cwd=kept, env=environment)
    old = json.loads((kept / "printing.json").read_text())
    assert within(old, json.loads(result.stdout)) == old
    assert "inside a loop" in run("explain", "leftover-printf", env=environment).stdout


def test_a_program(kept):
    printed = subprocess.check_output([sys.executable, "program.py"], cwd=kept, text=True, timeout=120)
    assert printed == (kept / "program.txt").read_text()

#!/usr/bin/env python3
"""Run a quick part of the tests on the lowest versions that pyproject.toml allows. Arguments go to pytest."""

import subprocess
import sys
import tomllib

from checkout_venv import BIN, ROOT, VENV, set_up

LOWEST = VENV / "lowest"
# Between them, these use every dependency.
TESTS = [
    "tests/analysis/tracing/execute/test_arithmetic.py",
    "tests/cli/test_limits.py",
    "tests/compatibility",
    "tests/driver/inputs/test_folders.py",
    "tests/editor/test_server.py",
    "tests/host/test_examples.py",
    "tests/report/test_terminal.py",
    "tests/settings",
    "tests/test_example_kernels.py",
]

project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
pins = [requirement.replace(">=", "==") for requirement in project["dependencies"]]
if unbounded := [pin for pin in pins if "==" not in pin]:
    sys.exit(f"pyproject.toml gives no lowest version for {', '.join(unbounded)}")
set_up(venv=LOWEST, also=[*pins, "pyopencl", "pytest", "pytest-xdist"])
python = LOWEST / BIN.name / "python"
sys.exit(subprocess.call([python, "-m", "pytest", "-q", *TESTS, *sys.argv[1:]], cwd=ROOT))

"""Sets up the checkout's own .venv, using the standard library alone."""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")


def set_up(extras="", venv=VENV, also=()):
    """Install clwglint, editable, with `extras` such as "[test]" and the packages `also`. Quick if done."""
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("clwglint needs Python 3.11 or later, and this is " + sys.version.split()[0])
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    scripts = venv / BIN.name
    stamp = venv / f"installed{extras}.txt"
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing clwglint{extras} in {venv}", file=sys.stderr)
    if not any(scripts.glob("pip*")):
        _step([sys.executable, "-m", "venv", venv], "on Debian and Ubuntu, install python3-venv")
    _step(
        [scripts / "python", "-m", "pip", "install", "--quiet", "--editable", f".{extras}", *also],
        "see pip's message",
    )
    # pip compiles what it installs, but not an editable package.
    _step([scripts / "python", "-m", "compileall", "-q", "clwglint", "rules"], "see the message above")
    stamp.write_text(wanted)


def run(program, *args):
    """Run a program of the .venv at the root of the checkout, and return its exit code."""
    environment = {**os.environ, "PATH": os.pathsep.join([str(BIN), os.environ.get("PATH", "")])}
    return subprocess.call([BIN / program, *args], cwd=ROOT, env=environment)


def _step(command, advice):
    if subprocess.call(command, cwd=ROOT):
        sys.exit(f"Set-up failed; {advice}.")

"""Ways for tests to run clwglint: in this process, which is quick, or as the installed command."""

import json
import re
import shlex
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner

from clwglint.cli.root import clwglint

ROOT = Path(__file__).parent.parent
COMMAND = str(Path(sys.executable).with_name("clwglint"))


def invoke(*args, cwd=".", stdin=None):
    """Run in this process. The result has `exit_code`, `stdout` and `stderr`."""
    with chdir(cwd):
        return CliRunner().invoke(clwglint, list(map(str, args)), input=stdin, catch_exceptions=False)


def run(*args, cwd=None, **options):
    """Run the installed command."""
    command = [COMMAND, *map(str, args)]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120, **options)


def lint(*args, cwd="."):
    """The findings, as in `--format json`, of a run in which everything could be checked."""
    result = invoke("check", "--no-cache", "--jobs=1", "--format=json", *args, cwd=cwd)
    assert result.exit_code in (0, 1), result.stderr
    return json.loads(result.stdout)["findings"]


def header_args(text):
    """The options on a first line of the form `// args: ...` or `# args: ...`."""
    match = re.match(r"(?://|#) args:(.*)", text)
    return shlex.split(match[1]) if match else []


def brief(finding):
    at = finding["location"]
    return f"{at['path']}:{at['line']}: {finding['level']}[{finding['rule']}] {finding['message']}"

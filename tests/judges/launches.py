"""Runs kernels on Oclgrind or PoCL, through `launch_host.py`."""

import json
import os
import re
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import pytest

HOST = Path(__file__).with_name("launch_host.py")
# The optimiser hoists guarded loads out of loops, and Oclgrind takes those for races.
UNOPTIMISED = ["-cl-opt-disable", "-w"]
needs_oclgrind = pytest.mark.skipif(
    not (shutil.which("oclgrind") and find_spec("pyopencl")), reason="Oclgrind or PyOpenCL is not installed"
)


class Result(NamedTuple):
    buffers: list[int] | int  # a hash of each, or the code of the launch's error
    complaints: str


def launch(kernel, groups, local, arguments, offset=None):
    local = [*local, 1, 1][: len(groups)]
    total = [count * side for count, side in zip(groups, local, strict=True)]
    return {"kernel": kernel, "global": total, "local": local, "offset": offset, "arguments": arguments}


def program(text, launches, options=UNOPTIMISED):
    return {"text": text, "options": options, "launches": launches}


def on_oclgrind(*programs):
    return _run(["oclgrind", "--data-races", "--num-threads", "1"], "Oclgrind", programs, {})


def on_pocl(*programs, environment):
    return _run([], "Portable Computing Language", programs, environment)


def _run(prefix, platform, programs, environment):
    """For each program, the result of each of its launches."""
    done = subprocess.run(
        [*prefix, sys.executable, HOST, platform],
        input=json.dumps(programs),
        env=os.environ | environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr[-3000:]
    # The compiler counts its warnings even under -w.
    said = re.sub(r"\d+ warnings? generated\.", "", done.stderr)
    logs = iter(re.split(r"(?m)^Running .*\n", said)[1:])
    results = json.loads(done.stdout.splitlines()[-1])
    return [[Result(buffers, next(logs).strip()) for buffers in each] for each in results]

"""Random kernels, judged by Oclgrind, which shares no code with clwglint.

Every error of ours must be a fault that Oclgrind sees, and on kernels that depend on no data we must
raise an alarm for each kind of fault that it sees. CLWGLINT_JUDGE_KERNELS sets the number of kernels.
"""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import pytest
from judges.random_kernels import ARGUMENT, generate
from linting import lint

COUNT = int(os.environ.get("CLWGLINT_JUDGE_KERNELS", "100"))
BATCH = 50
HOST = Path(__file__).with_name("oclgrind_host.py")
FAULTS = {
    "barrier-divergence": "divergence",
    "local-race": "local",
    "global-race": "global",
    "cross-group-race": "global",
    "fence-mismatch": "either",
}


def oclgrind_verdicts(seeds, log):
    """By kernel, the faults seen: divergence, or a race on local or global memory."""
    options = ["--data-races", "--num-threads", "1", "--max-errors", "1000000000", "--log", log]
    host = [sys.executable, HOST, str(seeds.start), str(seeds.stop)]
    done = subprocess.run(["oclgrind", *options, *host], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr
    verdicts = defaultdict(set)
    for headline, name in re.findall(r"^(\S.*)\n\tKernel: +(\w+)", log.read_text(), re.MULTILINE):
        fault = re.search(r"divergence|(?<=race at )\w+", headline)
        assert fault, f"{name} has a fault that the generator should rule out: {headline}"
        verdicts[name].add(fault[0])
    return verdicts


def our_verdict(kernel, folder):
    """The faults that we call errors, and those that we raise any alarm for."""
    path = folder / f"{kernel.name}.cl"
    sizes = [",".join(map(str, size)) for size in (kernel.local_size, kernel.global_size)]
    args = ["--local-size", sizes[0], "--global-size", sizes[1], "--arg", f"n={ARGUMENT}"]
    path.write_text(f"// args: {' '.join(args)}\n{kernel.text}")
    findings = lint("--select", ",".join(FAULTS), *args, path)
    return [
        {FAULTS[finding["rule"]] for finding in findings if finding["level"] in levels}
        for levels in (["error"], ["error", "warning"])
    ]


def disagreements(kernel, errors, alarms, seen):
    races = seen - {"divergence"}
    if "divergence" in seen:
        # What follows a divergent barrier is undefined, so the races of such a kernel are not compared.
        errors, seen = errors & {"divergence"}, {"divergence"}
    found = [f"false error: {fault}" for fault in errors - seen - ({"either"} if races else set())]
    if not kernel.reads_data:
        found += [f"missed: {fault}" for fault in seen - alarms - (races if "either" in alarms else set())]
    return found


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")
@pytest.mark.parametrize("first", range(0, COUNT, BATCH))
def test_agrees_with_oclgrind(first, tmp_path):
    pytest.importorskip("pyopencl")
    seeds = range(first, min(first + BATCH, COUNT))
    verdicts = oclgrind_verdicts(seeds, tmp_path / "oclgrind.log")
    assert len(seeds) < BATCH or 0 < len(verdicts) < len(seeds), "a batch has both clean and faulty kernels"
    problems = [
        f"{tmp_path / kernel.name}.cl: {problem}"
        for kernel in map(generate, seeds)
        for problem in disagreements(kernel, *our_verdict(kernel, tmp_path), verdicts[kernel.name])
    ]
    assert not problems, "\n".join(problems)

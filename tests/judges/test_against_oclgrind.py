"""Random kernels, judged by Oclgrind, which shares no code with clwglint.

Every error of ours must be a fault that Oclgrind sees, whatever the buffers hold. Every race that it sees,
with any filling of the buffers, must have a finding; in a kernel that reads data, an excuse will do.
CLWGLINT_JUDGE_KERNELS sets the number of kernels.
"""

import os
import re
import shutil
import subprocess
import sys
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import pytest
from judges.random_kernels import generate
from linting import lint

COUNT = int(os.environ.get("CLWGLINT_JUDGE_KERNELS", "100"))
BATCH = 50
HOST = Path(__file__).with_name("oclgrind_host.py")
# What Oclgrind may call the fault of each rule.
KINDS = {
    "barrier-divergence": {"divergence"},
    "local-race": {"local"},
    "global-race": {"global"},
    "cross-group-race": {"global"},
    "fence-mismatch": {"local", "global"},
}


class Fault(NamedTuple):
    """What Oclgrind saw: divergence, or a race on local or global memory."""

    kind: str
    lines: frozenset[int]


def oclgrind_faults(seeds):
    """By kernel and filling of its buffers, the faults seen."""
    options = ["--data-races", "--num-threads", "1", "--max-errors", "1000000000"]
    host = [sys.executable, HOST, str(seeds.start), str(seeds.stop)]
    done = subprocess.run(["oclgrind", *options, *host], capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr[-2000:]
    faults = defaultdict(dict)
    _, *runs = re.split(r"^Running (\w+) on (.*)", done.stderr, flags=re.MULTILINE)
    for name, filling, log in zip(runs[::3], runs[1::3], runs[2::3], strict=True):
        seen = faults[name][filling] = set()
        for headline, details in re.findall(r"^(\S.*)\n((?:\t.*\n)+)", log, re.MULTILINE):
            kind = re.search(r"divergence|(?<=race at )\w+", headline)
            assert kind, f"{name} has a fault that the generator should rule out: {headline}"
            seen.add(Fault(kind[0], frozenset(map(int, re.findall(r"At line (\d+)", details)))))
    return faults


def our_findings(kernel, folder):
    path = folder / f"{kernel.name}.cl"
    path.write_text(f"// args: {' '.join(kernel.args)}\n{kernel.text}")
    return lint("--select", ",".join(KINDS), "--show-excused", *kernel.args, path)


def marked_lines(finding):
    return {place["line"] for place in (finding["location"], *finding["related"])}


def false_errors(findings, runs):
    """An error rests on no guess, so every filling must show it."""
    for finding in (finding for finding in findings if finding["level"] == "error"):
        for filling, faults in runs.items():
            # What follows a divergent barrier is undefined, so such a run cannot disprove a race.
            if not {fault.kind for fault in faults} & {"divergence", *KINDS[finding["rule"]]}:
                yield f"false {finding['rule']} error on line {finding['location']['line']}, with {filling}"
                break


def answer_to(fault, findings):
    """What we made of a fault: "reported", "excused", or else "missed"."""
    alike = [finding for finding in findings if fault.kind in KINDS[finding["rule"]]]
    # One finding stands for all the faults that one fix cures, so it need not mark both accesses.
    alarms = [finding for finding in alike if finding["level"] != "note"]
    if any(fault.kind == "divergence" or fault.lines & marked_lines(alarm) for alarm in alarms):
        return "reported"
    is_excused = any(note["verdict"] == "excused" and fault.lines <= marked_lines(note) for note in alike)
    return "excused" if is_excused else "missed"


def faults_to_answer(runs):
    """Each fault, with the fillings that show it. Where a barrier diverges, the races are left out."""
    fillings = defaultdict(list)
    for filling, faults in runs.items():
        for fault in faults:
            fillings[fault].append(filling)
    return {fault: shown for fault, shown in fillings.items() if fault.kind == "divergence"} or fillings


def misses(kernel, findings, runs):
    enough = {"reported", "excused"} if kernel.reads_data else {"reported"}
    for fault, fillings in faults_to_answer(runs).items():
        if (answer := answer_to(fault, findings)) not in enough:
            yield f"{answer}: {fault.kind} on lines {sorted(fault.lines)}, with {', '.join(fillings)}"


@pytest.mark.skipif(not shutil.which("oclgrind"), reason="Oclgrind is not installed")
@pytest.mark.parametrize("first", range(0, COUNT, BATCH))
def test_agrees_with_oclgrind(first, tmp_path):
    pytest.importorskip("pyopencl")
    seeds = range(first, min(first + BATCH, COUNT))
    faults = oclgrind_faults(seeds)
    assert len(faults) == len(seeds)
    is_faulty = {any(runs.values()) for runs in faults.values()}
    assert len(seeds) < BATCH or is_faulty == {True, False}, "a batch has both clean and faulty kernels"
    problems = []
    for kernel in map(generate, seeds):
        findings, runs = our_findings(kernel, tmp_path), faults[kernel.name]
        found = [*false_errors(findings, runs), *misses(kernel, findings, runs)]
        problems += [f"{tmp_path / kernel.name}.cl: {problem}" for problem in found]
    assert not problems, "\n".join(problems)

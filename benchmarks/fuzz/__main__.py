"""The fuzzer's command."""

from __future__ import annotations

import argparse
import faulthandler
import os
import resource
import shutil
import signal
import warnings
from collections import Counter
from pathlib import Path
from random import Random

from benchmarks import fuzz
from benchmarks.fuzz.targets import TARGETS
from benchmarks.fuzz.trial import Fault, Trial

_HANG_SECONDS = 20
_MOST_MEMORY = 3 << 30


def fuzz_target(name: str, minutes: float, seed: int, keep: Path) -> None:
    """Try inputs for that many minutes of CPU time, and keep the first for each fault."""
    start, seen, exits = _cpu_seconds(), set(), Counter[int]()
    while _cpu_seconds() < start + 60 * minutes:
        label = f"{name}-{seed}-{exits.total()}"
        trial = Trial(keep / label)
        signal.setitimer(signal.ITIMER_PROF, _HANG_SECONDS)
        is_new = False
        try:
            TARGETS[name](trial, Random(label))
        except Fault as fault:
            if is_new := fault.kind not in seen:
                print(f"{trial.folder}: {fault}", flush=True)
            seen.add(fault.kind)
        exits[trial.exit_code] += 1
        if not is_new:
            shutil.rmtree(trial.folder)
    print(
        f"target={name} inputs={exits.total()} exit_codes={dict(sorted(exits.items()))} faults={len(seen)} "
        f"cpu_seconds={_cpu_seconds() - start:.0f}",
        flush=True,
    )


def _cpu_seconds() -> float:
    """Of this process, and of the compilers that it has run."""
    return sum(os.times()[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=fuzz.__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=f"of {', '.join(TARGETS)}; default: all")
    parser.add_argument("--minutes", type=float, default=3, help="of CPU time, for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--keep", type=Path, required=True, help="the folder for inputs that fail")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"no target is named {unknown.pop()}")
    warnings.simplefilter("error", RuntimeWarning)
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    # Python cannot interrupt a regular expression, so a hang ends the process, and leaves its input behind.
    faulthandler.register(signal.SIGPROF, chain=True)
    for name in options.targets or TARGETS:
        fuzz_target(name, options.minutes, options.seed, options.keep.resolve())


if __name__ == "__main__":
    main()

"""The most time and memory that any one file takes, of the corpus and of the fixed bugs."""

from __future__ import annotations

import os
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from benchmarks.history import files_at
from benchmarks.projects import CORPUS, labels
from benchmarks.scoring import COMMAND, Figures

_LISTED = 10


class _Cost(NamedTuple):
    seconds: float
    megabytes: int
    name: str
    has_crashed: bool


def slowest(clones: str) -> Figures:
    """CPU time and peak memory of each file on its own, with its options and with none."""
    costs = sorted(_costs(clones), reverse=True)
    largest = max(costs, key=lambda cost: cost.megabytes)
    crashed = [cost for cost in costs if cost.has_crashed]
    for cost in dict.fromkeys((*costs[:_LISTED], largest, *crashed)):
        print(f"{cost.seconds:.1f} s, {cost.megabytes} MB: {cost.name}{': crash' * cost.has_crashed}")
    return {
        "runs": len(costs),
        "most_s": round(costs[0].seconds, 1),
        "most_MB": largest.megabytes,
        "crashes": len(crashed),
    }


def _costs(clones: str) -> Iterator[_Cost]:
    for project in CORPUS.values():
        for path in project.files([*project.kernels, *project.host]):
            yield _cost(project.name, project.root, path, [])
        for path in project.accepted:
            yield _cost(project.name, project.root, path, [project.build_options])
    for row in labels("fixes"):
        with files_at(f"{row['fix_commit']}^", row, clones) as folder:
            for options in ([], shlex.split(row["options"])):
                yield _cost(f"{row['repo']} {row['fix_commit'][:7]}", folder, row["path"], options)


def _cost(project: str, folder: Path, path: str, options: list[str]) -> _Cost:
    command = [COMMAND, "check", "--no-cache", *options, path]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        _, status, usage = os.wait4(run.pid, 0)
    name = f"{project} {path}{', with options' * bool(options)}"
    has_crashed = os.waitstatus_to_exitcode(status) not in (0, 1)
    return _Cost(usage.ru_utime + usage.ru_stime, usage.ru_maxrss // 1024, name, has_crashed)

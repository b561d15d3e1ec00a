"""Time over clang-tidy's on the corpus. clang-tidy finds none of these faults; it is the yardstick."""

from __future__ import annotations

import resource
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.projects import CORPUS, Project
from benchmarks.scoring import COMMAND, Figures


class _Seconds(NamedTuple):
    cpu: float
    wall: float


class _Times(NamedTuple):
    tidy: float
    cold: float
    warm: float
    one_file_ratio: float


def speed() -> Figures:
    """CPU time with each project in one process, cold and cached; wall time for a median file."""
    tidy = shutil.which("clang-tidy-19") or shutil.which("clang-tidy") or sys.exit("install clang-tidy")
    projects = [_measure(project, tidy) for project in CORPUS.values() if project.accepted]
    yardstick = sum(times.tidy for times in projects)
    return {
        "clang-tidy_s": round(yardstick, 1),
        "cold_ratio": round(sum(times.cold for times in projects) / yardstick, 2),
        "warm_ratio": round(sum(times.warm for times in projects) / yardstick, 2),
        "one_file_ratio": round(statistics.median(times.one_file_ratio for times in projects), 2),
    }


def _measure(project: Project, tidy: str) -> _Times:
    root, files = project.root, project.accepted

    def ours(*arguments: str) -> _Seconds:
        return _timed([COMMAND, "check", "--jobs=1", project.build_options, *arguments], root)

    def theirs(*paths: str) -> _Seconds:
        compiler = ["-x", "cl", "-target", "spir64", *project.flags]
        return _timed([tidy, *paths, "--quiet", "-checks=-*,altera-*", "--", *compiler], root)

    peer, cold = theirs(*files).cpu, ours("--no-cache", *files).cpu
    ours(*files)  # fills the cache
    warm = ours(*files).cpu
    print(
        f"{project.name}: {len(files)} files, clang-tidy {peer:.2f} s, cold {cold:.2f} s, warm {warm:.2f} s"
    )
    middle = sorted(files, key=lambda path: (root / path).stat().st_size)[len(files) // 2]
    return _Times(peer, cold, warm, ours("--no-cache", middle).wall / theirs(middle).wall)


def _timed(command: list[str], folder: Path) -> _Seconds:
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=folder, capture_output=True)
    wall, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode not in (0, 1):
        sys.exit(f"{command[0]} exited with {done.returncode} in {folder}")
    return _Seconds(after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall)

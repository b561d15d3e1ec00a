"""Runs the installed command, and adds up verdicts on what it finds."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

COMMAND = str(Path(sys.executable).with_name("clwglint"))
RACES = {"local-race", "global-race", "cross-group-race", "fence-mismatch", "async-copy-wait"}
DIVERGENCE = {"barrier-divergence", "non-uniform-argument"}
UNREAD = ("parse-error", "incomplete-analysis")
_TIMEOUT_SECONDS = 900
_LINES_OF_A_PLACE = 3

Figures = dict[str, float]
_Item = TypeVar("_Item")


class Finding(NamedTuple):
    rule: str
    level: str
    path: str
    line: int
    lines: frozenset[int]  # near the start of its primary or a related location
    places: frozenset[tuple[str, int]]  # the file and first line of each of those

    @property
    def is_alarm(self) -> bool:
        return self.level in ("error", "warning")


class Crash(Exception):
    """clwglint hung, or could not check all that it was given."""


def lint(arguments: Sequence[str], folder: Path) -> list[Finding]:
    command = [COMMAND, "check", "--format=json", *arguments]
    try:
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired as error:
        raise Crash(error) from error
    if done.returncode not in (0, 1):
        raise Crash(f"exit {done.returncode}: {done.stderr.strip()}")
    return list(map(read_finding, json.loads(done.stdout)["findings"]))


def read_finding(entry: dict[str, Any]) -> Finding:
    """`entry` is a finding of `--format json`."""
    primary = entry["location"]
    locations = (primary, *entry["related"])
    lines = (line for at in locations for line in range(at["line"], at["end_line"] + 1)[:_LINES_OF_A_PLACE])
    places = frozenset((at["path"], at["line"]) for at in locations)
    return Finding(entry["rule"], entry["level"], primary["path"], primary["line"], frozenset(lines), places)


def tally(items: Iterable[_Item], judge: Callable[[_Item], Counter[str]]) -> Counter[str]:
    def guarded(item: _Item) -> Counter[str]:
        try:
            return judge(item)
        except Crash as error:
            print(f"crash: {item}: {error}")
            return Counter(crashes=1)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return sum(pool.map(guarded, items), Counter())


def percent(part: float, whole: float) -> float:
    return round(100 * part / whole, 1) if whole else 0.0

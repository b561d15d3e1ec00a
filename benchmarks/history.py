"""Bugs that public projects shipped and later fixed: which of them have an alarm that the fix removes."""

from __future__ import annotations

import shlex
import subprocess
import tarfile
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher
from io import BytesIO
from pathlib import Path

from benchmarks.projects import Row, labels
from benchmarks.scoring import Crash, Figures, Finding, lint, percent, tally


def history(clones: str, options: bool, later: bool) -> Figures:
    """Real bugs, caught if the faulty function has an alarm that is gone after the project's own fix."""

    def judge(row: Row) -> Counter[str]:
        is_caught = _is_caught(row, clones, shlex.split(row["options"]) if options else [])
        if not is_caught:
            print(f"missed: {row['repo']} {row['fix_commit'][:7]} {row['path']}")
        return Counter(caught=is_caught)

    rows = labels("later-fixes" if later else "fixes")
    count = tally(rows, judge)
    return {"bugs": len(rows), "caught%": percent(count["caught"], len(rows)), "crashes": count["crashes"]}


def _is_caught(row: Row, clones: str, arguments: list[str]) -> bool:
    before, old_lines = _alarms_at(f"{row['fix_commit']}^", row, clones, arguments)
    before = [alarm for alarm in before if int(row["first_line"]) <= alarm.line <= int(row["last_line"])]
    if not before:
        return False
    after, new_lines = _alarms_at(row["fix_commit"], row, clones, arguments)
    old_number = _old_line_numbers(old_lines, new_lines)
    # The edited lines count as one place, so an alarm that only moves with the edit is not gone.
    remaining = {(alarm.rule, old_number.get(alarm.line)) for alarm in after}
    unedited = set(old_number.values())
    return any((each.rule, each.line if each.line in unedited else None) not in remaining for each in before)


def _alarms_at(commit: str, row: Row, clones: str, arguments: list[str]) -> tuple[list[Finding], list[bytes]]:
    """The alarms of the row's rules in its file at a commit, and the lines of that file."""
    with files_at(commit, row, clones) as folder:
        found = lint(["--no-cache", *arguments, row["path"]], folder)
        lines = [line.strip() for line in (folder / row["path"]).read_bytes().split(b"\n")]
    rules = row["rules"].split(",")
    alarms = [each for each in found if each.is_alarm and each.path == row["path"] and each.rule in rules]
    return alarms, lines


@contextmanager
def files_at(commit: str, row: Row, clones: str) -> Iterator[Path]:
    """A temporary folder with the files that a row needs, as they were at a commit."""
    owner, name = row["repo"].split("/")
    clone = clones.format(owner=owner, name=name)
    done = subprocess.run(["git", "-C", clone, "archive", commit, *row["needs"].split()], capture_output=True)
    if done.returncode:
        raise Crash(f"{clone} is not a clone of {row['repo']} that holds {commit}")
    with tempfile.TemporaryDirectory() as folder, tarfile.open(fileobj=BytesIO(done.stdout)) as archive:
        archive.extractall(folder, filter="data")
        yield Path(folder)


def _old_line_numbers(old: list[bytes], new: list[bytes]) -> dict[int, int]:
    """For the number of each line that an edit left alone, its number before."""
    runs = SequenceMatcher(a=old, b=new, autojunk=False).get_matching_blocks()
    return {run.b + step: run.a + step for run in runs for step in range(1, run.size + 1)}

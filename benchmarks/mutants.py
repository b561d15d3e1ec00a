"""Shipped kernels with one barrier broken: whether the fault is found, mended and reproduced."""

from __future__ import annotations

import re
import subprocess
import tempfile
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmarks.projects import CORPUS, Row, labels, place
from benchmarks.scoring import DIVERGENCE, RACES, Crash, Figures, Finding, lint, percent, tally

_MISSING_BARRIER = RACES | {"uninitialized-local"}
_ANY_FAULT = _MISSING_BARRIER | DIVERGENCE
# The parameters of a kernel, where they are plain enough to be added to, up to the brace of its body.
_PARAMETERS = re.compile(rb"kernel\s+void\s+\w+\s*\((?P<list>[^()#]*\w[\s\[\]]*)\)\s*\{")


def mutants(how: str) -> Figures:
    """Shipped kernels with one barrier put under a test of the local id (guard), or deleted (drop).

    The others start from the deleted barriers that are caught. `distract` opens each kernel with a return
    on a flag, `fix` runs --fix, and `reproduce` has Oclgrind run what --reproduce writes.
    """

    def judge(row: Row) -> Counter[str]:
        is_caught = MUTATIONS[how](row)
        if is_caught is False:
            print(f"missed: {place(row)}")
        return Counter(mutants=is_caught is not None, caught=bool(is_caught))

    count = tally(labels("barriers"), judge)
    caught = percent(count["caught"], count["mutants"])
    return {"mutants": count["mutants"], "caught%": caught, "crashes": count["crashes"]}


def _is_guard_caught(row: Row) -> bool:
    text = _with_barrier_as(b"{ if (get_local_id(0) == 0) BARRIER; }", row)
    return any(int(row["line"]) in alarm.lines for alarm in _mutant_alarms(row, text, DIVERGENCE))


def _is_drop_caught(row: Row) -> bool:
    before = {(a.rule, a.lines) for a in CORPUS[row["project"]].alarms(row["path"], _MISSING_BARRIER)}
    after = _mutant_alarms(row, _with_barrier_as(b";", row), _MISSING_BARRIER)
    return any((alarm.rule, alarm.lines) not in before for alarm in after)


def _is_caught_behind_a_flag(row: Row) -> bool | None:
    dropped = _with_only_fault(row)
    if dropped is None or (flagged := with_early_return(dropped)) == dropped:
        return None
    return bool(_mutant_alarms(row, flagged, _MISSING_BARRIER))


def _is_fixed(row: Row) -> bool | None:
    if (dropped := _with_only_fault(row)) is None:
        return None
    project = CORPUS[row["project"]]
    with _mutant_file(row, dropped) as path:
        lint(["--fix", project.build_options, path], project.root)
        clang = ["clang-19", "-fsyntax-only", "-x", "cl", "-target", "spir64", *project.flags, path]
        if subprocess.run(clang, cwd=project.root, capture_output=True).returncode:
            raise Crash("the result of --fix does not compile")
        return not project.alarms(path, _ANY_FAULT)


def _is_reproduced(row: Row) -> bool | None:
    if (dropped := _with_only_fault(row)) is None:
        return None
    project = CORPUS[row["project"]]
    with _mutant_file(row, dropped) as path, tempfile.TemporaryDirectory() as folder:
        lint(["--reproduce", folder, project.build_options, path], project.root)
        return any(map(_shows_a_race, Path(folder).glob("*.sim")))


def _shows_a_race(simulation: Path) -> bool:
    command = ["timeout", "60", "oclgrind-kernel", "--data-races", simulation.name]
    return b"data race" in subprocess.run(command, cwd=simulation.parent, capture_output=True).stderr


# Each gives None for a barrier that it does not apply to.
MUTATIONS = {
    "guard": _is_guard_caught,
    "drop": _is_drop_caught,
    "distract": _is_caught_behind_a_flag,
    "fix": _is_fixed,
    "reproduce": _is_reproduced,
}


def with_early_return(text: bytes) -> bytes:
    """The source with each kernel returning at once if a new buffer says so. No line moves."""

    def add_flag(head: re.Match[bytes]) -> bytes:
        if head["list"].strip() == b"void":
            return head[0]
        end = head.end("list") - head.start()
        return head[0][:end] + b", __global const int *is_done_" + head[0][end:] + b" if (*is_done_) return;"

    return _PARAMETERS.sub(add_flag, text)


def _with_barrier_as(replacement: bytes, row: Row) -> bytes:
    """The row's file with its barrier's line replaced. BARRIER in the replacement stands for the call."""
    lines = (CORPUS[row["project"]].root / row["path"]).read_bytes().split(b"\n")
    index = int(row["line"]) - 1
    lines[index] = replacement.replace(b"BARRIER", lines[index].split(b";")[0])
    return b"\n".join(lines)


def _with_only_fault(row: Row) -> bytes | None:
    """The row's file without its barrier, if that gives a race and the file had no alarm of its kind."""
    dropped = _with_barrier_as(b";", row)
    was_clean = not CORPUS[row["project"]].alarms(row["path"], _ANY_FAULT)
    return dropped if was_clean and _mutant_alarms(row, dropped, RACES) else None


@contextmanager
def _mutant_file(row: Row, text: bytes) -> Iterator[str]:
    """The path of a temporary file with this text, beside the original and so beside its headers."""
    folder = (CORPUS[row["project"]].root / row["path"]).parent
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".cl") as mutant:
        Path(mutant.name).write_bytes(text)
        yield mutant.name


def _mutant_alarms(row: Row, text: bytes, rules: set[str]) -> list[Finding]:
    with _mutant_file(row, text) as path:
        return CORPUS[row["project"]].alarms(path, rules)

"""Faults caught, and false alarms, in the public code that labels/ describes."""

from __future__ import annotations

import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.projects import CORPUS, SUITES, Project, Row, labels
from benchmarks.scoring import Figures, Finding, lint, percent, tally

_RACES = {"local-race", "global-race", "cross-group-race", "fence-mismatch", "async-copy-wait"}
_DIVERGENCE = {"barrier-divergence", "non-uniform-argument"}
_RULES_OF_LABEL = {"race": _RACES, "divergence": _DIVERGENCE, "clean": _RACES | _DIVERGENCE}


def suites() -> Figures:
    """GPUVerify's and Oclgrind's own tests, at their launch sizes."""
    rows = labels("suites")
    count, total = tally(rows, _judge_suite_test), Counter(row["label"] for row in rows)
    return {
        "races%": percent(count["race"], total["race"]),
        "divergence%": percent(count["divergence"], total["divergence"]),
        "clean": total["clean"],
        "false_alarms": count["clean"],
        "crashes": count["crashes"],
    }


def _judge_suite_test(row: Row) -> Counter[str]:
    arguments = ["--local-size", row["local"], "--global-size", row["global"], row["path"]]
    if row["flags"] != "-":
        arguments.append(f"--build-options={row['flags']}")
    alarms = {finding.rule for finding in lint(arguments, SUITES[row["project"]].root) if finding.is_alarm}
    hits = alarms & _RULES_OF_LABEL[row["label"]]
    if bool(hits) == (row["label"] == "clean"):
        print(
            f"{'false alarm' if hits else 'missed'}: {row['path']} {' '.join(sorted(hits)) or row['label']}"
        )
    return Counter({row["label"]: bool(hits)})


def divergence() -> Figures:
    """Shipped barriers that LLVM's uniformity analysis flags."""
    rows = labels("divergence")
    count, total = tally(rows, _judge_barrier), Counter(row["expected"] for row in rows)
    return {
        "faults": total["alarm"],
        "caught%": percent(count["alarm"], total["alarm"]),
        "quiet": total["quiet"],
        "false_alarms": count["quiet"],
        "crashes": count["crashes"],
    }


def _judge_barrier(row: Row) -> Counter[str]:
    alarms = _alarms(CORPUS[row["project"]], row["path"], {"barrier-divergence"})
    is_hit = any(int(row["line"]) in alarm.lines for alarm in alarms)
    if is_hit != (row["expected"] == "alarm"):
        print(f"{'false alarm' if is_hit else 'missed'}: {_place(row)} {row['reason']}")
    return Counter({row["expected"]: is_hit})


def mutants(how: str) -> Figures:
    """Shipped kernels with one barrier put under a test of the local id (guard), or deleted (drop)."""

    def judge(row: Row) -> Counter[str]:
        is_caught = _is_guard_caught(row) if how == "guard" else _is_drop_caught(row)
        if not is_caught:
            print(f"missed: {_place(row)}")
        return Counter(caught=is_caught)

    rows = labels("barriers")
    count = tally(rows, judge)
    return {"mutants": len(rows), "caught%": percent(count["caught"], len(rows)), "crashes": count["crashes"]}


def _is_guard_caught(row: Row) -> bool:
    alarms = _mutant_alarms(row, b"{ if (get_local_id(0) == 0) BARRIER; }", _DIVERGENCE)
    return any(int(row["line"]) in alarm.lines for alarm in alarms)


def _is_drop_caught(row: Row) -> bool:
    rules = _RACES | {"uninitialized-local"}
    before = {(alarm.rule, alarm.lines) for alarm in _alarms(CORPUS[row["project"]], row["path"], rules)}
    return any((alarm.rule, alarm.lines) not in before for alarm in _mutant_alarms(row, b";", rules))


def _mutant_alarms(row: Row, replacement: bytes, rules: set[str]) -> list[Finding]:
    project, index = CORPUS[row["project"]], int(row["line"]) - 1
    source = project.root / row["path"]
    lines = source.read_bytes().split(b"\n")
    lines[index] = replacement.replace(b"BARRIER", lines[index].split(b";")[0])
    # Beside the original, where its headers are.
    with tempfile.NamedTemporaryFile(dir=source.parent, suffix=".cl") as mutant:
        Path(mutant.name).write_bytes(b"\n".join(lines))
        return _alarms(project, mutant.name, rules)


def _alarms(project: Project, path: str, rules: set[str]) -> list[Finding]:
    found = lint([project.build_options, path], project.root)
    return [finding for finding in found if finding.is_alarm and finding.rule in rules]


def _place(row: Row) -> str:
    return f"{row['project']}/{row['path']}:{row['line']}"

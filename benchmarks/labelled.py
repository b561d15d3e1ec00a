"""Faults caught, and false alarms, in the public code that labels/ describes."""

from __future__ import annotations

import re
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.projects import CORPUS, SUITES, Project, Row, labels
from benchmarks.scoring import Figures, Finding, lint, percent, tally

_RACES = {"local-race", "global-race", "cross-group-race", "fence-mismatch", "async-copy-wait"}
_DIVERGENCE = {"barrier-divergence", "non-uniform-argument"}
_RULES_OF_LABEL = {"race": _RACES, "divergence": _DIVERGENCE, "clean": _RACES | _DIVERGENCE}
_MISSING_BARRIER = _RACES | {"uninitialized-local"}
# The parameters of a kernel, where they are plain enough to be added to, up to the brace of its body.
_PARAMETERS = re.compile(rb"kernel\s+void\s+\w+\s*\((?P<list>[^()#]*\w[\s\[\]]*)\)\s*\{")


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
    """Shipped kernels with one barrier put under a test of the local id (guard), or deleted (drop).

    `distract` takes the deleted barriers that are caught, and opens each kernel with a return on a flag.
    """

    def judge(row: Row) -> Counter[str]:
        is_caught = MUTATIONS[how](row)
        if is_caught is False:
            print(f"missed: {_place(row)}")
        return Counter(mutants=is_caught is not None, caught=bool(is_caught))

    count = tally(labels("barriers"), judge)
    caught = percent(count["caught"], count["mutants"])
    return {"mutants": count["mutants"], "caught%": caught, "crashes": count["crashes"]}


def _is_guard_caught(row: Row) -> bool:
    text = _with_barrier_as(b"{ if (get_local_id(0) == 0) BARRIER; }", row)
    return any(int(row["line"]) in alarm.lines for alarm in _mutant_alarms(row, text, _DIVERGENCE))


def _is_drop_caught(row: Row) -> bool:
    before = {(a.rule, a.lines) for a in _alarms(CORPUS[row["project"]], row["path"], _MISSING_BARRIER)}
    after = _mutant_alarms(row, _with_barrier_as(b";", row), _MISSING_BARRIER)
    return any((alarm.rule, alarm.lines) not in before for alarm in after)


def _is_caught_behind_a_flag(row: Row) -> bool | None:
    """None unless the flag can be added, and the deleted barrier is the file's one reported fault."""
    dropped = _with_barrier_as(b";", row)
    flagged = with_early_return(dropped)
    if flagged == dropped or _alarms(CORPUS[row["project"]], row["path"], _MISSING_BARRIER | _DIVERGENCE):
        return None
    if not _mutant_alarms(row, dropped, _RACES):
        return None
    return bool(_mutant_alarms(row, flagged, _MISSING_BARRIER))


MUTATIONS = {"guard": _is_guard_caught, "drop": _is_drop_caught, "distract": _is_caught_behind_a_flag}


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


def _mutant_alarms(row: Row, text: bytes, rules: set[str]) -> list[Finding]:
    project = CORPUS[row["project"]]
    # Beside the original, where its headers are.
    with tempfile.NamedTemporaryFile(dir=(project.root / row["path"]).parent, suffix=".cl") as mutant:
        Path(mutant.name).write_bytes(text)
        return _alarms(project, mutant.name, rules)


def _alarms(project: Project, path: str, rules: set[str]) -> list[Finding]:
    found = lint([project.build_options, path], project.root)
    return [finding for finding in found if finding.is_alarm and finding.rule in rules]


def _place(row: Row) -> str:
    return f"{row['project']}/{row['path']}:{row['line']}"

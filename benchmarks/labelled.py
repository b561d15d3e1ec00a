"""Faults caught, and false alarms, in the public code that labels/ describes."""

from __future__ import annotations

from collections import Counter

from benchmarks.projects import CORPUS, SUITES, Row, labels, place
from benchmarks.scoring import DIVERGENCE, RACES, Figures, lint, percent, tally

_RULES_OF_LABEL = {"race": RACES, "divergence": DIVERGENCE, "clean": RACES | DIVERGENCE}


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
    alarms = CORPUS[row["project"]].alarms(row["path"], {"barrier-divergence"})
    is_hit = any(int(row["line"]) in alarm.lines for alarm in alarms)
    if is_hit != (row["expected"] == "alarm"):
        print(f"{'false alarm' if is_hit else 'missed'}: {place(row)} {row['reason']}")
    return Counter({row["expected"]: is_hit})

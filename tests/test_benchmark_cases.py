"""The cases in benchmarks/: every marked fault is caught at its line, and nothing correct raises an alarm."""

import pytest
from linting import lint

from benchmarks.scoring import read_finding
from benchmarks.small_cases import CASES, judge_case


def in_process(arguments, folder):
    return list(map(read_finding, lint(*arguments, cwd=folder)))


@pytest.mark.parametrize("path", CASES, ids=lambda path: path.name)
def test_case(path):
    count = judge_case(path, in_process)
    assert bool(count["faults"]) == (".bad." in path.name)
    assert (count["located"], count["false_alarms"]) == (count["faults"], 0)

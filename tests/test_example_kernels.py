"""Each faulty example raises the rule that it names and no other alarm; each corrected one raises none."""

import re

import pytest
from linting import ROOT, brief, lint

FAULTY = sorted((ROOT / "examples" / "kernels").glob("*.faulty.cl"))


def alarms(path):
    return [finding for finding in lint(path.name, cwd=path.parent) if finding["level"] != "note"]


def test_there_are_examples():
    assert len(FAULTY) >= 6


@pytest.mark.parametrize("path", FAULTY, ids=lambda path: path.name)
def test_faulty(path):
    named = re.search(r"Faulty \(([\w-]+)\)", path.read_text())[1]
    assert {finding["rule"] for finding in alarms(path)} == {named}


@pytest.mark.parametrize("path", FAULTY, ids=lambda path: path.name.replace("faulty", "corrected"))
def test_corrected(path):
    corrected = path.with_name(path.name.replace("faulty", "corrected"))
    assert [brief(finding) for finding in alarms(corrected)] == []

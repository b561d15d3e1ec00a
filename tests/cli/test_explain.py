"""`rules`, `explain`, and the index of the rules in the docs."""

import re

import pytest
from linting import ROOT, invoke

from clwglint.driver.catalogue import load_catalogue

RULES = load_catalogue().rules


def test_rules_lists_each_with_its_level():
    listed = [line.split()[:2] for line in invoke("rules").stdout.splitlines()]
    assert listed == [[rule.name, rule.level] for rule in RULES.values()]


def test_explain_prints_the_page():
    assert (
        invoke("explain", "unused-suppression").stdout == (ROOT / "rules/unused_suppression.md").read_text()
    )


@pytest.mark.parametrize("topic", ["-54", "CL_INVALID_WORK_GROUP_SIZE"])
def test_explain_an_error_code(topic):
    page = invoke("explain", topic).stdout
    assert page.startswith("# CL_INVALID_WORK_GROUP_SIZE (-54)")
    assert "`illegal-group-size`" in page


@pytest.mark.parametrize(("topic", "advice"), [("local-rase", "'local-race'?"), ("-9876", "no OpenCL error")])
def test_explain_something_unknown(topic, advice):
    result = invoke("explain", topic)
    assert result.exit_code == 2
    assert advice in result.stderr


def test_the_index_has_a_true_row_for_each_rule():
    rows = re.findall(r"^\| \[.*", (ROOT / "docs/rules.md").read_text(), re.MULTILINE)
    expected = [
        f"| [`{rule.name}`](../rules/{rule.name.replace('-', '_')}.md) | {rule.level} | {rule.summary()} |"
        for rule in RULES.values()
    ]
    assert sorted(rows) == sorted(expected)

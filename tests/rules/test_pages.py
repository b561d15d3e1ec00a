"""Every rule has a page in the set form, and the two examples on it do what the page says."""

import re

import pytest
from linting import brief, header_args, lint

from clwglint.driver.catalogue import load_catalogue

CATALOGUE = load_catalogue()
HEADINGS = ["Why it matters", "Faulty", "Corrected", "How to fix it", "Source"]
SUFFIXES = {"opencl": ".cl", "c": ".c", "cpp": ".cpp", "python": ".py"}
each_rule = pytest.mark.parametrize("rule", CATALOGUE.rules.values(), ids=list(CATALOGUE.rules))


def lint_example(rule, heading, folder):
    section = rule.page().split(f"\n## {heading}\n")[1].split("\n## ")[0]
    [(language, code)] = re.findall(r"^```(\w+)\n(.*?)^```$", section, re.MULTILINE | re.DOTALL)
    name = f"example{SUFFIXES[language]}"
    (folder / name).write_text(code, encoding="utf-8")
    return lint(*header_args(code), name, cwd=folder)


def test_every_rule_loads():
    assert CATALOGUE.failures == []
    assert CATALOGUE.rules


@each_rule
def test_page_has_the_set_form(rule):
    page = rule.page()
    assert page.startswith(f"# {rule.name}\n\n")
    assert [
        heading for heading in re.findall(r"^## (.*)", page, re.MULTILINE) if heading in HEADINGS
    ] == HEADINGS
    assert rule.summary().endswith(".")
    assert rule.page_path.endswith(rule.name.replace("-", "_") + ".md")


@each_rule
def test_faulty_example_raises_the_rule(rule, tmp_path):
    findings = lint_example(rule, "Faulty", tmp_path)
    assert rule.name in {finding["rule"] for finding in findings}, list(map(brief, findings))


@each_rule
def test_corrected_example_is_clean(rule, tmp_path):
    findings = lint_example(rule, "Corrected", tmp_path)
    assert [brief(f) for f in findings if f["rule"] == rule.name or f["level"] != "note"] == []

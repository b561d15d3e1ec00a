"""Notes on refuted and excused suspects, and `--show-excused`."""

import json

import pytest
from linting import run
from projects import CLEAN, with_plugin, write

import clwglint
from clwglint.report import FORMATS

RULE = """
class Doubt(Rule):
    name = "doubt"

    def check_kernel(self, kernel):
        at, name = kernel.function.span.at(), kernel.function.name
        yield self.dismissal("refuted", "a doubt", "another launch is clean", at)
        if name != "refuted":
            yield self.dismissal("excused", "a doubt", "the host may rule it out", at)
        if name == "reported":
            yield self.finding("a fault", at)
"""
SCATTER = (
    "kernel void scatter(global int *out, global int *to) { out[to[get_global_id(0)]] = get_global_id(0); }"
)


@pytest.fixture
def check(tmp_path):
    environment = with_plugin(tmp_path / "site", RULE)
    write(tmp_path, {"a.cl": CLEAN.replace("fill", "excused") + CLEAN.replace("fill", "refuted")})
    return lambda *flags: run(
        "a.cl", "--select=doubt,unused-suppression", *flags, cwd=tmp_path, env=environment
    )


def verdicts(result):
    return [(f["rule"], f["level"], f["verdict"]) for f in json.loads(result.stdout)["findings"]]


def test_they_are_counted_but_listed_only_when_asked(check):
    assert check().stdout.splitlines()[1:] == ["Checked 1 file, 2 kernels: no findings (1 excused)."]
    quiet = json.loads(check("--format=json").stdout)
    assert (quiet["findings"], quiet["summary"]["excused"]) == ([], 1)
    for name in FORMATS:  # from the cache
        result = check("--show-excused", "--fail-on=note", "--format", name)
        assert result.returncode == 0
        assert "the host may rule it out" in result.stdout and "another launch is clean" in result.stdout
    results = json.loads(check("--show-excused", "--format=sarif").stdout)["runs"][0]["results"]
    assert [result["properties"]["verdict"] for result in results] == ["excused", "refuted"]


def test_a_finding_takes_their_place_and_is_not_merged_with_them(check, tmp_path):
    write(tmp_path, {"a.cl": CLEAN.replace("fill", "reported")})
    result = check("--show-excused", "--format=json")
    assert verdicts(result) == [("doubt", "warning", "reported")]
    assert "a doubt" not in result.stdout


def test_suppressions_levels_and_baselines_pass_them_by(check, tmp_path):
    source = "// clwglint: ignore-file[doubt]\n" + CLEAN
    write(tmp_path, {"a.cl": source, ".clwglint.yaml": "levels: {doubt: error}"})
    assert verdicts(check("--show-excused", "--format=json")) == [
        ("unused-suppression", "note", "reported"),
        ("doubt", "note", "excused"),
    ]
    check("--show-excused", "--write-baseline", "base.json")
    assert "excused" not in (tmp_path / "base.json").read_text()
    assert verdicts(check("--show-excused", "--format=json", "--baseline=base.json")) == [
        ("doubt", "note", "excused")
    ]


def test_the_library_lists_none():
    report = clwglint.lint_string(SCATTER, local_size=64, global_size=256)
    assert report.findings == ()
    assert "-race]" not in clwglint.format_report(report)

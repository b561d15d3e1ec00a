"""Lints each file of tests/fixtures/<rule>/ and compares the findings with its `want` comments.

`// want: error[local-race] "part of the message"` marks the line of a finding; the quoted part is
optional. A finding that is missing fails the test, and so does one that is not marked.
"""

import re

import pytest
from linting import ROOT, brief, header_args, lint

FIXTURES = ROOT / "tests" / "fixtures"
WANT = re.compile(r'(error|warning|note)\[([\w-]+)\](?:\s+"((?:\\.|[^"\\])*)")?')
FILES = sorted(path for path in FIXTURES.glob("*/*") if path.suffix in (".cl", ".c", ".cpp", ".py"))


def wants(path):
    lines = path.read_text(encoding="utf-8", errors="replace").split("\n")
    return [
        (path.resolve(), number, level, rule, part.replace('\\"', '"'))
        for number, line in enumerate(lines, 1)
        for level, rule, part in WANT.findall(line.partition(" want: ")[2])
    ]


def satisfies(finding, want, folder):
    path, line, level, rule, part = want
    at = finding["location"]
    found = ((folder / at["path"]).resolve(), at["line"], finding["level"], finding["rule"])
    return found == (path, line, level, rule) and part in finding["message"]


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_fixture(path):
    folder, text = path.parent, path.read_text(encoding="utf-8", errors="replace")
    # A header, or a host's kernel file, may have marks of its own.
    served = [other for other in folder.glob("*/*") if other.is_file() and other.name in text]
    expected = [want for file in (path, *served) for want in wants(file)]
    rules = {folder.name, *(rule for _, _, _, rule, _ in expected)}
    extra = lint("--select", ",".join(sorted(rules)), *header_args(text), path.name, cwd=folder)
    missing = []
    for want in sorted(expected, key=lambda want: -len(want[-1])):
        match = next((finding for finding in extra if satisfies(finding, want, folder)), None)
        if match:
            extra.remove(match)
        else:
            file, line, level, rule, part = want
            missing.append(f"{file.name}:{line}: {level}[{rule}] {part}")
    report = [f"missing {want}" for want in missing] + [f"extra   {brief(finding)}" for finding in extra]
    assert not report, "\n".join(report)

"""Output fits the terminal."""

import random
import re

import pytest
from linting import invoke, run
from projects import FAULTY, write

from clwglint.driver.catalogue import load_catalogue
from clwglint.report.excerpt import Mark, draw_excerpt
from clwglint.report.terminal import cell_width, wrap
from clwglint.source import Source, Span


def widest(text):
    return max(map(cell_width, text.splitlines()))


@pytest.mark.parametrize("width", [60, 77, 100])
def test_reports_and_lists_fit(tmp_path, monkeypatch, width):
    source = f'#include "{"deep/" * 30}missing.h"\n' + FAULTY.replace("    ", " " * 70)
    write(tmp_path, {"a.cl": source})
    whole = invoke("a.cl", cwd=tmp_path).stdout
    monkeypatch.setenv("COLUMNS", str(width))
    for arguments in (["a.cl"], ["a.cl", "--statistics"], ["rules"], ["explain", "-54"]):
        assert widest(invoke(*arguments, cwd=tmp_path).stdout) <= width
    fitted = "".join(invoke("a.cl", cwd=tmp_path).stdout.split())
    remarks = re.findall(r"(?m)^(?:error|note| += ).*", whole)
    assert remarks and all("".join(remark.split()) in fitted for remark in remarks)


def test_pages_and_help_fit(monkeypatch):
    monkeypatch.setenv("COLUMNS", "60")
    assert max(widest(invoke("explain", rule).stdout) for rule in load_catalogue().rules) <= 60
    for command in ([], ["check"], ["limits"], ["devices"], ["explain"]):
        assert widest(run(*command, "--help").stdout) <= 60


def test_an_excerpt_is_trimmed_around_its_marks():
    generator = random.Random(1)
    for _ in range(300):
        words = generator.choices(["x", "name ", "\t", "同期", "\x1b"], k=generator.randrange(60))
        for word in ("@@@", "$$$"):
            words.insert(generator.randint(0, len(words)), word)
        source, width = Source("a.cl", "".join(words)), generator.randint(60, 100)
        starts = {word: source.text.index(word) for word in ("@@@", "$$$")}
        marks = [
            Mark(Span(source, start, start + 3).at(), "why " * generator.randrange(30), word == "@@@")
            for word, start in starts.items()
        ]
        lines = list(draw_excerpt(marks, 2, False, "red", width))
        assert widest("\n".join(lines)) <= width
        for word, stroke in (("@@@", "^^^"), ("$$$", "---")):
            [row] = [index for index, line in enumerate(lines) if stroke in line]
            code = next(line for line in reversed(lines[:row]) if line.startswith(" 1"))
            assert cell_width(code[: code.index(word)]) == lines[row].index(stroke)


def test_wrap_breaks_a_word_only_if_it_must():
    assert wrap("one two 同期同期同期", 9, "- ", "  ") == ["- one two", "  同期同", "  期同期"]
    assert wrap("one two", None, "- ") == ["- one two"]

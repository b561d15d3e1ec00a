"""How much of a project is checked with no options, counted in its barriers."""

from __future__ import annotations

import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from benchmarks.projects import CORPUS, Project
from benchmarks.scoring import Figures, lint, percent, tally

# Comments are matched too, so that a barrier inside one is passed over.
_COMMENT_OR_BARRIER = re.compile(
    rb"//[^\n]*|/\*(?s:.*?)\*/|^[ \t]*(?P<call>barrier[ \t]*\([^;\n]*\);)(?=[ \t\r]*(?:$|//|/\*))",
    re.MULTILINE,
)


def reach() -> Figures:
    """Every shipped barrier made divergent at once: those that are reported were checked."""
    count = tally(CORPUS.values(), _judge)
    checked = percent(count["checked"], count["barriers"])
    return {"barriers": count["barriers"], "checked%": checked, "crashes": count["crashes"]}


def _judge(project: Project) -> Counter[str]:
    files, barriers = project.files(project.kernels), set[tuple[str, int]]()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copytree(project.root, folder, dirs_exist_ok=True)
        for name in files:
            text, lines = with_divergent_barriers(Path(folder, name).read_bytes())
            Path(folder, name).write_bytes(text)
            barriers.update((name, line) for line in lines)
        found = lint(["--no-cache", "--select=barrier-divergence", *files], Path(folder)) if barriers else []
    missed = barriers.difference(*(finding.places for finding in found if finding.is_alarm))
    for name, line in sorted(missed):
        print(f"missed: {project.name}/{name}:{line}")
    return Counter(barriers=len(barriers), checked=len(barriers) - len(missed))


def with_divergent_barriers(text: bytes) -> tuple[bytes, list[int]]:
    """The source with each barrier that has a line to itself left to one item, and those lines' numbers."""
    lines: list[int] = []

    def guard(match: re.Match[bytes]) -> bytes:
        if not match["call"]:
            return match[0]
        lines.append(text.count(b"\n", 0, match.start()) + 1)
        return b"{ if (get_local_id(0) == 0) " + match["call"] + b" }"

    return _COMMENT_OR_BARRIER.sub(guard, text), lines

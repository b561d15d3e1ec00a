"""The programs in cases/: each `*.bad.*` has marked faults, and each `*.good.*` must raise no alarm.

In a case, `args:` on the first line gives the options, `expect: a|b` marks a fault that either rule may
report, and `never:` names a rule that must stay quiet. The marks are taken out before it is linted.
"""

from __future__ import annotations

import re
import shlex
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.projects import FOLDER
from benchmarks.scoring import Figures, Finding, lint, percent, tally

CASES = sorted(FOLDER.glob("cases/*/*.*.*"))
GROUPS = sorted({path.parent.name for path in CASES})
# A note at the marked line is enough for these; any other fault must be a warning or an error.
_ADVICE = {"local-memory-pressure", "atomic-contention", "bank-conflict", "needless-global-fence"}
_ADVICE_WITHOUT_LAUNCH = _ADVICE | {"assumed-group-size", "narrow-id"}
_MARK = re.compile(r"\s*(?://|#) expect: ([\w|-]+)")
_HEADER = re.compile(r"^(?://|#) (args|never): (.*)$", re.MULTILINE)
_SIZES = re.compile(r"--(?:local|global)-size \S+")

_Linter = Callable[[Sequence[str], Path], list[Finding]]


def cases(group: list[str] | None, no_launch: bool) -> Figures:
    """Small programs with marked faults, and their corrected twins."""
    paths = [path for path in CASES if path.parent.name in (group or GROUPS)]
    count = tally(paths, partial(judge_case, no_launch=no_launch))
    faults = sum(len(_marked_lines(path.read_text())) for path in paths)
    return {
        "faults": faults,
        "caught%": percent(count["caught"], faults),
        "located%": percent(count["located"], faults),
        "good": sum(".good." in path.name for path in paths),
        "false_alarms": count["false_alarms"],
        "crashes": count["crashes"],
    }


def judge_case(path: Path, linter: _Linter = lint, no_launch: bool = False) -> Counter[str]:
    """Counts `faults`, those `caught`, those `located` at the marked line, and `false_alarms`."""
    text = path.read_text()
    header = dict(_HEADER.findall(text))
    options = header.get("args", "")
    found = _lint_unmarked(path, shlex.split(_SIZES.sub("", options) if no_launch else options), linter)
    count: Counter[str] = Counter()
    for finding in found:
        if (finding.is_alarm and ".good." in path.name) or finding.rule == header.get("never"):
            print(f"false alarm: {path.name}:{finding.line} {finding.rule}")
            count["false_alarms"] = 1
    advice = _ADVICE_WITHOUT_LAUNCH if no_launch else _ADVICE
    for rules, lines in _marked_lines(text).items():
        named = [finding for finding in found if finding.rule in rules.split("|")]
        hits = [hit for hit in named if hit.is_alarm or (hit.rule in advice and hit.lines & lines)]
        is_located = any(hit.lines & lines for hit in hits)
        count.update(faults=1, caught=bool(hits), located=is_located)
        if not is_located:
            print(f"{'wrong line' if hits else 'missed'}: {path.name} {rules}")
    return count


def _marked_lines(text: str) -> dict[str, set[int]]:
    marked: dict[str, set[int]] = {}
    for number, line in enumerate(text.split("\n"), 1):
        if match := _MARK.search(line):
            marked.setdefault(match[1], set()).add(number)
    return marked


def _lint_unmarked(path: Path, options: list[str], linter: _Linter) -> list[Finding]:
    """The copy's name does not say whether it is good or bad."""
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, f"input{path.suffix}")
        copy.write_text(_MARK.sub("", _HEADER.sub("", path.read_text())))
        kernel = path.with_name(path.name.split(".")[0] + ".cl")
        if kernel.exists():
            shutil.copy(kernel, folder)
        return linter([*options, copy.name], Path(folder))

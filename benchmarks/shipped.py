"""How much of other people's code is read, and how much of it is flagged."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.projects import CORPUS, UNSEEN, Project
from benchmarks.scoring import UNREAD, Figures, lint, percent, tally

_LEVELS = ("error", "warning", "note")


class _Run(NamedTuple):
    project: Project
    files: list[str]
    options: Sequence[str] = ()


def corpus(no_flags: bool, host: bool) -> Figures:
    """The kernel files of the corpus that clang accepts, with their build options."""
    if host or no_flags:
        runs = [_Run(each, each.files(each.host if host else each.kernels)) for each in CORPUS.values()]
    else:
        runs = [_Run(each, each.accepted, [each.build_options]) for each in CORPUS.values()]
    return _survey(runs)


def unseen() -> Figures:
    """Every kernel file of the projects outside the corpus, with no build options."""
    return _survey([_Run(each, each.files(each.kernels)) for each in UNSEEN.values()])


def _survey(runs: list[_Run]) -> Figures:
    """The shares are of files. The last two figures count findings."""
    total, count = sum(len(run.files) for run in runs), tally((run for run in runs if run.files), _judge)
    shares = {f"{kind}%": percent(count[kind], total) for kind in (*UNREAD, *_LEVELS)}
    return {"files": total, **shares, **{name: count[name] for name in ("errors", "warnings", "crashes")}}


def _judge(run: _Run) -> Counter[str]:
    found = lint([*run.options, *run.files], run.project.root)
    for finding in found:
        if finding.is_alarm or finding.rule in UNREAD:
            print(f"{run.project.name}/{finding.path}:{finding.line} {finding.level} {finding.rule}")
    faults = [finding for finding in found if finding.rule not in (*UNREAD, "missing-definition")]
    kinds = {(finding.path, finding.level) for finding in faults}
    kinds |= {(finding.path, finding.rule) for finding in found if finding.rule in UNREAD}
    return Counter(kind for _, kind in kinds) + Counter(f"{finding.level}s" for finding in faults)

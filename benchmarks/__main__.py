"""Scores the installed clwglint. Each command lists every miss and false alarm, then prints its figures."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Callable

from benchmarks.coarsening import coarsening
from benchmarks.editing import editing
from benchmarks.history import history
from benchmarks.labelled import divergence, suites
from benchmarks.mutants import MUTATIONS, mutants
from benchmarks.projects import extract
from benchmarks.reach import reach
from benchmarks.scoring import Figures
from benchmarks.shipped import corpus, unseen
from benchmarks.slowest import slowest
from benchmarks.small_cases import GROUPS, cases
from benchmarks.speed import speed

_CLONES = "where each clone is, with {owner} and {name} as placeholders"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(required=True)

    def add(measure: Callable[..., Figures]) -> argparse.ArgumentParser:
        command = commands.add_parser(measure.__name__, help=measure.__doc__, description=measure.__doc__)
        command.set_defaults(measure=measure)
        return command

    for reads_clones in (extract, slowest):
        add(reads_clones).add_argument("clones", help=_CLONES)
    bugs = add(history)
    bugs.add_argument("clones", help=_CLONES)
    bugs.add_argument("--options", action="store_true", help="give the options that a maintainer would")
    bugs.add_argument("--later", action="store_true", help="the ten bugs of other projects")
    small = add(cases)
    small.add_argument("--group", action="append", choices=GROUPS, help="only these folders of cases/")
    small.add_argument("--no-launch", action="store_true", help="withhold the launch sizes")
    add(mutants).add_argument("how", choices=MUTATIONS)
    files = add(corpus).add_mutually_exclusive_group()
    files.add_argument("--no-flags", action="store_true", help="every kernel file, with no build options")
    files.add_argument("--host", action="store_true", help="the host programs")
    add(coarsening).add_argument("--only", action="append", metavar="PROJECT", help="only these projects")
    for measure in (reach, unseen, suites, divergence, speed, editing):
        add(measure)
    return parser


def main() -> int:
    options = vars(_parser().parse_args())
    figures = options.pop("measure")(**options)
    print(" ".join(f"{name}={value}" for name, value in figures.items()))
    return 1 if figures.get("crashes") or figures.get("missing") else 0


if __name__ == "__main__":
    sys.exit(main())

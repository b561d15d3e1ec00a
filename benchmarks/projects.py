"""The public projects of corpus.toml, the labels that refer to them, and the reader's copy of their files."""

from __future__ import annotations

import csv
import io
import re
import shlex
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.scoring import Finding, lint

FOLDER = Path(__file__).parent
SOURCES = Path(tempfile.gettempdir(), "clwglint-benchmarks")

Row = dict[str, str]


@dataclass(frozen=True, kw_only=True)
class Project:
    name: str
    repo: str
    commit: str
    flags: Sequence[str] = ()
    # Globs, from the project's root.
    kernels: Sequence[str] = ()
    host: Sequence[str] = ()
    extra: Sequence[str] = ()

    @property
    def root(self) -> Path:
        if not (SOURCES / self.name).is_dir():
            sys.exit(f"no sources for {self.name}: run `python -m benchmarks extract` first")
        return SOURCES / self.name

    @property
    def build_options(self) -> str:
        return f"--build-options={shlex.join(self.flags)}"

    @property
    def accepted(self) -> list[str]:
        """The kernel files that clang accepts with the project's flags."""
        return [row["path"] for row in labels("accepted") if row["project"] == self.name]

    def alarms(self, path: str, rules: set[str]) -> list[Finding]:
        """The warnings and errors of these rules in a file, with the project's flags."""
        found = lint([self.build_options, path], self.root)
        return [finding for finding in found if finding.is_alarm and finding.rule in rules]

    def files(self, globs: Sequence[str]) -> list[str]:
        return _matching((path.relative_to(self.root).as_posix() for path in self.root.rglob("*")), globs)


_MANIFEST = tomllib.loads((FOLDER / "corpus.toml").read_text())
CORPUS, SUITES, UNSEEN = (
    {entry["name"]: Project(**entry) for entry in _MANIFEST[kind]} for kind in ("project", "suite", "unseen")
)


def labels(name: str) -> list[Row]:
    with open(FOLDER / "labels" / f"{name}.tsv") as table:
        return list(csv.DictReader(table, delimiter="\t"))


def place(row: Row) -> str:
    return f"{row['project']}/{row['path']}:{row['line']}"


def extract(clones: str) -> dict[str, float]:
    """Copy the files of each project, at its pinned commit, out of your clone of it."""
    missing = 0
    for project in (CORPUS | SUITES | UNSEEN).values():
        owner, name = project.repo.split("/")
        clone = clones.format(owner=owner, name=name)
        try:
            _extract(project, clone)
        except subprocess.CalledProcessError:
            print(f"{clone} is not a clone of {project.repo} that holds {project.commit}")
            missing += 1
    print(f"the sources are in {SOURCES}")
    return {"missing": missing}


def _extract(project: Project, clone: str) -> None:
    def git(*arguments: str) -> bytes:
        return subprocess.run(["git", "-C", clone, *arguments], capture_output=True, check=True).stdout

    listed = git("ls-tree", "-rz", "--name-only", project.commit).decode().split("\0")
    paths = _matching(listed, [*project.kernels, *project.host, *project.extra])
    with tarfile.open(fileobj=io.BytesIO(git("archive", project.commit, *paths))) as archive:
        archive.extractall(SOURCES / project.name, filter="data")


def _matching(paths: Iterable[str], globs: Sequence[str]) -> list[str]:
    patterns = [re.escape(glob).replace(r"\*\*/", "(?:.*/)?").replace(r"\*", "[^/]*") for glob in globs]
    return sorted(path for path in paths if any(re.fullmatch(pattern, path) for pattern in patterns))

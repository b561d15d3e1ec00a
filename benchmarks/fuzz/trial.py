"""Runs the command in this process, on the files of one folder, and raises `Fault` if it misbehaves."""

from __future__ import annotations

import json
import re
import shlex
import time
from collections.abc import Collection
from contextlib import chdir
from pathlib import Path

from click.testing import CliRunner, Result

from clwglint.cli.root import clwglint
from clwglint.driver.apply import describe_crash

_SLOW_SECONDS = 5
_CRASH = re.compile(r"(?:internal error|rule \S+ failed|cannot be read back|stopped fixing after).*")


class Fault(Exception):
    """Faults of one `kind` are taken to have one cause."""

    def __init__(self, message: str) -> None:
        super().__init__(ascii(message[:400])[1:-1])
        place = re.search(r"\(\w+\.py:\d+\)$", message)
        self.kind = place[0] if place else re.sub(r"\d+", "", message)[:80]


class Trial:
    """One input. The folder has the files as they were given, and `commands` says what was run on them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.exit_code = -1  # of the first command
        folder.mkdir(parents=True, exist_ok=True)

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_bytes(text.encode(errors="surrogateescape"))

    def read(self, name: str) -> str:
        return (self.folder / name).read_bytes().decode(errors="surrogateescape")

    def run(self, *args: str, may_write: Collection[str] = ()) -> Result:
        command = shlex.join(["clwglint", *args])
        with (self.folder / "commands").open("a") as log:
            print(command, file=log)
        before, start = self._contents(), time.process_time()
        with chdir(self.folder):
            result = CliRunner().invoke(clwglint, args)
        seconds = time.process_time() - start
        self.exit_code = result.exit_code if self.exit_code < 0 else self.exit_code
        if isinstance(result.exception, Exception):
            raise Fault(f"traceback: {describe_crash(result.exception)}")
        if crash := _CRASH.search(result.stderr):
            raise Fault(crash[0])
        if seconds > _SLOW_SECONDS:
            raise Fault(f"slow: {seconds:.0f} s")
        if changed := {name for name, _ in before ^ self._contents()}.difference(may_write):
            raise Fault(f"wrote to {changed.pop()}")
        if result.stdout and not {"--format=json", "--format=sarif"}.isdisjoint(args):
            _require_json(result.stdout)
        return result

    def _contents(self) -> set[tuple[str, bytes]]:
        return {(path.name, path.read_bytes()) for path in self.folder.iterdir() if path.is_file()}


def _require_json(report: str) -> None:
    def refuse(word: str) -> None:
        raise ValueError(word)

    try:
        json.loads(report, parse_constant=refuse)
    except ValueError as error:
        raise Fault(f"the report is not JSON: {error}") from None

"""Keeps the result of each file between runs, as JSON in the user's cache folder.

An entry is named after what was asked: the working folder, the file and its settings. It records what
the answer rested on: the code of clwglint and of the rules, and the content of every file that was read
or looked for, and what the project offered where it was searched.
It is used only if all of that still holds. Anything wrong with the cache is a miss.
"""

from __future__ import annotations

import json
import os
import stat
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import blake2b
from typing import Any

from clwglint.driver.atomic import write_atomically
from clwglint.driver.catalogue import Catalogue, RuleInfo, load_catalogue
from clwglint.driver.coverage import KernelCoverage
from clwglint.driver.inputs.files import Input
from clwglint.driver.inputs.project import Project
from clwglint.driver.results import FileResult
from clwglint.findings import Edit, Finding, Fix, Location
from clwglint.settings.lookup import Settings
from clwglint.version import VERSION

_FORMAT = "v1"
_OWN_CODE = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
_HASHED_BYTES = 32 << 20  # more than any source may have
_KEPT_SECONDS = 30 * 24 * 3600
_PRUNED_EVERY_SECONDS = 24 * 3600


class Cache:
    """The cache, for one run."""

    def __init__(self) -> None:
        self._folder = os.path.join(os.environ.get("CLWGLINT_CACHE_DIR") or _user_folder(), _FORMAT)
        self._started = time.time_ns()
        self._contents: dict[str, str] = {}
        self._scopes: dict[str, str] = {}
        self._settings: dict[int, str] = {}
        self.catalogue, self._code = self._load_catalogue()

    def load(self, entry: Input, settings: Settings, project: Project) -> FileResult | None:
        """The stored result for a file, or None unless all that it rests on is unchanged."""
        record = self._read(self._entry_name(entry, settings, project)) if entry.data is None else None
        if record is None or record["code"] != self._code:
            return None
        result = _decode_result(record["result"])
        return result if record["basis"] == self._inputs_digest(result, settings, project) else None

    def store(self, entry: Input, settings: Settings, project: Project, result: FileResult) -> None:
        """Keep a result, unless it holds a failure or its files changed during the run."""
        if entry.data is not None or result.errors or self.catalogue.failures:
            return
        record = {
            "code": self._code,
            "basis": self._inputs_digest(result, settings, project),
            "result": result,
        }
        # A file saved during the run may have been checked in one state and hashed in another.
        if not any(self._changed_in_this_run(path) for path in result.dependencies):
            self._write(self._entry_name(entry, settings, project), record)

    def prune(self) -> None:
        """Once a day, remove the entries that were written over a month ago."""
        mark, now = os.path.join(self._folder, "pruned"), time.time()
        with suppress(OSError):
            if os.path.exists(mark) and now - os.path.getmtime(mark) < _PRUNED_EVERY_SECONDS:
                return
            write_atomically(mark, b"")
            for name in os.listdir(self._folder):
                path = os.path.join(self._folder, name)
                if name.endswith((".entry", ".tmp")) and now - os.path.getmtime(path) > _KEPT_SECONDS:
                    os.remove(path)

    def _load_catalogue(self) -> tuple[Catalogue, str]:
        """The rules, and a digest of all the code. No rule is imported unless something changed."""
        name = _digest(["catalogue", sys.executable, sys.path])
        record = self._read(name)
        if record is not None and record["code"] == _code_digest(record["paths"]):
            rules = {fields[0]: RuleInfo(*fields) for fields in record["rules"]}
            return Catalogue(rules, (), record["paths"]), record["code"]
        catalogue = load_catalogue()
        code = _code_digest(catalogue.code_paths)
        if any(map(self._changed_in_this_run, _code_files([_OWN_CODE, *catalogue.code_paths]))):
            return catalogue, os.urandom(16).hex()  # what was imported may be older than the digest
        if not catalogue.failures:
            self._write(
                name, {"code": code, "paths": catalogue.code_paths, "rules": [*catalogue.rules.values()]}
            )
        return catalogue, code

    def _entry_name(self, entry: Input, settings: Settings, project: Project) -> str:
        """The name of a file's entry: a digest of what was asked."""
        linkable = project.kernel_files if entry.is_host else (entry.is_recording, entry.under)
        asked = [os.getcwd(), entry.path, linkable, self._settings_digest(settings, entry.path)]
        return _digest([sys.executable, *asked])

    def _inputs_digest(self, result: FileResult, settings: Settings, project: Project) -> str:
        """A digest of the files and settings that a result rests on, as they are now."""
        files = [self._file_digest(path) for path in result.dependencies]
        for scope in result.scopes:
            if scope not in self._scopes:
                self._scopes[scope] = _digest(project.contents(scope))
            files.append(self._scopes[scope])
        return _digest([files, [self._settings_digest(settings, path) for path in result.settings_used]])

    def _settings_digest(self, settings: Settings, path: str) -> str:
        resolved = settings.for_path(path)  # one object for all the paths that share it
        if id(resolved) not in self._settings:
            self._settings[id(resolved)] = _digest(resolved)
        return self._settings[id(resolved)]

    def _file_digest(self, path: str) -> str:
        if path not in self._contents:
            self._contents[path] = _describe_file(path)
        return self._contents[path]

    def _changed_in_this_run(self, path: str) -> bool:
        try:
            status = os.stat(path)
        except (OSError, ValueError):  # if it has just been removed, its folder shows that
            folder = os.path.dirname(path) or "."
            return os.path.isdir(folder) and self._changed_in_this_run(folder)
        return any(self._started <= at <= time.time_ns() for at in (status.st_ctime_ns, status.st_mtime_ns))

    def _read(self, name: str) -> Any:
        path = os.path.join(self._folder, f"{name}.entry")
        with suppress(OSError):
            if os.path.isfile(path):
                with open(path, "rb") as file:
                    checksum, _, body = file.read().partition(b"\n")
                if checksum == _checksum(name, body):
                    return json.loads(body)
        return None

    def _write(self, name: str, record: object) -> None:
        body = json.dumps(record, default=vars, separators=(",", ":")).encode()
        with suppress(OSError):
            write_atomically(
                os.path.join(self._folder, f"{name}.entry"), _checksum(name, body) + b"\n" + body
            )


def _user_folder() -> str:
    # Importing platformdirs for this would add a tenth to the time of a cached run.
    variable = "LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME"
    folder = os.environ.get(variable, "")
    if not os.path.isabs(folder):
        folder = os.path.expanduser("~/Library/Caches" if sys.platform == "darwin" else "~/.cache")
    return os.path.join(folder, "clwglint")


def _digest(value: object) -> str:
    return blake2b(ascii(value).encode(), digest_size=16).hexdigest()


def _checksum(name: str, body: bytes) -> bytes:
    return blake2b(f"{VERSION}{name}".encode() + body, digest_size=16).hexdigest().encode()


def _describe_file(path: str) -> str:
    """A text that changes whenever reading `path` would give something else, or another file."""
    try:
        status = os.stat(path)
        if stat.S_ISDIR(status.st_mode):
            return _digest(sorted(os.listdir(path)))
        if not stat.S_ISREG(status.st_mode):
            return "special"
        with open(path, "rb") as file:
            return blake2b(file.read(_HASHED_BYTES), digest_size=16).hexdigest() + os.path.realpath(path)
    except (OSError, ValueError) as error:
        return type(error).__name__


def _code_digest(rule_paths: Iterable[str]) -> str:
    """A digest that changes when a package comes or goes, or clwglint or a rule is edited."""
    states: list[object] = [sys.version]
    for folder in sys.path:
        with suppress(OSError):
            installed = (entry for entry in os.scandir(folder or ".") if entry.name.endswith("-info"))
            states += sorted((entry.name, entry.stat().st_mtime_ns) for entry in installed)
    for path in _code_files([_OWN_CODE, *rule_paths]):
        with suppress(OSError):
            status = os.stat(path)
            states.append((path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return _digest(states)


def _code_files(roots: Iterable[str]) -> Iterator[str]:
    for root in dict.fromkeys(roots):
        if os.path.isfile(root):
            yield root
        for folder, below, names in os.walk(root):
            below[:] = sorted(name for name in below if name != "__pycache__")
            yield from (os.path.join(folder, name) for name in sorted(names) if not name.endswith(".md"))


def _decode_result(fields: list[Any]) -> FileResult:
    stored = dict(zip(FileResult._fields, fields, strict=True))
    for name in ("findings", "suppressed", "dismissed"):
        stored[name] = list(map(_decode_finding, stored[name]))
    for name in (
        "kernels",
        "launched",
        "launched_as_one_group",
        "launches_found",
        "launches_linked",
        "cures",
    ):
        stored[name] = list(map(tuple, stored[name]))
    stored["if_unused"] = [(key, _decode_finding(finding)) for key, finding in stored["if_unused"]]
    stored["coverage"] = [KernelCoverage(*kernel) for kernel in stored["coverage"]]
    return FileResult(**stored)


def _decode_finding(fields: dict[str, Any]) -> Finding:
    fields["location"] = _decode_location(fields["location"])
    fields["related"] = tuple(map(_decode_location, fields["related"]))
    fields["flow"] = tuple(map(_decode_location, fields["flow"]))
    fields["evidence"] = tuple(map(tuple, fields["evidence"]))
    fields["lacks"] = tuple(fields["lacks"])
    fields["proposals"] = ()
    if fix := fields["fix"]:
        fix["edits"] = tuple(Edit(_decode_location(edit["location"]), edit["text"]) for edit in fix["edits"])
        fields["fix"] = Fix(**fix)
    return Finding(**fields)


def _decode_location(fields: dict[str, Any]) -> Location:
    fields["excerpt"] = tuple(fields["excerpt"])
    return Location(**fields)

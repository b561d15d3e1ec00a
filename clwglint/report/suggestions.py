"""The settings that `--statistics` ends with: valid YAML, with a comment for what the user must supply."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator

from clwglint.build import setting_line
from clwglint.driver.inputs.files import shown_path
from clwglint.driver.results import Report
from clwglint.report.escape import printable

_MOST_NAMES = 12


def suggested_settings(report: Report) -> str:
    """What the run found or guessed, to be stated; and what it could not find, to be filled in."""
    by_file: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path, key, value in report.cures:
        by_file[path][key].append(value)
    folders = dict.fromkeys(folder for keys in by_file.values() for folder in keys.pop("include-dirs", ()))
    lines = [setting_line("include-dirs", folders)] if folders else []
    lines += [*_overrides(by_file, report), *_to_fill_in(report)]
    if not lines:
        return ""
    heading = (
        "# Settings that would raise coverage, or state what was guessed. For .clwglint.yaml in this folder:"
    )
    return "".join(f"{printable(line)}\n" for line in ("", heading, *lines))


def _overrides(by_file: dict[str, dict[str, list[str]]], report: Report) -> Iterator[str]:
    """One override for all the files that need the same lines."""
    paths: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for path, keys in by_file.items():
        if "builds" in keys:
            keys["builds"].insert(0, "")  # or the present build would no longer be checked
        lines = [setting_line(key, values) for key, values in keys.items()]
        if lines and not os.path.isabs(path):
            paths[(*lines, *(["explore: true"] if "builds" in keys else []))].append(path)
    if paths:
        yield "overrides:"
    files = {shown_path(path) for path in report.dependencies if os.path.isfile(path)} if paths else set()
    for settings, group in paths.items():
        yield f"  - {setting_line('paths', _patterns(group, files))}"
        yield from (f"    {line}" for line in settings)


def _patterns(paths: list[str], files: set[str]) -> Iterator[str]:
    """Patterns that match these paths and no other of the `files`: by folder where that is shorter."""
    alike: dict[str, list[str]] = defaultdict(list)
    for path in sorted(files.union(paths)):
        alike[_escaped(os.path.dirname(path)).rstrip("/") + "/*" + os.path.splitext(path)[1]].append(path)
    for pattern, members in alike.items():
        wanted = [path for path in members if path in paths]
        if len(wanted) > len(members) - len(wanted) + 1 and not pattern.endswith("*"):
            yield pattern
            yield from (f"!{_escaped(path)}" for path in members if path not in wanted)
        else:
            yield from map(_escaped, wanted)


def _escaped(path: str) -> str:
    return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", path)


def _to_fill_in(report: Report) -> Iterator[str]:
    names = [name for name, _ in report.undefined if re.fullmatch(r"[\w$]+", name)][:_MOST_NAMES]
    if names:
        yield "# Only the host knows these. Give each its value, or name its file under `include`."
        yield "# defines:"
        yield from (f"#   {name}: ..." for name in names)

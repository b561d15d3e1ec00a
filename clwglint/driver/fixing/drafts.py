"""The contents that edits would give files, kept in memory."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping

from clwglint.driver.fixing.patching import EditError, by_path, patched
from clwglint.driver.inputs.files import Input, shown_path
from clwglint.findings import Edit, Fix
from clwglint.settings.lookup import Settings
from clwglint.source import size_limit, unsaved_content


def may_edit(fix: Fix, settings: Settings, inputs: Iterable[Input]) -> bool:
    """Whether a fix keeps out of recordings, and out of excluded files under any of their names."""
    paths = set(by_path(fix.edits))
    edited = [entry for entry in inputs if shown_path(entry.path) in paths]
    names = {*paths, *(entry.path for entry in edited)}
    return not any(entry.is_recording for entry in edited) and not any(map(settings.excludes, names))


def content_of(path: str, inputs: Iterable[Input]) -> bytes:
    """What a check would read for a file now. Raises `EditError` if it cannot be read."""
    piped = (entry.data for entry in inputs if entry.data is not None and shown_path(entry.path) == path)
    if (data := next(piped, unsaved_content(path))) is not None:
        return data
    try:
        if os.path.isfile(path):
            with open(path, "rb") as file:
                return file.read(size_limit(path) + 1)
    except OSError:
        pass
    raise EditError


def drafts_after(edits: Iterable[Edit], inputs: Iterable[Input]) -> dict[str, bytes]:
    """By path, the contents after these edits. Raises `EditError`."""
    return {path: patched(content_of(path, inputs), own) for path, own in by_path(edits).items()}


def with_draft(entry: Input, drafts: Mapping[str, bytes]) -> Input:
    """An input that carries its own text, with the draft in place of that. Any other is read as usual."""
    return (
        entry if entry.data is None else entry._replace(data=drafts.get(shown_path(entry.path), entry.data))
    )

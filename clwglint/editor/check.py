"""Checks one document as `clwglint check` would check it within its project."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator
from pathlib import Path

from clwglint.driver.catalogue import load_catalogue
from clwglint.driver.inputs.files import SOURCE_SUFFIXES, Input, find_inputs
from clwglint.driver.merging.baseline import Baseline
from clwglint.driver.run import run_checks
from clwglint.editor.neighbours import neighbours
from clwglint.editor.notices import Notices
from clwglint.editor.records import Answer, Notice, Place, Request, stamps_of
from clwglint.host.detect import TEMPLATE_SUFFIXES
from clwglint.settings.layer import Layer
from clwglint.settings.lookup import FILE_NAME, Settings
from clwglint.settings.values import SettingsError
from clwglint.source import is_notebook, relative_path, unsaved_files

_MOST_NEIGHBOURS = 8
_SLOW_SECONDS = 0.25
# The files that the message of a `SettingsError` may name: settings, a profile or a baseline.
_NAMED_FILE = re.compile(r"((?:^[^:]*?|\S*)\.(?:ya?ml|json))(?::(\d+))?")


def check_document(request: Request) -> Answer:
    """The notices for a document. The working folder becomes its project's root."""
    started, spent = time.time_ns(), time.process_time()
    os.chdir(request.root)
    with unsaved_files(request.unsaved):
        check = _Check(request)
        try:
            notices = list(check.notices())
        except SettingsError as error:
            notices = [check.settings_failure(str(error))]
    is_slow = check.can_be_checked_alone and time.process_time() - spent > _SLOW_SECONDS
    real = {os.path.realpath(path) for path in check.read if "\0" not in path}
    return Answer(notices, stamps_of(real - {request.path}, started), is_slow)


class _Check:
    """One check of one document. `read` gathers the files that its notices rest on."""

    def __init__(self, request: Request) -> None:
        self._request, self._path = request, _from_root(request.path)
        self._notices = Notices(request)
        self.read = {str(folder / FILE_NAME) for folder in Path(request.path).parents}  # or looked for
        self.can_be_checked_alone = False  # it has neighbours, and kernels of its own

    def notices(self) -> Iterator[Notice]:
        """Check the document with its neighbours, and yield what it shows. Raises `SettingsError`."""
        request, path, catalogue = self._request, self._path, load_catalogue()
        settings = Settings(Layer(), catalogue.rules)
        if not self._is_ours(settings):
            return
        # The present text decides what kind of file it is. A plain header is checked through its includers.
        own = find_inputs(["-"], settings, Input(path, data=request.unsaved[request.path])).inputs
        is_host = any(entry.is_host for entry in own)
        others = [] if request.is_alone else neighbours(request, is_host)
        self.read.update(request.survey.kernel_files if is_host else request.survey.hosts)
        if not own and not others:
            return
        found = find_inputs([path, *map(_from_root, others[:_MOST_NEIGHBOURS])], settings)
        found.inputs = [entry for entry in found.inputs if entry.path != path]
        found.inputs = sorted((*found.inputs, *(entry._replace(data=None) for entry in own)))
        found.folders = [os.curdir]
        fixes = request.with_fixes
        report = run_checks(found, settings, catalogue, offers_fixes=fixes, fixes_notes=fixes)
        self.read.update(report.dependencies, settings.paths_read())
        self.can_be_checked_alone = (
            bool(others) and not is_host and any(k.path == path for k in report.coverage)
        )
        if (file := settings.file_for(path)) and file.baseline:
            self.read.add(file.baseline)
            report = Baseline(file.baseline).apply(report)
        yield from self._notices.of_report(report, others)
        if left := others[_MOST_NEIGHBOURS:]:
            message = f"{len(left)} more files go with this one, and only `clwglint check` reads them all"
            yield self._notices.failure(message)._replace(level="note")

    def settings_failure(self, message: str) -> Notice:
        """The notice for a mistake in the settings, which leads to the file that has it."""
        places = [
            Place(os.path.realpath(path), (at := int(line or 1) - 1, 0), (at, 0))
            for path, line in _NAMED_FILE.findall(message.replace("\0", ""))
        ]
        self.read.update(place.path for place in places)
        related = [(place, "the cause") for place in places if os.path.isfile(place.path)]
        return self._notices.failure(f"this file was not checked: {message}")._replace(related=related)

    def _is_ours(self, settings: Settings) -> bool:
        """Whether the document may be a source of ours, and the settings do not exclude it."""
        path = self._path
        has_suffix = path.lower().endswith((*SOURCE_SUFFIXES, *TEMPLATE_SUFFIXES)) and not is_notebook(path)
        is_source = self._request.is_opencl or has_suffix or settings.is_kernel_file(path)
        return is_source and not settings.excludes(path)


def _from_root(path: str) -> str:
    """The path as messages should spell it."""
    return relative_path(path) if Path(path).is_relative_to(os.getcwd()) else path

"""Keeps the open documents, and has each checked again when it, or a file that it rests on, changes.

A kernel whose hosts take long is checked twice: alone at once, and with them by a second worker.
"""

from __future__ import annotations

import asyncio
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

from clwglint.editor.records import Answer, Notice, Place, Request, Survey, have_changed
from clwglint.editor.worker import Overtaken, Worker, WorkFailed

_CHECK_SECONDS = 60
_SURVEY_SECONDS = 10
_ACTION_SECONDS = 10
_POLL_SECONDS = 0.5
_PAUSE_SECONDS = 0.4  # in typing, before a slow check starts


@dataclass(eq=False, kw_only=True)
class Document:
    """An open file, with its text and the state of its checks."""

    uri: str
    path: str
    root: str
    is_opencl: bool
    version: int = 0
    data: bytes = b""
    answer: Answer = field(default_factory=Answer)  # the last that was published
    is_checked: asyncio.Event = field(default_factory=asyncio.Event)  # the answer is for things as they are
    fixing: asyncio.Task[Answer] | None = None  # the same check, with fixes
    state: int = 0  # counts the changes that concern it, so that work can tell that it is stale
    ruled_out: set[object] = field(default_factory=set)  # what it showed alone, and not with its hosts


class Schedule:
    """Runs the checks of the open documents, the latest changed first, and publishes their answers."""

    def __init__(self, publish: Callable[[Document], None], warn: Callable[[str], None]) -> None:
        self.documents: dict[str, Document] = {}  # by URI
        self.encoding = "utf-16"
        self._publish, self._warn = publish, warn
        self._worker, self._slow_worker = Worker(), Worker()
        self._tasks = asyncio.TaskGroup()
        self._waiting: list[Document] = []
        self._changes = 0  # so that work can tell that newer work has come
        self._surveys: dict[str, Survey] = {}
        self._old_surveys: set[str] = set()
        self._has_work = asyncio.Event()

    def change(self, document: Document) -> None:
        """Take note of a document that was opened or edited."""
        self.documents[document.uri] = document
        self._recheck_readers_of(document.path)
        self._recheck(document)

    def close(self, uri: str) -> None:
        if document := self.documents.pop(uri, None):
            self._waiting = [other for other in self._waiting if other is not document]
            self._changes += 1
            document.state += 1
            self._recheck_readers_of(document.path)

    def look_at_disk(self, *, surveys_anew: bool = False) -> None:
        """Check again what rests on a file that has changed. Not every editor would tell us of that."""
        for document in self.documents.values():
            if document.is_checked.is_set() and have_changed(document.answer.stamps):
                self._recheck(document)
        for root, survey in self._surveys.items():
            if survey.stamps and (surveys_anew or have_changed(survey.stamps)):
                self._old_surveys.add(root)
                self._has_work.set()

    async def notices(self, document: Document, is_wanted: Callable[[Notice], bool]) -> Sequence[Notice]:
        """The wanted notices on the present text, with their fixes if those can be had in time."""
        notices: Sequence[Notice] = ()
        with suppress(TimeoutError):
            async with asyncio.timeout(_ACTION_SECONDS):
                await document.is_checked.wait()
                notices = list(filter(is_wanted, document.answer.notices))
                if any(notice.may_have_fix for notice in notices):
                    fixing = document.fixing = document.fixing or asyncio.create_task(self._fix(document))
                    # Shielded, since editors cancel a request at each move of the cursor and then ask again.
                    notices = list(filter(is_wanted, (await asyncio.shield(fixing)).notices))
        return notices

    async def run(self) -> None:
        """Work until cancelled."""
        try:
            async with self._tasks:
                while True:
                    await self._step()
        finally:
            await asyncio.gather(self._worker.stop(), self._slow_worker.stop())

    async def _step(self) -> None:
        """Do the most urgent piece of work, or wait for some."""
        if self._waiting and (root := self._waiting[0].root) not in self._surveys:
            self._surveys[root] = await self._survey(root, lambda: False)
        elif self._waiting:
            await self._check_at_once(self._waiting.pop(0))
        elif self._old_surveys:
            await self._survey_again(self._old_surveys.pop())
        else:
            self._has_work.clear()
            try:
                async with asyncio.timeout(_POLL_SECONDS):
                    await self._has_work.wait()
            except TimeoutError:
                self.look_at_disk()

    def _recheck(self, document: Document) -> None:
        """Put a document at the front of the queue, and make any work on it stale."""
        document.is_checked.clear()
        document.fixing = None
        document.state += 1
        self._waiting = [document, *(other for other in self._waiting if other is not document)]
        self._changes += 1
        self._has_work.set()

    def _recheck_readers_of(self, path: str) -> None:
        for other in self.documents.values():
            # What a check under way reads is not known yet.
            if path in other.answer.stamps or not other.is_checked.is_set():
                self._recheck(other)

    async def _check_at_once(self, document: Document) -> None:
        """Check a document and publish the answer. Slow neighbours are left for a second check."""
        state, changes, is_alone = document.state, self._changes, document.answer.has_slow_neighbours
        request = self._request(document)._replace(is_alone=is_alone)
        answer = await self._check(self._worker, request, lambda: self._changes != changes)
        if document.state != state:
            return
        if answer is None:
            self._waiting.append(document)
        elif is_alone:
            likely = [notice for notice in answer.notices if _identity(notice) not in document.ruled_out]
            document.answer = document.answer._replace(notices=likely)
            self._publish(document)
            self._tasks.create_task(self._check_with_neighbours(document, state, answer))
        else:
            self._settle(document, answer)

    async def _check_with_neighbours(self, document: Document, state: int, alone: Answer) -> None:
        """After a pause, make the full check of a document that was checked `alone`."""

        def is_stale() -> bool:
            return document.state != state

        await asyncio.sleep(_PAUSE_SECONDS)
        answer = (
            None if is_stale() else await self._check(self._slow_worker, self._request(document), is_stale)
        )
        if answer and not is_stale():
            document.ruled_out = {*map(_identity, alone.notices)} - {*map(_identity, answer.notices)}
            self._settle(document, answer)

    async def _fix(self, document: Document) -> Answer:
        """The answer with fixes; failing that the plain one, and an empty one if that is stale."""
        state, changes = document.state, self._changes
        worker = self._slow_worker if document.answer.has_slow_neighbours else self._worker
        request = self._request(document)._replace(with_fixes=True)
        answer = await self._check(worker, request, lambda: self._changes != changes)
        if document.state != state:
            return Answer()
        if answer is None:
            document.fixing = None  # the next request tries again
        return answer if answer and answer.stamps else document.answer

    def _settle(self, document: Document, answer: Answer) -> None:
        document.answer = answer
        document.is_checked.set()
        self._publish(document)

    def _request(self, document: Document) -> Request:
        unsaved = {each.path: each.data for each in (*self.documents.values(), document)}
        survey = self._surveys[document.root]
        return Request(document.path, document.root, document.is_opencl, unsaved, survey, self.encoding)

    async def _check(
        self, worker: Worker, request: Request, is_overtaken: Callable[[], bool]
    ) -> Answer | None:
        """Have a worker check a document. Returns None if that was given up for newer work."""
        try:
            answer: Answer = await worker.call("check", request, _CHECK_SECONDS, is_overtaken)
        except Overtaken:
            return None
        except WorkFailed as error:
            return Answer([Notice(Place(request.path), "error", f"this file was not checked: {error}")])
        return answer

    async def _survey(self, root: str, is_overtaken: Callable[[], bool]) -> Survey:
        """Have the worker list a project's files. The user is warned once of each failure."""
        try:
            survey: Survey = await self._worker.call("survey", root, _SURVEY_SECONDS, is_overtaken)
        except WorkFailed as error:
            survey = Survey(problem=str(error))
        if survey.problem not in ("", self._surveys.get(root, Survey()).problem):
            self._warn(f"{os.path.basename(root)} could not be searched for host programs: {survey.problem}")
        return survey

    async def _survey_again(self, root: str) -> None:
        """List a project's files anew, and if they differ, check its documents again."""
        with suppress(Overtaken):  # its stamps bring it back
            old, new = self._surveys[root], await self._survey(root, lambda: bool(self._waiting))
            self._surveys[root] = new
            if (old.kernel_files, old.hosts) != (new.kernel_files, new.hosts):
                for document in self.documents.values():
                    if document.root == root:
                        self._recheck(document)


def _identity(notice: Notice) -> object:
    """What stays the same of a notice while the code around it is edited."""
    return notice.rule, notice.message.partition("\n")[0]

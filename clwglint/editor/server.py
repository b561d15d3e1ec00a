"""The Language Server Protocol, on pygls: documents come in; diagnostics, actions and hovers go out."""

from __future__ import annotations

import asyncio
import os
import re
import sys
from functools import cache
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from clwglint.driver.catalogue import load_catalogue
from clwglint.editor.notices import lines_of, width
from clwglint.editor.records import Action, Notice, Place
from clwglint.editor.schedule import Document, Schedule
from clwglint.settings.lookup import FILE_NAME
from clwglint.source import MAX_FILE_BYTES
from clwglint.version import VERSION

_SEVERITIES = {
    "error": types.DiagnosticSeverity.Error,
    "warning": types.DiagnosticSeverity.Warning,
    "note": types.DiagnosticSeverity.Information,
}
_QUICK_FIX = types.CodeActionKind.QuickFix
_LAST_COLUMN = (1 << 31) - 1  # that the protocol can express


class Server(LanguageServer):
    """Turns the schedule's notices into the protocol's records. The handlers below feed the schedule."""

    def __init__(self) -> None:
        # Whole texts, since pygls applies a partial change wrongly after a form feed.
        super().__init__("clwglint", VERSION, text_document_sync_kind=types.TextDocumentSyncKind.Full)
        self.schedule = Schedule(self._publish, self._warn)
        self.work: asyncio.Task[None] | None = None
        self.is_shut_down = False
        self.catalogue = cache(load_catalogue)

    def root_of(self, path: str | None) -> str:
        """The workspace folder that holds a file; else that of its settings or repository, or its own."""
        named = [to_fs_path(uri) for uri in (*self.workspace.folders, self.workspace.root_uri or "")]
        roots = [Path(root).resolve() for root in named if root and os.path.isdir(root)]
        if path is None:
            return str(next(iter(roots), Path.cwd()))
        above = [folder for folder in Path(path).parents if os.path.isdir(folder)]
        marked = (each for each in above if any(os.path.exists(each / mark) for mark in (FILE_NAME, ".git")))
        return str(next((each for each in above if each in roots), None) or next(marked, above[0]))

    def diagnostic(self, notice: Notice) -> types.Diagnostic:
        related = [
            types.DiagnosticRelatedInformation(types.Location(self._uri(place), _range(place)), label)
            for place, label in notice.related
        ]
        return types.Diagnostic(
            range=_range(notice.place),
            message=notice.message,
            severity=_SEVERITIES[notice.level],
            code=notice.rule,
            source="clwglint",
            related_information=related or None,
        )

    def code_action(self, notice: Notice, action: Action) -> types.CodeAction:
        changes: dict[str, list[types.TextEdit]] = {}
        for place, text in action.edits:
            changes.setdefault(self._uri(place), []).append(types.TextEdit(_range(place), text))
        return types.CodeAction(
            title=action.title,
            kind=_QUICK_FIX,
            diagnostics=[self.diagnostic(notice)],
            is_preferred=action.is_preferred,
            edit=types.WorkspaceEdit(changes=changes),
        )

    def _uri(self, place: Place) -> str:
        """The URI of a place's file, as the editor spells it if it has the file open."""
        opened = (each.uri for each in self.schedule.documents.values() if each.path == place.path)
        return next(opened, None) or Path(place.path).as_uri()

    def _publish(self, document: Document) -> None:
        try:
            diagnostics = list(map(self.diagnostic, document.answer.notices))
        except ValueError as error:  # someone's rule gave a place that the protocol cannot express
            message = f"the findings on this file cannot be shown: {error}"
            diagnostics = [self.diagnostic(Notice(Place(document.path), "error", message))]
        self.text_document_publish_diagnostics(
            types.PublishDiagnosticsParams(document.uri, diagnostics, document.version)
        )

    def _warn(self, message: str) -> None:
        self.window_show_message(types.ShowMessageParams(types.MessageType.Warning, f"clwglint: {message}"))


def _range(place: Place) -> types.Range:
    return types.Range(types.Position(*place.start), types.Position(*place.end))


def _touches(notice: Notice, start: types.Position, end: types.Position) -> bool:
    return (
        notice.place.start <= (end.line, end.character) and (start.line, start.character) <= notice.place.end
    )


server = Server()


@server.feature(types.INITIALIZE)
def _initialize(params: types.InitializeParams) -> None:
    server.schedule.encoding = types.PositionEncodingKind(server.workspace.position_encoding).value
    server.work = asyncio.create_task(server.schedule.run())


@server.feature(types.SHUTDOWN)
async def _shut_down(params: None) -> None:
    server.is_shut_down = True
    if server.work:
        server.work.cancel()
        await asyncio.wait([server.work])


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
def _open(params: types.DidOpenTextDocumentParams) -> None:
    item = params.text_document
    server.schedule.close(item.uri)
    is_opencl, path = item.language_id.lower().startswith("opencl"), to_fs_path(item.uri)
    if path and "\0" not in path:
        path = os.path.realpath(path)
        root = server.root_of(path)
    else:  # text that has no file yet
        root = server.root_of(None)
        path = os.path.join(root, re.sub(r"[^\w.]+", "-", item.uri))
    _set_text(Document(uri=item.uri, path=path, root=root, is_opencl=is_opencl), item.version)


@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def _change(params: types.DidChangeTextDocumentParams) -> None:
    if document := server.schedule.documents.get(params.text_document.uri):
        _set_text(document, params.text_document.version)


def _set_text(document: Document, version: int) -> None:
    text = server.workspace.get_text_document(document.uri).source
    # One character past the limit is enough for the check to refuse it.
    document.data, document.version = text[: MAX_FILE_BYTES + 1].encode(errors="replace"), version
    server.schedule.change(document)


@server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
def _close(params: types.DidCloseTextDocumentParams) -> None:
    server.schedule.close(params.text_document.uri)
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(params.text_document.uri, []))


@server.feature(types.TEXT_DOCUMENT_DID_SAVE)
def _save(params: types.DidSaveTextDocumentParams) -> None:
    server.schedule.look_at_disk(surveys_anew=True)


@server.feature(types.WORKSPACE_DID_CHANGE_WATCHED_FILES)
def _change_on_disk(params: types.DidChangeWatchedFilesParams) -> None:
    server.schedule.look_at_disk(surveys_anew=True)


@server.feature(types.TEXT_DOCUMENT_CODE_ACTION, types.CodeActionOptions(code_action_kinds=[_QUICK_FIX]))
async def _code_actions(params: types.CodeActionParams) -> list[types.CodeAction]:
    """The actions of every notice on the lines asked for, the fixes first."""
    document, kinds = server.schedule.documents.get(params.text_document.uri), params.context.only
    if document is None or (kinds and _QUICK_FIX not in kinds):
        return []
    start = types.Position(params.range.start.line, 0)
    end = types.Position(params.range.end.line, _LAST_COLUMN)
    notices = await server.schedule.notices(document, lambda notice: _touches(notice, start, end))
    pairs = [(notice, action) for notice in notices for action in notice.actions]
    return [server.code_action(*pair) for pair in sorted(pairs, key=lambda pair: not pair[1].is_preferred)]


@server.feature(types.TEXT_DOCUMENT_HOVER)
def _hover(params: types.HoverParams) -> types.Hover | None:
    """The pages of the rules that report the code at a place, or that a suppression names there."""
    document, at = server.schedule.documents.get(params.text_document.uri), params.position
    if document is None:
        return None
    names = [notice.rule or "" for notice in document.answer.notices if _touches(notice, at, at)]
    line = "".join(lines_of(document.data.decode())[at.line : at.line + 1])
    for word in re.finditer(r"[\w-]+", line) if "clwglint:" in line else ():
        start = width(line[: word.start()], server.schedule.encoding)
        if start <= at.character <= start + len(word[0]):
            names.append(word[0])
    rules = server.catalogue().rules
    pages = [rules[name].page() for name in dict.fromkeys(names) if name in rules]
    if not pages:
        return None
    return types.Hover(types.MarkupContent(types.MarkupKind.Markdown, "\n---\n\n".join(pages)))


def serve() -> int:
    """Talk to an editor on the standard streams until it goes. Returns the exit code."""
    protocol = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a rule may print as it is imported
    server.start_io(sys.stdin.buffer, protocol)
    return int(not server.is_shut_down)

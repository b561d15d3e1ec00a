"""As much of an editor as it takes to drive `clwglint language-server`, for its benchmark and its tests."""

from __future__ import annotations

import itertools
import json
import queue
import subprocess
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from benchmarks.scoring import COMMAND

_PATIENCE_SECONDS = 120


class Editor:
    def __init__(self, root: Path, capabilities: object = None, env: Mapping[str, str] | None = None) -> None:
        self.process = subprocess.Popen(
            [COMMAND, "language-server"], cwd=root, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        self.published: list[Any] = []  # the parameters of each `publishDiagnostics` so far
        self._messages: queue.Queue[Any] = queue.Queue()
        self._numbers = itertools.count(1)
        self._versions: dict[Path, int] = {}
        threading.Thread(target=self._listen, daemon=True).start()
        start = {"processId": None, "rootUri": root.as_uri(), "capabilities": capabilities or {}}
        self.capabilities = self.request("initialize", start)["capabilities"]
        self.notify("initialized", {})

    def notify(self, method: str, params: object, **fields: object) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **fields}).encode()
        assert self.process.stdin
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%b" % (len(body), body))
        self.process.stdin.flush()

    def request(self, method: str, params: object) -> Any:
        number = next(self._numbers)
        self.notify(method, params, id=number)
        return self._await(lambda message: message.get("id") == number)["result"]

    def type(self, path: Path, text: str, language: str = "opencl") -> None:
        """Give a document new text, and open it if need be."""
        is_open, self._versions[path] = path in self._versions, next(self._numbers)
        document = {"uri": path.as_uri(), "version": self._versions[path]}
        if is_open:
            self.notify(
                "textDocument/didChange", {"textDocument": document, "contentChanges": [{"text": text}]}
            )
        else:
            self.notify(
                "textDocument/didOpen", {"textDocument": {**document, "languageId": language, "text": text}}
            )

    def close(self, path: Path) -> None:
        del self._versions[path]
        self.notify("textDocument/didClose", {"textDocument": {"uri": path.as_uri()}})

    def diagnostics(self, path: Path, until: Callable[[Any], object] = lambda _: True) -> Any:
        """The next diagnostics on a document's present text that meet a condition."""

        def is_awaited(message: Any) -> bool:
            params = message.get("params", {})
            is_current = (params.get("uri"), params.get("version")) == (
                path.as_uri(),
                self._versions.get(path),
            )
            return is_current and bool(until(params["diagnostics"]))

        return self._await(is_awaited)["params"]["diagnostics"]

    def quit(self) -> int:
        """Returns the server's exit code."""
        self.request("shutdown", None)
        self.notify("exit", None)
        with self.process:
            return self.process.wait(_PATIENCE_SECONDS)

    def _await(self, is_awaited: Callable[[Any], bool]) -> Any:
        while message := self._messages.get(timeout=_PATIENCE_SECONDS):
            if message.get("method") == "textDocument/publishDiagnostics":
                self.published.append(message["params"])
            if is_awaited(message):
                return message
        raise EOFError("the server has gone")

    def _listen(self) -> None:
        stream, size = self.process.stdout, 0
        assert stream
        for line in stream:
            if line.startswith(b"Content-Length:"):
                size = int(line.partition(b":")[2])
            elif line == b"\r\n":
                self._messages.put(json.loads(stream.read(size)))
        self._messages.put(None)

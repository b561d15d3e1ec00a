"""The process that checks. Whatever a file does to it, the server lives on, and may end it at any time."""

from __future__ import annotations

import asyncio
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from typing import Any

from clwglint.driver.apply import describe_crash

_HEAD_BYTES = 8
_GRACE_SECONDS = 1.0  # until then, finishing stale work costs less than starting anew
_GLANCE_SECONDS = 0.05


class WorkFailed(Exception):
    """The worker gave no result: it crashed, or took too long. The message says why."""


class Overtaken(Exception):
    """The work was given up for newer work."""


class Worker:
    """The server's handle on the process, which is started when it is needed."""

    def __init__(self) -> None:
        self._process: asyncio.subprocess.Process | None = None
        self._turn = asyncio.Lock()

    async def call(self, job: str, argument: object, seconds: float, is_overtaken: Callable[[], bool]) -> Any:
        """What a job of `_serve` returns. Raises `WorkFailed` or `Overtaken`."""
        async with self._turn:
            try:
                is_done, result = await self._exchange(job, argument, seconds, is_overtaken)
            except BaseException as error:
                await self.stop()
                if isinstance(error, EOFError | OSError):
                    raise WorkFailed("the process that checks it ended without an answer") from None
                raise
        if not is_done:
            raise WorkFailed(f"internal error: {result}")
        return result

    async def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()

    async def _exchange(
        self, job: str, argument: object, seconds: float, is_overtaken: Callable[[], bool]
    ) -> Any:
        """Send a job, starting the process if need be, and wait for whether it worked and its result."""
        if self._process is None or self._process.returncode is not None:
            # -P, or a module in the user's project could be imported in place of ours.
            self._process = await asyncio.create_subprocess_exec(
                sys.executable,
                "-P",
                "-m",
                __name__,
                stdin=asyncio.subprocess.PIPE,
                stdout=asyncio.subprocess.PIPE,
            )
            await _receive(self._process)
        assert self._process.stdin
        self._process.stdin.write(_frame((job, argument)))
        answer, started = asyncio.create_task(_receive(self._process)), time.monotonic()
        try:
            while not (await asyncio.wait([answer], timeout=_GLANCE_SECONDS))[0]:
                if time.monotonic() - started > seconds:
                    raise WorkFailed(f"it takes more than {seconds:g} seconds")
                if time.monotonic() - started > _GRACE_SECONDS and is_overtaken():
                    raise Overtaken
            return answer.result()
        finally:
            answer.cancel()


def _frame(value: object) -> bytes:
    """A value as it goes through the pipe: its length, and then its pickle."""
    data = pickle.dumps(value)
    return len(data).to_bytes(_HEAD_BYTES) + data


async def _receive(process: asyncio.subprocess.Process) -> Any:
    assert process.stdout
    size = int.from_bytes(await process.stdout.readexactly(_HEAD_BYTES))
    return pickle.loads(await process.stdout.readexactly(size))


def _serve() -> None:
    """Say when everything is loaded, then answer each job until the server goes."""
    answers = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a rule may print
    from clwglint.editor.check import check_document
    from clwglint.editor.neighbours import survey

    jobs: dict[str, Callable[[Any], object]] = {"check": check_document, "survey": survey}
    for module in ("driver.checker", "driver.hosts.host_check", "analysis.tracing.conclusions"):
        import_module(f"clwglint.{module}")
    answer: tuple[bool, object] = True, None
    while True:
        answers.write(_frame(answer))
        answers.flush()
        size = int.from_bytes(sys.stdin.buffer.read(_HEAD_BYTES))
        job, argument = pickle.loads(sys.stdin.buffer.read(size))
        try:
            answer = True, jobs[job](argument)
        except Exception as error:
            answer = False, describe_crash(error)


if __name__ == "__main__":
    from clwglint.analysis.reuse import reusing_results

    with suppress(EOFError, BrokenPipeError, KeyboardInterrupt), reusing_results():
        _serve()

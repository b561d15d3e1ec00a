"""Checks files in worker processes, largest first. A worker that dies costs only the file that it held.

The standard pools cannot do that: they hang, or fail every pending task.
"""

from __future__ import annotations

import os
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypeAlias

from clwglint.driver.inputs.files import Input, shown_path
from clwglint.driver.results import FileResult

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_Check: TypeAlias = Callable[[Input], FileResult]
# About as much source as is checked in the time that a worker takes to start and import the analyses.
_BYTES_PER_WORKER = 100_000
# A forked worker starts with the front end and the rules already imported. Elsewhere it is unsafe.
_CAN_FORK = sys.platform == "linux"


def check_in_workers(
    check: _Check, inputs: Sequence[Input], jobs: int | None
) -> Iterator[tuple[Input, FileResult]]:
    """Yield each input with its result as it is done. With `jobs` None, the work decides how many."""
    sizes = {entry: _size(entry) for entry in inputs}
    if jobs is None:
        jobs = min(_usable_cores(), sum(sizes.values()) // _BYTES_PER_WORKER)
    if jobs <= 1:
        return ((entry, check(entry)) for entry in inputs)
    return _run_pool(check, sorted(inputs, key=sizes.__getitem__), min(jobs, len(inputs)))


def _size(entry: Input) -> int:
    try:
        return os.path.getsize(entry.path) if entry.data is None else len(entry.data)
    except OSError:
        return 0


def _usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


def _run_pool(check: _Check, pending: list[Input], jobs: int) -> Iterator[tuple[Input, FileResult]]:
    from multiprocessing.connection import wait

    workers = [_Worker(check, pending.pop()) for _ in range(jobs)]
    try:
        while workers:
            ready = wait([worker.pipe for worker in workers])
            for worker in [worker for worker in workers if worker.pipe in ready]:
                done = worker.entry, worker.receive()
                if pending and worker.is_alive:
                    worker.send(pending.pop())
                else:
                    workers.remove(worker)
                    worker.stop()
                    if pending:
                        workers.append(_Worker(check, pending.pop()))
                yield done
    finally:
        for worker in workers:
            worker.stop()


class _Worker:
    def __init__(self, check: _Check, entry: Input) -> None:
        import multiprocessing

        context = multiprocessing.get_context("fork") if _CAN_FORK else multiprocessing.get_context("spawn")
        self.pipe, theirs = context.Pipe()
        self.process = context.Process(target=_serve, args=(check, theirs, self.pipe), daemon=True)
        self.process.start()
        theirs.close()
        self.is_alive = True
        self.send(entry)

    def send(self, entry: Input) -> None:
        self.entry = entry
        with suppress(OSError):  # `receive` reports the death
            self.pipe.send(entry)

    def receive(self) -> FileResult:
        try:
            result: FileResult = self.pipe.recv()
        except (EOFError, OSError):
            self.is_alive = False
            self.process.join()
            code = self.process.exitcode or 0
            cause = f"signal {-code}, {signal.strsignal(-code)}" if code < 0 else f"exit code {code}"
            message = f"{self.entry.path} was not checked: its worker process died ({cause})"
            return FileResult(shown_path(self.entry.path), is_read=False, errors=[message])
        return result

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.pipe.close()


def _serve(check: _Check, pipe: Connection, parents_end: Connection) -> None:
    """A worker's life: check each input that arrives on the pipe, and send back its result."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent takes Ctrl-C, and stops the workers
    parents_end.close()  # or this worker would outlive a parent that is killed
    with suppress(EOFError, OSError):
        while True:
            pipe.send(check(pipe.recv()))

"""`clwglint record`."""

from __future__ import annotations

import os
import sys
import tempfile

import click

from clwglint.cli.output import complain, names_a_stream, require_replaceable, tell, write_output
from clwglint.driver.inputs.folders import FolderLister
from clwglint.driver.inputs.git import work_tree_of
from clwglint.driver.stack import with_room
from clwglint.recording.command import build_layer, run_recorded
from clwglint.recording.file import format_recording
from clwglint.recording.fold import fold
from clwglint.recording.log import Log
from clwglint.recording.model import Recording, RecordingError
from clwglint.report.summary import count
from clwglint.source import MAX_RECORDING_BYTES, relative_path

# These may quote a kernel, but no program builds them.
_NOT_SOURCES = (".md", ".rst", ".html", ".json", ".log", ".diff", ".patch", ".orig", ".rej", ".bak", "~")
_NEVER_LOADED = (
    "no OpenCL loader took up the layer. The command may not use OpenCL, may clear its environment or run in "
    "a container, or may bypass the loader, as `oclgrind` does; or its loader has no layers, "
    "as CUDA's has none: install ocl-icd 2.3.0 or later"
)
_ONLY_BINARIES = "every kernel was made from a binary or IL; turn off the program's cache of binaries"


@click.command(context_settings={"allow_interspersed_args": False}, options_metavar="--output FILE --")
@click.option(
    "--output",
    "-o",
    required=True,
    type=click.Path(dir_okay=False, readable=False),
    help="Write the recording here, such as run.json.",
)
@click.argument("command", nargs=-1, required=True, type=click.UNPROCESSED)
def record(output: str, command: tuple[str, ...]) -> None:
    """Run a command once, and write down the kernels that it builds and launches.

    `clwglint --recording FILE .` then checks those, with no device. Recording needs Linux and a C compiler.
    The exit code is the command's, or 2 if nothing was recorded.
    """
    if output == "-":
        raise click.UsageError("standard output is the command's own; give --output a file")
    require_replaceable(output)
    try:
        with tempfile.TemporaryDirectory(prefix="clwglint-", ignore_cleanup_errors=True) as folder:
            log_path = os.path.join(folder, "log")
            code = run_recorded(command, build_layer(folder), log_path)
            recording = with_room(lambda: _recording_of(Log(log_path), output, code))
    except RecordingError as error:
        complain(f"{error}; {output} was left as it was" if os.path.isfile(output) else str(error))
        sys.exit(2)
    text = format_recording(recording)
    write_output(text, output)
    _summarise(recording, output)
    if len(text.encode(errors="replace")) > MAX_RECORDING_BYTES:
        complain(
            f"{output} is above the {MAX_RECORDING_BYTES >> 20} MiB that can be checked; record less at once"
        )
        sys.exit(code or 2)
    sys.exit(code)


def _recording_of(log: Log, output: str, code: int) -> Recording:
    """Raises `RecordingError` if no kernel was launched from source."""
    if reason := _why_empty(log):
        ending = f" (the command's exit code was {code})" if code else ""
        raise RecordingError(f"nothing was recorded{ending}: {reason}")
    here, folder = os.getcwd(), os.path.dirname(os.path.realpath(output))
    is_above = _holds(folder, here) and folder not in (os.sep, tempfile.gettempdir(), os.path.expanduser("~"))
    root = work_tree_of(here) or (folder if is_above and not names_a_stream(output) else here)
    lister = FolderLister(lambda path: not path.lower().endswith(_NOT_SOURCES), lambda _: True)
    files = {relative_path(path, root) for path in lister.files(root)} - {relative_path(output, root)}
    return fold(log, root, files)._replace(root=relative_path(root, folder) if _holds(root, folder) else None)


def _holds(folder: str, path: str) -> bool:
    return os.path.commonpath([folder, path]) == folder


def _why_empty(log: Log) -> str | None:
    if not log.was_loaded:
        return _NEVER_LOADED
    if launched := log.launches():
        return None if any(log.units_of(program) for program, _ in launched) else _ONLY_BINARIES
    if log.failed:
        return f"no kernel was launched, and {count(len(log.failed), 'build')} failed"
    if log.builds:
        return f"{count(len(log.builds), 'program')} built, but no kernel launched"
    return (
        "OpenCL was loaded, but no kernel was built or launched; the command may have found no device to use"
    )


def _summarise(recording: Recording, output: str) -> None:
    kernels = [kernel for build in recording.builds for kernel in build.kernels.values()]
    launches = count(sum(len(kernel.launches) for kernel in kernels), "distinct launch", "distinct launches")
    tell(f"Recorded {count(len(recording.builds), 'build')} and {launches} in {output}.")
    if cut := sum(kernel.has_more for kernel in kernels):
        tell(f"Of {count(cut, 'kernel')} with many launches, only a few were kept, with the extremes.")
    if hidden := recording.without_source:
        complain(f"{count(len(hidden), 'kernel')} came from a binary or IL, and cannot be checked", "warning")

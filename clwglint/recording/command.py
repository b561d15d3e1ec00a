"""Runs the user's command with the layer in the OpenCL loader."""

from __future__ import annotations

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from clwglint.recording.model import RecordingError

_LAYER_SOURCE = os.path.join(os.path.dirname(__file__), "layer.c")
_LOADER = "libOpenCL.so.1"
_SIGNALLED = 128  # a shell adds this to the number of the signal that ended a program
_NEEDS_COMPILER = "`clwglint record` needs a C compiler (cc, or $CC); checking a recording needs none"


def build_layer(folder: str) -> str:
    """Compile the layer into a folder, and return its path."""
    if sys.platform != "linux":
        raise RecordingError("`clwglint record` works on Linux only; a recording can be checked anywhere")
    if ":" in folder:
        raise RecordingError(f"the OpenCL loader cannot use {folder}; set TMPDIR to a path with no colon")
    path = os.path.join(folder, "clwglint-layer.so")
    flags = ["-O1", "-shared", "-fPIC", "-pthread", "-Wl,-z,nodelete", "-o", path, _LAYER_SOURCE]
    try:
        compiler = shlex.split(os.environ.get("CC", "")) or ["cc"]
        built = subprocess.run([*compiler, *flags], stdin=subprocess.DEVNULL, capture_output=True)
    except (OSError, ValueError) as error:
        raise RecordingError(f"{_NEEDS_COMPILER}: {error}") from None
    if built.returncode or not os.path.isfile(path):
        said = os.fsdecode(built.stderr).strip().partition("\n")[0] or f"exit code {built.returncode}"
        raise RecordingError(f"{_NEEDS_COMPILER}: {compiler[0]} failed: {said}")
    if os.statvfs(folder).f_flag & os.ST_NOEXEC:
        raise RecordingError(f"no library can be loaded from {folder}; set TMPDIR to another folder")
    return path


def run_recorded(command: Sequence[str], layer: str, log: str) -> int:
    """Run a command to its end, with this process's streams. Returns its exit code as a shell would."""
    with open(log, "xb"):
        pass
    try:
        process = subprocess.Popen(command, env=_environment(layer, log), close_fds=False)
    except OSError as error:
        raise RecordingError(f"cannot run {command[0]}: {error.strerror}") from None
    # A terminal sends its keys' signals to the command too. What it has logged by then is still wanted.
    before = {each: signal.signal(each, signal.SIG_IGN) for each in (signal.SIGINT, signal.SIGQUIT)}
    for each in (signal.SIGTERM, signal.SIGHUP):
        before[each] = signal.signal(each, lambda number, _: process.send_signal(number))
    try:
        code = process.wait()
    finally:
        for each, handler in before.items():
            signal.signal(each, handler)
    return _SIGNALLED - code if code < 0 else code


def _environment(layer: str, log: str) -> dict[str, str]:
    # These libraries would otherwise load the binaries of an earlier run, and show no source.
    caches = {"VIENNACL_CACHE_PATH", "GMX_OCL_GENCACHE"}
    empty_cache = os.path.join(os.path.dirname(log), "cache")
    os.makedirs(empty_cache, exist_ok=True)
    environment = {name: value for name, value in os.environ.items() if name not in caches}
    if loader := _loader_with_layers():
        folder = os.path.dirname(log)
        os.symlink(loader, os.path.join(folder, _LOADER))
        environment["LD_LIBRARY_PATH"] = _with_first(folder, "LD_LIBRARY_PATH")
    return environment | {
        "PYOPENCL_NO_CACHE": "1",
        "OPENCV_OPENCL_CACHE_ENABLE": "0",
        "AF_JIT_KERNEL_CACHE_DIRECTORY": empty_cache,
        # Ours first: ocl-icd 2.3.1 hands only the first layer on to child processes.
        "OPENCL_LAYERS": _with_first(layer, "OPENCL_LAYERS"),
        "CLWGLINT_RECORD_LOG": log,
    }


def _with_first(path: str, variable: str) -> str:
    return ":".join(filter(None, [path, os.environ.get(variable)]))


def _loader_with_layers() -> str | None:
    """An installed loader that has layers, if programs would find first one that has none, such as CUDA's."""
    folders = filter(None, os.environ.get("LD_LIBRARY_PATH", "").split(":"))
    paths = [os.path.abspath(os.path.join(folder, _LOADER)) for folder in folders]
    with suppress(OSError):
        listing = subprocess.run([shutil.which("ldconfig") or "/sbin/ldconfig", "-p"], capture_output=True)
        paths += re.findall(rf"{re.escape(_LOADER)} \(.*64.*\) => (.*)", os.fsdecode(listing.stdout))
        paths = list(filter(os.path.isfile, paths))
        able = next((path for path in paths if b"OPENCL_LAYERS" in Path(path).read_bytes()), None)
        return able if able and able != paths[0] else None
    return None

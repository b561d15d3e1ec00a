"""The options of a recorded build."""

from __future__ import annotations

import os
from collections.abc import Iterable
from dataclasses import replace

from clwglint.build import BuildOptions, parse_option
from clwglint.frontend.preprocess.predefined import EXTENSIONS
from clwglint.recording.model import RecordedDevice

PATH_FLAGS = ("-I", "-include")


def build_options(words: Iterable[str], device: RecordedDevice, root: str) -> BuildOptions:
    """The options, after the macros of the device's extensions. Raises `ValueError` for a malformed one."""
    lacking = (name for name in EXTENSIONS if name.startswith("cl_") and name not in device.extensions)
    build = BuildOptions(
        defines=tuple(name for name in device.extensions if name.isidentifier() and name not in EXTENSIONS),
        undefines=tuple(lacking) if device.extensions else (),
    )
    for word in words:
        flag = next((flag for flag in ("-D", "-U", *PATH_FLAGS) if word.startswith(flag)), "")
        value = word.removeprefix(flag)
        value = os.path.normpath(os.path.join(root, value)) if flag in PATH_FLAGS else value
        build = build.merged(parse_option(flag, value))
    return replace(build, include_dirs=(*build.include_dirs, root))

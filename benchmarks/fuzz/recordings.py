"""Makes a recording of a kernel with no device, from the log that the layer would have written."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.ir.nodes import Function
from clwglint.ir.types import Pointer, Space
from clwglint.recording.file import format_recording
from clwglint.recording.fold import fold
from clwglint.recording.log import Log
from clwglint.source import Source


def _quoted(kernel: str, before: str = "", after: str = "") -> str:
    return "".join(f"{before}{json.dumps(line)}{after}\n" for line in kernel.splitlines(keepends=True))


# The name of a file, and how it holds a kernel.
HOLDERS: dict[str, Callable[[str], str]] = {
    "whole.cl": lambda kernel: kernel,
    "template.cl.mako": lambda kernel: kernel.replace("int ", "${index} "),
    "triple.py": lambda kernel: f'NAME = "other"\nSOURCE = r"""\n{kernel}"""\nprint("done")\n',
    "quoted.c": lambda kernel: f"const char *source =\n{_quoted(kernel)};\n",
    "appended.cpp": lambda kernel: f"void make(std::string &s) {{\n{_quoted(kernel, 's.append(', ');')}}}\n",
    "macro.cpp": lambda kernel: f"#define TEXT(...) #__VA_ARGS__\nauto source = TEXT(\n{kernel});\n",
    "cell.ipynb": lambda kernel: json.dumps({"cells": [{"cell_type": "code", "source": f"'''{kernel}'''"}]}),
    "unrelated.py": lambda _: "import generator\n",
}


@cache
def recording_of(kernel: str, holder: str) -> Any:
    """The JSON for a run that built this source, which the file of that name holds, and launched it."""
    with TemporaryDirectory() as root:
        Path(root, holder).write_text(HOLDERS[holder](kernel))
        Path(root, "log").write_text("".join(f"{line};\n" for line in _log(kernel, root)))
        recording = fold(Log(f"{root}/log"), root, [holder])
    return json.loads(format_recording(recording._replace(root=".")))


def _log(kernel: str, root: str) -> Iterator[str]:
    def digits(*strings: str) -> str:
        return " ".join(string.encode().hex() for string in strings)

    options = "-DRECORDED=1 -I. -cl-std=CL2.0"
    yield from (f"source 1 {digits(kernel)}", f"source 2 {digits('#define NAMED 1')}")
    yield f"build 3 1 {digits(options, root, 'cpu')} 1024 32768 {digits('cl_khr_fp64', 'named.h')} 2"
    yield f"launch 0 4 {digits('from_a_binary')} 1 1 0"
    sizes = "8,4 16,8 0,1" if "_id(1)" in kernel else "32 64 1"
    for function in read_program(Source("k.cl", kernel), BuildOptions()).kernels:
        yield " ".join(["launch 0 3", digits(function.name), sizes, *_arguments(function)])


def _arguments(function: Function) -> Iterator[str]:
    for at, parameter in enumerate(function.parameters):
        if not isinstance(parameter.type, Pointer):
            yield "value:" + "40".ljust(2 * parameter.type.size, "0")
        else:
            yield "local:256" if parameter.type.space is Space.LOCAL else f"buffer:{at},0,4096,1"

"""Compares the estimate of live values with the vector registers that clang gives a kernel on an AMD GPU.

    python benchmarks/live_values.py --build-options="-DT=float" kernels/*.cl

Prints a line for each kernel, then Spearman's rank correlation. With --table the lines are also added to
a file and the correlation covers all of it, so that projects with different options can be pooled.

Built-ins must be inlined, as a driver's are: a call to one that is missing makes clang assume the worst.
So it links libclc's bitcode (Debian: libclc-19), and leaves out the kernels that still call something.
"""

from __future__ import annotations

import argparse
import re
import shlex
import subprocess
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from clwglint.build import parse_build_options
from clwglint.driver.builds.kernel_check import kernel_contexts
from clwglint.settings.resolved import FileSettings
from clwglint.source import load_source

_TIMEOUT_SECONDS = 60
_USAGE = re.compile(r"Function Name: (\w+).*?\bVGPRs: (\d+).*?Dynamic Stack: (\w+)", re.DOTALL)


def register_counts(path: str, command: Sequence[str]) -> dict[str, int]:
    try:
        done = subprocess.run([*command, path], capture_output=True, text=True, timeout=_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        return {}
    return {name: int(count) for name, count, calls in _USAGE.findall(done.stderr) if calls == "False"}


def ranks(values: Sequence[int]) -> list[float]:
    """Equal values share the mean of their ranks."""
    ordered = np.sort(values)
    return list((np.searchsorted(ordered, values, "left") + np.searchsorted(ordered, values, "right")) / 2)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--build-options", default="")
    parser.add_argument("--clang", default="clang-19")
    parser.add_argument("--libclc", default="/usr/lib/clc/amdgcn--amdhsa.bc")
    parser.add_argument("--table", type=Path)
    options = parser.parse_args()
    command = [
        *(
            options.clang,
            "-x",
            "cl",
            "-target",
            "amdgcn-amd-amdhsa",
            "-mcpu=gfx906",
            "-nogpulib",
            "-O2",
            "-w",
        ),
        *("-Xclang", "-mlink-builtin-bitcode", "-Xclang", options.libclc),
        *("-S", "-o", "-", "-Rpass-analysis=kernel-resource-usage", *shlex.split(options.build_options)),
    ]
    settings = FileSettings(builds=(parse_build_options(options.build_options),))
    rows = options.table.read_text().splitlines() if options.table and options.table.exists() else []
    for path in options.files:
        counts = register_counts(path, command)
        for kernel in kernel_contexts(load_source(path), settings):
            if (name := kernel.function.name) in counts:
                rows.append(f"{path}\t{name}\t{kernel.resources.live.words}\t{counts[name]}")
                print(rows[-1])
    if options.table:
        options.table.write_text("".join(f"{row}\n" for row in rows))
    if len(rows) > 1:
        ours, real = ([int(row.split("\t")[column]) for row in rows] for column in (-2, -1))
        print(f"{len(rows)} kernels, rank correlation {np.corrcoef(ranks(ours), ranks(real))[0, 1]:.2f}")


if __name__ == "__main__":
    main()

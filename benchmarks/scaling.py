"""What ten times the input costs, with every rule on. It exits with 1 if that is over 12 times the time.

    python -m benchmarks.scaling [SHAPE ...]

Times are CPU seconds, the least of several runs. They leave out start-up, which would flatter them.
"""

from __future__ import annotations

import argparse
import gc
import multiprocessing
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from pathlib import Path
from typing import TypeAlias

from clwglint import Report, lint_paths
from clwglint.recording.file import format_recording
from clwglint.recording.model import (
    Argument,
    Build,
    Kernel,
    RecordedDevice,
    RecordedLaunch,
    Recording,
    Text,
    WholeFile,
)

_Files: TypeAlias = dict[str, str]  # the text of each, by name
_SETTINGS = ".clwglint.yaml"
_MOST_GROWTH = 12
_BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
_EXCHANGE = f"tile[lid] = x + #; {_BARRIER} x += tile[lid ^ 1]; {_BARRIER}"


def repeat(text: str, times: int, between: str = "\n") -> str:
    """Copies of the text, each with its number in place of `#`."""
    return between.join(text.replace("#", str(number)) for number in range(times))


def kernel(body: str, name: str = "k") -> str:
    """A correct kernel around statements that may use its variables."""
    return f"""__attribute__((reqd_work_group_size(64, 1, 1)))
kernel void {name}(global int *out, global const int *in, int n) {{
    local int tile[64];
    int lid = get_local_id(0), gid = get_global_id(0), x = in[gid];
    {body}
    {_EXCHANGE.replace("#", "1")}
    out[gid] = x;
}}
"""


def alone(text: str) -> _Files:
    return {"k.cl": text}


def hosts(count: int, source: str) -> _Files:
    """So many kernel files, and a host program for each, which gets its text from `source`."""
    program = f"cl.Program(context, {source}).build()"
    host = f"import pyopencl as cl\n{program}.k#(queue, (1024,), (64,), out, given, 1024)\n"
    return copies({"#.cl": kernel("", "k#"), "#.py": host}, count)


def copies(files: _Files, times: int) -> _Files:
    """So many of each file, each with its number in place of `#`."""
    return {
        name.replace("#", str(number)): text.replace("#", str(number))
        for name, text in files.items()
        for number in range(times)
    }


def arms(count: int) -> _Files:
    """A kernel with so many arms under one conditional, each of which needs a build of its own."""
    chain = "".join(f"#elif defined(MODE_{n})\n{_EXCHANGE.replace('#', str(n))}\n" for n in range(count))
    return alone(kernel(f"\n#ifdef NONE\n{chain}#endif"))


def stated_builds(count: int) -> _Files:
    """A kernel, and settings that give it so many builds, all with different code."""
    return alone(_OF_A_MACRO) | {_SETTINGS: f"builds: [{repeat('-DSTEP=#', count, ', ')}]"}


def recorded(builds: int, launches: int) -> _Files:
    """A kernel, and a recording of so many different builds, each with so many different launches."""

    def launch(items: int) -> RecordedLaunch:
        buffers = (Argument("buffer", 4 * items, allocation=at) for at in range(2))
        return RecordedLaunch((64,), (items,), (), (*buffers, Argument("value", 4, (("", items),))))

    kernels = {"k": Kernel(None, [launch(1024 + 64 * number) for number in range(launches)])}
    text, device = Text((WholeFile("k.cl"),)), RecordedDevice("cpu", 1024, 32768, ())
    recording = Recording(".", [Build(text, (f"-DSTEP={n}",), {}, device, kernels) for n in range(builds)])
    return alone(_OF_A_MACRO) | {"run.json": format_recording(recording), _SETTINGS: "recordings: [run.json]"}


_OF_A_MACRO = kernel("if (gid < n) x += in[gid] * STEP;")
# For a size, the files of a project.
SHAPES: dict[str, Callable[[int], _Files]] = {
    "files": lambda size: copies({"#.cl": kernel(_EXCHANGE)}, size // 10),
    "kernels": lambda size: alone(repeat(kernel(_EXCHANGE, "k#"), size // 10)),
    "hosts": lambda size: hosts(size // 2, 'open("#.cl").read()'),
    "hosts-by-name": lambda size: hosts(size // 2, "load()"),
    "builds": lambda size: arms(size // 100),  # few enough for every arm to be explored
    "arms": lambda size: arms(size // 10),
    "stated-builds": lambda size: stated_builds(size // 10),
    "recorded-builds": lambda size: recorded(size // 10, 1),
    "recorded-launches": lambda size: recorded(1, size // 10),
    "straight": lambda size: alone(kernel(repeat("int v# = x * 3 + in[gid + #]; x ^= v#;", size))),
    "branches": lambda size: alone(kernel(repeat("if (x > #) x -= in[gid + #]; else tile[lid] = #;", size))),
    "exits": lambda size: alone(kernel(repeat("if (n == # + 5000) return;", size))),
    "else-ifs": lambda size: alone(kernel(repeat(f"if (n == #) {{ {_EXCHANGE} }}", size, "\nelse "))),
    "loops": lambda size: alone(kernel(repeat("for (int i = lid; i < 64; i += 64) tile[i] = x + #;", size))),
    "barriers": lambda size: alone(kernel(repeat(_EXCHANGE, size))),
    "helpers": lambda size: alone(
        repeat(f"int f#(local int *tile, int lid, int x) {{ {_EXCHANGE} return x; }}\n", size)
        + kernel(repeat("x = f#(tile, lid, x);", size))
    ),
}


def lint(files: _Files) -> tuple[Report, float]:
    """The report on a project, and the CPU seconds that it took."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        for name, text in files.items():
            Path(name).write_text(text)
        gc.collect()
        start = time.process_time()
        report = lint_paths(".")
        return report, time.process_time() - start


def _seconds(files: _Files) -> float:
    """The time for one run, in a process of its own, which has nothing left over from the last."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as pool:
        report, seconds = pool.submit(lint, files).result()
    if report.errors:
        sys.exit(report.errors[0].message)
    return seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--size", type=int, default=100, help="of the smaller input, in statements")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    for files in hosts(1, "load()"), arms(1), recorded(1, 1):
        lint(files)  # imports the analyses
    worst = 0.0
    for name in options.shapes:
        inputs = (SHAPES[name](options.size * times) for times in (1, 10))
        small, large = (min(_seconds(files) for _ in range(options.runs)) for files in inputs)
        print(f"{name}: {small:.2f} s, then {large:.2f} s: {large / small:.1f} times", flush=True)
        worst = max(worst, large / small)
    return int(worst > _MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())

"""What ten times the input costs, with every rule on. It exits with 1 if that is over 12 times the time.

    python -m benchmarks.scaling [SHAPE ...]

Times are CPU seconds in this process, the least of several runs, so start-up does not flatter them.
"""

from __future__ import annotations

import argparse
import gc
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from clwglint import lint_paths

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


def hosts(count: int, source: str) -> list[str]:
    """So many kernel files, and then a host program for each, which gets its text from `source`."""
    program = f"cl.Program(context, {source}).build()"
    host = f"import pyopencl as cl\n{program}.k#(queue, (1024,), (64,), out, given, 1024)\n"
    return [text.replace("#", str(n)) for text in (kernel("", "k#"), host) for n in range(count)]


# For a size, the texts of the files.
SHAPES: dict[str, Callable[[int], list[str]]] = {
    "files": lambda size: [kernel(_EXCHANGE.replace("#", str(number))) for number in range(size // 10)],
    "kernels": lambda size: [repeat(kernel(_EXCHANGE, "k#"), size // 10)],
    "hosts": lambda size: hosts(size // 2, 'open("#.cl").read()'),
    "hosts-by-name": lambda size: hosts(size // 2, "load()"),
    "straight": lambda size: [kernel(repeat("int v# = x * 3 + in[gid + #]; x ^= v#;", size))],
    "branches": lambda size: [kernel(repeat("if (x > #) x -= in[gid + #]; else tile[lid] = #;", size))],
    "exits": lambda size: [kernel(repeat("if (n == # + 5000) return;", size))],
    "else-ifs": lambda size: [kernel(repeat(f"if (n == #) {{ {_EXCHANGE} }}", size, "\nelse "))],
    "loops": lambda size: [kernel(repeat("for (int i = lid; i < 64; i += 64) tile[i] = x + #;", size))],
    "barriers": lambda size: [kernel(repeat(_EXCHANGE, size))],
    "helpers": lambda size: [
        repeat(f"int f#(local int *tile, int lid, int x) {{ {_EXCHANGE} return x; }}\n", size)
        + kernel(repeat("x = f#(tile, lid, x);", size))
    ],
}


def _seconds(texts: list[str], runs: int) -> float:
    times = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as folder:
            for number, text in enumerate(texts):
                Path(folder, f"{number}.{'py' if 'pyopencl' in text else 'cl'}").write_text(text)
            gc.collect()
            start = time.process_time()
            report = lint_paths(folder)
            times.append(time.process_time() - start)
        if report.errors:
            sys.exit(report.errors[0].message)
    return min(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=SHAPES, metavar="SHAPE", help=", ".join(SHAPES))
    parser.add_argument("--size", type=int, default=100, help="of the smaller input, in statements")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    _seconds([kernel("")], 1)  # imports the analyses
    worst = 0.0
    for name in options.shapes:
        small, large = (_seconds(SHAPES[name](options.size * times), options.runs) for times in (1, 10))
        print(f"{name}: {small:.2f} s, then {large:.2f} s: {large / small:.1f} times", flush=True)
        worst = max(worst, large / small)
    return int(worst > _MOST_GROWTH)


if __name__ == "__main__":
    sys.exit(main())

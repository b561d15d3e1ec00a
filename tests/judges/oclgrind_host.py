"""Runs the kernels of a range of seeds. Meant to be started under `oclgrind`, which prints their faults.

A kernel that reads data runs once for each filling of its buffers. A line on stderr announces each run.
"""

import sys

import numpy as np
import pyopencl as cl
from random_kernels import ARGUMENT, CELLS, CONTROLS, generate


def fillings(seed):
    random = np.random.default_rng(seed)
    return {
        "distinct": np.arange(CELLS),
        "zeros": np.zeros(CELLS),
        "ones": np.ones(CELLS),
        "small random": random.integers(0, 8, CELLS),
        "mixed sign": random.integers(-100, 100, CELLS),
    }


def main(first, end):
    context = cl.Context(cl.get_platforms()[0].get_devices())
    assert "Oclgrind" in context.devices[0].name
    queue = cl.CommandQueue(context)
    kernels = {seed: generate(seed) for seed in range(first, end)}
    # Line 1 of the file that clwglint gets holds the options.
    program = cl.Program(context, "".join(f"#line 2\n{kernel.text}" for kernel in kernels.values()))
    program.build(["-cl-opt-disable", "-w"], cache_dir=False)
    for seed, kernel in kernels.items():
        run = cl.Kernel(program, kernel.name)
        for name, data in list(fillings(seed).items())[: None if kernel.reads_data else 1]:
            print(f"Running {kernel.name} on {name}", file=sys.stderr, flush=True)
            buffers = [
                cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=contents.astype(np.int32))
                for contents in (data, data, data % CONTROLS, data)
            ]
            run(queue, kernel.global_size, kernel.local_size, *buffers, np.int32(ARGUMENT)).wait()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

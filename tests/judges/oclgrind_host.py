"""Runs the kernels of a range of seeds. Meant to be started under `oclgrind`, which logs their faults."""

import sys

import numpy as np
import pyopencl as cl
from random_kernels import ARGUMENT, CELLS, generate


def main(first, end):
    context = cl.Context(cl.get_platforms()[0].get_devices())
    assert "Oclgrind" in context.devices[0].name
    queue = cl.CommandQueue(context)
    kernels = [generate(seed) for seed in range(first, end)]
    program = cl.Program(context, "".join(kernel.text for kernel in kernels))
    program.build(["-cl-opt-disable", "-w"], cache_dir=False)
    contents = np.random.default_rng(0).integers(0, 100, CELLS, np.int32)
    for kernel in kernels:
        buffers = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=contents) for _ in range(3)]
        run = cl.Kernel(program, kernel.name)
        run(queue, kernel.global_size, kernel.local_size, *buffers, np.int32(ARGUMENT)).wait()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))

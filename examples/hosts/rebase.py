"""Subtracts each block's first value from the block. It has one fault, which `clwglint rebase.py` shows."""

import numpy as np
import pyopencl as cl

BLOCK = 64
SOURCE = """
__kernel void rebase(__global int *data, int count)
{
    __local int first;
    const int gid = get_global_id(0);
    if (gid >= count)
        return;
    if (get_local_id(0) == 0)
        first = data[gid];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[gid] -= first;
}
"""


def main():
    context = cl.create_some_context()
    queue = cl.CommandQueue(context)
    program = cl.Program(context, SOURCE).build()
    host = np.arange(1000, dtype=np.int32)
    data = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=host)

    # Rounding up adds work-items that return early, and so miss the barrier.
    padded = -(-host.size // BLOCK) * BLOCK
    program.rebase(queue, (padded,), (BLOCK,), data, np.int32(host.size))
    cl.enqueue_copy(queue, host, data)
    print(host[-1])


if __name__ == "__main__":
    main()

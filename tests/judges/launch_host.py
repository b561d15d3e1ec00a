"""Runs the launches that standard input lists as JSON, on the first OpenCL device, and prints their buffers.

A program is `{"text", "options", "launches"}`, and a launch `{"kernel", "global", "local", "offset",
"arguments"}`. An argument is `int=3`, `float[64]=-1`, `uchar[64]=0..255` (seeded) or `local[BYTES]`.
Each launch gives a hash of each buffer, or the code of its error.
"""

import json
import re
import sys
import zlib

import numpy as np
import pyopencl as cl

TYPES = {"uchar": np.uint8, "int": np.int32, "uint": np.uint32, "float": np.float32}


def argument(context, word, seed):
    kind, count, low, high = re.fullmatch(r"(\w+)(?:\[(\d+)\])?(?:=(-?\d+)(?:\.\.(-?\d+))?)?", word).groups()
    if kind == "local":
        return cl.LocalMemory(int(count))
    numbers = np.random.default_rng(seed).integers(int(low), int(high or low) + 1, int(count or 1))
    numbers = numbers.astype(TYPES[kind])
    return cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=numbers) if count else numbers[0]


def contents(queue, buffer):
    data = np.empty(buffer.size, np.uint8)
    cl.enqueue_copy(queue, data, buffer)
    return zlib.crc32(data)


def run(queue, program, launch):
    print(f"Running {launch['kernel']} at {launch['local']}", file=sys.stderr, flush=True)
    arguments = [argument(queue.context, word, seed) for seed, word in enumerate(launch["arguments"])]
    kernel = cl.Kernel(program, launch["kernel"])
    kernel.set_args(*arguments)
    try:
        cl.enqueue_nd_range_kernel(queue, kernel, launch["global"], launch["local"], launch["offset"]).wait()
    except cl.Error as error:
        return error.code
    return [contents(queue, each) for each in arguments if isinstance(each, cl.Buffer)]


def main(platform):
    chosen = next(each for each in cl.get_platforms() if platform in each.name)
    queue, results = cl.CommandQueue(cl.Context(chosen.get_devices()[:1])), []
    for each in json.load(sys.stdin):
        program = cl.Program(queue.context, each["text"]).build(each["options"], cache_dir=False)
        results.append([run(queue, program, launch) for launch in each["launches"]])
    print(f"\n{json.dumps(results)}")


if __name__ == "__main__":
    main(sys.argv[1])

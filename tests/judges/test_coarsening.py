"""Random kernels and their coarsened forms, compared on Oclgrind. CLWGLINT_COARSEN_KERNELS sets how many.

Three in four are sound, and must be rewritten. The others may race or diverge, and then must be refused,
unless the command says that it assumed otherwise.
"""

import os
import random
from math import prod

import pytest
from judges import random_kernels, sound_kernels
from judges.launches import launch, needs_oclgrind, on_oclgrind, program
from linting import invoke

COUNT = int(os.environ.get("CLWGLINT_COARSEN_KERNELS", "16"))
BATCH = 40
ARGUMENTS = ["int[256]=0..99", "int[256]=0..99", "int[256]=0..7", "int[256]=0", "int=3"]


def smaller(shape, seed):
    """Any shape with fewer items, which need not divide."""
    shapes = [(x, y) for x in range(1, min(shape[0], 16) + 1) for y in range(1, shape[1] + 1)]
    return random.Random(seed).choice([each for each in shapes if prod(each) < prod(shape)])


@needs_oclgrind
@pytest.mark.parametrize("first", range(0, COUNT, BATCH))
def test_both_forms_give_the_same_buffers(first):
    old, new, rewritten = program("", []), program("", []), []
    for seed in range(first, min(first + BATCH, COUNT)):
        is_sound = seed % 4 != 3
        kernel = (sound_kernels if is_sound else random_kernels).generate(seed)
        to = smaller(kernel.local_size, seed)
        result = invoke("coarsen", "-", *kernel.args, "--to", "{},{}".format(*to), stdin=kernel.text)
        assert result.exit_code in ((0,) if is_sound else (0, 1)), f"{result.stderr}\n{kernel.text}"
        if result.exit_code == 0:
            groups = [
                total // side for total, side in zip(kernel.global_size, kernel.local_size, strict=True)
            ]
            offset = [5, 2] if is_sound else None
            for form, text, size in ((old, kernel.text, kernel.local_size), (new, result.stdout, to)):
                form["text"] += text
                form["launches"].append(launch(kernel.name, groups, size, ARGUMENTS, offset))
            rewritten.append(result)
    compared = 0
    for result, before, after in zip(rewritten, *on_oclgrind(old, new), strict=True):
        if not (before.complaints and "assumed:" in result.stderr):
            assert isinstance(before.buffers, list)
            assert (before.complaints, after) == ("", before), result.stdout
            compared += 1
    assert compared, f"none of the {len(rewritten)} rewritten kernels was compared"

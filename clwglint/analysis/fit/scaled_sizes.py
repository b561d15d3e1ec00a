"""Works out which sides of a group shrink with a macro, where no `reqd_work_group_size` tells."""

from __future__ import annotations

from itertools import combinations

from clwglint.analysis.affine.size_hints import suggested_sizes
from clwglint.analysis.fit.group_pitch import pitches_at
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir.folding import constant_value
from clwglint.launch import Shape, as_shape


def scaled_sizes(
    before: LaunchedKernel, after: LaunchedKernel, size: Shape, old: int, new: int
) -> list[Shape]:
    """What `size` may become when a macro goes from `old` to `new`, the likeliest first.

    A wrong shape can run clean and yet leave work undone, so the code is asked before any trace.
    """
    tied = _tied_sides(before, size)
    kept = tied & _tied_sides(after, size)
    following = tied - kept
    free = [d for d in range(3) if d not in tied and size[d] > 1 and size[d] * new % old == 0]
    cuts = [following.union(some) for count in range(len(free) + 1) for some in combinations(free, count)]
    # A side that equals the macro is taken to follow it, unless all the work lies in one group along it.
    if equal := {d for d in free if size[d] == old and (not following or _spans_groups(before, d))}:
        cuts = [cut for cut in cuts if not cut or cut >= equal]
    return [
        as_shape([side * new // old if d in cut else side for d, side in enumerate(size)])
        for cut in cuts
        if all(size[d] * new % old == 0 for d in cut)
    ]


def _spans_groups(kernel: LaunchedKernel, dimension: int) -> bool:
    calls = (call for call in kernel.builtin_calls if call.builtin.name in ("get_global_id", "get_group_id"))
    return any(constant_value(each, {}) in (dimension, None) for call in calls for each in call.arguments)


def _tied_sides(kernel: LaunchedKernel, size: Shape) -> set[int]:
    """The dimensions in which an array, a loop's step or a hand-made id has just this size."""
    suggested = {d for d, items in kernel.once(suggested_sizes).items() if items == size[d]}
    return suggested | {pitch.dimension for pitch in pitches_at(kernel, size)}

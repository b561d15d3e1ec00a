"""The local size that a kernel's own code suggests, which the analyses share so that findings agree."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice

from clwglint.analysis.affine.forms import Forms, Origin
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.slicing import Slicer
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Scope
from clwglint.ir.conversions import space_of
from clwglint.ir.folding import COMPARISONS
from clwglint.ir.types import Array, Space

_SMALLEST_STRIDE = 16
_MOST_NODES = 200  # of each kind


def suggested_sizes(kernel: LaunchedKernel) -> dict[int, int]:
    """By dimension: the size in `work_group_size_hint`, or else the least that an array or a loop allows."""
    sizes: dict[int, int] = {}
    if any(call.builtin.name == "get_local_id" for call in kernel.builtin_calls):
        sizes = _array_limits(kernel)
        if stride := next(_loop_strides(kernel), None):
            sizes[0] = min(stride, sizes.get(0, stride))
    if hint := kernel.function.attributes.get("work_group_size_hint"):
        sizes |= {dimension: size for dimension, size in enumerate(hint.values[:3]) if size and size > 0}
    return sizes


def _array_limits(kernel: LaunchedKernel) -> dict[int, int]:
    """By dimension, the largest group that fits the arrays which all items use as in `tile[lid]`."""
    forms, slicer = kernel.once(Forms), Slicer(kernel.accesses)
    limits: dict[int, int] = {}
    elements = (node for node in kernel.outline.of(ir.Index) if type(node.base.type) is Array)
    for node in islice((each for each in elements if space_of(each) is Space.LOCAL), _MOST_NODES):
        length = node.base.type.length if type(node.base.type) is Array else None
        found = forms.sole_atom(forms.widened(forms.form_of(node.index)))
        if not length or not found or (found[0].origin, found[0].name) != (Origin.QUERY, "get_local_id"):
            continue
        dimension, offset = found[0].dimension, found[1]
        room = length - offset
        is_plausible = offset == 0 or (0 < offset < length and room.bit_count() == 1)
        if is_plausible and room < limits.get(dimension, room + 1):
            results = (call.builtin.result for call in slicer.control(node).builtins)
            if all(result is None or result >= Scope.GROUP for result in results):
                limits[dimension] = room
    return limits


def _loop_strides(kernel: LaunchedKernel) -> Iterator[int]:
    """The steps of tested counters that start at `lid`: one that steps by 64 is written for groups of 64."""
    forms = kernel.once(Forms)
    local_id = forms.query("get_local_id", 0, Scope.ITEM)
    tests = (node for node in kernel.outline.of(ir.Binary) if node.op in COMPARISONS)
    for test in islice(tests, _MOST_NODES):
        for side in (test.left, test.right):
            form = forms.widened(forms.form_of(side))
            match [(term, factor) for term, factor in form.items() if local_id.get(term) != factor]:
                case [((number,), stride)] if len(form) == 2 and stride >= _SMALLEST_STRIDE:
                    if forms.atoms[number].origin is Origin.PASSES:
                        yield stride

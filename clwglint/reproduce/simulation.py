"""Writes a replay as a simulation file, which gives `oclgrind-kernel` a launch and its arguments."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from clwglint.analysis.tracing.execute.arguments import argument_value
from clwglint.analysis.tracing.execute.values import BYTE, DType, Value, dtype_of, to_bytes
from clwglint.ir.nodes import Variable
from clwglint.ir.types import Pointer, Scalar, Space, Type, Vector
from clwglint.plugin.context import KernelContext
from clwglint.reproduce.replay import ConcreteMachine
from clwglint.reproduce.search import Attempt
from clwglint.reproduce.witnesses import Witness

_NAMES = {
    "i1": "char", "u1": "uchar", "i2": "short", "u2": "ushort", "i4": "int", "u4": "uint",
    "i8": "long", "u8": "ulong", "f4": "float", "f8": "double",
}  # fmt: skip
_VALUES_A_LINE = 16
_SPARE_BYTES = 1 << 14  # for a cursor in a buffer, which the replay does not move
_UNFINISHED_BYTES = 1 << 20  # for the passes of a loop that the replay did not get to


def simulation_text(kernel: KernelContext, attempt: Attempt, source_name: str, witness: Witness) -> str:
    """The text of the .sim file. What the replay did not load from a buffer is filled in."""
    sample = attempt.trial.sample
    lines = [source_name, kernel.function.name]
    lines += (f"{' '.join(map(str, sample.global_size))}  # global size",)
    lines += (f"{' '.join(map(str, sample.local_size))}  # local size",)
    for parameter in kernel.function.parameters:
        lines += ("", f"# {parameter.name}", *_argument(kernel, attempt, parameter, witness))
    return "\n".join(lines) + "\n"


def _argument(
    kernel: KernelContext, attempt: Attempt, parameter: Variable, witness: Witness
) -> Iterator[str]:
    machine, type_ = attempt.run.machine, parameter.type
    assert isinstance(machine, ConcreteMachine)
    if not isinstance(type_, Pointer):
        data = to_bytes(argument_value(machine, parameter.name, type_)).reshape(-1)[: type_.size]
        yield from _listed(np.pad(data, (0, type_.size - len(data))).view(_dtype(type_)))
        return
    storage = kernel.accesses.storage(parameter, is_argument=True)
    size, dtype = attempt.extents.get(storage) or max(type_.target.size, 1), _dtype(type_.target)
    if storage.space is Space.GLOBAL and not witness.buffer:
        size = max(size, _UNFINISHED_BYTES * attempt.flaws.is_unfinished)
        size += _SPARE_BYTES * any(kernel.accesses.writers.get(each) for each in machine.buffers)
    dtype = BYTE if size % dtype.itemsize else dtype
    if storage.space is Space.LOCAL:
        yield f"<size={kernel.launch.local_arguments.get(parameter.name) or size} uchar>"
        return
    count, name = size // dtype.itemsize, _NAMES[dtype.str[1:]]
    # The replay starts the cells of atomics at 0. Elsewhere 1 keeps divisions harmless.
    fill = int(not any(site.atomic and storage in site.storages for site in kernel.accesses.sites))
    is_varied = witness.needs_varied_data and bool(fill)
    loaded = machine.buffers.get(storage)
    if not loaded and not is_varied:
        yield f"<size={size} {name} fill={fill}>"
    elif not loaded and dtype.itemsize >= 4:
        yield f"<size={size} {name} range=1:1:{count}>"
    else:
        values = (np.arange(count) % 127 * is_varied + fill).astype(dtype)
        if loaded:
            where = np.flatnonzero(loaded.is_set[:size])
            values.view(BYTE)[where] = loaded.bytes[where]
        yield from _listed(values)


def _dtype(type_: Type) -> DType:
    """The type in which values of `type_` are written."""
    if not isinstance(type_, Scalar | Vector):
        return np.dtype("u4") if type_.size and type_.size % 4 == 0 else BYTE
    return dtype_of(type_) if dtype_of(type_).str[1:] in _NAMES else np.dtype("u2")


def _listed(values: Value) -> Iterator[str]:
    if values.dtype.kind == "f" and not np.isfinite(values).all():
        values = values.view(f"u{values.dtype.itemsize}")  # Oclgrind reads neither inf nor nan
    header, words = f"size={values.nbytes} {_NAMES[values.dtype.str[1:]]}", list(map(str, values.tolist()))
    if len(words) > 1 and len(set(words)) == 1:
        yield f"<{header} fill={words[0]}>"
        return
    yield f"<{header}>"
    yield from (" ".join(words[at : at + _VALUES_A_LINE]) for at in range(0, len(words), _VALUES_A_LINE))

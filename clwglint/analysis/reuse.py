"""Keeps costly results by the lowered kernel and its launch, so that an unchanged kernel is traced once.

Another build, another device, a fix or an edit gives a new tree, in which most kernels are as they were,
though they may have moved. A result is kept with a number in place of each node, variable and span of
its kernel. An equal kernel numbers its own in the same order, and so gets the result in its own terms.
"""

from __future__ import annotations

import io
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import replace
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, TypeVar, cast

from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.ir.nodes import Node, Variable
from clwglint.source import Source, Span

if TYPE_CHECKING:
    from clwglint.analysis.kernel import LaunchedKernel

_Result = TypeVar("_Result")
_MOST_KEPT = 2000
_MOST_CHARACTERS = 200  # of a span's text; the spans inside it tell the rest
_kept: ContextVar[dict[tuple[object, bytes], bytes]] = ContextVar("kept")  # the last used at the end


@contextmanager
def reusing_results() -> Iterator[None]:
    """Keep results within the block. That costs a pass over each kernel, so it is for where kernels recur."""
    token = _kept.set(_kept.get({}))
    try:
        yield
    finally:
        _kept.reset(token)


def reused(analysis: Callable[..., _Result], kernel: LaunchedKernel, *derived: object) -> _Result:
    """What `analysis(kernel, *derived)` returns, from an equal kernel if one has been analysed.

    The analysis must not look at positions, nor at more of the program than `_describe` names.
    """
    kept = _kept.get(None)
    if kept is None or (description := kernel.once(_describe)) is None:
        return analysis(kernel, *derived)
    digest, parts = description
    if (packed := kept.pop((analysis, digest), None)) is not None:
        kept[analysis, digest] = packed
        return cast("_Result", _Unpacker(packed, parts).load())
    result = analysis(kernel, *derived)
    with suppress(pickle.PicklingError):
        kept[analysis, digest] = _Packer(parts).packed(result)
    if len(kept) > _MOST_KEPT:
        del kept[next(iter(kept))]
    return result


def _describe(kernel: LaunchedKernel) -> tuple[bytes, list[object]] | None:
    """A digest of all that an analysis may read, and the kernel's parts. None if its tree is too deep."""
    program, text = kernel.program, io.BytesIO()
    launch = replace(
        kernel.launch, origin="", site=None, callers=(), local_argument_sites=(), global_size_span=None
    )
    code = kernel.function, program.variables, program.constants, program.version, program.options.assumed
    describer = _Describer(text)
    try:
        describer.dump((code, launch, kernel.lock_step, kernel.sub_group_sizes))
    except RecursionError:
        return None
    return blake2b(text.getvalue()).digest(), describer.parts


class _Describer(pickle.Pickler):
    """Writes a tree without its positions, and lists its nodes, variables and spans as it meets them."""

    def __init__(self, file: io.BytesIO) -> None:
        super().__init__(file)
        self.parts: list[object] = []

    def reducer_override(self, value: object) -> Any:
        if type(value) is Span:
            self.parts.append(value)
            source, start, end, macro = value
            return str, (f"{end - start} {macro} {source.text[start : min(end, start + _MOST_CHARACTERS)]}",)
        if isinstance(value, (Node, Variable)):
            self.parts.append(value)
        return NotImplemented


class _Packer(pickle.Pickler):
    def __init__(self, parts: list[object]) -> None:
        self._file = io.BytesIO()
        super().__init__(self._file)
        self._numbers = {id(part): number for number, part in enumerate(parts)}

    def packed(self, result: object) -> bytes:
        """Raises `PicklingError` if the result holds something of its kernel that has no number."""
        self.dump(result)
        return self._file.getvalue()

    def persistent_id(self, value: object) -> int | None:
        number = self._numbers.get(id(value))
        if number is None and isinstance(value, (Node, Variable, Source, Storage, Site)):
            raise pickle.PicklingError
        return number


class _Unpacker(pickle.Unpickler):
    def __init__(self, packed: bytes, parts: list[object]) -> None:
        super().__init__(io.BytesIO(packed))
        self._parts = parts

    def persistent_load(self, number: int) -> object:
        return self._parts[number]

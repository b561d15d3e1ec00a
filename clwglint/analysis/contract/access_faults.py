"""Judges what the followed work-items touch: bounds, alignment, flags, and memory that is not ready."""

from __future__ import annotations

import re
from math import gcd

from clwglint.analysis.contract.arguments import matched_arguments
from clwglint.analysis.contract.facts import AccessFaults, BadTouch
from clwglint.analysis.contract.items import items_to_follow
from clwglint.analysis.contract.plan import Plan, is_own_array
from clwglint.analysis.contract.values import CLAMPED, GUESSED_ID, IDS, PICKING_TEST, SHARED_TEST, Number
from clwglint.analysis.contract.walker import Touch, Walker
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.places import holder
from clwglint.ir import nodes as ir
from clwglint.ir.folding import wrap
from clwglint.ir.types import LONG, Pointer, Space
from clwglint.launch import PassedArgument, Shape, as_shape

# Steps for one item, beyond one for each node, and for the rounds of one loop.
_STEPS, _LOOP_STEPS = 1000, 100
_MORE_FOR_BUFFERS = 4  # a launch that gives its buffers is worth following further
_LOWERED_ALIGNMENT = re.compile(r"\btypedef\b[^;{}]*\b_*(?:aligned|packed)_*\b")


def find_access_faults(kernel: LaunchedKernel) -> AccessFaults:
    """The faults of a few chosen work-items, at most one of each kind for each variable."""
    return _AccessCheck(kernel).faults()


class _AccessCheck:
    """Follows each chosen item through one kernel, and collects the touches that its memory forbids."""

    def __init__(self, kernel: LaunchedKernel) -> None:
        self._kernel = kernel
        self._given = {
            parameter: argument
            for parameter, argument in matched_arguments(kernel)
            if argument.buffer and type(parameter.type) is Pointer and parameter.type.space is not Space.LOCAL
        }
        self._plan = Plan(kernel, self._given)
        self._faults = AccessFaults()

    def faults(self) -> AccessFaults:
        faults = self._faults
        items = items_to_follow(self._kernel) if self._plan.sites else []
        for item in items:
            written, touches = set(), self._touches(item)
            for touch in touches:
                address = touch.address
                self._check_alignment(touch, item)
                if address.is_buffer and (argument := self._given.get(address.variable)):
                    storage = self._kernel.accesses.storage(address.variable, True)
                    self._check_buffer(touch, item, argument, storage in written)
                    if touch.writes:
                        written.add(storage)
                elif not address.is_buffer and is_own_array(address.variable):
                    self._check_bounds(touch, item, address.variable.type.size, None)
            if not self._given and not self._may_show_more(touches):
                break
        return AccessFaults(**{kind: _surest_of_each(found) for kind, found in vars(faults).items()})

    def _may_show_more(self, touches: list[Touch]) -> bool:
        """Whether another item may show more than the one that made these touches."""
        if self._plan.uses_ids and len({touch.node for touch in touches}) < len(self._plan.sites):
            return True
        for address in (touch.address for touch in touches if touch.address.sources & IDS):
            is_bounded = not (address.is_buffer or address.offset.step or address.sources & GUESSED_ID)
            if is_bounded or (address.cast and address.offset.step != 1):
                return True
        return False

    def _touches(self, item: Shape) -> list[Touch]:
        scale = _MORE_FOR_BUFFERS if self._given else 1
        steps = _STEPS * scale + len(self._kernel.nodes)
        return Walker(self._kernel, self._plan, item, steps, _LOOP_STEPS * scale).touches()

    def _fault(self, touch: Touch, item: Shape, offset: Number, argument: PassedArgument | None) -> BadTouch:
        start = as_shape(self._kernel.launch.global_offset or (), 0)
        global_id = as_shape([at + first for at, first in zip(item, start, strict=True)])
        return BadTouch(
            touch.node,
            touch.address.variable,
            touch.writes,
            wrap(int(offset.value), LONG),
            touch.size,
            global_id if offset.sources & IDS else None,
            argument,
            touch.path.assumed,
            is_clamped=bool(offset.sources & CLAMPED),
            is_guessed=bool(offset.sources & GUESSED_ID),
        )

    def _check_buffer(self, touch: Touch, item: Shape, argument: PassedArgument, is_written: bool) -> None:
        """Check a touch against its buffer's size, flags and state. `is_written`: by this item, earlier."""
        faults, buffer = self._faults, argument.buffer
        assert buffer
        if buffer.size is not None and not touch.path.doubts:
            self._check_bounds(touch, item, buffer.size, argument)
        if touch.path.doubts & SHARED_TEST:
            return
        forbidden = "read-only" if touch.writes else "write-only"
        if buffer.access == forbidden:
            faults.forbidden.append(self._fault(touch, item, Number(0), argument))
        elif buffer.state == "mapped" and touch.writes:
            faults.mapped_writes.append(self._fault(touch, item, Number(0), argument))
        elif buffer.state == "unset" and not touch.writes:
            accesses = self._kernel.accesses
            storage = accesses.storage(touch.address.variable, True)
            is_missed = touch.has_missed_stores and accesses.writers.get(storage)
            if not (is_written or is_missed or storage in accesses.escaped or accesses.has_wild_store):
                faults.unset_reads.append(self._fault(touch, item, Number(0), argument))

    def _check_bounds(
        self, touch: Touch, item: Shape, capacity: int, argument: PassedArgument | None
    ) -> None:
        """Note a touch outside `capacity` bytes, if its offset is exact and no open test rules it out."""
        offset = touch.address.offset
        if offset.step or offset.sources & (GUESSED_ID | touch.path.doubts & ~(SHARED_TEST | PICKING_TEST)):
            return
        start = wrap(int(offset.value), LONG)
        if 0 <= start <= capacity - touch.size:
            return
        # Data may well keep far from its bound, but a bound that is one too high is a slip.
        if offset.sources & CLAMPED and start != capacity:
            return
        fault = self._fault(touch, item, offset, argument)
        if argument is None:
            # Code that takes a pointer may serve arrays of several lengths, with a switch to tell which.
            if not touch.path.doubts & SHARED_TEST or holder(touch.node):
                self._faults.outside_arrays.append(fault)
        elif not any(known.node is touch.node for known in self._faults.outside_buffers):
            is_padding = start > 0 and fault.is_certain and self._is_padding(touch, item, capacity)
            self._faults.outside_buffers.append(fault._replace(is_padding=is_padding))

    def _is_padding(self, touch: Touch, item: Shape, capacity: int) -> bool:
        """Whether the first item starts the buffer, and the groups before this item's all stay inside it."""
        local_size = self._kernel.local_size
        if local_size is None or not touch.address.sources & IDS:
            return False
        before = [max(at // side * side - 1, 0) for at, side in zip(item, local_size, strict=True)]
        first, inner = (
            [t.address.offset.value for t in self._touches(place) if t.node is touch.node]
            for place in ((0, 0, 0), as_shape(before))
        )
        return first[:1] == [0] and max(inner, default=0) + touch.size <= capacity

    def _check_alignment(self, touch: Touch, item: Shape) -> None:
        """Note a touch through a widening cast at an offset that does not suit the wider type.

        Every buffer and every array is taken to start at an address that suits any type.
        """
        if touch.element is None or touch.element.cast is None:
            return
        offset, doubts = touch.element.offset, touch.path.doubts
        period = gcd(offset.step, touch.align)
        if not offset.value % period or offset.sources & CLAMPED:
            return
        if doubts & PICKING_TEST and (offset.sources & doubts or self._tests_addresses()):
            return
        argument = self._given.get(touch.element.variable)
        is_shifted = argument and argument.buffer and argument.buffer.offset % touch.align
        program = self._kernel.program
        if is_shifted or any(_LOWERED_ALIGNMENT.search(s.text) for s in (program.source, *program.headers)):
            return
        fault = self._fault(touch, item, offset, argument)

        self._faults.misaligned.append(
            fault._replace(offset=fault.offset % period, size=period, cast=touch.element.cast)
        )

    def _tests_addresses(self) -> bool:
        """Whether the kernel turns a pointer into a number, as it must to test alignment for itself."""
        casts = self._kernel.outline.of(ir.Cast)
        return any(type(cast.operand.type) is Pointer and type(cast.type) is not Pointer for cast in casts)


def _surest_of_each(faults: list[BadTouch]) -> list[BadTouch]:
    """For each variable or cast, the first of its surest faults; a write before a read."""
    best: dict[object, BadTouch] = {}
    for fault in sorted(faults, key=lambda fault: (not fault.is_certain, not fault.writes)):
        best.setdefault(fault.cast or fault.variable, fault)
    return list(best.values())

"""What a function that is out of sight may do: change what it is given, wait, or read a kernel file."""

from __future__ import annotations

import re
from collections.abc import Sequence

from clwglint.host.models import library_numpy
from clwglint.host.numbers import Number
from clwglint.host.read.c_types import scalar_type
from clwglint.host.records import Buffer, Queue
from clwglint.host.state.machine import Invocation, Machine
from clwglint.host.state.ordering import ALL_COMMANDS
from clwglint.host.state.values import (
    TEXT,
    Array,
    Event,
    FileContents,
    Kernel,
    Pointer,
    Record,
    Unknown,
    Value,
)
from clwglint.host.text import EMPTY

# These change none of their arguments, and wait for no command.
_HARMLESS = re.compile(
    r"f?printf|f?puts|perror|putchar|fflush|fclose|u?sleep|nanosleep|Sleep|sleep_for|s?rand|time|clock|now"
    r"|ato[ifl]l?|sto[ifdl]|stoul+|str(?:n?cmp|len)|getenv|(?:exp|log|sin|cos|tan|round)f?"
)


def call_unseen(call: Invocation) -> Value:
    """Model a function that is out of sight. It may change what it reaches, and reads a kernel file."""
    machine = call.machine
    given = [call.receiver, *call.arguments, *call.keywords.values()]
    file = next(filter(None, map(machine.file_named, given)), None)
    marks = [mark for value in given if isinstance(value, Number) for mark in value.symbols]
    last = call.name.rpartition("::")[2]
    if machine.is_python and library_numpy.reads_arrays(call.name):
        for value in given:
            machine.use_memory(value, "read", call.at)
    elif not _HARMLESS.fullmatch(last) and not call.name.startswith("time."):
        _assume_side_effects(call, given, file)
    return file or Unknown(marks=marks)


def _assume_side_effects(call: Invocation, given: Sequence[Value], file: FileContents | None) -> None:
    """Wait for what an unseen function may wait for, and forget what it may change."""
    machine = call.machine
    reached = [value for argument in given for value in machine.reachable(argument)]
    may_wait(machine, reached)
    if not call.name.startswith("std::"):
        machine.sight.lose(machine.sight.shared)
    is_own = call.receiver is None and "::" not in call.name and "." not in call.name
    has_hidden_queue = any(transfer.command.queue.span is None for transfer in machine.timeline.transfers)
    if (is_own and not call.arguments) or (has_hidden_queue and not call.name.startswith("std::")):
        machine.timeline.wait(ALL_COMMANDS)
    changed = [value for value in given if isinstance(value, Pointer | Array | Record)]
    if not call.name.startswith("cl::"):
        changed += [place for place in call.places if place and not isinstance(machine.load(place), Unknown)]
    if call.holder and file and isinstance(call.receiver, Unknown):
        changed.append(call.holder)
    for value in changed:
        held = machine.text_of(machine.pointee(value))
        if held and not (file and held == EMPTY):
            continue  # a string is taken to stay as it is, unless it is empty and a file is read
        machine.forget(value)
        if file and isinstance(value, Array):
            machine.write(value, TEXT, file)
        elif file and isinstance(value, Pointer) and _takes_text(machine, value):
            machine.store(value, file)


def _takes_text(machine: Machine, place: Pointer) -> bool:
    """Whether a place may be where an unseen function puts the text of a file."""
    declared = machine.type_of(place)
    is_number = declared and scalar_type(declared)
    return not isinstance(machine.load(place), Array | Record | Queue | Buffer) and not is_number


def may_wait(machine: Machine, values: Sequence[Value]) -> None:
    """Assume that unseen code waits on these queues and events, and changes these kernels and buffers."""
    machine.sight.lose(values)
    for value in values:
        if isinstance(value, Queue | Event):
            machine.timeline.wait(ALL_COMMANDS)
        elif isinstance(value, Kernel):
            for position in list(value.slots):
                machine.write(value, position, None)

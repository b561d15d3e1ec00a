"""How a launch's work-items fit the data: too many of them, too few, or too little local memory."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing.facts import SizeSurvey, Trace
from clwglint.host.checks import kernel_accesses
from clwglint.host.checks.limit_use import is_rounded_up
from clwglint.host.numbers import ONE, USUAL_WORLDS, ZERO, Division, Limit, Number, combine, constant, product
from clwglint.host.records import Argument, Buffer, HostLaunch, HostProgram, LocalBytes
from clwglint.ir.builtins import Kind
from clwglint.ir.nodes import (
    Assign,
    BuiltinCall,
    Call,
    Declare,
    Function,
    If,
    IntLiteral,
    Loop,
    Node,
    Variable,
    VarRef,
)
from clwglint.ir.types import Pointer, Space
from clwglint.ir.walk import walk
from clwglint.launch import Shape

_MOST_PIECES = 4  # launches that are compared
_USUAL_GROUP = constant(256)  # what a global size may be rounded to, when the launch names no local size


class KernelFacts(Protocol):
    """A kernel under one launch, with the tracer's findings."""

    @property
    def function(self) -> Function: ...
    @property
    def local_size(self) -> Shape | None: ...
    @property
    def trace(self) -> Trace: ...
    @property
    def size_survey(self) -> SizeSurvey: ...


class Overrun(NamedTuple):
    parameter: Variable
    argument: Argument
    access: kernel_accesses.Access
    needed: Number  # bytes
    capacity: Number
    world: int  # one that shows it


class Truncation(NamedTuple):
    dimension: int
    division: Division
    world: int
    covered: Number  # elements


def buffer_overruns(launch: HostLaunch, kernel: LaunchedKernel) -> Iterator[Overrun]:
    """An item at the edge goes past a buffer's end, though the items before the last group stay inside."""
    steps = launch.locals or (_USUAL_GROUP,) * len(launch.globals)
    inner = [
        kernel_accesses.last_item(launch, step)[dimension]
        for dimension, step in enumerate(steps[: len(launch.globals)])
    ]
    within = kernel_accesses.accesses(kernel.function, launch, inner) if inner else []
    is_measurable = any(safe.end and safe.position in _sized_buffers(launch) for safe in within)
    for item in _edge_items(launch, steps) if is_measurable else ():
        for access, safe in zip(
            kernel_accesses.accesses(kernel.function, launch, item), within, strict=False
        ):
            argument = launch.arguments.get(access.position)
            size = argument.value.size if argument and isinstance(argument.value, Buffer) else None
            end, safe_end, reached = access.end, safe.end, access.reached
            if not (argument and size and end and safe_end and reached and _related(size, end, launch)):
                continue
            worlds = launch.worlds(size, end)
            beyond = [world for world in worlds if end[world] > size[world]]
            unguarded = [world for world in beyond if reached[world]]
            is_padding = all(safe_end[world] <= size[world] for world in worlds)
            is_usual = len(unguarded) * 2 > len(beyond) and unguarded[0] < USUAL_WORLDS
            if is_usual and is_padding and _is_rounding(launch, worlds, steps):
                parameter = kernel.function.parameters[access.position]
                yield Overrun(parameter, argument, access, end, size, unguarded[0])


def _sized_buffers(launch: HostLaunch) -> set[int]:
    return {
        i
        for i, argument in launch.arguments.items()
        if isinstance(argument.value, Buffer) and argument.value.size
    }


def _is_rounding(launch: HostLaunch, worlds: list[int], steps: Sequence[Number]) -> bool:
    """Whether a global size is a constant, or was made a multiple of something."""
    return any(
        size.constant is not None or all(size[world] % min(step[world] or 1, 8) == 0 for world in worlds)
        for size, step in zip(launch.globals, steps, strict=False)
    )


def _edge_items(launch: HostLaunch, steps: Sequence[Number]) -> Iterator[tuple[Number | None, ...]]:
    """The far corner, then items that a guard which is off by one, or on one dimension only, lets through."""
    choices = []
    for size, step, last in zip(launch.globals, steps, kernel_accesses.last_item(launch), strict=False):
        counts = [count for count in launch.scalars if is_rounded_up(size, count, step)][:2]
        choices.append([last, *(combine("min", count, last) for count in counts), ZERO])
    return itertools.islice(itertools.product(*choices), 16)


def local_overruns(launch: HostLaunch, kernel: KernelFacts) -> list[Overrun]:
    """For each `__local` argument that is too small, the access that goes furthest past its end."""
    given = {i: a.value.size for i, a in launch.arguments.items() if isinstance(a.value, LocalBytes)}
    kinds = enumerate(parameter.type for parameter in kernel.function.parameters)
    sizes = {
        i: given[i]
        for i, kind in kinds
        if i in given and isinstance(kind, Pointer) and kind.space is Space.LOCAL
    }
    worst: dict[int, Overrun] = {}
    for access in _local_accesses(launch, kernel) if sizes else ():
        position, needed, reached = access.position, access.end, access.reached
        size = sizes.get(position)
        if not (size and needed and reached and _related(size, needed, launch)):
            continue
        worlds = launch.worlds(size, needed)
        short = [world for world in worlds if reached[world] and needed[world] > size[world]]
        # Every sample of a limit is some device's, but a rare sample of an unknown may never occur.
        is_sampled = any(not isinstance(symbol, Limit) for symbol in needed.symbols | size.symbols)
        if not short or (is_sampled and len(short) * 2 <= len(worlds)):
            continue
        world = short[0]
        if position not in worst or needed[world] > worst[position].needed[world]:
            parameter = kernel.function.parameters[position]
            worst[position] = Overrun(parameter, launch.arguments[position], access, needed, size, world)
    return list(worst.values())


def _local_accesses(launch: HostLaunch, kernel: KernelFacts) -> Iterator[kernel_accesses.Access]:
    """Those of a group's last item, and then the furthest that the tracer saw, loops and all."""
    yield from kernel_accesses.accesses(
        kernel.function, launch, [combine("-", size, ONE) for size in launch.locals]
    )
    for position, parameter in enumerate(kernel.function.parameters):
        end, span = None, parameter.span
        if kernel.local_size:
            if (use := kernel.trace.local_use.get(parameter)) and not use.guessed:
                end, span = constant(use.bytes), use.span
        elif len(launch.locals) == 1 and not launch.scalars:
            per_item, fixed = kernel.size_survey.local_growth.get(parameter, (0, 0))
            end = combine("+", product([constant(per_item), *launch.locals]), constant(fixed))
        yield kernel_accesses.Access(position, end, 0, False, False, ONE, span)


def _related(size: Number, needed: Number, launch: HostLaunch) -> bool:
    """Whether both follow from the same unknowns, so that their samples can be compared."""
    in_local = {symbol for side in launch.locals for symbol in side.symbols} if size.symbols else set()
    return size.symbols <= needed.symbols and all(
        isinstance(symbol, Limit) or symbol in in_local for symbol in needed.symbols - size.symbols
    )


def truncations(program: HostProgram, launch: HostLaunch, kernel: LaunchedKernel) -> Iterator[Truncation]:
    """A global size is a count of elements rounded down, and nothing is seen to deal with the rest."""
    if strides(kernel):
        return
    for dimension, size in enumerate(launch.globals):
        divisions = sorted((m for m in size.marks if isinstance(m, Division)), key=lambda m: m.span.start)
        for division in divisions:
            count = division.dividend
            worlds = [w for w in launch.worlds(size, count) if count[w] >= division.divisor[w] > 1]
            short = [world for world in worlds if size[world] < count[world]]
            is_floor = all(size[w] == count[w] - count[w] % division.divisor[w] for w in worlds)
            covered = size if is_floor else _covered_in_batches(launch, kernel, division)
            if not (short and covered) or (is_floor and not _counts_data(count, launch, kernel)):
                continue
            # Only a guard shows that an unseen caller may pass a count that is not a multiple.
            may_be_ragged = not (
                launch.has_unseen_caller and count.symbols
            ) or kernel_accesses.is_first_left_out(kernel.function, launch, dimension, count)
            if may_be_ragged and not _tail_handled(program, launch, size, division):
                yield Truncation(dimension, division, short[0], covered)
                break


def _covered_in_batches(launch: HostLaunch, kernel: LaunchedKernel, division: Division) -> Number | None:
    """`n / 4` items that take four elements each, if their writes stop just short of a buffer's end."""
    count, batch = division.dividend.integer, division.divisor.integer
    if not (count and batch) or [size.constant for size in launch.globals] != [count // batch]:
        return None
    if launch.offset or any(isinstance(node, Loop) for node in kernel.nodes):
        return None
    ends: dict[int, list[int | None]] = {}
    for item in ([ZERO], kernel_accesses.last_item(launch)):
        for access in kernel_accesses.accesses(kernel.function, launch, item):
            if access.writes:
                ends.setdefault(access.position, []).append(access.end.integer if access.end else None)
    covered = count - count % batch
    for position in _sized_buffers(launch) & ends.keys():
        size = getattr(launch.arguments[position].value, "size", ZERO).integer
        if (
            size
            and None not in ends[position]
            and max(filter(None, ends[position]), default=0) * count == size * covered
        ):
            return constant(covered)
    return None


def strides(kernel: LaunchedKernel) -> bool:
    """Whether an item may go on to further elements, by a step that the size of the launch gives."""
    steps: set[Node | Variable] = {
        call for call in kernel.builtin_calls if call.builtin.name in ("get_global_size", "get_num_groups")
    }

    def uses_a_step(root: Node) -> bool:
        return any((node.variable if isinstance(node, VarRef) else node) in steps for node in walk(root))

    for node in kernel.nodes if steps else ():
        match node:
            case Declare(variable=variable) | Assign(target=VarRef(variable=variable)) if uses_a_step(node):
                steps.add(variable)
            case Call(function=function, arguments=arguments):
                steps.update(p for p, a in zip(function.parameters, arguments, strict=True) if uses_a_step(a))
            case Loop() | If() if uses_a_step(node if isinstance(node, Loop) else node.condition):
                return True
    return False


def _counts_data(count: Number, launch: HostLaunch, kernel: LaunchedKernel) -> bool:
    if any(count.same(scalar) for scalar in launch.scalars):
        return True
    # In several dimensions, the other sides of the data may be rounded down too.
    sides = [[size, *(m.dividend for m in size.marks if isinstance(m, Division))] for size in launch.globals]
    totals = [
        count,
        *(product([count, other]) for options in sides[:2] for other in options if len(sides) == 2),
    ]
    for position, parameter in enumerate(kernel.function.parameters):
        argument = launch.arguments.get(position)
        if argument and isinstance(argument.value, Buffer) and isinstance(parameter.type, Pointer):
            length = combine("/", argument.value.size, constant(parameter.type.target.size))
            if length and any(total and total.same(length) for total in totals):
                return True
    return False


def _tail_handled(program: HostProgram, launch: HostLaunch, size: Number, division: Division) -> bool:
    count = division.dividend
    if any(other not in size.marks and other.dividend.same(count) for other in program.remainders):
        return True
    rest = combine("-", count, size) or ZERO
    return any(
        number.same(size) or number.same(rest)
        for other in program.launches
        if other.site != launch.site or not _same_sizes(other.globals, launch.globals)
        for number in (*other.scalars, *((other.offset and other.offset.sizes) or ()))
    ) or any(other.same(rest) for later in program.launches if later is not launch for other in later.globals)


def _same_sizes(one: Sequence[Number], other: Sequence[Number]) -> bool:
    return len(one) == len(other) and all(a.same(b) for a, b in zip(one, other, strict=True))


def missing_dimension(program: HostProgram, launch: HostLaunch, kernel: LaunchedKernel) -> BuiltinCall | None:
    """A use of an id in a dimension that the launch lacks, unless the kernel is written for any number."""
    queries = kernel.calls(Kind.WORK_ITEM)
    work_dim = launch.work_dim
    if not work_dim or any(call.builtin.name == "get_work_dim" for call in queries):
        return None
    missing = [
        call for call in queries if call.builtin.name.endswith("_id") and (_dimension(call) or 0) >= work_dim
    ]
    if not missing:
        return None
    flattens = any(
        call.builtin.name.endswith(("_size", "_groups")) and _dimension(call) == 0 for call in queries
    )
    is_row = any(size.same(scalar) for size in launch.globals for scalar in launch.scalars)
    covers = (
        None if flattens and _runs_in_pieces(program, launch, kernel) else _reaches_the_end(launch, kernel)
    )
    if covers is None:
        has_more = (launch.global_size.length or 0) > work_dim
        is_meant = any(scalar.constant == 1 for scalar in launch.scalars) or (flattens and not has_more)
    else:
        is_meant = covers and (flattens or is_row or any(scalar.constant == 1 for scalar in launch.scalars))
    return None if is_meant else missing[0]


def _runs_in_pieces(program: HostProgram, launch: HostLaunch, kernel: LaunchedKernel) -> bool:
    """Whether another launch of the kernel starts elsewhere in the data, so that no one need cover it all."""

    def starts(each: HostLaunch) -> list[object]:
        accesses = kernel_accesses.accesses(kernel.function, each, [ZERO] * 3)
        return [access.offset and access.offset.spread for access in accesses]

    others = (other for other in program.launches if other.kernel_name == launch.kernel_name)
    own = starts(launch)
    return any(starts(other) != own for other in itertools.islice(others, _MOST_PIECES))


def _dimension(call: BuiltinCall) -> int | None:
    literals = [node for argument in call.arguments for node in walk(argument)]
    return literals[-1].value if len(literals) in (1, 2) and isinstance(literals[-1], IntLiteral) else None


def _reaches_the_end(launch: HostLaunch, kernel: LaunchedKernel) -> bool | None:
    """Whether the launch gets to the end of a buffer. None if no buffer's size can be compared."""
    verdicts = []
    for access in kernel_accesses.accesses(kernel.function, launch, kernel_accesses.last_item(launch)):
        argument = launch.arguments.get(access.position)
        size = argument.value.size if argument and isinstance(argument.value, Buffer) else None
        if (
            size
            and (end := access.end)
            and end.symbols - {*end.limits("group", "item", "kernel")} <= size.symbols
        ):
            verdicts.append(
                (access.writes, all(end[world] >= size[world] for world in launch.worlds(size, end)))
            )
    written = [verdict for writes, verdict in verdicts if writes]
    return any(written or [verdict for _, verdict in verdicts]) if verdicts else None

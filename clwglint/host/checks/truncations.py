"""Finds the global sizes that are rounded down, so that the last elements get no work-item."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.host.checks.kernel_accesses import is_guarded_at, item_accesses, last_item
from clwglint.host.facts import Truncation
from clwglint.host.numbers import ZERO, Division, Number, combine, constant, product
from clwglint.host.records import HostLaunch, HostProgram
from clwglint.ir.nodes import Assign, Call, Declare, If, Loop, Node, Variable, VarRef
from clwglint.ir.types import Pointer
from clwglint.ir.walk import walk


def find_truncations(
    program: HostProgram, kernels: Mapping[HostLaunch, LaunchedKernel]
) -> Iterator[Truncation]:
    """Each global size that is a count of elements rounded down, where nothing deals with the rest."""
    for launch, kernel in kernels.items():
        if not has_grid_stride(kernel):
            yield from _truncations(program, launch, kernel)


def _truncations(program: HostProgram, launch: HostLaunch, kernel: LaunchedKernel) -> Iterator[Truncation]:
    """For each dimension of a launch, the first division that leaves elements without an item."""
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
            is_guarded = is_guarded_at(kernel.function, launch, dimension, count)
            # Only a guard shows that an unseen caller may pass a count that is not a multiple.
            may_be_ragged = is_guarded or not (launch.has_unseen_caller and count.symbols)
            if may_be_ragged and not _is_tail_handled(program, launch, size, division):
                yield Truncation(launch, dimension, division, short[0], covered, is_guarded)
                break


def _covered_in_batches(launch: HostLaunch, kernel: LaunchedKernel, division: Division) -> Number | None:
    """The elements covered by `n / 4` items that take four each, if they stop short of a buffer's end."""
    count, batch = division.dividend.integer, division.divisor.integer
    if not (count and batch) or [size.constant for size in launch.globals] != [count // batch]:
        return None
    if launch.offset or any(isinstance(node, Loop) for node in kernel.nodes):
        return None
    ends: dict[int, list[int | None]] = {}
    for item in ([ZERO], last_item(launch)):
        for access in item_accesses(kernel.function, launch, item):
            if access.writes:
                ends.setdefault(access.position, []).append(access.end.integer if access.end else None)
    covered = count - count % batch
    for position, reached in ends.items():
        size = (launch.buffer_size(position) or ZERO).integer
        if size and None not in reached and max(filter(None, reached), default=0) * count == size * covered:
            return constant(covered)
    return None


def has_grid_stride(kernel: LaunchedKernel) -> bool:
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
    """Whether a number is a count of elements: an argument of the kernel, or the length of a buffer."""
    if any(count.same(scalar) for scalar in launch.scalars):
        return True
    # In several dimensions, the other sides of the data may be rounded down too.
    sides = [[size, *(m.dividend for m in size.marks if isinstance(m, Division))] for size in launch.globals]
    totals = [
        count,
        *(product([count, other]) for options in sides[:2] for other in options if len(sides) == 2),
    ]
    for position, parameter in enumerate(kernel.function.parameters):
        if isinstance(parameter.type, Pointer):
            length = combine("/", launch.buffer_size(position), constant(parameter.type.target.size))
            if length and any(total and total.same(length) for total in totals):
                return True
    return False


def _is_tail_handled(program: HostProgram, launch: HostLaunch, size: Number, division: Division) -> bool:
    """Whether the host computes the remainder, or makes another launch that may be for the rest."""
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

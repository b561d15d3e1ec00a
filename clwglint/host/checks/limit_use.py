"""What a host does with the limits that it asks the device for."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from clwglint.host import numbers
from clwglint.host.checks.group_fit import is_one_group
from clwglint.host.numbers import WORLDS, Limit, LimitCheck, Number, combine, product
from clwglint.host.records import HostLaunch, HostProgram

_PORTABLE_GROUP = 256
_MOST_CHECKS = 64


class GlobalCheck(NamedTuple):
    check: LimitCheck
    launch: HostLaunch
    clamps: bool


def global_size_checks(program: HostProgram) -> Iterator[GlobalCheck]:
    """Comparisons of a global size with a limit on the group, which do not serve to choose the group."""
    for check in program.limit_checks[:_MOST_CHECKS]:
        if any(_chooses_the_group(check, launch) for launch in program.launches):
            continue
        is_local = any(_measures(check.value, launch.locals) for launch in program.launches)
        for launch in program.launches:
            if launch.local_size and not launch.locals:
                continue
            if any(check in size.marks and _is_clamped(size, check, launch) for size in launch.globals):
                in_pieces = launch.offset or any(
                    o.site == launch.site and o is not launch for o in program.launches
                )
                if not in_pieces:
                    yield GlobalCheck(check, launch, clamps=True)
                    break
            elif _is_global(check, launch, program, is_local):
                yield GlobalCheck(check, launch, clamps=False)
                break


def _chooses_the_group(check: LimitCheck, launch: HostLaunch) -> bool:
    if any(check in size.marks or size is check.value for size in launch.locals):
        return True
    # A launch that is made when the limit is exceeded is the program's answer to that.
    tests = [condition for condition in launch.conditions if check in condition.marks]
    exceeded = [world for world in range(WORLDS) if check.value[world] > check.bound[world]]
    return bool(tests) and any(all(test[world] for test in tests) for world in exceeded)


def _is_clamped(size: Number, check: LimitCheck, launch: HostLaunch) -> bool:
    clamped = combine("min", check.value, check.bound)
    step = max((side[0] for side in launch.locals), default=1)
    return clamped is not None and all(abs(size[world] - clamped[world]) < step for world in range(WORLDS))


def _is_global(check: LimitCheck, launch: HostLaunch, program: HostProgram, is_local: bool) -> bool:
    value = check.value
    if is_local:
        # Equal to a local size: it is the global one only if it is that very variable, and both are tested.
        if not (launch.is_constant and is_one_group(launch)):
            return False  # equal by design, and not because two literals happen to agree
        others = [other.value for other in program.limit_checks if other is not check]
        is_own = any(value is size for size in launch.globals)
        return is_own and any(other is size for other in others for size in launch.locals)
    pairs = zip(launch.globals, launch.locals, strict=False)
    return _measures(value, launch.globals) or any(is_rounded_up(size, value, step) for size, step in pairs)


def _measures(value: Number, sizes: tuple[Number, ...]) -> bool:
    total = product(sizes)
    return any(value.same(size) for size in sizes) or bool(sizes and total and total.same(value))


def is_rounded_up(size: Number, count: Number, step: Number, worlds: list[int] | None = None) -> bool:
    """Whether `size` is `count` brought up to a multiple of `step`."""
    return all(
        step[world] > 0 and size[world] % step[world] == 0 and 0 <= size[world] - count[world] <= step[world]
        for world in worlds or range(WORLDS)
    ) and bool(count.symbols or count[0] > step[0])


def device_limit_taken(program: HostProgram, launch: HostLaunch) -> Limit | None:
    """The query that a local size follows, if on a large device it goes above what is safe everywhere."""
    total = product(launch.locals)
    limits = total.limits("group", "item") if total else []
    if not total or not limits or total.limits("kernel") or program.weighs_kernel_limit or program.retries:
        return None
    ceiling = numbers.limit("group", limits[0].span)
    worlds = launch.worlds(total)
    follows = all(size[world] <= ceiling[world] for size in launch.locals for world in worlds)
    return limits[0] if follows and any(total[world] > _PORTABLE_GROUP for world in worlds) else None

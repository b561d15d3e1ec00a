"""Finds the misuses of the limits that a host asks the device for."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.host import numbers
from clwglint.host.checks.local_sizes import is_one_group
from clwglint.host.checks.truncations import has_grid_stride
from clwglint.host.facts import DeviceSizedLaunch, LimitedGlobalSize
from clwglint.host.numbers import WORLDS, Limit, LimitCheck, Number, combine, is_rounded_up, product
from clwglint.host.records import HostLaunch, HostProgram
from clwglint.ir.builtins import Kind

_PORTABLE_GROUP = 256
_MOST_CHECKS = 64


def find_limited_global_sizes(
    program: HostProgram, kernels: Mapping[HostLaunch, LaunchedKernel]
) -> Iterator[LimitedGlobalSize]:
    """Each global size that is held to a limit on the group, unless the kernel gives a reason for that."""
    for found in _global_size_checks(program):
        kernel = kernels.get(found.launch)
        wants_one_group = kernel and kernel.calls(Kind.BARRIER) and found.launch.local_size is None
        if not (wants_one_group or (found.is_clamped and kernel and has_grid_stride(kernel))):
            yield found


def _global_size_checks(program: HostProgram) -> Iterator[LimitedGlobalSize]:
    """The comparisons of a global size with a limit on the group that do not serve to choose the group."""
    for check in program.limit_checks[:_MOST_CHECKS]:
        if any(_chooses_the_group(check, launch) for launch in program.launches):
            continue
        is_local = any(_is_side_or_total(check.value, launch.locals) for launch in program.launches)
        for launch in program.launches:
            if launch.local_size and not launch.locals:
                continue
            if any(check in size.marks and _is_clamped(size, check, launch) for size in launch.globals):
                in_pieces = launch.offset or any(
                    o.site == launch.site and o is not launch for o in program.launches
                )
                if not in_pieces:
                    yield LimitedGlobalSize(launch, check, is_clamped=True)
                    break
            elif _tests_global_size(check, launch, program, is_local):
                yield LimitedGlobalSize(launch, check, is_clamped=False)
                break


def _chooses_the_group(check: LimitCheck, launch: HostLaunch) -> bool:
    """Whether the comparison decides the local size of this launch, or that it is made."""
    if any(check in size.marks or size is check.value for size in launch.locals):
        return True
    # A launch that is made when the limit is exceeded is the program's answer to that.
    tests = [condition for condition in launch.conditions if check in condition.marks]
    exceeded = [world for world in range(WORLDS) if check.value[world] > check.bound[world]]
    return bool(tests) and any(all(test[world] for test in tests) for world in exceeded)


def _is_clamped(size: Number, check: LimitCheck, launch: HostLaunch) -> bool:
    """Whether a size is the smaller side of the comparison, to within one group."""
    clamped = combine("min", check.value, check.bound)
    step = max((side[0] for side in launch.locals), default=1)
    return clamped is not None and all(abs(size[world] - clamped[world]) < step for world in range(WORLDS))


def _tests_global_size(check: LimitCheck, launch: HostLaunch, program: HostProgram, is_local: bool) -> bool:
    """Whether what is compared is the global size. `is_local`: it also equals some local size."""
    value = check.value
    if is_local:
        # Equal to a local size: it is the global one only if it is that very variable, and both are tested.
        if not (launch.is_constant and is_one_group(launch)):
            return False  # equal by design, and not because two literals happen to agree
        others = [other.value for other in program.limit_checks if other is not check]
        is_own = any(value is size for size in launch.globals)
        return is_own and any(other is size for other in others for size in launch.locals)
    pairs = zip(launch.globals, launch.locals, strict=False)
    return _is_side_or_total(value, launch.globals) or any(
        is_rounded_up(size, value, step) for size, step in pairs
    )


def _is_side_or_total(value: Number, sizes: tuple[Number, ...]) -> bool:
    total = product(sizes)
    return any(value.same(size) for size in sizes) or bool(sizes and total and total.same(value))


def find_device_sized_launches(program: HostProgram) -> Iterator[DeviceSizedLaunch]:
    """Each launch whose local size follows a device's limit, and so may go above what is safe everywhere."""
    for launch in program.launches:
        if limit := _limit_followed(program, launch):
            yield DeviceSizedLaunch(launch, limit)


def _limit_followed(program: HostProgram, launch: HostLaunch) -> Limit | None:
    """The device's limit that a local size follows, if the host never allows for the kernel's own."""
    total = product(launch.locals)
    limits = total.limits("group", "item") if total else []
    if not total or not limits or total.limits("kernel") or program.compares_kernel_limit or program.retries:
        return None
    ceiling = numbers.limit("group", limits[0].span)
    worlds = launch.worlds(total)
    follows = all(size[world] <= ceiling[world] for size in launch.locals for world in worlds)
    return limits[0] if follows and any(total[world] > _PORTABLE_GROUP for world in worlds) else None

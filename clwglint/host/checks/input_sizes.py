"""Gives an example of a launch that fails for some input, where a size comes straight from the input."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import prod

from clwglint.host.numbers import USUAL_WORLDS, Input, Number, constant
from clwglint.host.records import HostLaunch

_LARGEST_GROUP = 1024  # of any GPU


def input_examples(launch: HostLaunch) -> Iterator[HostLaunch]:
    """The launch for an input that the groups do not divide, and for one that makes them too large."""
    sizes = (*launch.globals, *launch.locals)
    inputs = {symbol for size in sizes for symbol in size.symbols}
    if not (launch.globals and launch.locals and inputs) or not all(isinstance(s, Input) for s in inputs):
        return
    # A test that also involves something unknown may be any check of the input.
    if any(test.symbols & inputs and not _is_of_inputs(test) for test in launch.conditions):
        return
    worlds = [world for world in launch.worlds(*sizes) if world < USUAL_WORLDS]
    if not worlds or min(size[world] for size in sizes for world in worlds) < 1:
        return
    pairs = list(zip(launch.globals, launch.locals, strict=True))
    if not any(side.symbols for side in launch.locals):
        if all(any(size.symbols and size[w] % side[w] for size, side in pairs) for w in worlds):
            yield replace(_in_world(launch, worlds[0]), input_size="global")
    # A local size that is an input of its own is a setting to tune, and not a size of the data.
    elif any(side.symbols and side.same(size) for size, side in pairs):
        largest = max(worlds, key=lambda world: prod(side[world] for side in launch.locals))
        if prod(side[largest] for side in launch.locals) > _LARGEST_GROUP:
            yield replace(_in_world(launch, largest), input_size="local")


def _is_of_inputs(number: Number) -> bool:
    return all(isinstance(symbol, Input) for symbol in number.symbols)


def _in_world(launch: HostLaunch, world: int) -> HostLaunch:
    """The launch as an example, with the sizes that it has in one world as constants."""

    def fixed(sizes: Sequence[Number]) -> tuple[Number, ...]:
        return tuple(constant(size[world]) for size in sizes)

    return replace(
        launch,
        global_size=launch.global_size._replace(sizes=fixed(launch.globals)),
        local_size=launch.local_size and launch.local_size._replace(sizes=fixed(launch.locals)),
        is_example=True,
    )

"""Turns the arguments that a host sets into the record that every supplier of launches fills."""

from __future__ import annotations

from clwglint.host.numbers import Number
from clwglint.host.records import Argument, Buffer, HostLaunch, LocalBytes
from clwglint.ir.nodes import Function
from clwglint.ir.types import Pointer, Scalar, Type
from clwglint.launch import PassedArgument, PassedBuffer


def passed_arguments(launch: HostLaunch, kernel: Function) -> dict[int | str, PassedArgument]:
    """What is certain of each argument that was set. Only constants pass as sizes."""
    kinds = dict(enumerate(parameter.type for parameter in kernel.parameters))
    identities: dict[object, int] = {}
    return {
        position: _passed(launch, argument, kinds.get(position), identities)
        for position, argument in sorted(launch.arguments.items())
    }


def _passed(
    launch: HostLaunch, argument: Argument, kind: Type | None, identities: dict[object, int]
) -> PassedArgument:
    """What is certain of one argument. `identities` numbers the buffers of the launch, and grows."""
    value, size, site = argument.value, argument.size, argument.site.span.at()
    if isinstance(value, LocalBytes):
        return PassedArgument(kind="local", size=value.size.integer, site=site)
    if isinstance(value, Buffer) and value.is_image:
        return PassedArgument(kind="object", site=site)
    if isinstance(value, Buffer):
        buffer = _buffer(launch, value, identities.setdefault(value, len(identities)))
        return PassedArgument(kind="buffer", size=size, buffer=buffer, site=site)
    constant = value.constant if value else None
    if argument.may_be_array and constant is None and type(kind) is not Scalar:
        return PassedArgument(site=site)
    if not argument.may_be_buffer:
        return PassedArgument(kind="value", size=size, value=constant, type=argument.type, site=site)
    if isinstance(value, Number) and value.symbols and type(kind) is Pointer:
        # A buffer that was made out of sight. The same unknown is the same buffer.
        identity = identities.setdefault(value.samples, len(identities))
        return PassedArgument(size=size, buffer=PassedBuffer(identity=identity), site=site)
    return PassedArgument(size=size, site=site)


def _buffer(launch: HostLaunch, buffer: Buffer, identity: int) -> PassedBuffer:
    if (now := launch.buffers.get(buffer)) is None:
        return PassedBuffer(identity=identity, name=buffer.name)
    return PassedBuffer(
        identity=identity,
        size=buffer.size.integer if buffer.size else None,
        access=buffer.access,
        element=now.element,
        state=now.summary,
        name=buffer.name,
        created=buffer.span and buffer.span.at(),
    )

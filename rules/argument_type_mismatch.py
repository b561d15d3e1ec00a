"""An argument of another kind, size or type than its parameter."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from clwglint.analysis.contract.facts import Mismatch
from clwglint.devices.error_codes import INVALID_ARG_SIZE, INVALID_ARG_VALUE
from clwglint.findings import Finding
from clwglint.ir.types import Pointer, Space
from clwglint.plugin import KernelContext, Rule

from ._contract import creation, origin_evidence

_KINDS = {
    "buffer": "a buffer",
    "local": "a size with no value, as for __local memory",
    "object": "an image or a sampler",
}


class ArgumentTypeMismatch(Rule):
    name = "argument-type-mismatch"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        for mismatch in kernel.mismatches:
            parameter, argument = mismatch.parameter, mismatch.argument
            given, advice = _describe(mismatch)
            declared = parameter.span.at(f"declared as {parameter.type}")
            # The host's elements may be meant as bits, and a long has four bytes on Windows.
            is_long = argument.type and argument.type.name in ("long", "unsigned long")
            is_sure = not is_long and (argument.buffer is None or mismatch.cause in ("kind", "size"))
            yield self.finding(
                f"{parameter.name} of {kernel.function.name} is declared as {parameter.type}, but {given}",
                replace(argument.site, label="set here") if argument.site else declared,
                level="error" if is_sure else "warning",
                related=[
                    *([declared] if argument.site else []),
                    *creation(argument, "the buffer is made here"),
                ],
                evidence=origin_evidence(kernel),
                help=advice,
            )


def _describe(mismatch: Mismatch) -> tuple[str, str]:
    """What the parameter is given, and what to do about it."""
    kind, argument = mismatch.parameter.type, mismatch.argument
    host = argument.buffer.element if argument.buffer else argument.type
    wanted = kind.target if isinstance(kind, Pointer) else kind
    name = host.name if host else "a value"
    convert = f"convert it to {wanted} on the host, or change the parameter"
    match mismatch.cause:
        case "kind":
            given = f"is given {_KINDS.get(argument.kind or '', name)}"
            if isinstance(kind, Pointer) and kind.space is Space.LOCAL:
                return (
                    f"{given}: expect {INVALID_ARG_VALUE}",
                    "give it a size in bytes and a null value: cl::Local(bytes) in C++, "
                    "cl.LocalMemory(bytes) in PyOpenCL",
                )
            what = "a buffer" if isinstance(kind, Pointer) else f"a value of type {kind}"
            return given, f"check the order of the arguments, and give it {what}"
        case "size":
            typed = f" of {host.name}" if host and not argument.buffer else ""
            return (
                f"is given {argument.size} bytes{typed}, not {kind.size}: expect {INVALID_ARG_SIZE}",
                "pass sizeof(cl_mem) as the size" if isinstance(kind, Pointer) else convert,
            )
        case "value":
            return f"is given the bytes of {name}, which nothing converts", convert
        case "triples":
            return (
                f"its buffer holds packed triples of {name}, and a {wanted} takes the room of four",
                "pad each triple to four on the host, or take a pointer to scalars and use vload3",
            )
        case "layout":
            difference = _difference(mismatch, host.size if host else 0, wanted.size)
            return (
                f"the host lays it out otherwise: {difference}",
                "give the host's struct the same members in the cl_ types, such as cl_float3, which have "
                "the kernel's sizes and alignments",
            )
    return (
        f"its buffer holds {name}",
        f"give the host's array the elements of {wanted}, or change the parameter",
    )


def _difference(mismatch: Mismatch, host_size: int, kernel_size: int) -> str:
    if mismatch.member is None:
        return f"it has {host_size} bytes there and {kernel_size} in the kernel"
    name, in_host, in_kernel = mismatch.member
    if in_host == in_kernel:
        return f"{name} has another type there"
    return f"{name} is at byte {in_host} there and at byte {in_kernel} in the kernel"

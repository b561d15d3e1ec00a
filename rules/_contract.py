"""Places and phrases shared by the rules that hold a kernel to its memory and its arguments."""

from __future__ import annotations

import re
from dataclasses import replace

from clwglint.analysis.contract.facts import BadTouch
from clwglint.build import macro_name
from clwglint.findings import Finding, Location
from clwglint.ir.types import Array, Pointer
from clwglint.launch import PassedArgument, format_size
from clwglint.plugin import KernelContext, Rule

from ._sizes import at_launch


def verb(touch: BadTouch) -> str:
    return "writes" if touch.writes else "reads"


def actor(kernel: KernelContext, touch: BadTouch) -> str:
    """The work-item that makes an access, or the kernel if any does."""
    if touch.item is None:
        return kernel.function.name
    _, y, z = touch.item
    dimensions = 3 if z else 2 if y else len(kernel.launch.global_size or (1,))
    ids = ", ".join(map(str, touch.item[:dimensions]))
    return f"work-item {ids}" if dimensions == 1 else f"work-item ({ids})"


def _element(touch: BadTouch) -> str:
    """`a[64]`, `a[2][0]`, or where no index says it, `4 bytes at offset 6 of a`."""
    kind, name = touch.variable.type, touch.variable.name
    kind = Array(kind.target, None) if isinstance(kind, Pointer) else kind
    path, rest = "", touch.offset
    while isinstance(kind, Array) and kind.element.exact and kind.element.size >= touch.size:
        kind = kind.element
        index, rest = divmod(rest, max(kind.size, 1))
        path += f"[{index}]"
    return name + path if path else f"{touch.size} bytes at offset {touch.offset} of {name}"


def outside(kernel: KernelContext, touch: BadTouch, memory: str) -> str:
    """The message for an access before the start or past the end of this memory."""
    side = "before the start" if touch.offset < 0 else "past the end"
    return f"{actor(kernel, touch)} {verb(touch)} {_element(touch)}, {side} of {memory}"


def origin_evidence(kernel: KernelContext) -> dict[str, str]:
    """Where the launch comes from, if that is known."""
    return {"launch": f"from {kernel.launch.origin}"} if kernel.launch.origin else {}


def creation(argument: PassedArgument | None, label: str) -> list[Location]:
    """The place where an argument's buffer is made, if that is known."""
    created = argument and argument.buffer and argument.buffer.created
    return [replace(created, label=label)] if created else []


def touch_evidence(kernel: KernelContext, touch: BadTouch) -> dict[str, str]:
    """The launch behind a finding, and each guess in it."""
    launch = kernel.launch
    known = [f"global size {format_size(launch.global_size)}"] if launch.global_size else []
    known += [f"from {launch.origin}"] if launch.origin and (known or touch.argument) else []
    guessed = [f"that `{touch.assumed.span.text}` lets it get here"] if touch.assumed else []
    guessed += ["that the data reaches the bound that the kernel holds it to"] if touch.is_clamped else []
    guessed += ["that the launch has this work-item"] if touch.is_guessed else []
    parts = {"launch": ", ".join(known), "guessed": "; ".join(guessed)}
    return {label: text for label, text in parts.items() if text}


def buffer_finding(
    rule: Rule, kernel: KernelContext, touch: BadTouch, message: str, made: str, advice: str
) -> Finding:
    """A finding at the launch if a host shows it, else at the access. `made` labels the buffer's creation."""
    location, related = at_launch(kernel, "launched here", touch.node.span.at(f"{verb(touch)} it here"))
    return rule.finding(
        message,
        location,
        level=rule.level if touch.is_certain else "warning",
        related=[*related, *creation(touch.argument, made)],
        evidence=touch_evidence(kernel, touch),
        help=advice,
    )


def outside_buffer(rule: Rule, kernel: KernelContext, touch: BadTouch, advice: str) -> Finding:
    """The finding for an access outside a buffer."""
    size = touch.argument and touch.argument.buffer and touch.argument.buffer.size
    message = outside(kernel, touch, f"a buffer of {size} bytes")
    return buffer_finding(rule, kernel, touch, message, f"{size} bytes", advice)


def guessed_sizes(kernel: KernelContext) -> str | None:
    """Why the sizes in a kernel cannot be trusted, if it is built with a made-up value that its code uses."""
    sources = (kernel.program.source, *kernel.program.headers)
    for name in map(macro_name, kernel.file.build.assumed):
        # Any line but a conditional may use it as a number.
        use = re.compile(rf"^(?![ \t]*#[ \t]*(?:if|elif|else|endif)).*\b{re.escape(name)}\b", re.MULTILINE)
        if any(use.search(source.text) for source in sources):
            return f"the value of {name} is a guess, and sizes may follow from it"
    return None

"""A launch with an argument that was never set, or with too many."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from clwglint.devices.error_codes import INVALID_ARG_INDEX, INVALID_KERNEL_ARGS
from clwglint.devices.wording import join_words
from clwglint.findings import Finding
from clwglint.plugin import KernelContext, Rule

from ._contract import origin_evidence
from ._sizes import at_launch


class UnsetKernelArgument(Rule):
    name = "unset-kernel-argument"
    level = "error"

    def check_kernel(self, kernel: KernelContext) -> Iterator[Finding]:
        function, (unset, surplus) = kernel.function, kernel.miscount
        count = len(function.parameters)
        evidence = origin_evidence(kernel)
        if unset:
            names = join_words(f"{position} ({parameter.name})" for position, parameter in unset)
            subject = f"argument {names} is" if len(unset) == 1 else f"arguments {names} are"
            location, related = at_launch(
                kernel, "launched here", *(p.span.at("never set") for _, p in unset)
            )
            yield self.finding(
                f"{subject} not set when {function.name} is launched: expect {INVALID_KERNEL_ARGS}",
                location,
                related=related,
                evidence=evidence,
                help=f"give the kernel all {count} of its arguments, in order, before the launch",
            )
        for position, argument in surplus[:1]:
            head = function.span.at(f"has {count} parameter{'s' * (count != 1)}")
            yield self.finding(
                f"argument {position} is set, but {function.name} takes only {count}: "
                f"expect {INVALID_ARG_INDEX}",
                replace(argument.site, label="one too many") if argument.site else head,
                related=[head] if argument.site else [],
                evidence=evidence,
                help="remove the argument, or add its parameter to the kernel; arguments count from 0",
            )

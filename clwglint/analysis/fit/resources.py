"""What a kernel asks of any device. Each figure is worked out on first use.

Local memory is exact, apart from types that were not defined. The count of live values is an estimate.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING

from clwglint.analysis.barriers.nearby_branches import branches_beside, only_assigns
from clwglint.analysis.fit.group_caps import find_group_caps
from clwglint.analysis.fit.local_memory import LocalMemory, LocalPart
from clwglint.analysis.fit.smaller_groups import SmallerGroups
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir.builtins import Kind
from clwglint.ir.folding import constant_value
from clwglint.ir.nodes import (
    BuiltinCall,
    Call,
    Conditional,
    Declare,
    Function,
    If,
    Loop,
    Node,
    Stmt,
    Variable,
    VarRef,
)
from clwglint.ir.types import Array, Pointer, Space

if TYPE_CHECKING:
    from clwglint.analysis.fit.results import GroupCaps, LivePeak
    from clwglint.devices.profile import Device, Feature


class Resources:
    """The memory that a kernel and its helpers declare, and the calls that bear on its limits."""

    def __init__(self, kernel: LaunchedKernel) -> None:
        self._kernel = kernel
        self.smaller_groups = SmallerGroups(kernel)

    @cached_property
    def _declared(self) -> list[Variable]:
        return [node.variable for node in self._kernel.outline.of(Declare)]

    @cached_property
    def declared_locals(self) -> list[Variable]:
        """Every `__local` variable, used or not, with those of the kernels that this one calls."""
        return [variable for variable in self._declared if variable.space is Space.LOCAL]

    @cached_property
    def local_variables(self) -> list[Variable]:
        """The `__local` variables that take up room: compilers drop those that no live code names."""
        if not self.declared_locals:
            return []
        used = _used_variables(self._kernel.function, self._constants())
        return [variable for variable in self.declared_locals if variable in used]

    @cached_property
    def local_arguments(self) -> list[Variable]:
        """The `__local` pointer parameters, whose size the host sets."""
        return [
            parameter
            for parameter in self._kernel.function.parameters
            if isinstance(parameter.type, Pointer) and parameter.type.space is Space.LOCAL
        ]

    def local_memory(self, traced: Mapping[str, int] | None = None) -> LocalMemory:
        """The local memory of a group. `traced` has bytes for arguments that the launch does not size."""
        sized = {**(traced or {}), **self._kernel.launch.local_arguments}
        parts = [LocalPart(v, v.type.size) for v in self.local_variables if v.type.exact]
        parts += [LocalPart(v, sized[v.name]) for v in self.local_arguments if v.name in sized]
        return LocalMemory(tuple(parts), len(parts) == len(self.local_variables + self.local_arguments))

    def caps_on(self, device: Device) -> GroupCaps:
        """The limits that the device puts on the groups of this kernel."""
        return find_group_caps(self._kernel, self, device)

    @cached_property
    def private_arrays(self) -> list[Variable]:
        return [v for v in self._declared if v.space is Space.PRIVATE and isinstance(v.type, Array)]

    @cached_property
    def live(self) -> LivePeak:
        from clwglint.analysis.fit.live_values import estimate_live_peak

        return estimate_live_peak(self._kernel)

    @cached_property
    def barriers(self) -> list[BuiltinCall]:
        """The barriers of the whole group; a sub-group's own are left out."""
        calls = self._kernel.calls(Kind.BARRIER)
        return [call for call in calls if not call.builtin.name.startswith("sub_group")]

    @cached_property
    def nearby_branches(self) -> list[Stmt]:
        """The branches and loops next to the barriers."""
        return branches_beside(self._kernel, self.barriers)

    @cached_property
    def selectable_branches(self) -> list[If]:
        """Those of `nearby_branches` that only assign, so that `select` can replace them."""
        return [branch for branch in self.nearby_branches if isinstance(branch, If) and only_assigns(branch)]

    @cached_property
    def atomics(self) -> list[BuiltinCall]:
        return self._kernel.calls(Kind.ATOMIC)

    @cached_property
    def image_reads(self) -> list[BuiltinCall]:
        return self._kernel.calls(Kind.IMAGE_READ)

    def _constants(self) -> dict[Variable, int | float]:
        """The variables that hold one known value throughout."""
        initial = [(variable, variable.initializer) for variable in self._kernel.program.variables]
        initial += [(node.variable, node.initializer) for node in self._kernel.outline.of(Declare)]
        constants: dict[Variable, int | float] = {}
        for variable, initializer in initial:
            is_fixed = "const" in variable.qualifiers or variable.space is Space.CONSTANT
            if is_fixed and initializer and (value := constant_value(initializer, constants)) is not None:
                constants[variable] = value
        return constants

    def has(self, feature: Feature) -> bool:
        """Whether the kernel has a feature that a reported limit names."""
        match feature:
            case "local-memory":
                return bool(self.local_variables or self.local_arguments)
            case "atomics":
                return bool(self.atomics)
            case "several-image-reads":
                return bool(self.image_reads) and self._may_repeat(self.image_reads)

    def _may_repeat(self, calls: list[BuiltinCall]) -> bool:
        """Whether one item may run more than one of these calls: in turn, in a loop or through a helper."""
        outline = self._kernel.outline
        around = outline.enclosing([*calls])
        return len(calls) > 1 or any(
            type(node) is Loop or (type(node) is Function and len(outline.callers[node]) > 1)
            for node in around
        )


def _used_variables(kernel: Function, constants: Mapping[Variable, int | float]) -> set[Variable]:
    """The variables named outside the branches that a constant condition rules out."""
    used: set[Variable] = set()
    called = {kernel}
    pending: list[Node] = [kernel]
    while pending:
        match node := pending.pop():
            case VarRef(variable=variable):
                used.add(variable)
            case If() | Conditional() if (value := constant_value(node.condition, constants)) is not None:
                taken = node.then if value else node.otherwise
                pending.extend([taken] if taken else [])
            case Call(function=function) if function not in called:
                called.add(function)
                pending += function, *node.children()
            case _:
                pending.extend(node.children())
    return used

"""What every analysis takes: one kernel under one launch."""

from __future__ import annotations

from collections.abc import Callable
from functools import cached_property
from typing import TypeVar, cast

from clwglint.analysis.structure.accesses import Accesses
from clwglint.analysis.structure.outline import Outline
from clwglint.ir.builtins import Kind
from clwglint.ir.nodes import BuiltinCall, Function, Node, Variable
from clwglint.ir.program import Program
from clwglint.ir.types import Pointer, Space
from clwglint.launch import Launch, Shape, as_shape

_Result = TypeVar("_Result")


class LaunchedKernel:
    """A kernel with its program, what is known of its launch, and the results that analyses share."""

    def __init__(
        self,
        program: Program,
        function: Function,
        launch: Launch,
        lock_step: int | None = None,
        sub_group_sizes: tuple[int, ...] = (),
    ) -> None:
        self.program = program
        self.function = function
        self.launch = launch
        self.lock_step = lock_step  # the width that the settings declare
        self.sub_group_sizes = sub_group_sizes  # those that the targets may use; empty if that is unknown
        self._results: dict[object, object] = {}

    def once(self, analysis: Callable[[LaunchedKernel], _Result]) -> _Result:
        """The result of an analysis of this kernel, which is computed on first use and then kept."""
        if analysis not in self._results:
            self._results[analysis] = analysis(self)
        return cast("_Result", self._results[analysis])

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.function)

    @cached_property
    def accesses(self) -> Accesses:
        return Accesses(self.outline, self.aliases)

    @cached_property
    def aliases(self) -> dict[Variable, Variable]:
        """For each parameter whose buffer an earlier one has too, that earlier one.

        Empty while an unknown argument is in an index, since it may be the offset that keeps the two apart.
        """
        launch, aliases = self.launch, {}
        first: dict[tuple[int, int], Variable] = {}
        for position, parameter in enumerate(self.function.parameters if launch.passed else ()):
            kind, buffer = parameter.type, launch.passed_for(position, parameter.name).buffer
            is_global = isinstance(kind, Pointer) and kind.space is not Space.LOCAL
            if is_global and buffer and buffer.identity is not None:
                earlier = first.setdefault((buffer.identity, buffer.offset), parameter)
                if earlier is not parameter:
                    aliases[parameter] = earlier
        return aliases if aliases and self._knows_indices_into(aliases) else {}

    def _knows_indices_into(self, aliases: dict[Variable, Variable]) -> bool:
        from clwglint.analysis.structure.slicing import Slicer

        accesses, launch = Accesses(self.outline, aliases), self.launch
        shared = {accesses.storage(parameter, True) for parameter in aliases}
        slicer = Slicer(accesses)
        inputs = slicer.addresses(site for site in accesses.sites if site.storages & shared).inputs
        return set(inputs) <= {*launch.arguments, *(extent.argument for extent in launch.extents if extent)}

    @property
    def nodes(self) -> list[Node]:
        """Every node of the kernel and of the helpers that it calls."""
        return self.outline.nodes

    @property
    def builtin_calls(self) -> list[BuiltinCall]:
        return self.outline.of(BuiltinCall)

    def calls(self, *kinds: Kind) -> list[BuiltinCall]:
        """The calls of built-ins of these kinds, in the kernel and its helpers."""
        return [call for call in self.builtin_calls if call.builtin.kind in kinds]

    @cached_property
    def local_size(self) -> Shape | None:
        """The size that the kernel runs at: the required one, else the launch's."""
        sizes = self.function.required_size or self.launch.local_size
        return as_shape(sizes) if sizes else None

    @property
    def local_size_origin(self) -> str:
        return "reqd_work_group_size" if self.function.required_size else self.launch.origin

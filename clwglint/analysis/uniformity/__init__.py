"""Which work-items agree on each value, and which of them reach each barrier together.

All values start out uniform. Ids, atomics and scans vary, and so does whatever is computed from them,
loaded through them, or chosen by a branch on them. The pass follows the structured tree to a fixed point
(`flow`, `frame`), with integers kept as polynomials of the ids (`arithmetic`, `geometry`), and analyses a
helper once for each kind of arguments (`engine`). Each varying value remembers why it varies (`causes`).
Most kernels never need it, as a far cheaper test clears them (`precheck`).

What cannot be seen is taken to be uniform: the result of a function with no body, or an undefined name.
"""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.uniformity.facts import Sizes
from clwglint.analysis.uniformity.geometry import known_sizes
from clwglint.analysis.uniformity.likely import likely_sizes
from clwglint.analysis.uniformity.precheck import may_diverge
from clwglint.ir.builtins import Scope
from clwglint.ir.nodes import Expr, Node

if TYPE_CHECKING:
    from clwglint.analysis.uniformity.causes import Comparison
    from clwglint.analysis.uniformity.collect import Collector, Control
    from clwglint.analysis.uniformity.engine import Engine
    from clwglint.analysis.uniformity.facts import DivergentBranch, VaryingArgument
    from clwglint.analysis.uniformity.frame import Frame


class Uniformity:
    """What work-items agree on at one local size. The pass runs when the first answer needs it."""

    def __init__(self, kernel: LaunchedKernel, sizes: Sizes) -> None:
        self._kernel = kernel
        self.sizes = sizes  # the local size that it goes by; None where that is not known

    def assuming(self, sizes: Sizes) -> Uniformity:
        """The same analysis at another local size."""
        return Uniformity(self._kernel, sizes)

    @cached_property
    def _engine(self) -> Engine:
        from clwglint.analysis.uniformity.engine import Engine

        return Engine(self._kernel, self.sizes)

    @cached_property
    def _top_frame(self) -> Frame | None:
        return self._engine.run()

    @cached_property
    def _is_suspect(self) -> bool:
        """Whether the precheck leaves some call for the full pass to examine."""
        calls = self._kernel.builtin_calls
        demanding = [call for call in calls if call.builtin.converges or call.builtin.uniform_arguments]
        return bool(demanding) and may_diverge(self._kernel.outline, demanding)

    @cached_property
    def _faults(self) -> Collector | None:
        if not self._is_suspect or self._top_frame is None:
            return None
        from clwglint.analysis.uniformity.collect import Collector

        return Collector(self._top_frame, self._engine.finished)

    @cached_property
    def _control(self) -> Control | None:
        from clwglint.analysis.uniformity.collect import Control

        return Control(self._top_frame, self._engine.finished) if self._top_frame else None

    @property
    def gave_up(self) -> bool:
        """Whether the kernel has barriers or collectives that it was too involved to check."""
        return self._is_suspect and self._top_frame is None

    @property
    def divergent_branches(self) -> list[DivergentBranch]:
        """The branches at which items part before a barrier or a collective."""
        return list(self._faults.branches.values()) if self._faults else []

    @property
    def varying_arguments(self) -> list[VaryingArgument]:
        """The arguments that must be uniform and are not, in the calls that all items reach."""
        return list(self._faults.arguments.values()) if self._faults else []

    @property
    def indexes_local_memory_by_id(self) -> bool:
        """Whether some local address is computed from an id that varies, rather than from data."""
        return self._top_frame is None or self._engine.indexes_local_memory_by_id

    @cached_property
    def as_likely_meant(self) -> Uniformity:
        """The analysis at the local size that the code suggests, for where none is declared."""
        sizes = likely_sizes(self._kernel, self)
        return self if sizes == self.sizes else self.assuming(sizes)

    def scope(self, expression: Expr) -> Scope:
        """The items that agree on a value that is read: the narrowest over all calls."""
        return self._engine.scopes.get(expression, Scope.LAUNCH) if self._top_frame else Scope.ITEM

    def control(self, node: Node) -> Scope:
        """The items that reach a statement or expression together, at most the group."""
        if self._control is None:
            return Scope.ITEM
        return min((fork.value.scope for fork in self._control.forks(node)), default=Scope.GROUP)

    def guards(self, node: Node) -> list[Comparison]:
        """The varying comparisons that decide which items reach a node."""
        forks = self._control.forks(node) if self._control else ()
        return [each for fork in forks for each in fork.value.comparisons]


def analyse_uniformity(kernel: LaunchedKernel) -> Uniformity:
    """The analysis at the local size that is given, as far as one is."""
    return Uniformity(kernel, known_sizes(kernel))

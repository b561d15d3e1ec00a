"""Estimates the most values that one work-item holds at once, as a stand-in for its registers.

This is backward liveness over the tree, with each variable weighed in 32-bit words. Sets of variables
are bit masks. The real count follows from optimisation, which the source does not determine, so
the figure may rank kernels but never prove anything.

Left out: the kernel's own parameters, which all items share, and arrays that a compiler must keep in
memory because an index is not known at compile time. A `goto` is treated as falling through.
"""

from __future__ import annotations

from collections.abc import Iterable

from clwglint.analysis.fit.results import LivePeak
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.ir import nodes as ir
from clwglint.ir.types import Array, Opaque, Space, Type
from clwglint.ir.walk import walk
from clwglint.source import Span

_WORD = 4
# A small array that is lent to a helper is split up once that is inlined; a large one is a work buffer.
_LARGEST_LENT_WORDS = 64


def words(type_: Type) -> int:
    """The 32-bit registers that a value takes."""
    if isinstance(type_, Opaque):
        return 0
    return -(-type_.size // _WORD) if type_.exact else 1


def estimate_live_peak(kernel: LaunchedKernel) -> LivePeak:
    """The most words that are live at once in a kernel and its helpers, and where."""
    left_out = {*kernel.function.parameters, *_arrays_in_memory(kernel.nodes)}
    return _Liveness(kernel.function, left_out, {}).run()


def _arrays_in_memory(nodes: list[ir.Node]) -> set[ir.Variable]:
    """The arrays that compilers do not split into registers."""
    known = _known_when_unrolled(nodes)
    found: set[ir.Variable] = set()
    for node in nodes:
        match node:
            case ir.Index(base=ir.Expr(type=Array())) if variable := _stored_in(node):
                if not _follows_from(node.index, known):
                    found.add(variable)
            case ir.AddressOf(place=place) if variable := _stored_in(place):
                if words(variable.type) > _LARGEST_LENT_WORDS:
                    found.add(variable)
    return found


def _known_when_unrolled(nodes: list[ir.Node]) -> set[ir.Variable]:
    """The counters of loops with constant bounds, and the constants made from them."""
    known: set[ir.Variable] = set()
    for node in nodes:
        match node:
            case ir.Loop(init=ir.Stmt() as init, condition=ir.Binary(left=left, right=bound)):
                counters = {part.variable for part in walk(left) if type(part) is ir.VarRef}
                if _follows_from(bound, known) and _follows_from(init, known | counters):
                    known |= counters
            case ir.Declare(variable=variable, initializer=ir.Expr() as value):
                if "const" in variable.qualifiers and _follows_from(value, known):
                    known.add(variable)
    return known


def _follows_from(code: ir.Node, known: set[ir.Variable]) -> bool:
    """Whether the code reads only `known` variables, and calls no built-in."""
    return all(
        node.variable in known if type(node) is ir.VarRef else type(node) is not ir.BuiltinCall
        for node in walk(code)
    )


def _stored_in(place: ir.Expr) -> ir.Variable | None:
    """The variable that holds a place, unless a pointer leads to it."""
    while isinstance(place, ir.Member | ir.Swizzle) or (
        isinstance(place, ir.Index) and isinstance(place.base.type, Array)
    ):
        place = place.base
    return place.variable if isinstance(place, ir.VarRef) else None


class _Liveness:
    """Finds one function's peak. `_before` maps what is live after a statement to what is live before."""

    def __init__(
        self, function: ir.Function, left_out: set[ir.Variable], helpers: dict[ir.Function, LivePeak | None]
    ) -> None:
        self._function = function
        self._left_out = left_out
        self._helpers = helpers
        self._bits: dict[ir.Variable, int] = {}
        self._by_width: dict[int, int] = {}
        self._read_in_loop: dict[ir.Loop, int] = {}
        self._at_break = self._at_continue = 0
        self._peak = LivePeak(0, function.span, ())

    def run(self) -> LivePeak:
        self._before(self._function.body, 0)
        return self._peak

    def _bit(self, variable: ir.Variable) -> int:
        if variable.space is not Space.PRIVATE or variable in self._left_out:
            return 0
        if variable not in self._bits:
            bit = self._bits[variable] = 1 << len(self._bits)
            width = words(variable.type)
            self._by_width[width] = self._by_width.get(width, 0) | bit
        return self._bits[variable]

    def _before(self, node: ir.Node | None, live: int) -> int:
        match node:
            case ir.Block(statements=statements):
                for statement in reversed(statements):
                    live = self._before(statement, live)
                return live
            case ir.Declare(variable=variable, initializer=initializer):
                return self._before(initializer, live & ~self._bit(variable))
            case ir.Evaluate(expression=ir.Assign(target=ir.VarRef(variable=variable), op=None) as assign):
                return self._before(assign.value, live & ~self._bit(variable))
            case ir.Evaluate(expression=expression):
                return self._before(expression, live)
            case ir.If(condition=ir.IntLiteral(value=value)):
                return self._before(node.then if value else node.otherwise, live)
            case ir.If():
                arms = self._before(node.then, live) | self._before(node.otherwise, live)
                return self._before(node.condition, arms)
            case ir.Loop():
                return self._before(node.init, self._before_loop(node, live))
            case ir.Switch():
                return self._before_switch(node, live)
            case ir.Break():
                return self._at_break
            case ir.Continue():
                return self._at_continue
            case ir.Return(value=value):
                return self._before(value, 0)
            case ir.Expr():
                return self._before_expression(node, live)
        return live

    def _before_loop(self, loop: ir.Loop, live: int) -> int:
        # What an iteration reads before writing does not depend on what follows the loop. Keeping it
        # replaces the iteration to a fixed point, which would be exponential in the depth of nesting.
        if loop not in self._read_in_loop:
            self._read_in_loop[loop] = self._before_iteration(loop, 0, 0)
        return self._before_iteration(loop, live | self._read_in_loop[loop], live)

    def _before_iteration(self, loop: ir.Loop, at_head: int, at_exit: int) -> int:
        outer = self._at_break, self._at_continue
        self._at_break, self._at_continue = at_exit, self._before(loop.step, at_head)
        live = self._before(loop.body, self._at_continue)
        self._at_break, self._at_continue = outer
        return self._before(loop.condition, live | at_exit)

    def _before_switch(self, switch: ir.Switch, live: int) -> int:
        outer, self._at_break = self._at_break, live
        at_any_case = live
        for case in reversed(switch.cases):
            live = self._before(case.body, live)
            at_any_case |= live
        self._at_break = outer
        return self._before(switch.value, at_any_case)

    def _before_expression(self, expression: ir.Expr, after: int) -> int:
        """What is live before an expression. Also raises the peak for it and its calls."""
        live, temporary, calls = after, 0, []
        for node in walk(expression):
            if type(node) is ir.VarRef:
                live |= self._bit(node.variable)
            elif type(node) is ir.Call:
                calls.append(node)
            elif isinstance(node, ir.Binary | ir.BuiltinCall):
                temporary = max(temporary, words(node.type))
        self._raise_peak(live, temporary, expression.span)
        for call in calls:
            if inner := self._helper_peak(call.function):
                self._raise_peak(after, inner.words, call.span, [v for v, _ in inner.variables])
        return live

    def _helper_peak(self, function: ir.Function) -> LivePeak | None:
        if function not in self._helpers:
            self._helpers[function] = None  # ends a recursion, which OpenCL forbids
            self._helpers[function] = _Liveness(function, self._left_out, self._helpers).run()
        return self._helpers[function]

    def _raise_peak(self, live: int, extra: int, span: Span, others: Iterable[ir.Variable] = ()) -> None:
        """Make this the peak, if the `live` variables and `extra` words exceed the present one."""
        total = extra + sum(width * (live & mask).bit_count() for width, mask in self._by_width.items())
        if total > self._peak.words:
            variables = [*(variable for variable, bit in self._bits.items() if live & bit), *others]
            widths = ((variable, words(variable.type)) for variable in variables)
            self._peak = LivePeak(total, span, tuple(sorted(widths, key=lambda pair: -pair[1])))

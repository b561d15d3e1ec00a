"""Compiles a kernel once, runs it on samples, and keeps what each run showed."""

from __future__ import annotations

from functools import cached_property

from clwglint.analysis.barriers.waits import Wait, find_waits
from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.accesses import Site, Storage
from clwglint.analysis.structure.slicing import Depth, Slice, Slicer
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.arguments import argument_value
from clwglint.analysis.tracing.execute.code import Code
from clwglint.analysis.tracing.execute.compiler import Compiler
from clwglint.analysis.tracing.execute.machine import Machine, Untraceable
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.facts import Fault
from clwglint.analysis.uniformity import Uniformity
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind
from clwglint.ir.types import Pointer, Space

# Budgets count steps (statements and accesses), never time, so that results repeat.
_RUN_STEPS = 30_000
_KERNEL_STEPS = 16_000
_MOST_RUNS = 48
# What one execution of a loop may take before it is cut short.
_GUESSED_LOOP_STEPS = 64  # its length comes from a guess
_READING_LOOP_STEPS = 64
_LOOP_STEPS = 768
_GIVEN_LOOP_STEPS = 6144  # who gives the launch wants it followed


def constant_storages(sites: list[Site]) -> set[Storage]:
    """The storages that only ever get constants."""
    constant: dict[Storage, bool] = {}
    for site in (site for site in sites if site.writes):
        value = site.operation.value if type(site.operation) is ir.Assign else None
        value = value.operand if type(value) is ir.Cast else value
        for storage in site.storages:
            constant[storage] = constant.get(storage, True) and isinstance(
                value, ir.IntLiteral | ir.FloatLiteral
            )
    return {storage for storage, is_flag in constant.items() if is_flag}


class Runner:
    """Runs the part of a kernel that decides its accesses, within a budget for the whole kernel."""

    def __init__(self, kernel: LaunchedKernel, uniformity: Uniformity, valued: frozenset[Storage]) -> None:
        self.kernel = kernel
        self.uniformity = uniformity
        self.outline = kernel.outline
        self.slicer = Slicer(kernel.accesses)
        self.sites = kernel.accesses.contested
        self.converging_calls = [call for call in kernel.builtin_calls if call.builtin.converges is not None]
        self.runs: dict[Sample, Run] = {}
        self._steps, self._most_runs = 0, _MOST_RUNS
        # The storages whose stored values are computed, to tell stores of one value from a race.
        self._valued = {*valued, *constant_storages(self.sites)}
        self._allowances: dict[ir.Loop, int] = {}
        self._spare = 4 * len(self.outline.nodes) if self.outline.of(ir.Loop) else len(self.outline.nodes)
        self._allowed = _KERNEL_STEPS * (8 if kernel.launch.local_size else 1) + self._spare
        self.slice = self._slice()
        self._program: list[Code] | None = None

    @property
    def has_budget(self) -> bool:
        return len(self.runs) < self._most_runs and self._steps < self._allowed

    def renew_budget(self) -> None:
        """Allow as many steps and runs again as there were at first."""
        self._steps, self._most_runs = 0, len(self.runs) + _MOST_RUNS

    def guessed(self, *slices: Slice) -> list[str]:
        """The arguments and macros in some slices that the user did not give."""
        given = self.kernel.launch.arguments
        return sorted({name for part in slices for name in part.inputs if name not in given})

    def is_flag(self, test: ir.Expr) -> bool:
        """True if a test is of an argument or of data that a whole group shares, and that no index uses."""
        part = self.slicer.value(test)
        if part.is_opaque or any(call.builtin.name != "get_group_id" for call in part.builtins):
            return False
        if not self.guessed(part) and not part.loads:
            return False
        addresses = self.slicer.addresses(self.sites)
        return part.inputs.isdisjoint(addresses.inputs) and part.loads.isdisjoint(addresses.loads)

    def contrived_tests(self, sample: Sample) -> list[ir.Expr]:
        """The tests that a run was forced through, but for flags whose data nothing else asks about."""
        tests = self.runs[sample].machine.tests

        def spellings(test: ir.Expr) -> set[str]:
            return {load.span.text for load in self.slicer.value(test).loads}

        def is_free(test: ir.Expr) -> bool:
            loads = spellings(test)
            askers = (other for other in tests if not loads.isdisjoint(spellings(other)))
            return bool(loads) and self.is_flag(test) and all(other is test for other in askers)

        return [test for test, _ in sample.forced if not is_free(test)]

    def run(self, sample: Sample) -> Run:
        """The run of a sample, with its suspects. Each sample is run once."""
        while sample not in self.runs:
            run = self.execute(sample)
            run.find_suspects(lambda site: bool(self.slicer.address(site).loads))
            lacking = {storage for storage in run.unvalued if storage.space is Space.LOCAL} - self._valued
            # A size that we made up and that overruns an array is wrong, whatever is stored.
            is_wrong_size = sample.local_size != self.kernel.local_size and run.suspected[Fault.OVERRUN]
            if lacking and not is_wrong_size:
                self._valued |= lacking
                self.slice, self._program = self._slice(), None
            else:
                self.runs[sample] = run
        return self.runs[sample]

    def execute(self, sample: Sample) -> Run:
        """Run a sample and charge it to the budget, without looking for suspects or keeping the run."""
        machine, failure = Machine(sample, self.kernel.launch, _RUN_STEPS + self._spare), None
        try:
            self._program = self._program or self._compile()
            for step in self._program:
                step(machine)
        except Untraceable as error:
            failure = str(error)
        except (TypeError, ValueError, IndexError, OverflowError):
            # How NumPy refuses operands that no compiler would accept either.
            failure = "combines values whose types do not fit"
        cost = machine.steps * max(machine.lanes.count // 256, 1)
        if self.kernel.launch.local_size:
            # Its loops run long, and then checking the log costs most. Yet no one run may take it all.
            cost = min(cost + len(machine.log) * machine.lanes.count // 32, self._allowed // 4)
        self._steps += cost
        return Run(sample, machine, failure)

    def _slice(self) -> Slice:
        """What must be computed: the addresses, the barriers, and the values that go into some storages."""
        made = Slice(self.slicer, Depth.RUN)
        for site in self.sites:
            made.keep_everywhere(site.node)
            made.need_site(site)
        for call in self.converging_calls:
            made.keep_everywhere(call)
        made.need_runs(self.kernel.calls(Kind.BARRIER, Kind.ASYNC_COPY, Kind.WAIT))
        for node in self.unseen_statements:
            made.keep_everywhere(node)
        for storage in self._valued:
            made.need_stores(storage)
        made.close()
        self.slicer.fallback = made
        return made

    @cached_property
    def waits(self) -> list[Wait]:
        return self.kernel.once(find_waits)

    @cached_property
    def macros(self) -> set[str]:
        return {name.name for name in self.outline.of(ir.UnknownName)}

    @cached_property
    def unseen_statements(self) -> list[ir.Node]:
        """The statements that could not be read, or that call an unknown function."""
        outline = self.outline
        calls = [call for call in outline.of(ir.UnknownCall) if type(outline.parent[call]) is ir.Evaluate]
        return [*outline.of(ir.Unread), *calls]

    def _compile(self) -> list[Code]:
        compiler = Compiler(self.kernel.accesses, self.slice, self.sites, self._may_go_on)
        variables = [*self.kernel.function.parameters, *self.kernel.program.variables]
        needed = {storage.variable for storage in self.slice.storages if not storage.is_argument}
        program = [self._first_value(compiler, variable) for variable in variables if variable in needed]
        body = compiler.statements.body(self.kernel.function)
        return [step for step in (*program, body) if step]

    def _first_value(self, compiler: Compiler, variable: ir.Variable) -> Code | None:
        """The code that gives a parameter or a program's variable its value at the start."""
        initialise = compiler.places.initialise(variable)
        if variable.initializer is not None:
            value = compiler.value_as(variable.initializer, variable.type)
        elif not variable.is_parameter:
            return None
        elif isinstance(variable.type, Pointer):
            value = compiler.places.start_of(self.kernel.accesses.storage(variable, is_argument=True))
        else:
            return lambda machine: initialise(machine, argument_value(machine, variable.name, variable.type))
        return lambda machine: initialise(machine, value(machine))

    @cached_property
    def _around_local_stores(self) -> set[ir.Node]:
        stores = [site.node for site in self.sites if site.writes and site.is_local]
        return self.outline.enclosing([*stores, *self.kernel.calls(Kind.BARRIER)])

    def _may_go_on(self, loop: ir.Loop, steps: int, machine: Machine) -> bool:
        """True if a loop that has taken so many steps may make another pass."""
        if machine.steps > machine.step_limit // 3:
            return False
        if steps < (_LOOP_STEPS if machine.sample.has_longer_loops else _GUESSED_LOOP_STEPS // 4):
            return True
        if loop not in self._allowances:
            self._allowances[loop] = self._allowance(loop)
        return steps < self._allowances[loop]

    def _allowance(self, loop: ir.Loop) -> int:
        """The steps that one execution of a loop may take."""
        matters = loop in self._around_local_stores
        tests = [self.slicer.value(loop.condition)] if loop.condition else []
        if not tests or type(loop.condition) is ir.IntLiteral:
            tests = [self.slicer.control(jump) for jump in self.outline.exits.get(loop, ())]
        if not tests or self.guessed(*tests) or any(test.loads for test in tests):
            return _GUESSED_LOOP_STEPS if matters else _GUESSED_LOOP_STEPS // 4
        steps = _LOOP_STEPS if matters else _READING_LOOP_STEPS
        return (
            _GIVEN_LOOP_STEPS if self.kernel.launch.local_size else steps * (1 + bool(self.kernel.local_size))
        )

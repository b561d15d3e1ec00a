"""Reads a host file and evaluates it once, forward, into a `HostProgram`.

The top level runs first, then `main`, then each function that uses OpenCL and has not been reached, with
unknown arguments. Between those, OpenCL objects and values that are assigned only once are kept.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from clwglint.host.detect import KERNEL_SUFFIXES, is_khronos_header, is_python
from clwglint.host.evaluate.statements import Statements
from clwglint.host.evaluate.unbuilt import add_unbuilt_kernels
from clwglint.host.models import command_line, unseen
from clwglint.host.numbers import ONE
from clwglint.host.read import syntax
from clwglint.host.read.c_macros import ExpansionError
from clwglint.host.records import HostProgram
from clwglint.host.state.machine import Frame, Invocation
from clwglint.host.state.ordering import ALL_COMMANDS
from clwglint.host.state.paths import OutOfStepsError
from clwglint.host.state.values import Class, Closure, Scope
from clwglint.ir.program import Gap
from clwglint.notebook import Notebook
from clwglint.source import Source, Span

LARGEST_FILE = 2_000_000  # characters
_MOST_STEPS = 100_000
_CHARACTERS_PER_STEP = 24  # reading a file counts against its steps, up to two thirds of them
_OPENCL = re.compile(r"\bcl[A-Z]|\bcl::|\bcl\.|[eE]nqueue|setArg|set_arg|queue\b|Program\b|finish\b|\bwait\b")
_CREATES_KERNELS = re.compile(r"clCreateKernel|Program\b|Kernel(?:Functor)?\b|__init__")
_KERNEL_FILE = re.compile(rf"""["']([^"'\s]{{1,200}}(?:{"|".join(map(re.escape, KERNEL_SUFFIXES))}))["']""")
_LAUNCH = re.compile(
    r"c(?<!\wc)lEnqueueNDRangeKernel\s*\((?!\s*cl_command_queue\b)"
    r"|[.>]\s*enqueueNDRangeKernel\s*\(|::EnqueueArgs\s*[({]"
)
_SETS_ARGUMENT = re.compile(r"(?:clSetKernelArg\w*|\bsetArg|\bset_args?)\s*[(<]")
_CHANGES_BUFFER = re.compile(
    r"(?:[eE]nqueue(?:Write|Copy|Fill|Map|Unmap|NDRange|Task|_copy|_fill|_map|_nd)\w*|cl::copy)\s*\("
)
_FREES_MAP = re.compile(r"\.base\b|\bdel\b")  # PyOpenCL's ways to unmap
_SPLIT_IT = "move the OpenCL calls into a smaller file, or lint the kernels with --local-size"


def read_host(source: Source, include_dirs: Sequence[str] = ()) -> HostProgram:
    """Parse and evaluate a host file. It never raises on bad input: what was not read is in `gaps`."""
    if is_khronos_header(source.path, source.text):
        return HostProgram(source=source)
    line = 1
    try:
        if _length_of_code(source) > LARGEST_FILE:
            reason, advice = f"it is longer than {LARGEST_FILE:,} characters", _SPLIT_IT
        else:
            return _evaluate(_read_unit(source, include_dirs))
    except SyntaxError as error:
        reason, advice = f"it is not valid Python 3: {error.msg}", "fix the syntax error"
        line = min(max(error.lineno or 1, 1), len(source.lines))
    except ExpansionError as error:
        reason, advice = str(error), "simplify the macros, or close the parenthesis"
    except (RecursionError, MemoryError):
        reason, advice = "it is nested too deeply", _SPLIT_IT
    start = sum(len(earlier) + 1 for earlier in source.lines[: line - 1])
    gap = Gap(Span(source, start, start), f"this host program was not checked: {reason}", advice, True)
    return HostProgram(source=source, gaps=[gap])


def _length_of_code(source: Source) -> int:
    return sum(len(cell.code) for cell in source.cells) if isinstance(source, Notebook) else len(source.text)


def _read_unit(source: Source, include_dirs: Sequence[str]) -> syntax.Unit:
    if isinstance(source, Notebook):
        from clwglint.host.read.notebook_script import read_notebook

        return read_notebook(source)
    if is_python(source.path):
        from clwglint.host.read.python_reader import read_python

        return read_python(source)
    from clwglint.host.read.c_reader import read_c

    return read_c(source, include_dirs)


def _evaluate(unit: syntax.Unit) -> HostProgram:
    """Evaluate a unit; and again with an empty command line, if that may give its sizes their defaults."""
    first = _Evaluator(unit)
    program = first.evaluate_all()
    open_calls = {launch.site for launch in program.launches if not launch.is_constant}
    if open_calls and first.steps < _MOST_STEPS // 4 and command_line.IS_READ.search(unit.text):
        second = _Evaluator(replace(unit, gaps=[]))
        second.has_no_arguments = True
        program.default_launches = [
            replace(launch, is_default=True)
            for launch in second.evaluate_all().launches
            if launch.site in open_calls and launch.is_constant and not launch.has_unseen_caller
        ]
    return program


class _Evaluator(Statements):
    """Chooses where to start in one file, and keeps the whole evaluation within its limits."""

    def __init__(self, unit: syntax.Unit) -> None:
        super().__init__(unit)
        self._mentions: dict[syntax.Function, set[str]] = {}
        self._relevant: dict[syntax.Function, bool] = {}
        self._gave_up = False

    def evaluate_all(self) -> HostProgram:
        unit, program = self.unit, self.program
        program.gaps, program.headers, program.dependencies = unit.gaps, unit.headers, unit.dependencies
        program.kernel_files = list(dict.fromkeys(_KERNEL_FILE.findall(unit.text)))
        program.names_a_version = "-cl-std=" in unit.text
        self.step_limit = max(_MOST_STEPS - len(unit.text) // _CHARACTERS_PER_STEP, _MOST_STEPS // 3)
        for statement in unit.body:
            self._run_within_limits(partial(self.run, [statement]), getattr(statement, "at", (0, 0)))
        for root in self._roots():
            self._run_within_limits(partial(self._run_root, root), root.overloads[0].at)
        is_partial = bool(program.gaps)
        self._note_unreached_launches()
        self.sight.withdraw_claims(
            on_kernels=is_partial or any(self._unevaluated(_SETS_ARGUMENT)),
            on_buffers=is_partial or any(self._unevaluated(_CHANGES_BUFFER)),
            on_maps=self.is_python and bool(_FREES_MAP.search(unit.text)),
        )
        self.step_limit = self.steps + _MOST_STEPS
        functions = [root.overloads[0] for roots in self.defined.values() for root in roots]
        self._run_within_limits(partial(add_unbuilt_kernels, self, functions), (0, 0))
        return program

    def _unevaluated(self, calls: re.Pattern[str]) -> Iterator[re.Match[str]]:
        """The calls in the text that the evaluation never came to."""
        text = self.unit.text
        reached = {m.start() for start, end in self.opencl_calls for m in calls.finditer(text, start, end)}
        for match in calls.finditer(text):
            is_quoted = text.count('"', text.rfind("\n", 0, match.start()) + 1, match.start()) % 2
            if match.start() not in reached and not is_quoted:
                yield match

    def _note_unreached_launches(self) -> None:
        """Record the launch calls in the text that the evaluation never came to."""
        unit, program = self.unit, self.program
        spans = (unit.locate(match.span()) for match in self._unevaluated(_LAUNCH) if not self.is_python)
        program.unreached += (span for span in spans if span.source is unit.source)
        program.retries |= self.tests_for_refusal and bool(program.unreached)
        if program.gaps and not program.launches and (program.unreached or self.is_python):
            # What was given up on has cost every launch.
            program.gaps[0] = program.gaps[0]._replace(whole=True)
        if not program.unreached or self._gave_up:
            return
        reason = "this launch was not checked: no path that could be followed gets to it"
        advice = "if it does run, lint its kernel with --local-size and --global-size"
        program.gaps.append(Gap(program.unreached[0], reason, advice, whole=False))

    def _run_within_limits(self, work: Callable[[], object], at: syntax.Range) -> None:
        """Do the work. If it runs out of steps or stack, record a gap and carry on."""
        try:
            work()
        except (OutOfStepsError, RecursionError) as error:
            if not self._gave_up:
                cause = "is nested too deeply" if isinstance(error, RecursionError) else "is too long"
                reason = (
                    f"the host program {cause} to follow in full; some launches from here on were not checked"
                )
                start = self.unit.locate((at[0], at[0] + 1))
                where = start if start.source is self.unit.source else Span(self.unit.source, 0, 0)
                self.program.gaps.append(Gap(where, reason, _SPLIT_IT, whole=False))
            self._gave_up = True
            self.frames, self.branches = [Frame(self.globals)], ()
        self.alive = True

    # Roots

    def _names_in(self, function: syntax.Function) -> set[str]:
        if function not in self._mentions:
            self._mentions[function] = set(re.findall(r"\w+", self.unit.spelling(function.at)))
        return self._mentions[function]

    def uses_opencl(self, function: syntax.Function) -> bool:
        """Whether a function, or one that it mentions, seems to call OpenCL."""
        if function not in self._relevant:
            self._relevant[function] = bool(_OPENCL.search(self.unit.text, *function.at))
            if not self._relevant[function]:
                called = (
                    other for name in sorted(self._names_in(function)) for other in self.defined.get(name, ())
                )
                self._relevant[function] = any(self.uses_opencl(other.overloads[0]) for other in called)
        return self._relevant[function]

    def _roots(self) -> Iterator[Closure]:
        """The functions to start from: `main`, then the uncalled, those that make kernels first."""
        while waiting := [
            root for roots in self.defined.values() for root in roots if self._is_waiting(root.overloads[0])
        ]:
            functions = [root.overloads[0] for root in waiting]
            called = {name for function in functions for name in self._names_in(function) - {function.name}}
            for root in sorted(waiting, key=partial(self._rank, called)):
                if self.steps > self.step_limit:
                    return
                if root.overloads[0] not in self.entered:
                    yield root

    def _rank(self, called: set[str], root: Closure) -> tuple[bool, bool, bool]:
        """The key that sorts `main` first, then the uncalled, then those that make kernels."""
        function = root.overloads[0]
        is_constructor = function.name in (root.scope.name, "__init__")
        creates = is_constructor or _CREATES_KERNELS.search(self.unit.text, *function.at)
        return function.name != "main", function.name in called and not is_constructor, not creates

    def _is_waiting(self, function: syntax.Function) -> bool:
        """Whether a function of this file is worth running, and has not run yet."""
        is_own = function not in self.entered and self.unit.locate(function.at).source is self.unit.source
        return is_own and (function.name == "main" or self.uses_opencl(function))

    def _run_root(self, root: Closure) -> None:
        """Run a function with unknown arguments, as if any other had run before it."""
        function, scope = root.overloads[0], root.scope
        self.entered.add(function)
        self.conditions = ()
        self.timeline.wait(ALL_COMMANDS)
        self.sight.start_function()
        self.has_unseen_caller = function.name != "main"
        if self.has_unseen_caller or self.is_python:
            self._forget_mutable_state(self.globals)
        if isinstance(scope, Class) and function.binding != "static":
            if scope not in self.instances:
                self.instances[scope] = self.new_instance(scope, defaults=False)
            self._forget_mutable_state(self.instances[scope])
            root = root._replace(receiver=self.instances[scope])
        is_bare = self.has_no_arguments and function.name == "main" and not self.is_python
        self.enter(function, root, Invocation(self, "main", (0, 0), [ONE]) if is_bare else None)

    def _forget_mutable_state(self, scope: Scope) -> None:
        """Make unknown whatever in a scope another function may have changed."""
        self.spend(len(scope.slots) >> 4)
        unseen.may_wait(self, list(scope.slots.values()))
        self.forget_variables(scope)

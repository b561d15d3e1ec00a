"""Writes the source of a reproduction, and reads it again, so that the search runs what Oclgrind will."""

from __future__ import annotations

from dataclasses import replace

from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.build import BuildOptions
from clwglint.frontend.preprocess.flatten import flatten
from clwglint.frontend.reader import read_program
from clwglint.ir import nodes as ir
from clwglint.ir.program import Program, Trouble
from clwglint.ir.types import Opaque, Pointer, Space
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.reproduce.stand_ins import StandIns
from clwglint.reproduce.witnesses import NoReproduction
from clwglint.source import Source

_UNOPTIMISED = "#pragma clang optimize off // keeps each access and barrier where it is written\n"
_BUILTINS_OF_2_0 = ("work_group_barrier", "get_enqueued_local_size", "_linear_id")
_NAMED_SPACES = (Space.LOCAL, Space.GLOBAL)


def written_out(kernel: KernelContext, sample: Sample, stand_ins: StandIns) -> KernelContext:
    """The kernel and its helpers, as read from one text that needs no header and no option.

    A macro that is undefined gets the sample's guess. Raises `NoReproduction` if the text would not compile.
    """
    program, name = kernel.program, kernel.function.name
    used = {None, *(function.name for function in program.used_by(kernel.function))}
    kept = {span for span, owner in program.outline if owner in used}
    # One use of a macro, or one header that is included twice, may give several functions.
    others = [span for span, _ in program.outline if span not in kept and not span.macro]
    for omitted in (others, []):
        text = _UNOPTIMISED + stand_ins.applied_to(flatten(program, omitted))
        written = _read(text, program)
        if guesses := _guessed_macros(written, sample):
            written = _read(guesses + text, program)
        function = next((each for each in written.kernels if each.name == name), None)
        if function and not written.problems:
            file = FileContext(program=written, build=written.options, lock_step=kernel.lock_step)
            return KernelContext(file, function, replace(kernel.launch, passed={}))  # no buffer is shared
    if not written.problems:
        raise NoReproduction("its source could not be written out as one file")
    problem = written.problems[0]
    cause = problem.subject if problem.kind is Trouble.SYNTAX else f"{problem.subject} is not defined"
    raise NoReproduction(f"the source would not compile: {cause}; give the build's options with -D and -I")


def _read(text: str, like: Program) -> Program:
    return read_program(Source("reproduction.cl", text), BuildOptions(version=like.version))


def _guessed_macros(program: Program, sample: Sample) -> str:
    names = (
        each.subject for each in program.problems if each.kind is Trouble.UNKNOWN_NAME and not each.reading
    )
    values = {name: dict(sample.inputs).get(name, sample.local_size[0]) for name in names}
    return "".join(f"#define {name} {value} // a guess\n" for name, value in values.items())


def needs_version_2(kernel: KernelContext, sample: Sample) -> bool:
    """Whether the kernel or its launch uses what OpenCL C 1.2, Oclgrind's default, does not allow.

    Raises `NoReproduction` if it then has a generic pointer, at which Oclgrind stops.
    """
    is_needed = kernel.program.version >= 200 and (
        any(call.builtin.name.endswith(_BUILTINS_OF_2_0) for call in kernel.builtin_calls)
        or any(total % side for total, side in zip(sample.global_size, sample.local_size, strict=True))
        or any(v.space is not Space.CONSTANT and type(v.type) is not Opaque for v in kernel.program.variables)
        or any(
            _space(cast) is Space.GENERIC and _space(cast.operand) in _NAMED_SPACES
            for cast in kernel.outline.of(ir.Cast)
        )
    )
    if is_needed and any(_space(node) is Space.GENERIC for node in kernel.nodes):
        raise NoReproduction("Oclgrind lacks the generic address space of OpenCL C 2.0")
    return is_needed


def _space(node: ir.Node) -> Space | None:
    return node.type.space if isinstance(node, ir.Expr) and isinstance(node.type, Pointer) else None


def counterpart(node: ir.Expr, kernel: KernelContext, written: KernelContext) -> ir.Expr | None:
    """The node that stands for this one in the written source; None if a stand-in took its place."""

    def alike(within: KernelContext) -> list[ir.Expr]:
        return [other for other in within.outline.of(type(node)) if _spelling(other) == _spelling(node)]

    before, after = alike(kernel), alike(written)
    return after[before.index(node)] if len(before) == len(after) else None


def _spelling(node: ir.Expr) -> tuple[str, str]:
    name = node.builtin.name if isinstance(node, ir.BuiltinCall) else ""
    return name, "".join(node.span.text.replace("\\", "").split())

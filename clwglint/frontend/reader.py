"""The steps of the front end, in order."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from contextlib import closing

from clwglint.build import BuildOptions
from clwglint.frontend.limits import LimitReached, too_deep
from clwglint.frontend.lower.lowering import Lowering
from clwglint.frontend.parse.parser import Parser
from clwglint.frontend.parse.reuse import Shelves
from clwglint.frontend.preprocess.preprocessor import Preprocessor
from clwglint.frontend.tokens import Text
from clwglint.ir.program import Program, Trouble
from clwglint.source import Source, Span

DEFAULT_VERSION = 120  # what a driver builds with no -cl-std


def read_program(
    source: Source, build: BuildOptions, macros: Sequence[str] = (), kernels: Collection[str] = ()
) -> Program:
    """Never raises on bad input: what cannot be read is in the program's `problems` and `gaps`.

    `macros` are those that a device predefines, as NAME=VALUE. If `kernels` names some, only those count
    towards the limits on what is analysed.
    """
    program = Program(source=source, version=build.version or DEFAULT_VERSION)
    program.options = BuildOptions(defines=tuple(macros)).merged(build)
    try:
        _read(program, build, macros, kernels)
    except LimitReached as error:
        program.gaps.append(error.gap)
    except RecursionError:
        program.gaps.append(too_deep(Span(source, 0, 0)))
    program.problems = list(dict.fromkeys(program.problems))
    program.gaps = list(dict.fromkeys(program.gaps))
    return program


def _read(program: Program, build: BuildOptions, macros: Sequence[str], kernels: Collection[str]) -> None:
    with closing(Preprocessor(program, build, macros)) as preprocessor:
        if tokens := preprocessor.run():
            _parse_and_lower(Parser(tokens, _shelves(preprocessor.texts)), program, kernels)
        if not program.kernels and not program.gaps and (gap := preprocessor.removed_kernels()):
            program.gaps.append(gap)


def _shelves(texts: Sequence[Text]) -> Shelves:
    """Trees are kept only from a text's second reading on, since most texts are read once."""
    shelves = {text.source: text.shelf for text in texts if text.shelf is not None}
    for text in texts:
        if text.shelf is None:
            text.shelf = {}
    return shelves


def _parse_and_lower(parser: Parser, program: Program, kernels: Collection[str]) -> None:
    nodes = parser.parse_file()
    program.problems += parser.problems
    program.gaps += parser.gaps
    program.outline, program.size_spans = parser.outline, parser.size_spans
    Lowering(program).lower_file(nodes, kernels)
    program.problems = [
        problem
        for problem in program.problems
        if problem.kind is Trouble.SYNTAX or problem.subject not in parser.lost_names
    ]

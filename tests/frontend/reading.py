"""Ways for the front end's tests to read a piece of text."""

from clwglint.build import BuildOptions, parse_build_options
from clwglint.driver.stack import with_room
from clwglint.frontend import read_program
from clwglint.frontend.preprocess.preprocessor import Preprocessor
from clwglint.ir.printer import show
from clwglint.ir.program import Program, Trouble
from clwglint.source import decode_source


def source_of(text, path="t.cl"):
    return decode_source(str(path), text if isinstance(text, bytes) else text.encode())


def read(text, options="", path="t.cl"):
    return with_room(lambda: read_program(source_of(text, path), parse_build_options(options)))


def preprocess(text, path="t.cl"):
    """The tokens, and the program that holds the problems."""
    program = Program(source=source_of(text, path), version=200)
    return Preprocessor(program, BuildOptions()).run(), program


def errors(program):
    return [problem for problem in program.problems if problem.kind is Trouble.SYNTAX]


def unknown(program):
    return {problem.subject for problem in program.problems if problem.kind is not Trouble.SYNTAX}


def kernel(body, parameters="", before=""):
    """A kernel that must parse."""
    program = read(f"{before}\nkernel void k({parameters}) {{ {body} }}")
    assert not errors(program)
    return program.kernels[0]


def printed(node):
    return " ".join(show(node).split())

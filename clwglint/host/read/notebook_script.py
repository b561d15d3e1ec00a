"""Turns the cells of a notebook into one Python script, in which each character keeps its place."""

from __future__ import annotations

import ast
import re
import shlex
import warnings
from contextlib import suppress
from dataclasses import replace

from clwglint.host import text
from clwglint.host.read import syntax
from clwglint.host.read.python_reader import read_python
from clwglint.host.text import Text
from clwglint.ir.program import Gap
from clwglint.notebook import Cell, Notebook
from clwglint.source import Source, Span

_CELL_MAGIC = re.compile(r"(?:[ \t]*(?:#.*)?\n)*[ \t]*%%(?P<name>\w+)(?P<line>.*)\n?")
_RUNS_PYTHON = ("time", "timeit", "capture", "prun", "debug", "python", "python3")
# Strings are matched to be passed over, since a line of a template may start with `%` too.
_STRING_OR_MAGIC = re.compile(
    r"""(?mx)
    ^(?P<indent>[ \t]*+) (?:
        (?P<timer>%time[ \t]+(?!-))
      | (?P<target>[\w, ]+=[ \t]*)? (?:%[A-Za-z]|!(?!=)) (?:.*\\\n)*.*
      | \?.* | [\w.]+\?\??[ \t]*$ | (?:pip|conda|cd|ls|cat)[ ]+[-\w./].*
    )
  | (?P<kept> \#.* | (?P<quotes>'{3}|"{3}) (?s:\\.|[^\\])*? (?:(?P=quotes)|\Z)
      | "(?:\\(?s:.)|[^"\\\n])*"? | '(?:\\(?s:.)|[^'\\\n])*'? )
    """
)
_KERNEL_NAME = re.compile(r"kernel\b[^;{}]{0,200}?\bvoid\s+([A-Za-z_]\w*)", re.ASCII)
_USES_OPENCL = re.compile(r"\bcl\.|pyopencl|queue\b")
_PROGRAM = "program_of_the_cell"


def read_notebook(notebook: Notebook) -> syntax.Unit:
    """Parse the code cells in the order in which they stand. A cell that is not Python is left out."""
    parts, gaps = [], []
    for cell in notebook.cells:
        code = _as_python(Text(cell.code, cell.offsets[:-1]))
        if error := _syntax_error(code):
            gaps += _gaps_for(cell, notebook, error)
        else:
            parts += [code, text.generated("\n\n", cell.offsets[-1])]
    whole = "".join(part.value for part in parts)
    places = [place for part in parts for place in part.places]
    places.append(places[-1] if places else 0)
    script = Source(notebook.path, whole, notebook, places)
    script.is_python = True

    def locate(at: syntax.Range) -> Span:
        start, end = places[at[0]], places[max(at[1] - 1, at[0])] + (at[1] > at[0])
        return Span(notebook, start, max(start, end))

    return replace(read_python(script), source=notebook, locate=locate, gaps=gaps, headers=[script])


def _as_python(code: Text) -> Text:
    """A cell's code, without the commands that only IPython knows."""
    if magic := _CELL_MAGIC.match(code.value):
        body, place = code.part(magic.end()), code.places[magic.start("name")]
        if magic["name"] == "cl_kernel":
            return _building(body, magic["line"], place)
        if magic["name"] not in _RUNS_PYTHON:  # such as %%writefile
            return text.join([text.generated("_ = ", place), _quoted(body, place)])
        code = text.join([code.part(0, magic.start("name") - 2), body])
    if _syntax_error(code):
        code = text.substitute(
            code, _STRING_OR_MAGIC, lambda match, place: _stand_in_for_magic(code, match, place)
        )
    if (indent := re.match(r"\s*?^([ \t]+)[^\s#]", code.value, re.M)) and _syntax_error(code):
        code = text.substitute(code, re.compile(f"^{indent[1]}", re.M), lambda *_: text.EMPTY)
    return code


def _stand_in_for_magic(code: Text, match: re.Match[str], place: int) -> Text:
    """Python in place of a line that only IPython knows. Strings and comments stay."""
    if match["kept"]:
        return code.part(*match.span())
    stand_in = "" if match["timer"] else f"{match['target']}..." if match["target"] else "pass"
    return text.generated(match["indent"] + stand_in, place)


def _building(kernel: Text, line: str, place: int) -> Text:
    """The code for what `%%cl_kernel` does: build the cell, and make a variable of each kernel."""
    options = "..."
    with suppress(ValueError):
        words = " ".join(shlex.split(line))
        if "$" not in words and "{" not in words:  # IPython puts variables in
            options = ascii(words.removeprefix("-o").strip())
    opening = f"from pyopencl import Program as {_PROGRAM}\n{_PROGRAM} = {_PROGRAM}(None, "
    names = [name for name in _KERNEL_NAME.findall(kernel.value) if not _syntax_error(Text(f"{name}=1", ()))]
    closing = "".join([f").build({options})", *(f"\n{name} = {_PROGRAM}.{name}" for name in names)])
    end = kernel.places[-1] if kernel.value else place
    return text.join([text.generated(opening, place), _quoted(kernel, place), text.generated(closing, end)])


def _quoted(body: Text, place: int) -> Text:
    escaped = text.substitute(body, re.compile(r'[\\"]'), lambda m, at: text.generated(f"\\{m[0]}", at))
    end = body.places[-1] if body.value else place
    return text.join([text.generated('"""', place), escaped, text.generated('"""', end)])


def _syntax_error(code: Text) -> str:
    """Why the code is not Python; empty if it is."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            ast.parse(code.value)
        except SyntaxError as error:
            return error.msg
    return ""


def _gaps_for(cell: Cell, notebook: Notebook, error: str) -> list[Gap]:
    """A gap for a cell that cannot be read, if it has to do with OpenCL."""
    holds_kernel = bool(text.KERNEL_START.search(cell.code))
    if not holds_kernel and not _USES_OPENCL.search(cell.code):
        return []
    effect = "the kernel in this cell was not checked" if holds_kernel else "this cell was left out"
    span = Span(notebook, cell.offsets[0], cell.offsets[0] + 1)
    return [Gap(span, f"{effect}: it is not valid Python 3: {error}", "fix the syntax error", holds_kernel)]

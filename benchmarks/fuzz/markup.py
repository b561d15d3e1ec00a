"""Turns kernels into templates, and Python programs into the cells of notebooks."""

from __future__ import annotations

import re
from random import Random
from typing import Any, NamedTuple

from benchmarks.fuzz.code import replace_one


class _Dialect(NamedTuple):
    """Forms in which `@` is the code that was there, and `?` a condition."""

    fields: tuple[str, ...]
    blocks: tuple[str, ...] = ("@",)


_DIALECTS = (
    _Dialect(
        ("${@}", "${ f('@', {1: 2}) }", "@${n}", "${a}${b}", "${}", "${'\n'}", "${\xe9}"),
        (
            "% if ?:\n@% endif\n",
            "% if ?:\n@% elif ?:\n@% else:\n% endif\n",
            "% for i in \\\n range(n):\n@% endfor\n",
            '<%def name="part(n)">\n@</%def>${part(1)}\n',
            "<%doc>@</%doc>",
            '<%include file="other.cl"/>@',
            "<% n = 1 %>## it's\n@",
        ),
    ),
    _Dialect(
        ("{{@}}", "{{ @|c }}", "@{{- n }}", "{{ 2*n }}", "{% if ? %}@{% endif %}"),
        (
            "{% if ? %}@{% endif %}",
            "{%- if ? -%}\n@{% elif ? %}@{% else %}{% endif %}\n",
            "{% for i in n %}@{% else %}@{% endfor %}",
            "{% macro part(n) %}@{% endmacro %}{{ part(1) }}\n",
            "{# @ #}",
            "{% include 'other.cl' %}{%%}@",
        ),
    ),
    _Dialect(("%(@)s", "%(n)-5.2f", "@ %% %(n)d")),
    _Dialect(("%TYPE", "%TYPE%V", "@%V"), ("%IF(%V) #pragma unroll %V\n@",)),
    _Dialect(("$@", "@$n", "\aNAME\a")),  # the bell stands for CMake's own `@`
)
_CONDITIONS = ("a", "not a", "a == 1", "a != 2", "(b is not None)", "a and b", "True", "0", "", "c == 'x'")
_WORD = r"\b(?:\d+|int|float|[a-z_]\w*)\b"
_LINES = r"(?m)^(?:.*\n){1,4}"
_CELL_HEADS = ("%%time", "%%capture out", "%%writefile k.py", "%%bash", "%%", "# first\n%%timeit -n 1", " ")
_COMMANDS = ("%load_ext pyopencl.ipython_ext", "!ls \\\n -l", "a, b = !ls", "cl.Program??", "pip install x")
_KERNEL_OPTIONS = ("", '-o "-D N=4"', "-o '-D", "-o $flags", "-o -cl-std=CL9", "-o '-I \xe9 -D \\'")


def as_template(kernel: str, chance: Random) -> str:
    """The kernel with the placeholders, conditions and loops of one or two template languages."""
    dialects = chance.choices(_DIALECTS, (4, 4, 1, 1, 1), k=chance.choice((1, 1, 1, 2)))
    for _ in range(chance.randint(1, 6)):
        dialect = chance.choice(dialects)
        place, forms = chance.choice(((_WORD, dialect.fields), (_LINES, dialect.blocks)))
        form = re.sub(r"\?", lambda _: chance.choice(_CONDITIONS), chance.choice(forms))
        if chance.random() < 0.08:  # nested deeply, or with one side missing
            before, _, after = form.partition("@")
            opened, closed = chance.choice(((300, 300), (3000, 0), (0, 3000), (1, 0), (0, 1)))
            form = before * opened + "@" + after.replace("@", "") * closed
        kernel = replace_one(place, form, kernel, chance)
    return kernel.replace("\a", "@")


def as_notebook(program: str, kernel: str, chance: Random) -> Any:
    """The JSON of a notebook: the program in a few cells, among IPython's commands and a kernel's cell."""
    starts = [match.end() for match in re.finditer(r"\n(?=\w+ = |def |cl\.)", program)]
    cuts = sorted(chance.sample(starts, min(len(starts), 3)))
    codes = [program[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    for at, code in enumerate(codes):
        if chance.random() < 0.2:
            codes[at] = f"{chance.choice(_CELL_HEADS + _COMMANDS)}\n{code}"
        elif chance.random() < 0.1:
            codes[at] = replace_one(r"(?m)^ *()\w", chance.choice(("%time ", "%", "!", "?")), code, chance)
    name = [*re.findall(r"void (\w+)", kernel), "k"][0]
    codes += [chance.choice(_COMMANDS), f"%%cl_kernel {chance.choice(_KERNEL_OPTIONS)}\n{kernel}"]
    codes.append(f"%time {name}(queue, (64,), (32,), a, b)")
    is_split, key = chance.random() < 0.7, chance.choice(("source", "source", "input"))
    cells = [
        {"cell_type": "code", "outputs": [], key: code.splitlines(keepends=True) if is_split else code}
        for code in codes
    ]
    cells.insert(1, {"cell_type": "markdown", "source": ["# pyopencl"]})
    return {"cells": cells, "nbformat": 4} if key == "source" else {"worksheets": [{"cells": cells}]}

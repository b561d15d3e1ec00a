"""Reading a source again, under another build or beside the same header, repeats little of the work."""

import gc

import pytest

from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.frontend.parse.parser import Parser
from clwglint.frontend.preprocess.exploring import Explorer
from clwglint.frontend.tokens import Text, Token
from clwglint.ir.printer import show
from clwglint.source import Source

SWITCHED = """
kernel void k(global int *a) {
#ifdef WAIT
    barrier(CLK_GLOBAL_MEM_FENCE);
#endif
    a[0] = 1;
}
"""


@pytest.fixture
def lexed(monkeypatch):
    """The offset of each passage, as often as it is split into tokens."""
    offsets, tokens = [], Text.tokens
    monkeypatch.setattr(Text, "tokens", lambda text, at, end: offsets.append(at) or tokens(text, at, end))
    return offsets


def test_the_builds_of_a_source_share_its_tokens(lexed):
    source = Source("k.cl", SWITCHED)
    plain = read_program(source, BuildOptions())
    [made_up] = Explorer(plain, BuildOptions(), ()).builds(lambda: True)
    waiting = read_program(source, made_up.options)
    assert [len(program.kernels[0].builtin_calls) for program in (plain, waiting)] == [0, 1]
    assert lexed and len(lexed) == len(set(lexed))


def test_the_tokens_of_a_source_are_freed_without_a_collection_once_the_next_is_read():
    source = Source("k.cl", SWITCHED)
    gc.disable()
    try:
        Explorer(read_program(source, BuildOptions()), BuildOptions(), ())
        read_program(Source("next.cl", ""), BuildOptions())
        assert [each for each in gc.get_objects() if type(each) is Token and each.span.source is source] == []
    finally:
        gc.enable()


def test_a_header_is_not_parsed_again_for_each_file(tmp_path, monkeypatch):
    (tmp_path / "h.h").write_text("typedef int T; T twice(T x) { return 2 * x; }")
    parsed, parse = [], Parser._parse_external_declaration
    monkeypatch.setattr(Parser, "_parse_external_declaration", lambda self: parsed.append(1) or parse(self))
    for number in range(10):
        text = f'#include "h.h"\nkernel void k(global T *a) {{ a[0] = twice({number}); }}'
        program = read_program(Source(str(tmp_path / "k.cl"), text), BuildOptions())
        assert [function.name for function in program.functions] == ["twice", "k"] and not program.problems
    assert len(parsed) == 10 + 2 * 2


def summary(program):
    places = [span[1:] for span in (*program.size_spans, *(span for span, _ in program.outline))]
    qualifiers = [variable.qualifiers for variable in program.variables]
    heads = [(k.required_size, [str(each.type) for each in k.parameters]) for k in program.kernels]
    code = [show(function.body) for function in program.functions]
    return code, places, qualifiers, heads, [each[::2] for each in program.problems]


@pytest.mark.parametrize(
    "text",
    [
        "kernel void k(global int *a) { local int b[4]; a[0] = B; }",
        "__attribute__((reqd_work_group_size(B, 1, 1))) kernel void k() {}",
        "#ifdef A\ntypedef int T;\n#else\nconstant int T = 1;\n#endif\nkernel void k(int x) { x = (T) - x; }",
        "#ifndef A\nT f();\n#endif\nkernel void k(int x) { x = (T) - x; }",
        "#ifndef A\nint f() { return LOCAL_ID; }\n#endif\nkernel void k(int x) { x = LOCAL_SIZE; }",
        "#ifndef A\nOPEN(k);\n#endif\nint x;\n#ifndef A\nif (x) x++;\n#endif",
        "struct S { int a; };\nkernel void k(\n#ifndef A\nglobal\n#endif\nstruct S *s) { s->a = 1; }",
    ],
    ids=[
        "value",
        "attribute",
        "type or variable",
        "guessed type",
        "guessed id",
        "doubted scope",
        "qualifier",
    ],
)
def test_a_build_reads_the_same_after_any_other(text):
    builds = [BuildOptions(defines=defines) for defines in (("A", "B=1"), ("B=2",))]
    alone = {build: summary(read_program(Source("k.cl", text), build)) for build in builds}
    assert alone[builds[0]] != alone[builds[1]]
    source = Source("k.cl", text)
    for build in (*builds, *builds[::-1], *builds):
        assert summary(read_program(source, build)) == alone[build]

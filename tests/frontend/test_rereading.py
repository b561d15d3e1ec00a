"""Reading a source again, under another build or beside the same header, repeats little of the work."""

import gc

import pytest

from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.frontend.preprocess.exploring import Explorer
from clwglint.frontend.tokens import Text, Token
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

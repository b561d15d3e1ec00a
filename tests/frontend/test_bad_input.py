"""Hostile and oversized input ends in a gap or a problem, never in an exception or a hang."""

import os
import random

import pytest
from frontend.parser_cases import ACCEPTED
from frontend.reading import errors, read
from linting import invoke, lint

from clwglint.build import BuildOptions
from clwglint.frontend import macros, read_program, tokens
from clwglint.frontend.lower import workload
from clwglint.frontend.preprocess import preprocessor
from clwglint.ir import nodes as ir
from clwglint.ir.walk import walk
from clwglint.source import MAX_FILE_BYTES, Source, SourceError, decode_source, load_source

GOOD = "\nkernel void good(void) { barrier(1); }"


def doubling(first, step):
    return first + "".join(step.format(new=i + 1, old=i) for i in range(40))


@pytest.mark.parametrize(
    "text",
    [
        doubling("#define M0 x\n", "#define M{new} M{old} M{old}\n") + "M40",
        doubling("#define M0\n", "#define M{new} M{old} M{old}\n") + "#if M40\n#endif",
        "#define D(x) x x\n" + "D(" * 40 + "x" + ")" * 40,
        "#define J(x) x##x\n#define D(x) J(x)\n" + "D(" * 40 + "x" + ")" * 40,
        "#define S(x) #x #x\n#define D(x) S(x)\n" + "D(" * 40 + "x" + ")" * 40,
        "#define F(x) x\n" + "F(" * 5000,
    ],
    ids=["object", "empty", "argument", "paste", "stringify", "unclosed"],
)
def test_runaway_macros(text, monkeypatch):
    monkeypatch.setattr(macros, "MAX_WORK", 50_000)  # the real limit takes seconds to reach
    (gap,) = read(text).gaps
    assert gap.whole and "limit of 50,000 tokens" in gap.reason


def test_too_many_tokens(monkeypatch):
    monkeypatch.setattr(preprocessor, "MAX_TOKENS", 100)
    assert not read(";" * 100).gaps
    assert "limit of 100 tokens" in read(";" * 101).gaps[0].reason


def test_a_long_text_is_counted_before_it_is_read(monkeypatch):
    monkeypatch.setattr(tokens, "MAX_WORK", 100)
    assert not read(f"/*{';' * 200}*/" + GOOD).gaps
    assert "limit of 100 tokens" in read(f"#if 0\n{';' * 200}\n#endif" + GOOD).gaps[0].reason


def test_a_huge_kernel_costs_only_itself(monkeypatch):
    monkeypatch.setattr(workload, "MAX_OPERATIONS", 100)
    program = read(f"kernel void huge(int n) {{ {'n++;' * 100} }}" + GOOD)
    assert [kernel.name for kernel in program.kernels] == ["good"]
    assert [gap.reason for gap in program.gaps] == [
        "kernel huge was not checked: the file goes past the limit of 100 operations"
    ]


def test_a_helper_counts_once_for_each_kernel(monkeypatch):
    monkeypatch.setattr(workload, "MAX_OPERATIONS", 100)
    kernels = "".join(f"kernel void k{i}(int n) {{ f(n); f(n); }}" for i in range(5))
    program = read(f"void f(int n) {{ {'n++;' * 20} }}" + kernels)
    assert len(program.kernels) == 2
    assert "k2 and 2 more were not checked" in program.gaps[0].reason


@pytest.mark.parametrize("times", [1, 2])
def test_a_file_that_includes_itself(times, tmp_path):
    text = '#include "t.cl"\n' * times + GOOD
    (tmp_path / "t.cl").write_text(text)
    program = read(text, path=tmp_path / "t.cl")
    assert "#include nests more than 100 deep" in program.gaps[0].reason
    assert len(program.kernels) == 1


def test_headers_that_each_include_the_next_twice(tmp_path, monkeypatch):
    monkeypatch.setattr(macros, "MAX_WORK", 50_000)
    for level in range(40):
        (tmp_path / f"{level}.h").write_text(f'#include "{level + 1}.h"\n' * 2 * (level < 39))
    assert "limit" in read('#include "0.h"', path=tmp_path / "t.cl").gaps[0].reason


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="this system has no named pipes")
def test_including_a_device_or_a_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe.h")
    program = read(f'#include "{os.devnull}"\n#include "pipe.h"' + GOOD, path=tmp_path / "t.cl")
    assert ["not a regular file" in gap.reason for gap in program.gaps] == [True, True]
    assert program.kernels


@pytest.mark.parametrize(
    "body",
    [
        "n = " + "(" * 100_000 + "1" + ")" * 100_000 + ";",
        "n = n" + " + n" * 6000 + ";",
        "n = " + "- " * 6000 + "n;",
        "{" * 6000 + "}" * 6000,
        "typedef int T0;" + "".join(f"typedef T{i} *T{i + 1};" for i in range(100)),
    ],
    ids=["parentheses", "sum", "signs", "blocks", "typedefs"],
)
def test_deep_nesting_loses_only_its_kernel(body):
    program = read(f"kernel void k(int n) {{ {body} }}" + GOOD)
    (gap,) = program.gaps
    assert gap.whole and "nests" in gap.reason
    assert program.kernels[-1].builtin_calls


def test_a_long_chain_of_else_if_is_analysed(tmp_path):
    chain = " else ".join(f"if (n == {i}) out[{i}] = 1;" for i in range(2000))
    last = "else if (get_local_id(0) == 0) barrier(CLK_LOCAL_MEM_FENCE);"
    (tmp_path / "t.cl").write_text(f"kernel void k(global int *out, int n) {{ {chain}\n{last} }}")
    findings = lint("--select=barrier-divergence,parse-error", tmp_path / "t.cl")
    assert [(f["rule"], f["location"]["line"]) for f in findings] == [("barrier-divergence", 2)]


def test_nested_compound_literals_are_parsed_once():
    expression = "1"
    for _ in range(60):
        expression = f"(int[{expression}]){{0}}[0]"
    assert not read(f"kernel void k(int n) {{ n = {expression}; }}").problems


def test_huge_types_cost_nothing():
    structs = doubling("typedef struct { char c; } S0;", "typedef struct {{ S{old} a, b; }} S{new};")
    (kernel,) = read(structs + "kernel void k() { local char a[1UL << 40] = {1}; S40 s = {1}; }").kernels
    assert [(v.type.size, v.type.exact) for v in kernel.variables] == [(1 << 40, True)] * 2


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"\x7fELF\0\0", "binary"),
        (GOOD.encode("utf-16"), "UTF-16"),
        (GOOD.encode("utf-16-le"), "UTF-16"),
        (b" " * (MAX_FILE_BYTES + 1), "8 MiB"),
    ],
    ids=["binary", "utf-16", "utf-16-unmarked", "large"],
)
def test_files_that_are_not_source_text(data, reason):
    with pytest.raises(SourceError, match=f"cannot read t.cl: .*{reason}"):
        decode_source("t.cl", data)


def test_paths_that_are_not_files(tmp_path):
    for path, reason in ((tmp_path, "not a regular file"), (tmp_path / "gone.cl", "no such file")):
        with pytest.raises(SourceError, match=reason):
            load_source(str(path))


@pytest.mark.parametrize(
    "text",
    [
        "typedef struct { char typedef; } S;",
        "__attribute__((aligned(4) int x;",
        "#if 1\n" * 20_000,
        '\\"' * 100_000,
    ],
    ids=["storage-in-struct", "open-attribute", "open-conditionals", "open-quotes"],
)
def test_an_error_spares_the_kernel_after_it(text):
    program = read(text + GOOD)
    assert errors(program) and program.kernels


def test_a_header_with_an_impossible_name():
    program = read_program(Source("t.cl", '#include "a\0b"'), BuildOptions())
    assert "not a valid path" in program.gaps[0].reason


def test_a_placeholder_that_cannot_be_read_is_called_one(tmp_path):
    (tmp_path / "t.cl").write_text("kernel void k(int n) { n = {{size}}; n = %(size)r; }")
    output = invoke("--no-cache", "--select=parse-error", tmp_path / "t.cl").stdout
    assert output.count("placeholder of a template") == 2


def test_mutated_programs_give_a_sound_tree():
    chance = random.Random(1)
    programs = [
        [t.value for t in tokens.tokenize(text, None)] for text in ACCEPTED.values() if "#" not in text
    ]
    words = [word for program in programs for word in program] + ["UNKNOWN", "\n#if", "\n#define", "\n"]
    unreadable = 0
    for _ in range(300):
        mutant = list(chance.choice(programs))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(mutant))
            mutant[at : at + chance.randint(0, 2)] = chance.choices(words, k=chance.randint(0, 2))
        program = read(" ".join(mutant))
        unreadable += bool(errors(program))
        nodes = [node for function in program.functions for node in walk(function)]
        assert len(set(nodes)) == len(nodes)
        assert all(isinstance(node, ir.Node) and node.span.start <= node.span.end for node in nodes)
    assert 0 < unreadable < 300

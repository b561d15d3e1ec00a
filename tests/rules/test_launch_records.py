"""The rules of the contract, on launches that no host program shows: from the settings, or as recorded."""

import pytest
from linting import invoke, lint

from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.launch import Launch, PassedArgument, PassedBuffer
from clwglint.plugin.context import FileContext, KernelContext
from clwglint.plugin.discovery import installed_rules
from clwglint.source import Source

SHIFT = """kernel void k(global int *from, global int *to, int by) {
    to[get_global_id(0)] = from[get_global_id(0) + by];
}"""
RULES = installed_rules().rules


@pytest.mark.parametrize(
    ("launch", "rules"),
    [
        ("global-size: 64, args: {by: 0}, buffer-sizes: {from: 256, to: 256}", []),
        ("global-size: 64, args: {by: 1}, buffer-sizes: {from: 256}", ["global-out-of-bounds"]),
        ("global-size: 64, args: {by: -1}, buffer-sizes: {from: 256}", ["global-out-of-bounds"]),
        ("global-size: 64, local-size: 16, buffer-sizes: {to: 64}", ["global-out-of-bounds"]),
        ("global-size: 64, local-size: 16, buffer-sizes: {to: 240}", ["unguarded-global-id"]),
        ("global-size: 64, buffer-sizes: {from: 4}", []),
        ("local-size: 16, buffer-sizes: {to: 4}", []),
        ("global-size: 64, args: {by: 1}", []),
    ],
)
def test_a_size_from_the_settings(tmp_path, launch, rules):
    (tmp_path / "a.cl").write_text(SHIFT)
    (tmp_path / ".clwglint.yaml").write_text(f"kernels:\n  k: {{{launch}}}\n")
    assert [finding["rule"] for finding in lint("a.cl", cwd=tmp_path)] == rules


def buffer(identity, **known):
    return PassedArgument(kind="buffer", buffer=PassedBuffer(identity=identity, **known))


INT, LONG = PassedArgument(kind="value", size=4), PassedArgument(kind="value", size=8)


@pytest.mark.parametrize(
    ("passed", "rule"),
    [
        ([buffer(0), buffer(1), INT], None),
        ([PassedArgument()] * 3, None),
        ([buffer(0), buffer(0), INT], "global-race"),
        ([buffer(0), buffer(0, offset=1024), INT], None),
        ([buffer(0), buffer(1), LONG], "argument-type-mismatch"),
        ([LONG, PassedArgument(kind="local", size=8), INT], None),  # two ways to write a null buffer
        ([buffer(0), buffer(1)], "unset-kernel-argument"),
        ([buffer(0), buffer(1), INT, INT], "unset-kernel-argument"),
        ([buffer(0), buffer(1, access="read-only"), INT], "buffer-access-flags"),
        ([buffer(0, access="read-only"), buffer(1, access="write-only"), INT], None),
        ([buffer(0, state="unset"), buffer(1), INT], "uninitialized-buffer"),
        ([buffer(0, state="pending"), buffer(1, state="unset"), INT], None),
        ([buffer(0), buffer(1, state="mapped"), INT], "unordered-commands"),
        ([buffer(0, state="mapped"), buffer(1), INT], None),
    ],
)
def test_a_record_alone(passed, rule):
    program = read_program(Source("a.cl", SHIFT), BuildOptions())
    launch = Launch(
        local_size=(64,),
        global_size=(64,),
        arguments={"by": 1},
        passed=dict(enumerate(passed)),
        has_every_argument=True,
    )
    kernel = KernelContext(FileContext(program=program, build=BuildOptions()), program.kernels[0], launch)
    found = [finding for each in RULES.values() for finding in each.check_kernel(kernel)]
    assert [finding.rule for finding in found if finding.level != "note"] == ([rule] if rule else [])


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        ("-5", "global-out-of-bounds"),
        ("-30", "transfer-size"),
        ("-49", "unset-kernel-argument"),
        ("-50", "argument-type-mismatch"),
        ("-51", "argument-type-mismatch"),
        ("-52", "unset-kernel-argument"),
    ],
)
def test_an_error_code_leads_to_its_rule(code, rule):
    assert f"`{rule}`" in invoke("explain", code).stdout

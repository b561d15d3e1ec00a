"""The edit that the help of a host or size rule names is made, and must leave the program clean."""

import re
from typing import NamedTuple

import pytest
from linting import brief, lint

HOST = '''import numpy as np, pyopencl as cl
q = cl.CommandQueue(c)
p = cl.Program(c, """{attribute} kernel void k(global int *a, int n{parameters}) {{
    int i = get_global_id(0);
    {body}
}}""").build()
a = cl.Buffer(c, 1, 4 * {count})
{before}
p.k(q, {sizes}, a, np.int32({count}){arguments})
{after}
'''
GUARDED, BARE = "if (i < n) a[i] = 1;", "a[i] = 1;"


def host(sizes, body=GUARDED, count=1000, **parts):
    empty = dict.fromkeys(("attribute", "parameters", "before", "arguments", "after"), "")
    return HOST.format(sizes=sizes, body=body, count=count, **empty | parts)


def requiring(size):
    return f"__attribute__((reqd_work_group_size({size}, 1, 1)))"


def with_local(size):
    parts = {"parameters": ", local int *t", "arguments": f", cl.LocalMemory({size})"}
    return host("(1024,), (64,)", "t[get_local_id(0)] = 1;", **parts)


class Case(NamedTuple):
    rule: str
    text: str
    help: str  # a pattern, whose groups may be used in the edits
    edits: dict[str, str]


ROWS = "int j = get_global_id(1); if (i < 100) a[j * 100 + i] = 1;"
TWO_ARRAYS = "local int s[10000], t[9000]; s[get_local_id(0)] = t[get_local_id(0)] = 1;"
READ = "x = np.zeros(1000, np.int32); e = cl.enqueue_copy(q, x, a, is_blocking=False); print(x[0])"
OTHER_QUEUE = "e = cl.enqueue_fill_buffer(cl.CommandQueue(c), a, np.int32(0), 0, 4000)"
MOST = "q.device.max_work_group_size"
C_HOST = """void run(cl_command_queue q, cl_kernel k) {
    int all[1] = {64};
    clEnqueueNDRangeKernel(q, k, 1, 0, (size_t *)all, 0, 0, 0, 0);
}"""
CASES = [
    Case(
        "indivisible-global-size", host("(1000,), (64,)"), r"global size up to (\d+)", {"(1000,)": r"(\1,)"}
    ),
    Case(
        "illegal-group-size",
        host("(1024,), (512,)"),
        r"smaller group, such as (\d+)$",
        {"(512,)": r"(\1,)"},
    ),
    Case(
        "illegal-group-size",
        host("(1042,), (521,)"),
        r"such as (\d+), with the global size rounded up to (\d+)",
        {"(1042,), (521,)": r"(\2,), (\1,)"},
    ),
    Case(
        "illegal-group-size",
        host("(1024,), (512,)", attribute=requiring(512)),
        r"in reqd_work_group_size and in the launch, such as (\d+)$",
        {"512": r"\1"},
    ),
    Case("illegal-group-size", host("(1000,), (0,)"), "a size of at least 1", {"(0,)": "(1,)"}),
    Case(
        "required-size-mismatch",
        host("(1024,), (32,)", attribute=requiring(64)),
        r"pass the local size (\d+);",
        {"(32,)": r"(\1,)"},
    ),
    Case(
        "required-size-mismatch",
        host("(1000,), (100,)", attribute=requiring(64)),
        r"pass the local size (\d+), with the global size rounded up to (\d+)",
        {"(1000,), (100,)": r"(\2,), (\1,)"},
    ),
    Case("unguarded-global-id", host("(1024,), (64,)", BARE), "guard the access with", {BARE: GUARDED}),
    Case("unguarded-global-id", host("(1024,), (64,)", BARE), "as long as the launch", {"1000": "1024"}),
    Case(
        "unguarded-global-id",
        host("(112, 16), (16, 8)", ROWS, parameters=", int w, int h", arguments=", 100, 10"),
        "guard the access with id < count in dimension 1",
        {"i < 100": "i < 100 && j < 10"},
    ),
    Case(
        "unguarded-global-id",
        host("(1024,), (64,)", "if (i <= n) a[i] = 1;"),
        "tighten the guard: it must be id < count",
        {"<=": "<"},
    ),
    *(
        Case(rule, host(sizes, "if (i < n) a[i + 1] = 1;"), advice, {"(i < n)": "(i + 1 < n)"})
        for rule, sizes, advice in (
            ("global-out-of-bounds", "(1000,), (100,)", "^correct the index"),
            ("unguarded-global-id", "(1024,), (64,)", "^compare the index itself"),
        )
    ),
    Case(
        "truncated-global-size",
        host("(1000 // 64 * 64,), (64,)"),
        "round up, .*; the kernel's guard stops the extra items$",
        {"1000 // 64": "(1000 + 63) // 64"},
    ),
    Case(
        "truncated-global-size",
        host("(1000 // 64 * 64,), (64,)", BARE),
        "round up, .*, and guard the kernel with id < n$",
        {"1000 // 64": "(1000 + 63) // 64", BARE: GUARDED},
    ),
    Case(
        "local-arg-size", with_local(64), "multiply it by the size of int", {"Memory(64)": "Memory(64 * 4)"}
    ),
    Case("local-arg-size", with_local(200), r"give it (\d+) bytes", {"200": r"\1"}),
    Case(
        "local-memory-size",
        host("(1024,), (64,)", TWO_ARRAYS),
        r"save 43,232 bytes: .* shrink `s` and `t`",
        {"s[10000], t[9000]": "s[4096], t[4096]"},
    ),
    Case(
        "work-dim-mismatch",
        host("(100,), (10,)", ROWS),
        "a size for each dimension",
        {"(100,), (10,)": "(100, 10), (10, 1)"},
    ),
    Case("launch-size-array", host("(1000, 1), (10,)"), "one entry for each", {"(10,)": "(10, 1)"}),
    Case(
        "launch-size-array", C_HOST, "size_t, and drop the cast", {"int all": "size_t all", "(size_t *)": ""}
    ),
    Case(
        "read-before-complete", host("(1000,), None", after=READ), "make the read blocking", {"False": "True"}
    ),
    Case(
        "read-before-complete",
        host("(1000,), None", after=READ),
        "first wait for its event",
        {"print": "e.wait(); print"},
    ),
    Case(
        "unordered-commands",
        host("(1000,), None", before=OTHER_QUEUE),
        "event in the later one's wait list",
        {"np.int32(1000)": "np.int32(1000), wait_for=[e]"},
    ),
    Case(
        "device-limit-as-kernel-limit",
        host("((1000 + most - 1) // most * most,), (most,)", before=f"most = {MOST}"),
        "CL_KERNEL_WORK_GROUP_SIZE",
        {MOST: "p.k.get_work_group_info(cl.kernel_work_group_info.WORK_GROUP_SIZE, d)"},
    ),
    Case(
        "global-size-limit-check",
        host("(1000,), (100,)", before=f"if 1000 > {MOST}: raise SystemExit"),
        "apply the limit to the local size",
        {"if 1000 >": "if 100 >"},
    ),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.rule}: {case.help}")
def test_the_help_mends_the_fault(tmp_path, case):
    path = tmp_path / ("a.py" if "import" in case.text else "a.c")

    def alarms(text):
        path.write_text(text)
        return [f for f in lint("--device=amd-tahiti", path.name, cwd=tmp_path) if f["level"] != "note"]

    (advice,) = [finding["help"] for finding in alarms(case.text) if finding["rule"] == case.rule]
    match, text = re.search(case.help, advice), case.text
    assert match, advice
    for old, new in case.edits.items():
        assert old in text
        text = text.replace(old, match.expand(new))
    assert list(map(brief, alarms(text))) == []


def test_a_line_in_another_file_is_named_with_it(tmp_path):
    read = "clEnqueueReadBuffer(q, b, CL_FALSE, 0, 4, x, 0, 0, 0);"
    (tmp_path / "start.h").write_text(f"void start(cl_command_queue q, cl_mem b, int *x) {{ {read} }}")
    main = "int main() { int x[1]; start(clCreateCommandQueue(c, d, 0, 0), b, x); return x[0]; }"
    (tmp_path / "a.c").write_text(f'#include <CL/cl.h>\n#include "start.h"\n{main}')
    (finding,) = lint("a.c", cwd=tmp_path)
    assert "on line 1 of start.h" in finding["message"]

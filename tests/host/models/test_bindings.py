"""What the calls of each binding mean. Each correct program has a faulty twin that differs in one call."""

import pytest
from linting import lint

OVERRUNS = "kernel void k(global int *a) { local int t[N]; t[get_local_id(0)] = 1; }"
FILLS = "kernel void k(global int *a) { a[get_global_id(0)] = 1; }"
RAGGED, EARLY, TOO_LARGE = "indivisible-global-size", "read-before-complete", "assumed-group-size"


def rules(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    findings = lint(
        "--device=intel-arc", "--ignore=incomplete-analysis,unset-kernel-argument", name, cwd=tmp_path
    )
    return [finding["rule"] for finding in findings if finding["level"] != "note"]


def expecting(rule):
    return [rule] if rule else []


def from_source(name="p", text="text"):
    return f"cl_program {name} = clCreateProgramWithSource(c, 1, &{text}, 0, 0);"


def call(function, options, name="p"):
    return f'{function}({name}, 1, &d, "{options}", 0, 0, 0, 0, 0);'


def link(*names):
    inputs = ", ".join(names)
    return f"cl_program all[] = {{{inputs}}}, p = clLinkProgram(c, 1, &d, 0, {len(names)}, all, 0, 0, 0);"


BINARY = "clCreateProgramWithBinary(c, 1, &d, &n, &bytes, 0, 0)"
HELPER = from_source("b", "other") + call("clCompileProgram", "-DN=64", "b")


@pytest.mark.parametrize(
    ("make", "items", "rule"),
    [
        (from_source() + call("clBuildProgram", "-DN=64"), 1000, RAGGED),
        (f"cl_program p = {BINARY};" + call("clBuildProgram", ""), 1000, None),
        ("cl_program p = clCreateProgramWithIL(c, il, n, 0);" + call("clBuildProgram", ""), 1000, None),
        (from_source() + f"if (cached) p = {BINARY};" + call("clBuildProgram", "-DN=32"), 64, TOO_LARGE),
        (from_source() + call("clBuildProgram", "-DN=32 -cl-std=CLC++"), 64, TOO_LARGE),
        (from_source() + call("clBuildProgram", "-cl-std=CLC++2021 -DN=64"), 1000, None),
        (from_source() + call("clBuildProgram", "-cl-std=CL9 -D 3 -DN=32"), 64, TOO_LARGE),
        (from_source("a") + call("clCompileProgram", "-DN=32", "a") + link("a"), 64, TOO_LARGE),
        (from_source("a") + call("clCompileProgram", "-DN=64", "a") + link("a"), 64, None),
        (from_source("a") + call("clCompileProgram", "-DN=32", "a") + HELPER + link("b", "a"), 64, TOO_LARGE),
    ],
)
def test_how_c_makes_a_program(tmp_path, make, items, rule):
    host = f"""const char *text = "{OVERRUNS}", *other = "int twice(int x) {{ return 2 * x; }}";
    void run(cl_context c, cl_device_id d, int cached) {{
        {make}
        size_t all_items = {items}, group = 64;
        clEnqueueNDRangeKernel(q, clCreateKernel(p, "k", 0), 1, 0, &all_items, &group, 0, 0, 0);
    }}"""
    assert rules(tmp_path, "a.c", host) == expecting(rule)


OPENCL_HPP = "#include <CL/opencl.hpp>"


@pytest.mark.parametrize(
    ("top", "make", "rule"),
    [
        (OPENCL_HPP, "cl::Program p(c, text, true);", None),
        (OPENCL_HPP, "cl::Program p(c, text); p.build();", RAGGED),
        (f"#define CL_HPP_CL_1_2_DEFAULT_BUILD\n{OPENCL_HPP}", "cl::Program p(c, text, true);", RAGGED),
        ("#include <CL/cl.hpp>", "cl::Program p(c, text, true);", RAGGED),
        (OPENCL_HPP, "std::vector<char> il = load(); cl::Program p(c, il); p.build();", None),
        (OPENCL_HPP, "cl::Program::Binaries b; cl::Program p(c, devices, b); p.build();", None),
        (
            OPENCL_HPP,
            'cl::Program a(c, text); a.compile("-cl-std=CL2.0"); auto p = cl::linkProgram({a});',
            None,
        ),
        (OPENCL_HPP, 'cl::Program a(c, text); a.compile("-w"); auto p = cl::linkProgram({a});', RAGGED),
    ],
)
def test_how_cpp_makes_a_program(tmp_path, top, make, rule):
    host = f"""{top}
    void run(cl::Context c, cl::CommandQueue q) {{
        std::string text = "{FILLS}";
        {make}
        q.enqueueNDRangeKernel(cl::Kernel(p, "k"), cl::NullRange, cl::NDRange(1000), cl::NDRange(64));
    }}"""
    assert rules(tmp_path, "a.cpp", host) == expecting(rule)


@pytest.mark.parametrize(
    ("arguments", "rule"),
    [
        ("raw, true", None),
        ("raw, CL_TRUE", None),
        ("unseen(), true", None),
        ("c, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE", "unordered-commands"),
    ],
)
def test_retaining_a_queue_is_not_a_property(tmp_path, arguments, rule):
    host = f"""{OPENCL_HPP}
    void run(cl::Context c, cl_command_queue raw, int *values) {{
        cl::CommandQueue q({arguments});
        cl::Buffer buffer(c, CL_MEM_READ_WRITE, 256);
        q.enqueueFillBuffer(buffer, 0, 0, 256);
        q.enqueueReadBuffer(buffer, CL_TRUE, 0, 256, values);
    }}"""
    assert rules(tmp_path, "a.cpp", host) == expecting(rule)


@pytest.mark.parametrize(
    ("first", "last", "rule"), [("q", "true", None), ("q", "true, true", EARLY), ("c", "true", EARLY)]
)
def test_a_buffer_made_from_iterators_waits_for_its_queue(tmp_path, first, last, rule):
    host = f"""{OPENCL_HPP}
    int run(cl::Context c, cl::Buffer results) {{
        cl::CommandQueue q(c);
        int values[64];
        std::vector<int> next(64);
        q.enqueueReadBuffer(results, CL_FALSE, 0, 256, values);
        cl::Buffer inputs({first}, next.begin(), next.end(), {last});
        return values[0];
    }}"""
    assert rules(tmp_path, "a.cpp", host) == expecting(rule)


READ = "x = np.zeros(64); e = cl.enqueue_copy(q, x, cl.Buffer(c, 1, 512), is_blocking=False); {}; print(x[0])"
AT_64 = "kernel void k() { local int t[64]; t[get_global_id(0) - 64] = 1; }"
BUILT = f'cl.Program(c, "{FILLS}").build()'
LINKED = f'cl.link_program(c, [cl.Program(c, "{OVERRUNS}").compile("-DN=%d")]).k(q, (64,), (64,), a)'


@pytest.mark.parametrize(
    ("code", "rule"),
    [
        (READ.format("cl.array.to_device(q, np.ones(4))"), None),
        (READ.format("cl.array.to_device(q, np.ones(4), async_=True)"), EARLY),
        (READ.format("cl.array.to_device(cl.CommandQueue(c), np.ones(4))"), EARLY),
        (f"{BUILT}.k(q, (0,), (0,), a, allow_empty_ndrange=True)", None),
        (f"cl.enqueue_nd_range_kernel(q, {BUILT}.k, (0,), (0,), allow_empty_ndrange=True)", None),
        (f"{BUILT}.k(q, (0,), (0,), a)", "illegal-group-size"),
        (f"{BUILT}.k(q, (64,), (0,), a, allow_empty_ndrange=True)", "illegal-group-size"),
        (f'cl.Program(c, "{AT_64}").build().k(q, (1,), (64,), global_offset=(1,), g_times_l=True)', None),
        (f'cl.Program(c, "{AT_64}").build().k(q, (64,), (64,), global_offset=(1,))', "local-out-of-bounds"),
        ("cl.Program(c, devices, binaries).build().k(q, (1000,), (64,), a)", None),
        ('cl.Program(c, open("k.spv", "rb").read()).build().k(q, (1000,), (64,), a)', None),
        ("cl.Program(c, load()).build().k(q, (1000,), (64,), a)", RAGGED),
        (LINKED % 64, None),
        (LINKED % 32, TOO_LARGE),
    ],
)
def test_pyopencl(tmp_path, code, rule):
    host = f"import numpy as np, pyopencl as cl, pyopencl.array\nq = cl.CommandQueue(c)\n{code}\n"
    assert rules(tmp_path, "a.py", host) == expecting(rule)

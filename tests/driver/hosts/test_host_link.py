"""Launches meet their kernels: by file, by name, and with the host's build options and arguments."""

import json

import pytest
from linting import invoke, lint

REQUIRES = "kernel __attribute__((reqd_work_group_size({}, 1, 1))) void k(global int *a) {{}}"
EARLY_RETURN = """kernel void k(global int *a, int n)
{
    if (get_global_id(0) >= n) return;
    barrier(CLK_GLOBAL_MEM_FENCE);
}"""


def python(source='open("k.cl").read()', options='""', launch="(128,), (32,), a"):
    build = f"p = cl.Program(c, {source}).build({options})"
    return f"import pyopencl as cl\nn = count()\n{build}\np.k(queue, {launch})\n"


def alarms(tmp_path, files, *args):
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    # These hosts set only the arguments that matter.
    found = lint("--ignore=unset-kernel-argument", *(args or [next(iter(files))]), cwd=tmp_path)
    return [finding for finding in found if finding["level"] != "note"]


def summary(findings):
    return [(finding["level"], finding["rule"]) for finding in findings]


MISMATCH = [("error", "required-size-mismatch")]


@pytest.mark.parametrize("where", ["src/k.cl", "src/kernels/k.cl", "k.cl"])
def test_a_named_file_is_found_near_the_host(tmp_path, where):
    (finding,) = alarms(tmp_path, {"src/a.py": python(), where: REQUIRES.format(64)})
    assert (finding["location"]["path"], finding["location"]["line"]) == ("src/a.py", 4)
    assert where in [related["path"] for related in finding["related"]]


def test_a_unique_name_links_and_an_ambiguous_one_does_not(tmp_path):
    files = {"a/host.py": python(source="load()"), "b/one.cl": REQUIRES.format(64)}
    assert summary(alarms(tmp_path, files, ".")) == MISMATCH
    assert alarms(tmp_path, {"c/two.cl": REQUIRES.format(32)}, ".") == []


@pytest.mark.parametrize(
    ("options", "expected"),
    [('"-DN=64"', MISMATCH), ('["-D", f"N={16 * 2}"]', []), ('f"-DN={n}"', []), ("flags()", [])],
)
def test_build_options_replace_a_default(tmp_path, options, expected):
    kernel = "#ifndef N\n#define N 16\n#endif\n" + REQUIRES.format("N")
    assert summary(alarms(tmp_path, {"a.py": python(options=options), "k.cl": kernel})) == expected


def test_options_that_c_prints_into_a_buffer(tmp_path):
    host = """#include "sizes.h"
    int main(void) {
        char options[64];
        sprintf(options, "-w");
        sprintf(options + strlen(options), " -DN=%d", TILE);
        const char *text = load_file("k.cl");
        cl_program p = clCreateProgramWithSource(c, 1, &text, NULL, NULL);
        clBuildProgram(p, 0, NULL, options, NULL, NULL);
        size_t size = 32;
        clEnqueueNDRangeKernel(q, clCreateKernel(p, "k", NULL), 1, NULL, &size, &size, 0, NULL, NULL);
    }"""
    files = {"a.c": host, "k.cl": REQUIRES.format("N")}
    assert summary(alarms(tmp_path, files | {"sizes.h": "#define TILE 64"})) == MISMATCH
    assert alarms(tmp_path, files | {"sizes.h": "#define TILE 32"}) == []


def test_a_file_and_options_that_cpp_takes_from_streams(tmp_path):
    host = """#include <CL/opencl.hpp>
    using namespace cl;
    std::string slurp(const std::string &path) {
        std::ifstream file(path);
        if (file.fail()) throw 1;
        std::stringstream text;
        text << file.rdbuf();
        return text.str();
    }
    int main() {
        const std::string text = slurp("k.cl");
        Program::Sources sources;
        sources.push_back({text.c_str(), text.size()});
        Program program(context, sources);
        std::ostringstream options;
        options << "-DN=" << 64;
        program.build({device}, options.str().c_str());
        queue.enqueueNDRangeKernel(Kernel(program, "k"), NullRange, NDRange(128), NDRange(32));
    }"""
    files = {"a.cpp": host, "k.cl": REQUIRES.format("N"), "other.cl": REQUIRES.format(32)}
    assert summary(alarms(tmp_path, files)) == MISMATCH


@pytest.mark.parametrize(
    ("launch", "diverges"),
    [
        ("(n,), (64,), a, n", False),
        ("((n + 63) // 64 * 64,), (64,), a, n", True),
        ("(128,), (64,), a, 128", False),
    ],
)
def test_the_launch_settles_an_early_return(tmp_path, launch, diverges):
    found = alarms(tmp_path, {"a.py": python(launch=launch), "k.cl": EARLY_RETURN}, ".")
    assert [finding["rule"] for finding in found] == ["barrier-divergence"] * diverges
    for finding in found:
        assert (finding["location"]["path"], finding["location"]["line"]) == ("k.cl", 4)
        assert ("a.py", 4) in [(related["path"], related["line"]) for related in finding["related"]]


def test_sizes_alone_are_judged_without_a_kernel(tmp_path):
    found = alarms(tmp_path, {"a.py": python(launch="(100,), (64,), a")})
    assert summary(found) == [("error", "indivisible-global-size")]
    found = alarms(tmp_path, {"a.py": python(options="flags()", launch="(100,), (64,), a")})
    assert summary(found) == [("warning", "indivisible-global-size")]
    assert alarms(tmp_path, {"a.py": python(options='"-cl-std=CL2.0"', launch="(100,), (64,), a")}) == []


def test_the_sizes_of_every_round_of_a_loop_are_judged(tmp_path):
    host = python(launch="(64,), (size,), a, 64").replace("p.k(", "for size in (1, 2, 4, 8, 16, 24): p.k(")
    assert summary(alarms(tmp_path, {"a.py": host, "k.cl": EARLY_RETURN})) == [
        ("error", "indivisible-global-size")
    ]


def test_a_launch_that_asks_the_device_first_is_not_held_to_the_target(tmp_path):
    host = "import pyopencl as cl\nif {}:\n    p.kernel(queue, (1024,), (1024,))\n"
    args = "--device", "amd-tahiti", "a.py"
    assert summary(alarms(tmp_path, {"a.py": host.format("fast")}, *args)) == [
        ("error", "illegal-group-size")
    ]
    assert alarms(tmp_path, {"a.py": host.format("device.max_work_group_size >= 1024")}, *args) == []


def test_the_cache_notices_a_kernel_file_that_appears(tmp_path):
    (tmp_path / "a.py").write_text(python())
    assert "1 launch (0 linked" in invoke("a.py", cwd=tmp_path).output
    (tmp_path / "k.cl").write_text(REQUIRES.format(64))
    assert summary(json.loads(invoke("--format=json", "a.py", cwd=tmp_path).stdout)["findings"]) == MISMATCH


def test_a_launch_in_a_header_is_counted_once(tmp_path):
    call = "clEnqueueNDRangeKernel(q, k, 1, 0, &n, 0, 0, 0, 0);"
    (tmp_path / "run.h").write_text(f"void run(cl_command_queue q, cl_kernel k, size_t n) {{ {call} }}")
    for name in ("a.c", "b.c"):
        (tmp_path / name).write_text('#include <CL/cl.h>\n#include "run.h"\nint main() { run(q, k, 4); }')
    for _ in ("cold", "cached"):
        assert "3 files, 0 kernels, 1 launch " in invoke(".", cwd=tmp_path).output


def test_a_suffix_in_capitals_is_python_too(tmp_path):
    assert summary(alarms(tmp_path, {"a.PY": python(), "k.cl": REQUIRES.format(64)})) == MISMATCH


@pytest.mark.parametrize(("size", "rule"), [(4, "local-arg-size"), (1 << 20, "local-memory-size")])
def test_a_finding_shows_where_a_local_argument_is_sized(tmp_path, size, rule):
    host = python(launch="(64,), (64,), tile").replace("p.k(", f"tile = cl.LocalMemory({size})\np.k(")
    kernel = "kernel void k(local int *tile) { tile[get_local_id(0)] = 0; }"
    (finding,) = alarms(tmp_path, {"a.py": host, "k.cl": kernel}, "--select", rule, "a.py")
    assert ("a.py", 4) in [(at["path"], at["line"]) for at in finding["related"]]


def test_a_new_array_of_pointers_parses(tmp_path):
    (tmp_path / "a.cpp").write_text("#include <CL/cl.h>\nint main() { char **p = new unsigned char*[n]; }")
    assert lint("a.cpp", cwd=tmp_path) == []


@pytest.mark.parametrize(("statements", "checked"), [(1, 2), (1000, 1)])
def test_a_large_kernel_is_checked_once_for_each_call(tmp_path, statements, checked):
    kernel = f"kernel void k(local int *t) {{ int x = 0; {'x += 1; ' * statements} t[get_local_id(0)] = x; }}"
    host = python(launch="(64,), (n,), cl.LocalMemory(size)").replace("p.k(", "def run(n, size): p.k(")
    found = alarms(tmp_path, {"a.py": host + "run(16, 64)\nrun(32, 64)\nrun(24, 96)\n", "k.cl": kernel})
    assert "indivisible-global-size" in [finding["rule"] for finding in found]
    assert ("local-arg-size" in [finding["rule"] for finding in found]) == (checked == 2)
    assert len(lint("--select", "incomplete-analysis", "a.py", cwd=tmp_path)) == (checked == 1)


OVERRUN = "kernel void k(global {} *a) {{ local int t[{}]; t[get_local_id(0)] = {}; }}"
DEFAULT = "#ifndef N\n#define N {}\n#endif\n"


@pytest.mark.parametrize(
    ("kernel", "level"),
    [
        ("// no #ifndef or #if here\n" + OVERRUN.format("int", 16, 1), "error"),
        ("#ifndef K_H\n#define K_H\n" + OVERRUN.format("int", 16, 1) + "\n#endif", "error"),
        (DEFAULT.format(3) + OVERRUN.format("int", 16, 1), "error"),
        (DEFAULT.format(3) + OVERRUN.format("int", 16, "2 * N"), "warning"),
        (DEFAULT.format("float") + OVERRUN.format("N", 16, 1), "warning"),
        (DEFAULT.format(16) + OVERRUN.format("int", "N", 1), None),
        (DEFAULT.format(16) + "constant int n = N;" + OVERRUN.format("int", "n", 1), None),
        (
            DEFAULT.format(32)
            + OVERRUN.format("int", 16, 1).replace("t[get", "if (get_local_id(0) < N) t[get"),
            None,
        ),
    ],
)
def test_only_a_default_that_may_be_a_size_sets_the_launch_aside(tmp_path, kernel, level):
    found = alarms(tmp_path, {"a.py": python(options="flags()"), "k.cl": kernel})
    assert {finding["level"] for finding in found} == ({level} if level else set())


def test_a_required_size_is_held_to_though_a_default_steers_the_body(tmp_path):
    kernel = DEFAULT.format(4) + REQUIRES.format(64).replace("{}", "{ a[get_global_id(0) * N] = 0; }")
    assert summary(alarms(tmp_path, {"a.py": python(options="flags()"), "k.cl": kernel})) == MISMATCH


def test_a_launch_of_one_group_refutes_a_race_between_groups(tmp_path):
    assert alarms(tmp_path, {"a.py": python(launch="(n,), (n,), a"), "k.cl": NEIGHBOURS}, ".") == []
    (note,) = lint("--show-excused", "--select=cross-group-race", "a.py", cwd=tmp_path)
    assert note["message"].startswith("refuted")
    assert "the host launches a single group" in json.dumps(note)
    assert alarms(tmp_path, {"a.py": python(launch="(2 * n,), (n,), a")}, ".")


def test_one_kernel_of_a_file_over_the_limit_can_be_chosen(tmp_path, monkeypatch):
    monkeypatch.setattr("clwglint.frontend.lower.workload.MAX_KERNELS", 1)
    kernels = "kernel void small(global int *a) {}\n" + EARLY_RETURN
    files = {"a.py": python(launch="(128,), (64,), a, 100"), "k.cl": kernels}
    assert "incomplete-analysis" in [finding["rule"] for finding in alarms(tmp_path, files, "k.cl")]
    for path in files:
        assert [f["rule"] for f in alarms(tmp_path, {}, "--kernel=k", path)] == ["barrier-divergence"]


@pytest.mark.parametrize(("header", "args"), [("b/k.h", []), ("include/k.h", ["-Iinclude"])])
def test_a_kernel_in_a_header_is_found_by_name(tmp_path, header, args):
    files = {"a/host.py": python(source="load()"), "b/one.cl": '#include "k.h"', header: REQUIRES.format(64)}
    assert summary(alarms(tmp_path, files, *args, "a", "b/one.cl")) == MISMATCH


def test_a_second_run_in_one_process_sees_a_renamed_kernel(tmp_path):
    files = {"a.py": python(source="load()"), "one.cl": REQUIRES.format(64).replace("k(", "other(")}
    assert alarms(tmp_path, files) == []
    assert summary(alarms(tmp_path, files | {"one.cl": REQUIRES.format(64)})) == MISMATCH


NEIGHBOURS = """kernel void k(global int *a, global int *b) {
    a[get_global_id(0)] = 1; barrier(CLK_GLOBAL_MEM_FENCE); b[get_global_id(0)] = a[get_global_id(0) + 1];
}"""
OTHER_LAUNCHES = [
    ("def step(kernel): cl.enqueue_nd_range_kernel(queue, kernel, (4096,), (64,))", ["cross-group-race"]),
    ("def step(program): program.another(queue, (4096,), (64,))", []),
]


@pytest.mark.parametrize(("other", "expected"), OTHER_LAUNCHES)
def test_one_group_refutes_nothing_if_another_call_may_run_the_kernel(tmp_path, other, expected):
    found = alarms(tmp_path, {"a.py": python(launch="(64,), (64,), a") + other, "k.cl": NEIGHBOURS})
    assert [finding["rule"] for finding in found] == expected


@pytest.mark.parametrize(
    ("other", "expected"),
    [("", []), ("cl.enqueue_nd_range_kernel(queue, pick(), n, m)", ["cross-group-race"])],
)
def test_one_group_refutes_nothing_if_a_call_in_another_file_may_run_the_kernel(tmp_path, other, expected):
    app = f"import pyopencl as cl\n{other}\n"
    files = {"a.py": python(launch="(64,), (64,), a"), "app.py": app, "k.cl": NEIGHBOURS}
    assert [finding["rule"] for finding in alarms(tmp_path, files, ".")] == expected

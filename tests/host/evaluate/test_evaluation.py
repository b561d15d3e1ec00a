"""What the evaluator makes of a launch's local size: a constant only where it is certain to be one."""

import pytest

from clwglint.host.evaluate.evaluator import read_host
from clwglint.source import Source

LAUNCH = "clEnqueueNDRangeKernel(q, k, 1, NULL, &size, &size, 0, NULL, NULL);"


def sizes(path, text):
    program = read_host(Source(path, text))
    assert not program.gaps
    return {launch.locals[0].constant if launch.locals else None for launch in program.launches}


@pytest.mark.parametrize(
    ("top", "body", "expected"),
    [
        ("#define TWICE(x) x * 2", "size = TWICE(3 + 1);", 5),
        ("#define DOWN(n, m) ((n) - (n) % (m))", "int n = 100, m = 64; size = DOWN(n, m);", 64),
        ("#define JOIN(a, b) a##b\n#define SIZE_A 8", "size = JOIN(SIZE_, A);", 8),
        ("#define N 2\n#if N > 1 && !defined(M)\n#define S 4\n#else\n#define S 5\n#endif", "size = S;", 4),
        ("enum { A = 7, B };", "size = B;", 8),
        ("typedef cl_float3 point;", "size = sizeof(point);", 16),
        ("", "int a[] = {1, 2, 3}; size = sizeof a / sizeof a[0];", 3),
        ("", "size = 1000; while (size % 64) size++;", 1024),
        ("", "size = 1; for (int i = 0; i < 5; i++) size <<= 1;", 32),
        (
            "",
            "size = 1; switch (2) { case 1: break; case 2: size++; default: size++; break; case 3: size--; }",
            3,
        ),
        ("", "size = 1; goto done; size = 2; done: size++;", 2),
        ("", "size = (size_t)ceil(10 / 4) + (size_t)ceil(10 / 4.0);", 5),
        ("void set(size_t *out) { *out = 16; }", "set(&size);", 16),
        ("void set(size_t &out) { out = 16; }", "set(size);", 16),
        ("struct S { size_t a = 2, b = 3; };", "S s; S t = s; t.b = 9; size = s.b;", 3),
        (
            "struct S { S(int n) : a(n) {} size_t get() { return a * 2; } size_t a; };",
            "S s(4); size = s.get();",
            8,
        ),
        ("namespace config { constexpr size_t tile = 12; }", "size = config::tile;", 12),
        (
            "template <class... T> size_t sum(T... x) { size_t s = 0; ((s += x), ...); return s; }",
            "size = sum(1, 2);",
            3,
        ),
        ("", "auto twice = [](size_t x) { return 2 * x; }; size = twice(6);", 12),
        ("", "size = 64; if (argc < 2) return 1;", 64),
        (
            "",
            "size = 64; std::vector<cl::Platform> all; cl::Platform::get(&all); if (all.empty()) return 1;",
            64,
        ),
        ("", "size = 64; if (argc > 2) size = 32;", None),
        ("", 'size = 64; scanf("%zu", &size);', None),
        ("", "size = 64; std::cin >> size;", None),
        ("", "size = 64; parse(argc, size);", None),
        ("", "size = 64; for (int i = 0; i < 100000; i++) if (i == 99999) size = 1;", None),
        ("", "size_t a[2] = {1, 2}; a[argc] = 5; size = a[0];", None),
        ("struct S { size_t a; };", "S s = {64}; configure(&s); size = s.a;", None),
        ("extern size_t tuned;", "size = tuned;", None),
        ("size_t f(size_t n) { return f(n + 1); }", "size = f(1);", None),
        ("size_t g = 1; void slow() { " + "h(1 + 1 + 1);" * 900 + " g = 2; }", "slow(); size = g;", None),
    ],
    ids=lambda value: str(value)[:40],
)
def test_c(top, body, expected):
    assert sizes("main.cpp", f"{top}\nint main(int argc) {{ size_t size; {body} {LAUNCH} }}") == {expected}


def test_a_global_that_another_function_assigns_is_unknown():
    assert sizes("a.c", f"static size_t size = 8; void run() {{ {LAUNCH} }}") == {8}
    assert sizes("a.c", f"static size_t size = 8; void run() {{ {LAUNCH} }} void set() {{ size = 4; }}") == {
        None
    }


def test_a_set_up_function_is_taken_to_succeed():
    set_up = "int set_up() { if (busy()) goto fail; clFinish(q); size = 8; return 0; fail: return 1; }"
    assert sizes("a.c", f"size_t size = 0; {set_up} int main() {{ if (set_up()) return 1; {LAUNCH} }}") == {8}


def test_a_condition_that_hides_all_opencl_code_is_entered():
    assert sizes("a.c", f"#ifdef WITH_GPU\nvoid run() {{ size_t size = 8; {LAUNCH} }}\n#endif") == {8}


def test_a_helper_gives_one_launch_for_each_call():
    assert sizes("a.c", f"void run(size_t size) {{ {LAUNCH} }} int main() {{ run(8); run(16); }}") == {8, 16}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        ("size, _ = divmod(100, 8)", 12),
        ("size = np.zeros((4, 6), np.float32).nbytes", 96),
        ("size = max(side * 2 for side in (3, 4))", 8),
        ("size = {'tile': 16}['tile']", 16),
        ("def pick(a, b=2):\n    return a * b\nsize = pick(3, b=5)", 15),
        ("class C:\n    def __init__(self, n):\n        self.n = n\nsize = C(7).n", 7),
        ("@dataclass\nclass C:\n    a: int\n    b: int = 3\nsize = C(1).b", 3),
        ("class C:\n    @classmethod\n    def of(cls, n):\n        return n\nsize = C.of(9)", 9),
        ("size = 1\ndef grow():\n    global size\n    size = 4\ngrow()", 4),
        ("size = 1\nwhile size < 100:\n    size *= 2", 128),
        ("size = 8\nif len(sys.argv) > 1:\n    size = int(sys.argv[1])", None),
        ("sizes = [8]\ntune(sizes)\nsize = sizes[0]", None),
        ("size = np.random.default_rng().random(10).astype(np.int16).nbytes", 20),
        ("size = np.array([1, 2, 3], dtype=np.int32).nbytes + np.arange(2, 7).size", 17),
        ("from settings import size", None),
    ],
)
def test_python(code, expected):
    text = (
        f"import sys, numpy as np, pyopencl as cl\n{code}\ncl.enqueue_nd_range_kernel(q, k, (size,), (size,))"
    )
    assert sizes("main.py", text) == {expected}

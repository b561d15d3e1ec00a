"""The static pass alone, on small kernels in which `SYNC` is a barrier."""

import pytest
from linting import lint

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.uniformity import analyse_uniformity, engine
from clwglint.build import BuildOptions
from clwglint.driver.stack import with_room
from clwglint.frontend import read_program
from clwglint.ir import nodes as ir
from clwglint.ir.builtins import Kind, Scope
from clwglint.launch import Extent, Launch
from clwglint.source import Source

PRELUDE = """
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
typedef struct { int mine, ours; int list[4]; } pair;
int same(int x) { return x; }
int first(int x, int y) { return x; }
int sign_of(int x) { if (x > 3) return 1; return 0; }
int either_way(int x, int y) { if (x > 3) return y; return y; }
int synced(void) { SYNC; return 1; }
void sync_if(int x) { if (x) SYNC; }
void leave_if(int x) { if (x) return; }
void set(int *to, int x) { *to = x; }
void set_if(int *to, int x) { if (x) *to = 7; }
void fill(pair *p, int x, int y) { p->mine = x; set(&p->ours, y); }
pair make(int x, int y) { pair p = {x, y}; return p; }
int itself(int x) { return x ? itself(x - 1) : 0; }
"""


def analyse(body, launch=None, helpers=""):
    text = f"""{PRELUDE}{helpers}
    __kernel void k(__global int *g, __local int *l, int n) {{
        const int lid = get_local_id(0), gid = get_global_id(0), size = get_local_size(0);
        {body}
    }}"""
    program = read_program(Source("k.cl", text), BuildOptions(version=200))
    kernel = LaunchedKernel(program, program.kernels[0], launch or Launch())
    return kernel, analyse_uniformity(kernel)


def diverges(body, launch=None, helpers=""):
    _, uniformity = analyse(body, launch, helpers)
    assert not uniformity.gave_up
    found = bool(uniformity.divergent_branches)
    unscreened = uniformity.assuming(uniformity.sizes)
    unscreened._is_suspect = True
    assert found == bool(unscreened.divergent_branches)
    return found


# Each pair differs in one thing: the first diverges, and the second does not.
AT_ANY_SIZE = [
    ("if (lid) SYNC;", "if (get_group_id(0)) SYNC;"),
    ("if (gid + lid < n) SYNC;", "if (gid - lid < n) SYNC;"),
    ("if (gid % size < n) SYNC;", "if (gid / size < n) SYNC;"),
    ("if (gid - gid % 3 < n) SYNC;", "if (gid - gid % size < n) SYNC;"),
    ("if ((gid & (size - 1)) < n) SYNC;", "if ((gid & ~(size - 1)) < n) SYNC;"),
    ("if (lid < size - 1) SYNC;", "if (lid < size && lid != size) SYNC;"),
    ("if (gid < n) SYNC;", "if (gid < n * size) SYNC;"),
    ("if (gid + 1 < get_global_size(0)) SYNC;", "if (gid < get_global_size(0)) SYNC;"),
    (
        "for (int i = lid; i < n + size - 1; i += size) SYNC;",
        "for (int i = lid; i < n + (size - n % size) % size; i += size) SYNC;",
    ),
    ("if (gid < (n & ~1)) SYNC;", "if (gid < ((n + size - 1) & ~(size - 1))) SYNC;"),
    ("if (g[gid]) SYNC;", "if (g[n]) SYNC;"),
    ("l[0] = lid; SYNC; if (l[lid]) SYNC;", "l[0] = lid; SYNC; if (l[0]) SYNC;"),
    ("if (atomic_add(g, 1)) SYNC;", "if (atomic_add(l, 0)) SYNC;"),
    ("if (work_group_scan_inclusive_add(n)) SYNC;", "if (work_group_reduce_add(lid)) SYNC;"),
    ("if (sub_group_any(lid)) SYNC;", "if (work_group_any(lid)) SYNC;"),
    ("if (min(lid, n)) SYNC;", "if (min(size, n)) SYNC;"),
    ("float w; fract((float)lid, &w); if (w) SYNC;", "float w; fract((float)n, &w); if (w) SYNC;"),
    # Values that a branch chooses
    ("int x = n; x = lid; if (x) SYNC;", "int x = lid; x = n; if (x) SYNC;"),
    ("int x = 0; if (lid) x = 1; if (x) SYNC;", "int x = 0; if (n) x = 1; if (x) SYNC;"),
    ("int x = lid ? 1 : 2; if (x > 1) SYNC;", "int x = lid ? n : n; if (x > 1) SYNC;"),
    ("int x = 0; lid && (x = 1); if (x) SYNC;", "int x = 0; n && (x = 1); if (x) SYNC;"),
    ("int i = 0; while (i < lid) i++; if (i) SYNC;", "int i = 0; while (i < n) i++; if (i) SYNC;"),
    (
        "int i; for (i = 0; i < n; i++) if (g[gid + i]) break; if (i) SYNC;",
        "int i; for (i = 0; i < n; i++) if (g[gid + i]) continue; if (i) SYNC;",
    ),
    (
        "int a = 0, b = 0; while (n--) { if (a) SYNC; a = b; b = lid; }",
        "int a = 0, b = 0; while (n--) { if (a) SYNC; b = a; a = n; b = lid; }",
    ),
    # Jumps
    ("if (lid) return; SYNC;", "SYNC; if (lid) return;"),
    ("if (n) { if (lid) return; } SYNC;", "if (n) { if (lid) return; } else SYNC;"),
    ("if (lid) { if (n) return; } SYNC;", "if (lid) { if (0) return; } SYNC;"),
    ("while (n--) { SYNC; if (lid) break; }", "while (n--) { SYNC; if (lid) continue; g[gid]++; }"),
    ("while (n--) { if (lid) continue; SYNC; }", "while (n--) { if (lid) break; } SYNC;"),
    ("while (n--) { SYNC; if (lid) continue; if (n) break; }", "while (n--) { SYNC; if (n) break; }"),
    ("while (n--) if (lid) return; SYNC;", "while (n--) { SYNC; while (g[gid]) if (lid) break; }"),
    ("do SYNC; while (g[gid]);", "do { SYNC; if (lid) break; } while (0);"),
    ("switch (lid) { case 0: SYNC; }", "switch (lid) { case 0: g[0] = 1; break; } SYNC;"),
    (
        "switch (n) { case 0: if (lid) break; case 1: SYNC; }",
        "switch (n) { case 0: if (lid) break; break; case 1: SYNC; }",
    ),
    ("while (n--) { switch (lid) { case 0: continue; } SYNC; }", "switch (2) { case 1: if (lid) SYNC; }"),
    ("if (lid) goto end; SYNC; end:;", "if (lid) goto end; g[0] = 1; end: SYNC;"),
    ("top: SYNC; if (g[gid]--) goto top;", "top: if (g[gid]--) goto top; SYNC;"),
    (
        "int i = 0; top: if (++i < lid) goto top; if (i > 3) SYNC;",
        "int i = 0; top: if (++i < n) goto top; if (i > 3) SYNC;",
    ),
    ("if (lid) goto in; if (n) { in: SYNC; }", "if (g[0]) goto in; if (n) { in: SYNC; }"),
    ("top: if (lid) goto end; SYNC; goto top; end:;", "top: if (!n--) goto end; SYNC; goto top; end:;"),
    # Short circuits
    ("lid && synced();", "synced() && lid;"),
    ("lid || synced();", "n || synced();"),
    ("g[0] = lid ? synced() : 0;", "g[0] = n ? synced() : lid;"),
    ("if (1 && lid) SYNC;", "if (lid && 0) SYNC; if (lid || 1) SYNC;"),
    # Helpers
    ("if (same(n) + same(lid)) SYNC;", "g[0] = same(lid); if (same(n)) SYNC;"),
    ("if (first(lid, n)) SYNC;", "if (first(n, lid)) SYNC;"),
    ("if (sign_of(lid)) SYNC;", "if (either_way(lid, n)) SYNC;"),
    ("sync_if(n); sync_if(lid);", "sync_if(n); leave_if(lid); SYNC;"),
    ("if (lid) sync_if(n);", "if (lid) sync_if(0);"),
    ("int x; set(&x, lid); if (x) SYNC;", "int x = lid; set(&x, n); if (x) SYNC;"),
    ("int x = 0; set_if(&x, lid); if (x) SYNC;", "int x = 0; set_if(&x, n); if (x) SYNC;"),
    ("int x = 0; if (lid) set(&x, 1); if (x) SYNC;", "if (itself(n)) SYNC;"),
    # Parts of variables
    ("pair p; fill(&p, lid, n); if (p.mine) SYNC;", "pair p; fill(&p, lid, n); if (p.ours) SYNC;"),
    ("pair p = make(lid, n), q = p; if (q.mine) SYNC;", "pair p = make(lid, n), q = p; if (q.ours) SYNC;"),
    (
        "pair p = {0}; p.list[n] = lid; if (p.list[1]) SYNC;",
        "pair p = {n, n}; p.list[n] = lid; if (p.ours) SYNC;",
    ),
    (
        "pair p[3]; for (int i = 0; i < 3; i++) fill(&p[i], lid, n); if (p[n].mine) SYNC;",
        "pair p[3]; for (int i = 0; i < 3; i++) fill(&p[i], lid, n); if (p[n].ours) SYNC;",
    ),
    ("int a[2] = {lid, n}; if (a[0]) SYNC;", "int a[2] = {lid, n}; if (a[1]) SYNC;"),
    ("int a[2] = {0, 1}; if (a[lid & 1]) SYNC;", "int a[2] = {0, 1}; if (a[n & 1]) SYNC;"),
    ("int2 v = (int2)(lid, n) * 2; if (v.x) SYNC;", "int2 v = (int2)(lid, n) * 2; if (v.y) SYNC;"),
    (
        "int4 v = 0; v.zx = (int2)(lid, n); if (v.z) SYNC;",
        "int4 v = 0; v.zx = (int2)(lid, n); if (v.x) SYNC;",
    ),
    ("int3 v = (int3)(n, n, lid); if (v.zy.x) SYNC;", "int3 v = (int3)(n, n, lid); if (v.zy.y) SYNC;"),
    ("int x = 0, *p = &x; *p = lid; if (x) SYNC;", "int x = 0, y, *p = &y; *p = lid; if (x) SYNC;"),
    (
        "int x = 0, y = 0, *p = lid ? &x : &y; *p = 1; if (x) SYNC;",
        "int x = 0, y = 0, *p = n ? &x : &y; *p = 1; if (x) SYNC;",
    ),
    (
        "int a[99], *p = a; while (n--) *p++ = lid; if (a[50]) SYNC;",
        "int a[99], *p = a; while (n--) *p++ = n; if (a[50]) SYNC;",
    ),
    # What cannot be seen raises no alarm, and hides nothing else.
    ("elsewhere(lid); if (lid) SYNC;", "if (elsewhere(lid)) SYNC;"),
    ("int x = lid; elsewhere(x); if (x) SYNC;", "int x = lid; elsewhere(&x); if (x) SYNC;"),
    ("int x = lid; g[x] = = 1; if (x) SYNC;", "int x = lid; x = = 1; if (x) SYNC;"),
]

AT_SIZE_64 = [
    ("if (lid < 63) SYNC;", "if (lid < 64) SYNC;"),
    ("if (lid == 63) return; SYNC;", "if (lid == 64) return; SYNC;"),
    ("if ((uint)(lid - 1) < 64) SYNC;", "if (lid - 1 < 64) SYNC;"),
    ("if (gid / 32 < n) SYNC;", "if (gid / 64 < n && gid >> 7 < n) SYNC;"),
    ("if (max(lid, 62) < n) SYNC;", "if (max(lid, 63) < n && min(lid, 99) < 64) SYNC;"),
    ("if (gid & 32) SYNC;", "if (gid & 64) SYNC;"),
    ("if (lid / 16 < 3) SYNC;", "if (lid / 16 < 4 && lid % 8 < 8) SYNC;"),
    ("if (gid < 32 * n) SYNC;", "if (gid < 64 * n) SYNC;"),
    ("if (get_global_id(0) < n) SYNC;", "if (get_global_id(1) < n) SYNC;"),
    ("for (int i = lid; i < 250; i += 64) SYNC;", "for (int i = lid; i < 256; i += 64) SYNC;"),
    ("for (int i = lid; i < 256; i += 32) SYNC;", "for (int i = lid; i <= 255; i += size) SYNC;"),
    ("for (int i = 250 - lid; i >= 0; i -= 64) SYNC;", "for (int i = 255 - lid; i >= 0; i -= 64) SYNC;"),
    ("for (int i = lid; i < 256; i += n) SYNC;", "for (int i = 4 * lid; i < 1024; i += 256) SYNC;"),
    (
        "for (int i = gid; i < n; i += get_global_size(0)) SYNC;",
        "for (int i = gid; i < (n & ~63); i += get_global_size(0)) SYNC;",
    ),
    ("if ((char)gid < n) SYNC;", "if ((uchar)lid < 64) SYNC;"),
]


@pytest.mark.parametrize(("faulty", "correct"), AT_ANY_SIZE)
def test_at_any_size(faulty, correct):
    assert diverges(faulty)
    assert not diverges(correct)


@pytest.mark.parametrize(("faulty", "correct"), AT_SIZE_64)
def test_at_a_known_size(faulty, correct):
    launch = Launch(local_size=(64,))
    assert diverges(faulty, launch)
    assert not diverges(correct, launch)


@pytest.mark.parametrize("local_size", [None, (64,)])
@pytest.mark.parametrize("rounded_up", [False, True])
def test_tail_guard_follows_the_hosts_global_size(local_size, rounded_up):
    launch = Launch(local_size=local_size, extents=(Extent("n", rounded_up),))
    assert diverges("if (gid >= n) return; SYNC;", launch) == rounded_up


def test_group_that_the_trace_does_not_run_is_not_cleared(tmp_path):
    (tmp_path / "k.cl").write_text("""__kernel void k(uint n) {
        for (uint i = get_global_id(0); i < 4 * n + 7; i += get_global_size(0))
            barrier(CLK_LOCAL_MEM_FENCE);
    }""")
    launch = ["--local-size=64", "--global-size=1048576", "--arg", "n=500001"]
    (finding,) = lint("--select=barrier-divergence", *launch, "k.cl", cwd=tmp_path)
    assert finding["level"] != "note"


def test_one_branch_answers_for_all_its_barriers():
    _, uniformity = analyse("if (gid >= n) return; SYNC; if (gid < 2 * n) synced();")
    (branch,) = uniformity.divergent_branches
    assert [len(site.path) for site in branch.sites] == [0, 1]
    assert type(branch.jump) is ir.Return


def test_chain_leads_back_to_the_right_caller():
    _, uniformity = analyse("g[0] = same(g[gid]); int x = same(l[lid]); sync_if(x);")
    (branch,) = uniformity.divergent_branches
    steps = [(each.step.name, each.name or each.node.span.text) for each in branch.cause.chain()]
    assert steps == [
        ("SOURCE", "get_local_id(0)"),
        ("STORED", "lid"),
        ("LOADED", "l[lid]"),
        ("PASSED", "same(l[lid])"),
        ("RETURNED", "same(l[lid])"),
        ("STORED", "x"),
        ("PASSED", "sync_if(x)"),
    ]


def test_scope_and_control_are_the_narrowest_over_all_calls():
    helper = "void add(__global int *p) { atomic_inc(p); }"
    body = "atomic_dec(g); add(g); if (get_sub_group_id()) add(g + get_group_id(0));"
    kernel, uniformity = analyse(body, helpers=helper)
    answers = [
        (uniformity.scope(call.arguments[0]), uniformity.control(call)) for call in kernel.calls(Kind.ATOMIC)
    ]
    assert answers == [(Scope.LAUNCH, Scope.GROUP), (Scope.GROUP, Scope.SUB_GROUP)]


@pytest.fixture
def few_steps(monkeypatch):
    """Enough for the kernels below only if the work is linear."""
    monkeypatch.setattr(engine, "_MOST_STEPS", 40_000)


@pytest.mark.usefixtures("few_steps")
def test_helpers_that_each_call_the_next_twice():
    helpers = "int f0(int x) { if (x) SYNC; return x; }" + "".join(
        f"int f{i}(int x) {{ return f{i - 1}(x + {i}) + f{i - 1}(x * 3); }}" for i in range(1, 41)
    )
    assert diverges("f40(lid);", helpers=helpers)
    assert not diverges("f40(n);", helpers=helpers)


@pytest.mark.usefixtures("few_steps")
def test_deeply_nested_loops():
    loops = "".join(f"for (int i{d} = 0; i{d} < n; i{d}++)" for d in range(25))
    assert diverges(f"int x = 0; {loops} {{ if (x) SYNC; x = lid; }}")


@pytest.mark.usefixtures("few_steps")
def test_long_kernel():
    steps = "".join(f"int v{i} = lid + {i}; if (v{i} > n) g[v{i}] = 1; SYNC;" for i in range(300))
    assert diverges(f"{steps} if (lid) SYNC;")


@pytest.mark.usefixtures("few_steps")
def test_a_long_chain_of_varying_else_ifs():
    chain = " else ".join(f"if (lid == {i}) {{ g[gid] = {i}; SYNC; }}" for i in range(1000))
    assert with_room(lambda: diverges(chain))


@pytest.mark.usefixtures("few_steps")
def test_running_out_of_steps_is_admitted():
    names = [f"v{i}" for i in range(300)]
    shift = "".join(f"{a} = {b};" for a, b in zip(names, [*names[1:], "lid"], strict=True))
    _, uniformity = analyse(f"int {', '.join(names)}; while (n--) {{ if (v0) SYNC; {shift} }}")
    assert uniformity.gave_up


@pytest.mark.parametrize("body", ["if (lid) g[gid] = 1;", "while (n--) { if (lid) g[gid]++; SYNC; }"])
def test_plainly_convergent_kernel_is_not_run(monkeypatch, body):
    monkeypatch.delattr(engine.Engine, "run")
    assert not analyse(body)[1].divergent_branches


@pytest.mark.parametrize(("bound", "divides"), [(64, False), (96, True)])
def test_the_global_linear_id_leaves_out_the_offset(bound, divides):
    launch = Launch(local_size=(64,), global_size=(128,), global_offset=(32,))
    assert diverges(f"if (get_global_linear_id() < {bound}) SYNC;", launch) is divides


def branches_of(text, launch, **options):
    program = read_program(Source("k.cl", text), BuildOptions(version=200))
    return analyse_uniformity(
        LaunchedKernel(program, program.kernels[0], launch, **options)
    ).divergent_branches


@pytest.mark.parametrize(
    ("type_", "bound", "name"),
    [
        ("shape", "s.count", "s.count"),
        ("shape", "s.dims[1]", "s.dims[1]"),
        ("shape", "count_of(s)", "s.count"),
        ("undefined_t", "s.dims[0]", "s.dims[0]"),
    ],
)
@pytest.mark.parametrize(("value", "divides"), [(256, False), (250, True)])
def test_a_launch_may_give_a_field_of_a_struct(type_, bound, name, value, divides):
    text = f"""
    typedef struct {{ float scale; int count, dims[2]; }} shape;
    int count_of(shape s) {{ return s.count; }}
    kernel void k({type_} s) {{ if (get_global_id(0) < {bound}) barrier(CLK_LOCAL_MEM_FENCE); }}"""
    assert bool(branches_of(text, Launch(local_size=(64,), arguments={name: value}))) is divides


@pytest.mark.parametrize(
    ("sizes", "split", "divides"),
    [((), 16, False), ((32,), 16, True), ((32,), 32, False), ((8,), 8, False), ((32, 64), 32, True)],
)
def test_sub_groups_are_as_wide_as_the_targets_make_them(sizes, split, divides):
    text = f"kernel void k() {{ if (get_local_id(0) < {split}) sub_group_barrier(CLK_LOCAL_MEM_FENCE); }}"
    assert bool(branches_of(text, Launch(local_size=(128,)), sub_group_sizes=sizes)) is divides

"""The values that a run gives to built-ins, item by item, against PoCL and the specification."""

import itertools
import random

import numpy as np
import pytest

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.slicing import Depth, Slice, Slicer
from clwglint.analysis.tracing.execute.builtins import is_made_up
from clwglint.analysis.tracing.execute.compiler import Compiler
from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.ir import nodes as ir
from clwglint.launch import Launch
from clwglint.source import Source

INTEGERS = ("char", "uchar", "short", "ushort", "int", "uint", "long", "ulong")
INT_MIN, INT_MAX = -(1 << 31), (1 << 31) - 1


def kernel_of(text, launch=None):
    program = read_program(Source("k.cl", text), BuildOptions(version=200))
    return LaunchedKernel(program, program.kernels[0], launch or Launch())


def stored_values(text, items, launch=None, local_size=None):
    """For each store to the kernel's first argument, what the active items of one group store."""
    kernel, size = kernel_of(text, launch), local_size or items
    out = kernel.accesses.storage(kernel.function.parameters[0], is_argument=True)
    needed = Slice(slicer := Slicer(kernel.accesses), Depth.RUN)
    needed.need_stores(out)
    needed.close()
    compiler = Compiler(slicer.accesses, needed, kernel.accesses.sites, lambda *_: True)
    machine = Machine(Sample((size, 1, 1), (items, 1, 1), ((0, 0, 0),), 4), kernel.launch, 1 << 20)
    with np.errstate(all="ignore"):
        compiler.statements.body(kernel.function)(machine)
    stores = (access for access in machine.log if access.storage is out)
    return [np.broadcast_to(store.value, items)[store.mask].tolist() for store in stores]


def integer_calls():
    for type_ in INTEGERS:
        a, b, c = (f"({type_}){name}" for name in "abc")
        yield from (f"{name}({a})" for name in ("abs", "clz", "popcount"))
        names = ("abs_diff", "add_sat", "sub_sat", "hadd", "rhadd", "min", "max", "mul_hi", "rotate")
        yield from (f"{name}({a}, {b})" for name in names)
        yield from (f"{name}({a}, {b}, {c})" for name in ("mad_hi", "mad_sat", "bitselect", "select"))
        yield f"clamp({a}, min({b}, {c}), max({b}, {c}))"
        if "long" not in type_:
            yield f"upsample({a}, (u{type_.removeprefix('u')})b)"
    yield from ("mul24((int)a >> 8, (int)b >> 8)", "mad24((uint)a >> 8, (uint)b >> 8, (uint)c)")


def conversions():
    for source, target in itertools.product(INTEGERS, INTEGERS):
        yield f"convert_{target}_sat(({source})a)"
    for rounding in ("", "_rte", "_rtz", "_rtp", "_rtn"):
        yield from (f"convert_{target}_sat{rounding}(real)" for target in INTEGERS)
        yield from (f"as_int(convert_float{rounding}(({source})a))" for source in ("int", "uint"))
    yield from (f"as_int({name}(real))" for name in ("round", "rint", "trunc", "floor", "ceil"))


def operands(generator, count):
    """Numbers at the edges of each type, and anywhere between."""
    powers = [1 << bits for bits in (0, 7, 8, 15, 16, 31, 32, 63)]
    edges = [edge for power in powers for edge in (power - 1, power, -power, -power - 1)]
    numbers = (generator.choice((generator.choice(edges), generator.getrandbits(64))) for _ in range(count))
    return ", ".join(f"{number % (1 << 64)}UL" for number in numbers)


def test_integer_built_ins_and_conversions_agree_with_pocl():
    cl = pytest.importorskip("pyopencl")
    try:
        [platform] = [p for p in cl.get_platforms() if p.name == "Portable Computing Language"]
    except (cl.Error, ValueError):
        pytest.skip("PoCL is not installed")
    items, generator, calls = 64, random.Random(1), [*integer_calls(), *conversions()]
    reals = [0.5, 1.5, 2.5, 0.49999997, 127.5, 255.5, 8388609.0, 2.0**31, 2.0**32, 2.0**63, 2.0**64, 1e30]
    reals += [generator.uniform(0, 70_000) for _ in range(items // 2 - len(reals))]
    text = f"""kernel void probe(global long *out) {{
        const int i = get_local_id(0);
        const ulong numbers[] = {{{operands(generator, 3 * items)}}};
        const float reals[] = {{{", ".join(f"{real}f, -{real}f" for real in reals)}}};
        const ulong a = numbers[3 * i], b = numbers[3 * i + 1], c = numbers[3 * i + 2];
        const float real = reals[i];
        {"".join(f"out[{at * items} + i] = {call};" for at, call in enumerate(calls))}
    }}"""
    context = cl.Context(platform.get_devices()[:1])
    queue, expected = cl.CommandQueue(context), np.zeros((len(calls), items), np.int64)
    out = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, expected.nbytes)
    program = cl.Program(context, text).build(["-w", "-cl-opt-disable"], cache_dir=False)
    program.probe(queue, (items,), (items,), out)
    cl.enqueue_copy(queue, expected, out)
    rows = zip(calls, stored_values(text, items), expected.tolist(), strict=True)
    assert [call for call, ours, theirs in rows if ours != theirs] == []


# For six items, in a sub-group of four and one of two. `i` is the local id.
VALUES = {
    "work_group_scan_exclusive_max(i)": [INT_MIN, 0, 1, 2, 3, 4],
    "sub_group_scan_exclusive_min(i)": [INT_MAX, 0, 0, 0, INT_MAX, 4],
    "sub_group_scan_exclusive_min((uchar)i)": [255, 0, 0, 0, 255, 4],
    "isinf(sub_group_scan_exclusive_max((float)i))": [1, 0, 0, 0, 1, 0],
    "work_group_scan_exclusive_mul(i + 1)": [1, 1, 2, 6, 24, 120],
    "work_group_scan_exclusive_and(i + 6)": [-1, 6, 6, 0, 0, 0],
    "work_group_scan_inclusive_xor(i)": [0, 1, 3, 0, 4, 1],
    "work_group_scan_inclusive_logical_xor(i)": [0, 1, 0, 1, 0, 1],
    "work_group_scan_exclusive_logical_and(2 - i)": [1, 1, 1, 0, 0, 0],
    "sub_group_reduce_max((uint)-i)": [(1 << 32) - 1] * 4 + [(1 << 32) - 4] * 2,
    "sub_group_all(i) + 2 * sub_group_any(i == 1)": [2, 2, 2, 2, 1, 1],
    "sub_group_non_uniform_all_equal(i < 5)": [1, 1, 1, 1, 0, 0],
    "sub_group_clustered_reduce_add(i, 2)": [1, 1, 5, 5, 9, 9],
    "work_group_broadcast(i * 2, 5, 0)": [10] * 6,
    "sub_group_shuffle_xor(i, 1)": [1, 0, 3, 2, 5, 4],
    "i < 4 ? sub_group_rotate(i, 1) : 0": [1, 2, 3, 0, 0, 0],
    "i < 4 ? intel_sub_group_shuffle_down(i, i + 10, 1) : 0": [1, 2, 3, 10, 0, 0],
    "i < 4 ? intel_sub_group_shuffle_up(i + 10, i, 1) : 0": [13, 0, 1, 2, 0, 0],
    "i % 2 ? sub_group_non_uniform_reduce_add(i) : -1": [-1, 4, -1, 4, -1, 5],
    "i % 2 ? sub_group_non_uniform_scan_exclusive_add(1) : -1": [-1, 0, -1, 1, -1, 0],
    "i % 2 ? sub_group_elect() : -1": [-1, 1, -1, 0, -1, 1],
    "i % 2 ? sub_group_broadcast_first(i) : -1": [-1, 1, -1, 1, -1, 5],
    "i ? sub_group_ballot(i != 2).x : 0": [0, 10, 10, 10, 3, 3],
    "sub_group_ballot_bit_count((uint4)(255))": [4, 4, 4, 4, 2, 2],
    "sub_group_ballot_exclusive_scan(sub_group_ballot(i % 2))": [0, 0, 1, 1, 0, 0],
    "sub_group_ballot_inclusive_scan(sub_group_ballot(i % 2))": [0, 1, 1, 2, 0, 1],
    "sub_group_ballot_find_lsb((uint4)(6)) + 10 * sub_group_ballot_find_msb((uint4)(6))": [21] * 4 + [11] * 2,
    "sub_group_inverse_ballot((uint4)(5))": [1, 0, 1, 0, 1, 0],
    "get_sub_group_lt_mask().x": [0, 1, 3, 7, 0, 1],
    "get_sub_group_size() * 10 + get_max_sub_group_size()": [44, 44, 44, 44, 24, 24],
    "get_num_sub_groups() * 10 + get_enqueued_num_sub_groups()": [24] * 6,
    "get_local_size(0) * 100 + get_enqueued_local_size(0)": [616] * 6,
    "get_global_id(0) * 10 + get_global_linear_id()": [320, 331, 342, 353, 364, 375],
    "convert_int_sat(i / 0.0f)": [0, *[INT_MAX] * 5],
    "dot((char4)(100), (char4)(i))": [0, 400, 800, 1200, 1600, 2000],
    "(to_local(&word) != 0) + 2 * (to_global(&word) != 0)": [1] * 6,
    "(word = 1, atomic_dec(&word), atomic_min(&word, 7u))": [(1 << 32) - 5, 7, 7, 7, 7, 7],
    "(word = 0, atomic_max(&word, -i))": [0, 0, *[(1 << 32) - 1] * 4],
    "(word = 2, atomic_cmpxchg(&word, i, 9))": [2, 2, 2, 9, 9, 9],
    "(real = 0.5f, 2 * atomic_xchg(&real, i + 1.5f))": [1, 3, 5, 7, 9, 11],
    "(atomic_flag_clear(&flag), atomic_flag_test_and_set_explicit(&flag, 0))": [0, 1, 1, 1, 1, 1],
}


@pytest.mark.parametrize("expression", VALUES)
def test_the_value_in_a_partial_group(expression):
    text = f"""kernel void probe(global long *out) {{
        local uint word; local float real; local atomic_flag flag;
        const int i = get_local_id(0);
        out[i] = {expression};
    }}"""
    assert stored_values(text, 6, Launch(global_offset=(32,)), local_size=16) == [VALUES[expression]]


def test_a_field_of_a_struct_argument_has_the_value_given():
    text = """typedef struct { int count; struct { short dims[2]; }; } Shape;
    kernel void probe(global long *out, Shape shape, Undefined info) {
        out[0] = shape.count; out[1] = shape.dims[1]; out[2] = info.dims[0];
    }"""
    launch = Launch(arguments={"shape.count": 256, "shape.dims[1]": -3, "info.dims[0]": 7})
    assert stored_values(text, 1, launch) == [[256], [-3], [7]]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("clz(n)", False),
        ("min(x, 3)", False),
        ("sub_group_ballot_bit_count((uint4)(n))", False),
        ("atomic_inc(out)", False),
        ("clz(x)", True),
        ("bit_reverse(n)", True),
        ("qcom_sub_group_shuffle_up(n, 1, 4, 0)", True),
        ("atomic_inc(&x)", True),
        ("atomic_compare_exchange_weak(out, &n, 1)", True),
    ],
)
def test_a_result_that_is_not_computed_counts_as_made_up(call, expected):
    kernel = kernel_of(f"kernel void probe(global int *out, int n, Undefined x) {{ *out = {call}; }}")
    [node] = kernel.outline.of(ir.BuiltinCall)
    assert is_made_up(node) is expected


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("ulong at = (ulong)out; ((global int *)at)[1] = 0;", ["((global int *)at)[1]"]),
        ("atomic_inc((global int *)table[0]);", ["atomic_inc((global int *)table[0])"]),
        ("intel_sub_group_block_write(image, xy, 1u);", ["intel_sub_group_block_write(image, xy, 1u)"]),
        ("read_pipe(queue, out);", ["read_pipe(queue, out)"]),
        ("int own; read_pipe(queue, &own);", []),
        ("global int *next = out + 1; *next = table[0];", []),
        ('printf("%d", *out); prefetch(table, 4);', []),
    ],
)
def test_accesses_that_no_run_can_check_are_recorded(statement, expected):
    kernel = kernel_of(
        "kernel void probe(global int *out, global ulong *table, write_only image2d_t image, int2 xy, "
        f"read_only pipe int queue) {{ {statement} }}"
    )
    assert [node.span.text for node in kernel.accesses.unfollowed] == expected


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [("2, events", []), ("1, events + 1", []), ("3, events", [(3, 2)]), ("2, &events[1]", [(2, 1)])],
)
def test_a_wait_for_more_events_than_there_are_is_recorded(arguments, expected):
    kernel = kernel_of(f"kernel void probe(void) {{ event_t events[2]; wait_group_events({arguments}); }}")
    slicer = Slicer(kernel.accesses)
    compiler = Compiler(kernel.accesses, slicer.passage(kernel.builtin_calls), [], lambda *_: True)
    machine = Machine(Sample((4, 1, 1), (4, 1, 1), ((0, 0, 0),), 4), kernel.launch, 1 << 20)
    compiler.statements.body(kernel.function)(machine)
    assert [(wait.wanted, wait.available) for wait in machine.overlong_waits.values()] == expected


TURNS = {
    "atomic_add(p, x)": lambda old, x: old + x,
    "atomic_sub(p, x)": lambda old, x: old - x,
    "atomic_inc(p)": lambda old, x: old + 1,
    "atomic_dec(p)": lambda old, x: old - 1,
    "atomic_min(p, x)": min,
    "atomic_max(p, x)": max,
    "atomic_and(p, x)": lambda old, x: old & x,
    "atomic_or(p, x)": lambda old, x: old | x,
    "atomic_xor(p, x)": lambda old, x: old ^ x,
}


@pytest.mark.parametrize("call", TURNS)
@pytest.mark.parametrize("cells", ["local uint *p = tile", "global uint *p = counts"])
@pytest.mark.parametrize("items", [12, 200])
def test_few_or_many_items_take_their_turns_at_atomics_by_id(call, cells, items):
    text = f"""kernel void k(global uint *out, global uint *counts) {{
        local uint tile[7];
        uint i = get_local_id(0), x = i * 2654435761u;
        {cells} + i * i % 7;
        atomic_add(p, x >> 3);
        if (i % 5) {{ out[i] = {call}; out[i] = {call}; }}
    }}"""
    held = [0] * 7

    def take_turn(item, update):
        old = held[item * item % 7]
        held[item * item % 7] = update(old, item * 2654435761 % (1 << 32)) % (1 << 32)
        return old

    for item in range(items):
        take_turn(item, lambda old, x: old + (x >> 3))
    expected = [[take_turn(item, TURNS[call]) for item in range(items) if item % 5] for _ in range(2)]
    assert stored_values(text, items) == expected


@pytest.mark.parametrize(
    ("statements", "expected"),
    [
        ("a[1] = i; if (i & 1) a[1] = 9; out[i] = a[1];", [0, 9, 2, 9]),
        ("a[1] = i; int kept = a[1]; a[1] = 7; out[i] = kept;", [0, 1, 2, 3]),
        ("a[i % 3] = 5; out[i] = a[0];", [5, 0, 0, 5]),
        ("a[0] = 1; a[3] = 9; a[-3] = 9; a[i + 3] = 9; out[i] = a[0];", [1, 1, 1, 1]),
        ("if (i) vstore2((int2)(i, 8), 0, a + 1); out[i] = vload2(0, a).y + a[2];", [0, 9, 10, 11]),
        ("vstore2((int2)(i, 8), 1, a); out[i] = a[2] + a[0];", [0, 1, 2, 3]),
        ("int3 v = 1; v.hi = (int2)(i, 9); out[i] = v.x + v.z;", [1, 2, 3, 4]),
    ],
)
def test_each_item_has_its_own_private_memory(statements, expected):
    text = f"kernel void k(global int *out) {{ int i = get_local_id(0), a[3]; {statements} }}"
    assert stored_values(text, 4) == [expected]

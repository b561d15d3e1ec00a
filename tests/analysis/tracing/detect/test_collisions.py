"""The search for collisions finds what comparing every two accesses finds."""

import itertools
import random
import subprocess
import sys

import numpy as np
import pytest

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.tracing.detect.numbering import number
from clwglint.analysis.tracing.detect.run import Run
from clwglint.analysis.tracing.execute.machine import Machine
from clwglint.analysis.tracing.execute.sample import Sample
from clwglint.analysis.tracing.facts import Fault
from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.ir.builtins import ALL_FENCES, Scope
from clwglint.launch import Launch
from clwglint.source import Source

TEXT = "kernel void k(global int *a, int i) { a[i] = a[i + 1] + a[i + 2]; a[i + 3] = i; }"
SAMPLE = Sample((4, 1, 1), (8, 1, 1), ((0, 0, 0), (1, 0, 0)), 4)


def kernel_of(text):
    program = read_program(Source("k.cl", text), BuildOptions())
    return LaunchedKernel(program, program.kernels[0], Launch())


def random_machine(chance, stride):
    """A machine whose log has a few accesses of any size, by any lanes, with barriers between some."""
    kernel, machine = kernel_of(TEXT), Machine(SAMPLE, Launch(), 1000)
    for site in chance.choices(kernel.accesses.sites, k=5):
        mask = np.array([lane == 0 or chance.random() < 0.3 for lane in range(8)])
        mask = np.roll(mask, chance.randrange(8))
        offsets = np.array([chance.randrange(24) * stride for _ in range(8)])
        offset = offsets[0] if chance.random() < 0.2 else offsets
        machine.record(site, next(iter(site.storages)), offset, mask, chance.choice((4, 8)), None)
        if chance.random() < 0.3:
            machine.synchronise(kernel.function.body, Scope.GROUP, ALL_FENCES)
    return machine


def fault_between(first, one, second, other):
    """The fault that two lanes' parts in two accesses make, if any."""
    start, other_start = np.broadcast_to(first.offset, 8)[one], np.broadcast_to(second.offset, 8)[other]
    meet = start < other_start + second.size and other_start < start + first.size
    if not (meet and first.mask[one] and second.mask[other] and (first.site.writes or second.site.writes)):
        return None
    if one // 4 != other // 4:
        return Fault.CROSS_GROUP
    return Fault.RACE if one != other and first.syncs == second.syncs else None


@pytest.mark.parametrize("stride", [4, 4 + (1 << 32)], ids=["dense", "sparse"])
def test_each_witness_is_true_and_each_kind_of_collision_has_one(stride):
    seen = set()
    for seed in range(60):
        machine = random_machine(random.Random(seed), stride)
        run = Run(SAMPLE, machine, None)
        run.find_suspects(lambda site: False)
        for fault, (first, second), _ in run.suspects:
            assert fault_between(first.access, first.lane, second.access, second.lane) is fault
        parts = [(access, lane) for access in machine.log for lane in range(8) if access.mask[lane]]
        faults = {fault_between(*one, *other) for one, other in itertools.combinations(parts, 2)} - {None}
        assert {suspect.fault for suspect in run.suspects} == faults
        seen.add(frozenset(faults))
    assert len(seen) == 4


@pytest.mark.parametrize("stride", [1, -3, 1 << 60])
def test_numbers_keep_the_order_of_their_keys_and_stay_small(stride):
    keys = np.array([5, -7, 5, 0, 7, -7]) * stride
    numbers, end = number(keys)
    assert ((numbers[:, None] < numbers) == (keys[:, None] < keys)).all()
    assert numbers.min() == 0
    assert numbers.max() == end - 1 < 100


def test_a_store_that_may_go_to_either_of_two_buffers_hides_nothing_where_it_did_not_go():
    kernel = kernel_of(
        "kernel void k(global int *a, global int *b, int i) { a[b[i]] = i; (i ? a : b)[0] = i; }"
    )
    scatter = next(site for site in kernel.accesses.sites if site.writes and len(site.storages) == 1)
    either = next(site for site in kernel.accesses.sites if len(site.storages) == 2)
    machine = Machine(SAMPLE, Launch(), 1000)
    for site, (storage,) in ((scatter, scatter.storages), (either, either.storages - scatter.storages)):
        machine.record(site, storage, np.int64(0), machine.mask, 4, None)
    run = Run(SAMPLE, machine, None)
    run.find_suspects(lambda site: site is scatter)
    assert run.suspected[Fault.RACE] == {scatter, either}


def test_finding_a_race_loads_no_optional_part_of_numpy():
    script = """if True:
        import sys, clwglint
        text = "kernel void k(global int *a) { local int t[64]; int i = get_local_id(0);"
        report = clwglint.lint_string(text + "t[i] = i; a[i] = t[63 - i]; }")
        print(any(each.rule == "local-race" for each in report.findings))
        print({"numpy.ma", "numpy.random"} & set(sys.modules))
    """
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert done.stdout == "True\nset()\n"

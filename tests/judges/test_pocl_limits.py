"""Our figures and verdicts against those of a real driver, PoCL."""

import itertools
import json
import random

import pytest
from linting import invoke

from clwglint.analysis.fit.device_fit import judge
from clwglint.analysis.tracing.facts import SizeSurvey
from clwglint.build import BuildOptions
from clwglint.devices.catalogue import load_device
from clwglint.devices.probe import real_devices
from clwglint.devices.profile import DeviceError
from clwglint.driver.builds.kernel_check import kernel_contexts
from clwglint.launch import Launch
from clwglint.plugin import KernelContext
from clwglint.settings.resolved import FileSettings
from clwglint.source import Source

cl = pytest.importorskip("pyopencl")
POCL = "Portable Computing Language"
SCALARS = ["char", "ushort", "int", "float", "long", "double"]


@pytest.fixture(scope="module")
def pocl():
    try:
        return next(device for device in real_devices() if POCL in device.profile.title)
    except (DeviceError, StopIteration):
        pytest.skip("PoCL is not installed")


@pytest.fixture(scope="module")
def counting_pocl(pocl):
    text = "__kernel void k(__global int *p) { volatile __local int a[4]; a[*p] = 1; *p = a[0]; }"
    if not pocl.ask(Source("k.cl", text), BuildOptions())["k"].local_mem_size:
        pytest.skip("this PoCL gives 0 as CL_KERNEL_LOCAL_MEM_SIZE, as 5.0 does")


def random_type(rng, definitions, depth=0):
    if depth == 2 or rng.random() < 0.5:
        return rng.choice(SCALARS) + rng.choice(["", "", "2", "3", "4", "8", "16"])
    fields = [
        f"{random_type(rng, definitions, depth + 1)} f{number}{rng.choice(['', '', '[3]'])}"
        f"{rng.choice(['', '', '', ' __attribute__((aligned(32)))'])};"
        for number in range(rng.randint(1, 4))
    ]
    attribute = rng.choice(["", "", "__attribute__((packed))", "__attribute__((aligned(64)))"])
    name = f"T{len(definitions)}"
    definitions.append(
        f"typedef {rng.choice(['struct', 'struct', 'union'])} {attribute} {{ {' '.join(fields)} }} {name};"
    )
    return name


def random_kernel(rng, name, definitions):
    lines = []
    for number in range(rng.randint(1, 3)):
        extents = "".join(f"[{rng.randint(1, 9)}]" for _ in range(rng.randint(0, 2)))
        aligned = rng.choice(["", "", "", "__attribute__((aligned(256)))"])
        lines.append(f"__local {random_type(rng, definitions)} v{number}{extents} {aligned};")
        if rng.random() < 0.8:
            lines.append(f"SHARE(v{number});")
    return f"__kernel void {name}(__global char *p) {{ {' '.join(lines)} }}"


def test_local_memory_of_generated_declarations(pocl, counting_pocl):
    rng, definitions = random.Random(1), []
    kernels = [random_kernel(rng, f"k{number}", definitions) for number in range(120)]
    share = (
        "#define SHARE(v) ((__local char *)&v)[get_local_id(0)] = *p; barrier(CLK_LOCAL_MEM_FENCE); "
        "p[get_global_id(0)] = ((__local char *)&v)[p[1]]"
    )
    source = Source("generated.cl", "\n".join([share, *definitions, *kernels]))
    theirs = {name: answer.local_mem_size for name, answer in pocl.ask(source, BuildOptions()).items()}
    assert {
        k.function.name: k.resources.local_memory().bytes for k in kernel_contexts(source, FileSettings())
    } == theirs
    assert len(set(theirs.values())) > 60


def launch_grid():
    """Each accepted shape costs the driver a compilation, so few are accepted and many are near misses."""
    # No size of 0: the specification refuses it, but PoCL 3.1 then picks a size itself.
    shapes = [None, (64,), (4096,), (4097,), (8, 8), (64, 65), (8192, 1), (4, 4, 4), (16, 16, 17)]
    for shape, (groups, spare) in itertools.product(shapes, [(1, 0), (3, 0), (2, 1), (1, -1)]):
        steps = shape or (64,)
        for ragged in range(len(steps)):
            sizes = tuple(max(step * groups + spare * (d == ragged), 1) for d, step in enumerate(steps))
            yield Launch(local_size=shape, null_local_size=shape is None, global_size=sizes)


@pytest.mark.parametrize("required", ["", "64, 1, 1", "8, 8, 1"])
def test_verdicts_over_a_grid_of_launches(pocl, required):
    attribute = f"__attribute__((reqd_work_group_size({required})))" if required else ""
    source = Source("grid.cl", f"__kernel {attribute} void k() {{}}")
    [parsed] = kernel_contexts(source, FileSettings())
    context = cl.Context(next(p for p in cl.get_platforms() if p.name == POCL).get_devices()[:1])
    queue, built = cl.CommandQueue(context), cl.Program(context, source.text).build().k

    def runs(launch):
        try:
            cl.enqueue_nd_range_kernel(queue, built, launch.global_size, launch.local_size).wait()
        except cl.LogicError:
            return False
        return True

    def fits(launch):
        kernel = KernelContext(parsed.file, parsed.function, launch)
        return judge(kernel, kernel.resources, SizeSurvey(), BuildOptions(), pocl.profile).verdict == "fits"

    theirs = [(launch, runs(launch)) for launch in launch_grid()]
    assert [(launch, ran) for launch, ran in theirs if fits(launch) != ran] == []
    assert {ran for _, ran in theirs} == {True, False}


def test_a_probed_profile_can_be_a_target(pocl, tmp_path):
    assert invoke("devices", "--probe", "--output", tmp_path).exit_code == 0
    assert load_device(str(tmp_path / f"{pocl.profile.name}.yaml")) == pocl.profile


def test_limits_puts_the_drivers_figures_beside_ours(pocl, counting_pocl, tmp_path):
    (tmp_path / "size.h").write_text("#define TWICE(n) (2 * n)\n")
    (tmp_path / "k.cl").write_text(
        '#include "size.h"\n__kernel void k(__global int *p) { __local int a[TWICE(N)];\n'
        "a[get_local_id(0)] = *p; barrier(CLK_LOCAL_MEM_FENCE); p[get_global_id(0)] = a[1]; }"
    )
    result = invoke("limits", "--probe", "--format=json", "-DN=(30 + 2)", "k.cl", cwd=tmp_path)
    [kernel] = json.loads(result.stdout)["kernels"]
    [target] = [target for target in kernel["targets"] if target["device"] == pocl.profile.name]
    assert target["driver_local_memory_bytes"] == kernel["local_memory_bytes"] == 256
    assert target["driver_work_group_size"] == pocl.profile.max_work_group_size


def test_limits_says_when_the_driver_cannot_build(pocl, tmp_path):
    (tmp_path / "k.cl").write_text("__kernel void k(__global int *p) { *p = UNDEFINED; }")
    result = invoke("limits", "--probe", "k.cl", cwd=tmp_path)
    assert result.exit_code == 2
    assert f"{pocl.profile.name} cannot build k.cl" in result.stderr
    assert "UNDEFINED" in result.stderr


def test_probing_replaces_only_a_probed_profile(pocl, tmp_path):
    assert [invoke("devices", "--probe", "--output", tmp_path).exit_code for _ in range(2)] == [0, 0]
    own = tmp_path / f"{pocl.profile.name}.yaml"
    own.write_text("version: 1\nlocal_mem_size: 1\n")
    assert invoke("devices", "--probe", "--output", tmp_path).exit_code == 2
    assert own.read_text() == "version: 1\nlocal_mem_size: 1\n"

"""A target reads the `#if` arms that its own compiler does."""

import pytest

from clwglint.build import BuildOptions
from clwglint.devices.catalogue import catalogue, load_device
from clwglint.frontend import read_program
from clwglint.source import Source

NAMES = {
    "NV": "__NV_CL_C_VERSION",
    "AMD": "cl_amd_media_ops",
    "INTEL": "cl_intel_subgroups",
    "QCOM": "cl_qcom_ext_host_ptr",
    "ARM": "cl_arm_core_id",
    "APPLE": "__APPLE__",
    "SHUFFLE": "cl_khr_subgroup_shuffle",
}
PROBED = "sources: [clwglint devices --probe]"


def arms_read(device):
    text = "".join(f"#ifdef {macro}\nkernel void {name}() {{}}\n#endif\n" for name, macro in NAMES.items())
    build = BuildOptions(version=300, undefines=device.undefined_macros)
    return " ".join(
        kernel.name for kernel in read_program(Source("k.cl", text), build, device.macros).kernels
    )


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("nvidia-pascal", "NV"),
        ("amd-gfx906", "AMD SHUFFLE"),
        ("intel-arc", "INTEL SHUFFLE"),
        ("intel-cpu", ""),
        ("adreno-320", "QCOM"),
        ("mali-midgard", "ARM"),
        ("apple-cpu", "APPLE"),
        ("pocl-cpu", ""),
    ],
)
def test_a_built_in_profile(name, expected):
    assert arms_read(load_device(name)) == expected


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("local_mem_size: 1024", "AMD INTEL SHUFFLE"),
        ("vendor: arm", "ARM SHUFFLE"),
        ("title: GeForce GTX 980", "NV SHUFFLE"),
        ("title: A normalised board", "AMD INTEL SHUFFLE"),
        ("based_on: nvidia-h100\nmacros: [MY_BOARD=2]", "NV"),
        ("based_on: nvidia-h100\nmacros: [cl_intel_subgroups]", "NV INTEL"),
        ("vendor: intel\nundefined_macros: [cl_intel_subgroups]", "SHUFFLE"),
        (f"title: Intel(R) Xeon (Portable Computing Language)\nmacros: [cl_khr_fp64]\n{PROBED}", ""),
        (f"title: Intel(R) UHD\ntype: gpu\nmacros: [cl_khr_subgroup_shuffle]\n{PROBED}", "SHUFFLE"),
    ],
)
def test_a_users_profile(tmp_path, keys, expected):
    (tmp_path / "board.yaml").write_text(f"version: 1\n{keys}\n")
    assert arms_read(load_device(str(tmp_path / "board.yaml"))) == expected


def test_no_profile_both_has_and_lacks_a_macro():
    for device in catalogue():
        assert {macro.partition("=")[0] for macro in device.macros}.isdisjoint(device.undefined_macros)

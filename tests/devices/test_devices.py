"""Profiles, their format, the error codes and `clwglint devices`."""

import os
import sys

import pytest
from linting import invoke, lint, run

from clwglint.devices.catalogue import catalogue, catalogued_gpus, device_names, load_device
from clwglint.devices.error_codes import ERROR_CODES, lookup_error
from clwglint.devices.portable import PORTABLE_GROUP_SIZE, PORTABLE_LOCAL_MEMORY
from clwglint.devices.profile import DeviceError
from clwglint.devices.profile_file import format_profile
from clwglint.driver.catalogue import load_catalogue


@pytest.fixture
def load_text(tmp_path):
    def load(text):
        (tmp_path / "board.yaml").write_bytes(text.encode())
        return load_device(str(tmp_path / "board.yaml"))

    return load


def test_every_profile_is_named_after_its_file_and_sourced():
    assert [device.name for device in catalogue()] == device_names()
    assert all(device.sources and device.title and device.type and device.evidence for device in catalogue())


def test_every_profile_survives_being_written_and_read(load_text):
    assert [load_text(format_profile(device)) for device in catalogue()] == catalogue()


def test_most_gpus_reach_the_portable_floor():
    gpus = catalogued_gpus()
    small_groups = [gpu.name for gpu in gpus if (gpu.max_work_group_size or 1 << 30) < PORTABLE_GROUP_SIZE]
    small_memory = [gpu.name for gpu in gpus if (gpu.local_mem_size or 1 << 30) < PORTABLE_LOCAL_MEMORY]
    assert (small_groups, small_memory) == (["videocore-iv"], ["adreno-304"])


def test_a_missing_field_is_unknown(load_text):
    device = load_text("version: 1\nmax_work_group_size: 64\n")
    assert (device.name, device.max_work_group_size, device.local_mem_size) == ("board", 64, None)


def test_a_profile_can_build_on_another(load_text):
    device = load_text("\ufeffversion: 1\r\nbased_on: adreno-320\r\nlocal_mem_size: 8192\r\n")
    assert (device.name, device.local_mem_size) == ("board", 8192)
    assert device.reported_limits == load_device("adreno-320").reported_limits


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", ":1: the profile is empty"),
        ("- 1", ":1: expected keys and values"),
        ("name: x", ":1: the key 'version' is missing"),
        ("version: 2", ":1: version: expected 1"),
        ("version: 1\nlocal_mem_sise: 1", ":2: unknown key 'local_mem_sise'; did you mean 'local_mem_size'?"),
        ("version: 1\n\nlocal_mem_size: 32K", ":3: local_mem_size: expected a whole number"),
        ("version: 1\nlocal_mem_size: 0", ":2: local_mem_size: expected a whole number above 0"),
        ("version: 1\nmax_work_item_sizes: [1, 2]", ":2: max_work_item_sizes: expected a list of 3"),
        ("version: 1\nbarrier_limit:\n  size: many", ":3: barrier_limit.size: expected a whole number"),
        (
            "version: 1\nreported_limits: [{size: 8, when: [luck]}]",
            ":2: reported_limits.when: expected one of",
        ),
        ("version: 1\nname: a\nname: b", ":3: the key 'name' is given twice"),
        ("version: 1\nmacros: ['1x=2']", ":2: macros: expected NAME or NAME=VALUE"),
        ("version: 1\nbased_on: amd-tahity", ":2: based_on: unknown device 'amd-tahity'"),
        ("version: 1\nsources: &loop [*loop]", ":2: sources: expected some text"),
        ("version: 1\nname: [", ":2: not valid YAML"),
        ("version: 1\n---\nversion: 1", ":2: not valid YAML: expected a single document"),
        ("version: 1\nname: \x01", ": not valid YAML"),
    ],
)
def test_a_bad_profile_gets_its_line_and_key(load_text, text, message):
    with pytest.raises(DeviceError) as raised:
        load_text(text)
    assert f"board.yaml{message}" in str(raised.value)


@pytest.mark.parametrize(("typed", "meant"), [("adreno320", "adreno-320"), ("H100", "nvidia-h100")])
def test_a_typo_gets_a_suggestion(typed, meant):
    result = invoke("devices", typed)
    assert result.exit_code == 2
    assert f"did you mean '{meant}'?" in result.stderr


def test_the_list_names_every_profile_and_one_can_be_copied(load_text):
    listed = invoke("devices").stdout
    assert all(name in listed for name in device_names())
    assert load_text(invoke("devices", "amd-evergreen").stdout) == load_device("amd-evergreen")


def test_a_profile_sets_the_predefined_macros(tmp_path):
    (tmp_path / "k.cl").write_text(
        "#if defined(__NV_CL_C_VERSION) || !defined(cl_khr_fp64)\n"
        "__kernel __attribute__((reqd_work_group_size(4096, 1, 1))) void k() {}\n"
        "#else\n__kernel void k() {}\n#endif\n"
    )
    found = {
        name: len(lint("--select=illegal-group-size", "--device", name, "k.cl", cwd=tmp_path))
        for name in ("nvidia-h100", "adreno-650", "intel-gen9")
    }
    assert found == {"nvidia-h100": 1, "adreno-650": 1, "intel-gen9": 0}


def test_a_run_within_the_portable_floor_reads_no_profile(tmp_path):
    (tmp_path / "k.cl").write_text("__kernel __attribute__((reqd_work_group_size(256, 1, 1))) void k() {}")
    done = run("--no-cache", "k.cl", cwd=tmp_path, env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"})
    assert "launch_sizes" in done.stderr
    assert "yaml" not in done.stderr


def test_probing_without_pyopencl_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyopencl", None)
    result = invoke("devices", "--probe")
    assert result.exit_code == 2
    assert "pip install pyopencl" in result.stderr


def test_probing_without_a_driver_says_what_to_install(tmp_path):
    pytest.importorskip("pyopencl")
    done = run("devices", "--probe", env=os.environ | {"OCL_ICD_VENDORS": str(tmp_path)})
    assert done.returncode == 2
    assert "OpenCL driver" in done.stderr


@pytest.mark.parametrize("text", ["-54", "54", "CL_INVALID_WORK_GROUP_SIZE", "invalid_work_group_size"])
def test_an_error_is_found_by_code_or_name(text):
    assert str(lookup_error(text)) == "CL_INVALID_WORK_GROUP_SIZE (-54)"


def test_other_text_is_no_error():
    assert [lookup_error(text) for text in ("-", "", "-540", "local-race")] == [None] * 4


def test_errors_name_only_rules_that_exist():
    assert {rule for error in ERROR_CODES for rule in error.rules} <= set(load_catalogue().rules)

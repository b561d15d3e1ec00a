"""`clwglint devices --from-clinfo`. The listings follow the layouts of real ones, in fewer lines."""

import json
import random
import re
import shutil
import subprocess
import textwrap
from contextlib import suppress
from pathlib import Path

import pytest
from linting import invoke, lint

from clwglint.devices.catalogue import builtin_device, device_names, profile_path
from clwglint.devices.clinfo import MOST_BYTES, read_clinfo
from clwglint.devices.profile import DeviceError
from clwglint.devices.profile_file import format_profile, narrowed, parse_profile

LISTINGS = {path.stem: path.read_text() for path in sorted(Path(__file__).with_name("listings").iterdir())}
PLAIN = LISTINGS["plain"]


def read(text):
    return read_clinfo(text.encode() if isinstance(text, str) else text, "listing.txt")


def parsed(text):
    return parse_profile(text, "p.yaml", "p", builtin_device)


def limits_of(device):
    return device.max_work_group_size, device.max_work_item_sizes, device.local_mem_size


def test_each_device_of_each_platform_gets_a_profile():
    (nvidia, intel), warnings = read(PLAIN)
    assert warnings == []
    assert (nvidia.name, intel.name) == ("nvidia-geforce-rtx-3060", "intel-uhd-graphics-770")
    assert (limits_of(nvidia), limits_of(intel)) == (
        (1024, (1024, 1024, 64), 49152),
        (512, (512,) * 3, 65536),
    )
    assert (nvidia.sub_group_sizes, intel.sub_group_sizes) == ((32,), (8, 16, 32))
    assert (nvidia.non_uniform_work_groups, intel.non_uniform_work_groups) == (False, True)
    assert "cl_khr_fp64=1" in nvidia.macros and "cl_khr_fp64" in intel.undefined_macros
    assert nvidia.register_steps == builtin_device("nvidia-ampere").register_steps != ()


def test_json_whose_keys_were_sorted_gives_the_same_profiles():
    assert read(json.dumps(json.loads(LISTINGS["json"]), sort_keys=True, indent=2)) == read(LISTINGS["json"])


@pytest.mark.parametrize(
    "text", [LISTINGS["raw"], LISTINGS["json"], json.dumps(json.loads(LISTINGS["json"]), indent=2)]
)
def test_every_form_gives_the_same_profiles(text):
    assert read(text) == read(PLAIN)


@pytest.mark.parametrize("form", LISTINGS)
@pytest.mark.parametrize(
    "paste",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: f"Voilà:\n{text}".encode("latin-1"),
        lambda text: textwrap.indent(text, "> > "),
        lambda text: re.sub(r"[ \t]+", " ", text),
        lambda text: text.replace("  ", "\xa0 "),
        lambda text: f"Name: my laptop\nVersion: 2\n$ clinfo\n```{text.rstrip()}```\nAny ideas?",
        lambda text: text.replace("Name", "\x1b[01;31m\x1b[KName\x1b[m"),
        lambda text: text + text,
    ],
)
def test_pasting_changes_nothing(form, paste):
    assert read(paste(LISTINGS[form])) == read(LISTINGS[form])


def test_amds_own_layout_names_a_device_last():
    (gpu, cpu), warnings = read(LISTINGS["amd"])  # the two like cards are one profile
    assert (gpu.name, gpu.type, gpu.local_mem_type, warnings) == ("ellesmere", "gpu", "local", [])
    assert (limits_of(gpu), gpu.max_required_size) == ((256, (1024,) * 3, 32768), 1024)
    assert "Radeon RX 570" in gpu.title and "__OPENCL_VERSION__=200" in gpu.macros
    assert (cpu.type, cpu.max_work_group_size, cpu.max_required_size) == ("cpu", 1024, None)


def test_an_old_listing_from_a_phone():
    [phone], _ = read(LISTINGS["old_phone"])
    assert (limits_of(phone), phone.vendor, phone.address_bits) == (
        (1024, (1024,) * 3, 32768),
        "qualcomm",
        32,
    )


def test_amds_further_figures_are_not_taken_for_the_usual_ones():
    more = "Max work group size (AMD) 1024\nLocal memory size per CU (AMD) 65536 (64KiB)\n"
    [device], _ = read(f"Device Name gfx900\n{more}Max work group size 256\nLocal memory size 32768\n")
    assert (limits_of(device), device.max_required_size) == ((256, None, 32768), 1024)
    assert device.local_mem_per_unit == 65536


def test_another_driver_for_a_known_chip_gets_none_of_its_quirks():
    listing = "Platform Name {}\nDevice Name gfx906\nMax work group size 256\n"
    [own], [other] = (read(listing.format(platform))[0] for platform in ("AMD Accelerated", "rusticl"))
    assert (own.max_required_size, other.max_required_size) == (1024, None)


@pytest.mark.parametrize("form", ["old_phone", "json"])
def test_a_cut_at_any_place_gives_no_wrong_figure(form):
    text = LISTINGS[form].replace("RTX 30", "RTX 20")  # so that no built-in profile fills the gaps
    whole, _ = read(text)
    for end in range(re.search("(?i)work.item.size", text).end() + 200, len(text), 2):
        for cut, device in zip(read(text[:end])[0], whole, strict=False):
            assert all(a in (None, b) for a, b in zip(limits_of(cut), limits_of(device), strict=True))
            assert {*cut.macros} <= {*device.macros} or cut.evidence == "partial"
            assert not {f"{name}=1" for name in cut.undefined_macros if "_khr_" in name} & {*device.macros}


def test_what_a_cut_took_is_said():
    [_, intel], [warning] = read(PLAIN[: PLAIN.index("65536") + 3])
    assert (intel.local_mem_size, intel.evidence) == (None, "partial")
    assert "intel-uhd-graphics-770" in warning and "local memory" in warning
    [_], [warning] = read(PLAIN[: PLAIN.index("512x")])
    assert "UHD Graphics 770 is left out" in warning


def test_a_listing_without_its_head_keeps_the_devices_apart():
    first, second = read(PLAIN[PLAIN.index("  Max work item sizes") :])[0]
    assert (first.name, first.max_work_group_size, second.max_work_group_size) == ("device", 1024, 512)


def test_a_wrapped_list_of_extensions_rules_out_none():
    [phone], [warning] = read(LISTINGS["old_phone"].replace("ext_host_ptr", "ext_h\nost_ptr cl_khr_fp64"))
    assert "cl_khr_fp64" not in phone.undefined_macros and "extensions" in warning


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "is not a listing by clinfo"),
        (b"\x7fELF\0\xff", "is not a listing by clinfo"),
        ("Number of platforms    0\n", "no working OpenCL driver"),
        ("Platform #0: ARM Platform\n `-- Device #0: Mali-G57\n", "none of a device's limits"),
        ("Device Name  X\nMax work group size  <error -30>\n", "none of a device's limits"),
        ("".join(f"Max work group size {n}\n" for n in range(1, 300)), "limit of 256 devices"),
        (b" " * (MOST_BYTES + 1), "limit of 8 MiB"),
    ],
    ids=range(7),
)
def test_what_is_no_listing_is_refused_with_the_cause(text, cause):
    with pytest.raises(DeviceError, match=f"listing.txt.*{cause}"):
        read(text)


def test_a_damaged_listing_gives_profiles_that_can_be_read_back():
    chance, devices = random.Random(1), []
    for text in [*LISTINGS.values()] * 6:
        data = bytearray(text.encode())
        for _ in range(20):
            data[chance.randrange(len(data))] = chance.randrange(256)
        with suppress(DeviceError):
            devices += read(bytes(data))[0]
    assert devices and all(parsed(format_profile(device)) == device for device in devices)


def test_the_written_profile_is_a_target(tmp_path):
    (tmp_path / "k.cl").write_text("kernel void k(global int *p) { p[get_global_id(0)] = 0; }")
    for _ in range(2):  # its own files are replaced
        result = invoke("devices", "--from-clinfo", "-", "-o", "out", cwd=tmp_path, stdin=PLAIN)
        assert result.exit_code == 0
    [finding] = lint("k.cl", "--local-size=1024", "--device", result.stdout.split()[1], cwd=tmp_path)
    assert (finding["rule"], "512" in finding["message"]) == ("illegal-group-size", True)


def test_a_users_own_profile_is_not_replaced(tmp_path):
    (own := tmp_path / "ellesmere.yaml").write_text("version: 1\n")
    result = invoke("devices", "--from-clinfo", "-", "-o", ".", cwd=tmp_path, stdin=LISTINGS["amd"])
    assert (result.exit_code, own.read_text(), [*tmp_path.iterdir()]) == (2, "version: 1\n", [own])


def test_a_devices_name_cannot_lead_out_of_the_folder():
    assert read("Device Name ../../\x1bx\nMax work group size 64\n")[0][0].name == "x"


@pytest.mark.skipif(not shutil.which("clinfo"), reason="needs clinfo and an OpenCL driver")
def test_the_three_forms_of_a_live_listing_agree():
    plain, raw, as_json = (
        read(subprocess.run(["clinfo", form], capture_output=True, check=True).stdout)
        for form in ("--human", "--raw", "--json")
    )
    assert plain == raw == as_json and plain[1] == []


@pytest.mark.parametrize(
    ("typed", "nearest"),
    [("adreno-640", "adreno-650"), ("Mali G57", "mali-g52"), ("rtx4090", "nvidia-ampere")],
)
def test_a_device_that_we_lack_gets_the_nearest_and_the_command(typed, nearest):
    said = invoke("devices", typed).stderr
    assert re.search(f"nearest profiles? (is|are) '{nearest}'", said) and "--from-clinfo" in said


def test_an_unrelated_name_gets_only_the_command():
    said = invoke("devices", "powervr").stderr
    assert "nearest" not in said and "mean" not in said and "--from-clinfo" in said


def test_a_profile_keeps_its_meaning_on_a_narrow_terminal():
    for name in device_names():
        narrow = narrowed(Path(profile_path(name)).read_text(encoding="utf-8"), 60)
        assert parsed(narrow) == builtin_device(name)
        assert [line for line in narrow.splitlines() if len(line) > 60 and "/" not in line] == []

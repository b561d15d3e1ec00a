"""Completes a profile's macros from its vendor, so that a target takes its compiler's `#if` arms."""

from __future__ import annotations

import re
from dataclasses import replace

from clwglint.build import macro_name
from clwglint.devices.profile import FROM_CLINFO, PROBED, Device, Vendor
from clwglint.frontend.preprocess.predefined import EXTENSIONS

# Drivers for other makers' chips come first, since their titles name the chip too.
_SIGNS: dict[Vendor, str] = {
    "other": r"pocl|portable computing|oclgrind|mesa|clover|rusticl|clvk|vc4cl",
    "apple": r"apple",
    "nvidia": r"nvidia|geforce|quadro|tesla|cl nv|nv cl",
    "qualcomm": r"qualcomm|adreno|qcom",
    "arm": r"mali|cl arm",
    "amd": r"amd|amdgcn|radeon",
    "intel": r"intel",
}
# What all of a vendor's drivers for GPUs define.
_MACROS: dict[Vendor, str] = {
    "amd": "cl_amd_device_attribute_query cl_amd_media_ops cl_amd_media_ops2",
    "apple": "__APPLE__",
    "arm": "cl_arm_core_id cl_arm_printf",
    "intel": "cl_intel_subgroups cl_intel_subgroups_short cl_intel_required_subgroup_size",
    "nvidia": "__NV_CL_C_VERSION=__OPENCL_VERSION__ cl_nv_compiler_options cl_nv_device_attribute_query"
    " cl_nv_pragma_unroll",
    "qualcomm": "cl_qcom_ext_host_ptr",
    "other": "",
}
_VENDOR_EXTENSIONS = ("cl_amd_", "cl_intel_")  # those that are predefined when there is no target
# A device that lacks the first lacks every macro that starts with one of the others.
_DEPENDENTS = {
    "cl_khr_fp64": ("__opencl_c_fp64",),
    "cl_khr_int64_base_atomics": ("cl_khr_int64_extended_atomics",),
    "cl_khr_subgroups": ("cl_khr_subgroup_", "__opencl_c_subgroups"),
}


def with_vendor_macros(device: Device) -> Device:
    """The device with its vendor's macros defined and others' undefined. What it lists itself stays."""
    vendor = device.vendor or guess_vendor(device)
    lists_all = PROBED in device.sources or FROM_CLINFO in device.sources
    listed = {*map(macro_name, device.macros), *device.undefined_macros}
    usual = _MACROS[vendor].split() if vendor else []
    if lists_all or device.type not in (None, "gpu"):
        usual = [macro for macro in usual if not macro.startswith("cl_")]
    added = [macro if "=" in macro else f"{macro}=1" for macro in usual if macro_name(macro) not in listed]
    listed.update(map(macro_name, added))

    absent: tuple[str, ...] = ("cl_khr_", "cl_ext_", "cles_") if lists_all else ()
    absent += _VENDOR_EXTENSIONS if vendor or lists_all else ()
    lacking = {*device.undefined_macros, *(n for n in EXTENSIONS if n.startswith(absent) and n not in listed)}
    absent += tuple(start for name, starts in _DEPENDENTS.items() if name in lacking for start in starts)
    undefined = [name for name in EXTENSIONS if name.startswith(absent) and name not in listed]
    return replace(
        device,
        vendor=vendor,
        macros=(*device.macros, *added),
        undefined_macros=(*device.undefined_macros, *undefined),
    )


def guess_vendor(device: Device) -> Vendor | None:
    """The vendor that the name, the title or the macros mention."""
    words = re.sub(r"[\W_]+", " ", " ".join((device.name, device.title, *device.macros)).lower())
    return next((vendor for vendor, signs in _SIGNS.items() if re.search(rf"\b({signs})\b", words)), None)

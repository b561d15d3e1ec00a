"""Asks the drivers on this machine, through PyOpenCL. Kernels are built and never launched."""

from __future__ import annotations

import dataclasses
import json
import os
import re
import warnings
from typing import Any, NamedTuple

from clwglint.build import BuildOptions
from clwglint.devices.catalogue import catalogue
from clwglint.devices.profile import PROBED, Device, DeviceError, DeviceType
from clwglint.devices.vendors import with_vendor_macros
from clwglint.launch import as_shape
from clwglint.source import Source

_EMPTY_KERNEL = "__kernel void empty(void) {}"
_LOG_LINES = 3


class DriverAnswer(NamedTuple):
    work_group_size: int  # CL_KERNEL_WORK_GROUP_SIZE
    local_mem_size: int  # CL_KERNEL_LOCAL_MEM_SIZE, before any argument is set


class RealDevice:
    """One device of one driver. `taken` holds the names of the devices found before it."""

    def __init__(self, handle: Any, taken: list[str]) -> None:
        import pyopencl

        self._handle = handle
        self._context = pyopencl.Context([handle])
        stem = re.sub(r"[^a-z0-9]+", "-", re.sub(r"\((r|tm)\)", "", handle.name.lower())).strip("-")
        names = (stem, *(f"{stem}-{number}" for number in range(2, len(taken) + 2)))
        self.profile = with_vendor_macros(self._describe(next(name for name in names if name not in taken)))

    def ask(self, source: Source, build: BuildOptions) -> dict[str, DriverAnswer]:
        """The driver's figures for each kernel. Raises `DeviceError` if it cannot build the source."""
        folders = (os.path.dirname(source.path) or os.curdir, *build.include_dirs)
        options = [f'-I "{folder}"' if " " in folder else f"-I {folder}" for folder in folders]
        if build.version:
            options.append(f"-cl-std=CL{build.version // 100}.{build.version // 10 % 10}")
        return self._build(f"{_prelude(build)}#line 1 {json.dumps(source.path)}\n{source.text}", options)

    def _build(self, text: str, options: list[str]) -> dict[str, DriverAnswer]:
        import pyopencl

        info = pyopencl.kernel_work_group_info
        try:
            program: Any = pyopencl.Program(self._context, text)
            with warnings.catch_warnings(action="ignore"):
                program.build(" ".join(options), cache_dir=False)
            return {
                kernel.function_name: DriverAnswer(
                    kernel.get_work_group_info(info.WORK_GROUP_SIZE, self._handle),
                    kernel.get_work_group_info(info.LOCAL_MEM_SIZE, self._handle),
                )
                for kernel in program.all_kernels()
            }
        except pyopencl.Error as error:
            lines = str(error).splitlines()
            log = [line.strip() for line in lines if "error" in line.lower()] or lines[:1]
            raise DeviceError("; ".join(log[:_LOG_LINES])) from None

    def _query(self, name: str) -> Any:
        """An answer that only some drivers give, or None."""
        import pyopencl

        try:
            return getattr(self._handle, name)
        except (pyopencl.Error, AttributeError):
            return None

    def _describe(self, name: str) -> Device:
        """The driver's figures, over the quirks of the built-in profile that knows this device."""
        import pyopencl

        handle = self._handle
        known = [d for d in catalogue() if any(part in handle.name for part in d.device_names)]
        base = known[0] if known else Device(name=name)
        version = re.match(r"OpenCL (\d+)\.(\d)", handle.version)
        extensions = handle.extensions.split()
        macros = dict(macro.split("=", 1) for macro in base.macros if not macro.startswith("cl_"))
        macros |= {"__OPENCL_VERSION__": f"{version[1]}{version[2]}0"} if version else {}
        macros |= dict.fromkeys(extensions, "1")
        warp = self._query("warp_size_nv")
        width = warp or self._query("wavefront_width_amd")
        non_uniform = self._query("non_uniform_work_group_support")
        lifted = self._query("max_work_group_size_amd") or 0
        reserved = self._build(_EMPTY_KERNEL, [])["empty"].local_mem_size
        kinds: dict[DeviceType, int] = {"gpu": pyopencl.device_type.GPU, "cpu": pyopencl.device_type.CPU}
        return dataclasses.replace(
            base,
            name=name,
            title=f"{handle.name.strip()} ({handle.platform.name}, driver {handle.driver_version})",
            type=next((kind for kind, bit in kinds.items() if handle.type & bit), "accelerator"),
            vendor=None,  # the title names the driver
            device_names=(),
            max_work_group_size=handle.max_work_group_size,
            max_required_size=lifted if lifted > handle.max_work_group_size else base.max_required_size,
            max_work_item_sizes=as_shape(handle.max_work_item_sizes),
            sub_group_sizes=tuple(
                self._query("sub_group_sizes_intel") or ([width] if width else base.sub_group_sizes)
            ),
            non_uniform_work_groups=base.non_uniform_work_groups
            if non_uniform is None
            else bool(non_uniform),
            local_mem_size=handle.local_mem_size or None,
            local_mem_type="local"
            if handle.local_mem_type == pyopencl.device_local_mem_type.LOCAL
            else "global",
            local_mem_reserved=reserved or None,
            runs_above_kernel_limit=True if warp else base.runs_above_kernel_limit,
            address_bits=handle.address_bits,
            macros=tuple(f"{macro}={value}" for macro, value in macros.items()),
            undefined_macros=(),
            evidence="measured",
            notes=f"What no query gives is taken from the profile {base.name}." if known else "",
            sources=(PROBED,),
        )


def real_devices() -> list[RealDevice]:
    """Every device that can build kernels. Raises `DeviceError`, saying what to install, if there is none."""
    try:
        import pyopencl
    except ImportError:
        raise DeviceError("probing needs PyOpenCL: pip install 'clwglint[probe]'") from None

    def listed(owner: Any, call: str) -> list[Any]:
        try:
            return list(getattr(owner, call)())
        except pyopencl.Error:  # the way in which drivers say "none"
            return []

    handles = {
        (platform.name, handle.name, handle.driver_version): handle  # one of each set of twins
        for platform in listed(pyopencl, "get_platforms")
        for handle in listed(platform, "get_devices")
        if handle.available and handle.compiler_available
    }
    found: list[RealDevice] = []
    for handle in handles.values():
        try:
            found.append(RealDevice(handle, [device.profile.name for device in found]))
        except (pyopencl.Error, DeviceError) as error:
            raise DeviceError(f"the driver of {handle.name} failed: {error}") from None
    if not found:
        raise DeviceError(
            "no OpenCL device was found: install your GPU vendor's OpenCL driver, or PoCL for the CPU "
            "(Debian and Ubuntu: apt install pocl-opencl-icd)"
        )
    return found


def _prelude(build: BuildOptions) -> str:
    """The macros and forced headers as directives, since drivers differ in how they split quoted options."""
    lines: list[str] = []
    for define in build.defines:
        name, equals, value = define.partition("=")
        lines += f"#undef {name.partition('(')[0]}", f"#define {name} {value if equals else 1}"
    lines += [f"#undef {name}" for name in build.undefines]
    lines += [f'#include "{os.path.abspath(path)}"' for path in build.includes]
    return "".join(f"{line}\n" for line in lines)

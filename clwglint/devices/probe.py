"""Asks the drivers on this machine, through PyOpenCL. Kernels are built and never launched."""

from __future__ import annotations

import json
import os
import warnings
from typing import Any, NamedTuple

from clwglint.build import BuildOptions
from clwglint.devices.profile import PROBED, DeviceError, DeviceType
from clwglint.devices.queries import Queries, profile_from
from clwglint.launch import as_shape
from clwglint.source import Source

_EMPTY_KERNEL = "__kernel void empty(void) {}"
_LOG_LINES = 3


class DriverAnswer(NamedTuple):
    work_group_size: int  # CL_KERNEL_WORK_GROUP_SIZE
    local_mem_size: int | None = None  # CL_KERNEL_LOCAL_MEM_SIZE, before any argument is set


class RealDevice:
    """One device of one driver. `taken` holds the names of the devices found before it."""

    def __init__(self, handle: Any, taken: list[str]) -> None:
        import pyopencl

        self._handle = handle
        self._context = pyopencl.Context([handle])
        self.profile = profile_from(self._queries(), taken, PROBED, "measured")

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

    def _queries(self) -> Queries:
        import pyopencl

        handle = self._handle
        non_uniform = self._query("non_uniform_work_group_support")
        kinds: dict[DeviceType, int] = {"gpu": pyopencl.device_type.GPU, "cpu": pyopencl.device_type.CPU}
        is_on_chip = handle.local_mem_type == pyopencl.device_local_mem_type.LOCAL
        return Queries(
            name=handle.name.strip(),
            platform=handle.platform.name,
            driver=handle.driver_version,
            version=handle.version,
            type=next((kind for kind, bit in kinds.items() if handle.type & bit), "accelerator"),
            max_work_group_size=handle.max_work_group_size,
            max_work_group_size_amd=self._query("max_work_group_size_amd"),
            max_work_item_sizes=as_shape(handle.max_work_item_sizes),
            warp_size=self._query("warp_size_nv"),
            wavefront_width=self._query("wavefront_width_amd"),
            sub_group_sizes=tuple(self._query("sub_group_sizes_intel") or ()),
            non_uniform_work_groups=None if non_uniform is None else bool(non_uniform),
            local_mem_size=handle.local_mem_size or None,
            local_mem_type="local" if is_on_chip else "global",
            local_mem_reserved=self._build(_EMPTY_KERNEL, [])["empty"].local_mem_size or None,
            address_bits=handle.address_bits,
            extensions=tuple(handle.extensions.split()),
            has_every_extension=True,
        )


def real_devices() -> list[RealDevice]:
    """Every device that can build kernels. Raises `DeviceError`, saying what to install, if there is none."""
    try:
        import pyopencl
    except ImportError:
        raise DeviceError("probing needs PyOpenCL: pip install pyopencl") from None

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

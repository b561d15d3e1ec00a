"""What is known of one device and its driver. A field that is None or empty is unknown, never zero."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, TypeAlias

from clwglint.launch import Shape

# Among the sources of a profile that a command wrote. One of the first two lists all its extensions.
PROBED = "clwglint devices --probe"
FROM_CLINFO = "clwglint devices --from-clinfo"
FROM_PART_OF_CLINFO = f"{FROM_CLINFO}, on part of a listing"

DeviceType: TypeAlias = Literal["gpu", "cpu", "accelerator", "specification"]
Vendor: TypeAlias = Literal["amd", "apple", "arm", "intel", "nvidia", "qualcomm", "other"]
Feature: TypeAlias = Literal["local-memory", "atomics", "several-image-reads"]


class DeviceError(Exception):
    """A profile that cannot be found or read, or a driver that cannot be asked."""


@dataclass(frozen=True, kw_only=True)
class ReportedLimit:
    """The largest group that users got for kernels with all of some features."""

    size: int
    when: tuple[Feature, ...] = ()


@dataclass(frozen=True, kw_only=True)
class BarrierLimit:
    """The group size to which a compiler drops a kernel that has a barrier."""

    size: int
    certainty: Literal["exact", "reported"] = "reported"
    needs_branches: bool = False  # only where a branch or a loop lets the optimiser copy the barrier
    lifted_by_attribute: bool = False  # by reqd_work_group_size or max_work_group_size
    compiler_says: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Device:
    """The fields are the keys of a profile, which docs/devices.md describes."""

    name: str
    title: str = ""
    type: DeviceType | None = None
    vendor: Vendor | None = None  # of the driver
    device_names: tuple[str, ...] = ()  # parts of CL_DEVICE_NAME by which probing knows it

    max_work_group_size: int | None = None
    max_required_size: int | None = None  # where reqd_work_group_size lifts the figure above
    max_work_item_sizes: Shape | None = None
    sub_group_sizes: tuple[int, ...] = ()
    non_uniform_work_groups: bool | None = None
    accepts_null_with_required_size: bool | None = None

    local_mem_size: int | None = None
    local_mem_type: Literal["local", "global"] | None = None
    local_mem_per_unit: int | None = None
    local_mem_reserved: int | None = None  # what the driver keeps once there is a `__local` argument
    address_bits: int | None = None

    kernel_size_floor: int | None = None  # no kernel is held to fewer items than this
    runs_above_kernel_limit: bool | None = None  # the driver's CL_KERNEL_WORK_GROUP_SIZE is too modest
    register_steps: tuple[tuple[int, int], ...] = ()  # 32-bit registers an item, and the largest group
    reported_limits: tuple[ReportedLimit, ...] = ()
    barrier_limit: BarrierLimit | None = None

    macros: tuple[str, ...] = ()  # NAME=VALUE
    undefined_macros: tuple[str, ...] = ()  # extensions that the device is known to lack

    evidence: str = ""
    notes: str = ""
    sources: tuple[str, ...] = ()

    @property
    def unit_memory(self) -> int | None:
        """The memory that the groups on one compute unit share: at least what one group may have."""
        return (self.local_mem_per_unit or self.local_mem_size) if self.local_mem_type == "local" else None


# The target of a user who has only their driver's limit for a kernel. Nothing else is judged on it.
OWN_DRIVER = Device(name="your-driver")

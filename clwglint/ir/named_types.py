"""The types and enumerators that OpenCL C declares before any file is read."""

from __future__ import annotations

from clwglint.ir.types import BOOL, INT, SCALARS, UINT, VOID, Opaque, Type, Vector

WIDTHS = (2, 3, 4, 8, 16)
_ELEMENTS = "char uchar short ushort int uint long ulong half float double"
_IMAGES = """
    1d 1d_array 1d_buffer 2d 2d_array 2d_depth 2d_array_depth 2d_msaa 2d_array_msaa 2d_msaa_depth
    2d_array_msaa_depth 3d
"""
_ATOMIC = "int uint long ulong half float double size_t ptrdiff_t intptr_t uintptr_t"
_HANDLES = "sampler_t event_t clk_event_t queue_t ndrange_t reserve_id_t"

NAMED_TYPES: dict[str, Type] = {
    **SCALARS,
    **{f"{name}{count}": Vector(SCALARS[name], count) for name in _ELEMENTS.split() for count in WIDTHS},
    **{f"atomic_{name}": SCALARS[name] for name in _ATOMIC.split()},
    **{f"image{shape}_t": Opaque(f"image{shape}_t") for shape in _IMAGES.split()},
    **{name: Opaque(name) for name in _HANDLES.split()},
    **dict.fromkeys(("atomic_flag", "kernel_enqueue_flags_t", "clk_profiling_info"), INT),
    **dict.fromkeys(("cl_mem_fence_flags", "memory_order", "memory_scope"), UINT),
    "void": VOID,
    "_Bool": BOOL,
}

ENUMERATORS = {
    "false": 0,
    "true": 1,
    "memory_order_relaxed": 0,
    "memory_order_acquire": 2,
    "memory_order_release": 3,
    "memory_order_acq_rel": 4,
    "memory_order_seq_cst": 5,
    "memory_scope_work_item": 0,
    "memory_scope_work_group": 1,
    "memory_scope_device": 2,
    "memory_scope_all_svm_devices": 3,
    "memory_scope_all_devices": 3,
    "memory_scope_sub_group": 4,
}

"""The errors that people search for, with the rules that find their causes."""

from __future__ import annotations

from typing import NamedTuple


class ErrorCode(NamedTuple):
    code: str  # as printed: "-54", "W000"
    name: str
    meaning: str
    rules: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.name} ({self.code})"


OUT_OF_RESOURCES = ErrorCode(
    "-5",
    "CL_OUT_OF_RESOURCES",
    "The group needs more local memory or more registers than a compute unit has. Some drivers also "
    "return it from a later call, after a kernel has gone outside an array, has used a misaligned "
    "address, or has been stopped for hanging.",
    (
        "local-memory-size",
        "kernel-size-limit",
        "local-out-of-bounds",
        "local-arg-size",
        "unguarded-global-id",
        "global-out-of-bounds",
        "private-out-of-bounds",
        "misaligned-access",
        "barrier-divergence",
    ),
)
INVALID_VALUE = ErrorCode(
    "-30",
    "CL_INVALID_VALUE",
    "Some argument of the call is wrong. From a read, write, copy, fill or map, it is most often an offset "
    "and a size that together go past the end of the buffer. Both are in bytes.",
    ("transfer-size",),
)
INVALID_ARG_INDEX = ErrorCode(
    "-49",
    "CL_INVALID_ARG_INDEX",
    "The index given to clSetKernelArg is past the kernel's last parameter. They count from 0.",
    ("unset-kernel-argument",),
)
INVALID_ARG_VALUE = ErrorCode(
    "-50",
    "CL_INVALID_ARG_VALUE",
    "The value given to clSetKernelArg does not suit the parameter. A __local pointer takes a size and a "
    "null value; a number takes a value that is not null.",
    ("argument-type-mismatch",),
)
INVALID_ARG_SIZE = ErrorCode(
    "-51",
    "CL_INVALID_ARG_SIZE",
    "The size given to clSetKernelArg is not that of the parameter's type, or is 0 for a __local pointer.",
    ("argument-type-mismatch", "local-arg-size", "invalid-declaration"),
)
INVALID_KERNEL_ARGS = ErrorCode(
    "-52",
    "CL_INVALID_KERNEL_ARGS",
    "An argument of the kernel was never set, or the call that was to set it failed. NVIDIA's driver also "
    "returns it, in place of -55, when the local size is above the limit of one dimension.",
    ("unset-kernel-argument", "argument-type-mismatch", "illegal-group-size"),
)
INVALID_WORK_GROUP_SIZE = ErrorCode(
    "-54",
    "CL_INVALID_WORK_GROUP_SIZE",
    "The local size was refused. It holds more items than the device allows, or than this kernel allows "
    "(CL_KERNEL_WORK_GROUP_SIZE, which can be far lower); or it does not divide the global size; or it "
    "differs from the kernel's reqd_work_group_size.",
    (
        "illegal-group-size",
        "indivisible-global-size",
        "required-size-mismatch",
        "kernel-size-limit",
        "barrier-limits-group-size",
        "device-limit-as-kernel-limit",
        "launch-size-array",
    ),
)
INVALID_WORK_ITEM_SIZE = ErrorCode(
    "-55",
    "CL_INVALID_WORK_ITEM_SIZE",
    "One dimension of the local size is above its entry in CL_DEVICE_MAX_WORK_ITEM_SIZES. That limit "
    "bounds the local size only, never the global size.",
    ("illegal-group-size", "launch-size-array", "global-size-limit-check"),
)

ERROR_CODES = (
    ErrorCode(
        "-4",
        "CL_MEM_OBJECT_ALLOCATION_FAILURE",
        "The device has no room for a buffer or an image that the command uses. Drivers allocate on first "
        "use, so the launch fails and not clCreateBuffer. The group size plays no part.",
    ),
    OUT_OF_RESOURCES,
    ErrorCode(
        "-11",
        "CL_BUILD_PROGRAM_FAILURE",
        "The kernel did not compile; CL_PROGRAM_BUILD_LOG says why. Some compilers refuse too much local "
        "memory at this stage.",
        (
            "parse-error",
            "missing-definition",
            "invalid-declaration",
            "invalid-barrier-call",
            "local-memory-size",
        ),
    ),
    INVALID_VALUE,
    INVALID_ARG_INDEX,
    INVALID_ARG_VALUE,
    INVALID_ARG_SIZE,
    INVALID_KERNEL_ARGS,
    ErrorCode(
        "-53",
        "CL_INVALID_WORK_DIMENSION",
        "work_dim is 0, or above CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS, which is nearly always 3.",
    ),
    INVALID_WORK_GROUP_SIZE,
    INVALID_WORK_ITEM_SIZE,
    ErrorCode(
        "-56",
        "CL_INVALID_GLOBAL_OFFSET",
        "The global size plus the offset does not fit the device's size_t. OpenCL 1.0 takes no offset.",
        ("launch-size-array",),
    ),
    ErrorCode(
        "-63",
        "CL_INVALID_GLOBAL_WORK_SIZE",
        "A global size does not fit the device's size_t, or, up to OpenCL 2.0, is 0 or missing.",
        ("launch-size-array", "truncated-global-size"),
    ),
    ErrorCode(
        "W000",
        "Barrier caused limited groupsize",
        "AMD's old compiler has cut the kernel to one wavefront, as it does for every barrier on HD 4000 "
        "chips. The barrier is legal: the compiler does not look at whether all items reach it.",
        ("barrier-limits-group-size",),
    ),
    ErrorCode(
        "W001",
        "Dangerous Barrier Opt Detected",
        "The optimiser of AMD's old compiler has copied a barrier into two paths, and the kernel is cut to "
        "one wavefront to make that harmless. Branches and loops beside the barrier invite the copy.",
        ("barrier-limits-group-size",),
    ),
)


def lookup_error(text: str) -> ErrorCode | None:
    """The error with this code or name, in any case, with or without the minus sign or `CL_`."""
    wanted = text.strip().lower()
    for error in ERROR_CODES:
        code, name = error.code.lower(), error.name.lower()
        if wanted in (code, code.removeprefix("-"), name, name.removeprefix("cl_")):
            return error
    return None

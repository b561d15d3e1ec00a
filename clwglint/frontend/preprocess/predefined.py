"""The macros that an OpenCL C compiler defines before it reads a file, written as for `-D`."""

from __future__ import annotations

import math

from clwglint.ir.builtins import GLOBAL_FENCE, IMAGE_FENCE, LOCAL_FENCE

_VALUES = """
    CL_VERSION_1_0=100 CL_VERSION_1_1=110 CL_VERSION_1_2=120 CL_VERSION_2_0=200 CL_VERSION_3_0=300
    CL_VERSION_3_1=310
    __ENDIAN_LITTLE__ __IMAGE_SUPPORT__ __STDC__ __STDC_VERSION__=199901L NULL=((void*)0) MAX_WORK_DIM=3
    __DATE__="today" __TIME__="now" ATOMIC_VAR_INIT(x)=(x) ATOMIC_FLAG_INIT=0
    CHAR_BIT=8 CHAR_MAX=SCHAR_MAX CHAR_MIN=SCHAR_MIN SCHAR_MAX=127 SCHAR_MIN=(-128) UCHAR_MAX=255
    SHRT_MAX=32767 SHRT_MIN=(-32768) USHRT_MAX=65535 INT_MAX=2147483647 INT_MIN=(-2147483647-1)
    UINT_MAX=0xffffffff LONG_MAX=0x7fffffffffffffffL LONG_MIN=(-0x7fffffffffffffffL-1)
    ULONG_MAX=0xffffffffffffffffUL FP_ILOGB0=INT_MIN FP_ILOGBNAN=INT_MAX
    MAXFLOAT=FLT_MAX HUGE_VALF=1e999f HUGE_VAL=1e999 INFINITY=1e999f NAN=as_float(INT_MAX)
    FLT_DIG=6 FLT_MANT_DIG=24 FLT_MAX_10_EXP=+38 FLT_MAX_EXP=+128 FLT_MIN_10_EXP=-37 FLT_MIN_EXP=-125
    FLT_RADIX=2 FLT_MAX=0x1.fffffep127f FLT_MIN=0x1.0p-126f FLT_EPSILON=0x1.0p-23f
    DBL_DIG=15 DBL_MANT_DIG=53 DBL_MAX_10_EXP=+308 DBL_MAX_EXP=+1024 DBL_MIN_10_EXP=-307 DBL_MIN_EXP=-1021
    DBL_RADIX=2 DBL_MAX=0x1.fffffffffffffp1023 DBL_MIN=0x1.0p-1022 DBL_EPSILON=0x1.0p-52
    HALF_DIG=3 HALF_MANT_DIG=11 HALF_MAX_10_EXP=+4 HALF_MAX_EXP=+16 HALF_MIN_10_EXP=-4 HALF_MIN_EXP=-13
    HALF_RADIX=2 HALF_MAX=0x1.ffcp15h HALF_MIN=0x1.0p-14h HALF_EPSILON=0x1.0p-10h
    CLK_NORMALIZED_COORDS_FALSE=0 CLK_NORMALIZED_COORDS_TRUE=1 CLK_FILTER_NEAREST=0x10 CLK_FILTER_LINEAR=0x20
    CLK_ADDRESS_NONE=0 CLK_ADDRESS_CLAMP_TO_EDGE=2 CLK_ADDRESS_CLAMP=4 CLK_ADDRESS_REPEAT=6
    CLK_ADDRESS_MIRRORED_REPEAT=8
    CL_COMPLETE=0 CL_RUNNING=1 CL_SUBMITTED=2 CL_QUEUED=3 CLK_SUCCESS=0 CLK_OUT_OF_RESOURCES=-5
    CLK_INVALID_ARG_SIZE=-51 CLK_INVALID_EVENT_WAIT_LIST=-57 CLK_EVENT_ALLOCATION_FAILURE=-100
    CLK_ENQUEUE_FAILURE=-101 CLK_INVALID_QUEUE=-102 CLK_INVALID_NDRANGE=-160 CLK_DEVICE_QUEUE_FULL=-161
    CLK_NULL_QUEUE=0 CLK_NULL_EVENT=0 CLK_NULL_RESERVE_ID=0 CLK_PROFILING_COMMAND_EXEC_TIME=1
    CLK_ENQUEUE_FLAGS_NO_WAIT=0 CLK_ENQUEUE_FLAGS_WAIT_KERNEL=1 CLK_ENQUEUE_FLAGS_WAIT_WORK_GROUP=2
"""
_CHANNEL_ORDERS = """
    R A RG RA RGB RGBA BGRA ARGB INTENSITY LUMINANCE Rx RGx RGBx DEPTH DEPTH_STENCIL sRGB sRGBx sRGBA sBGRA
    ABGR
"""
_CHANNEL_TYPES = """
    SNORM_INT8 SNORM_INT16 UNORM_INT8 UNORM_INT16 UNORM_SHORT_565 UNORM_SHORT_555 UNORM_INT_101010
    SIGNED_INT8 SIGNED_INT16 SIGNED_INT32 UNSIGNED_INT8 UNSIGNED_INT16 UNSIGNED_INT32 HALF_FLOAT FLOAT
    UNORM_INT24 UNORM_INT_101010_2
"""
_MATHS = {
    "E": math.e, "LOG2E": math.log2(math.e), "LOG10E": math.log10(math.e), "LN2": math.log(2),
    "LN10": math.log(10), "PI": math.pi, "PI_2": math.pi / 2, "PI_4": math.pi / 4, "1_PI": 1 / math.pi,
    "2_PI": 2 / math.pi, "2_SQRTPI": 2 / math.sqrt(math.pi), "SQRT2": math.sqrt(2), "SQRT1_2": math.sqrt(0.5),
}  # fmt: skip

# As clang's spir64 target has them.
_EXTENSIONS = """
    cl_khr_fp16 cl_khr_fp64 cl_khr_byte_addressable_store cl_khr_depth_images cl_khr_gl_msaa_sharing
    cl_khr_3d_image_writes cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics
    cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_int64_base_atomics
    cl_khr_int64_extended_atomics cles_khr_int64 cl_amd_media_ops cl_amd_media_ops2 cl_intel_subgroups
    cl_intel_subgroups_short cl_clang_storage_class_specifiers __opencl_c_int64
"""
_FROM_2_0 = """
    cl_khr_subgroups cl_khr_subgroup_ballot cl_khr_subgroup_clustered_reduce cl_khr_subgroup_extended_types
    cl_khr_subgroup_non_uniform_arithmetic cl_khr_subgroup_non_uniform_vote cl_khr_subgroup_rotate
    cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_extended_bit_ops cl_khr_mipmap_image
    cl_khr_mipmap_image_writes cl_khr_srgb_image_writes cl_khr_integer_dot_product cl_ext_float_atomics
    __opencl_c_integer_dot_product_input_4x8bit __opencl_c_integer_dot_product_input_4x8bit_packed
    __opencl_c_atomic_order_acq_rel __opencl_c_atomic_order_seq_cst __opencl_c_atomic_scope_device
    __opencl_c_atomic_scope_all_devices __opencl_c_device_enqueue __opencl_c_generic_address_space
    __opencl_c_images __opencl_c_pipes __opencl_c_program_scope_global_variables
    __opencl_c_read_write_images __opencl_c_work_group_collective_functions
"""
_FROM_3_0 = "__opencl_c_3d_image_writes __opencl_c_fp64 __opencl_c_subgroups"
EXTENSIONS = f"{_EXTENSIONS} {_FROM_2_0} {_FROM_3_0}".split()  # and optional features, of any version
_KERNEL_EXEC = "(X, T)=__kernel __attribute__((work_group_size_hint(X, 1, 1), vec_type_hint(T)))"


def predefined_macros(version: int) -> list[str]:
    return [
        f"__OPENCL_C_VERSION__={version}",
        f"__OPENCL_VERSION__={version}",
        f"CLK_LOCAL_MEM_FENCE={LOCAL_FENCE}",
        f"CLK_GLOBAL_MEM_FENCE={GLOBAL_FENCE}",
        f"CLK_IMAGE_MEM_FENCE={IMAGE_FENCE}",
        f"kernel_exec{_KERNEL_EXEC}",
        f"__kernel_exec{_KERNEL_EXEC}",
        *_VALUES.split(),
        *(f"CLK_{name}={code}" for code, name in enumerate(_CHANNEL_ORDERS.split(), 0x10B0)),
        *(f"CLK_{name}={code}" for code, name in enumerate(_CHANNEL_TYPES.split(), 0x10D0)),
        *(
            f"M_{name}{variant}={value}{suffix}"
            for name, value in _MATHS.items()
            for variant, suffix in (("", ""), ("_F", "f"), ("_H", "h"))
        ),
        *_EXTENSIONS.split(),
        *(_FROM_2_0.split() if version >= 200 else ()),
        *(_FROM_3_0.split() if version >= 300 else ()),
    ]

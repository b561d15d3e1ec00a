"""The table of OpenCL C's built-in functions: by whole name in `_BY_NAMES`, by pattern in `_FAMILIES`."""

from __future__ import annotations

import re
from enum import Enum, IntEnum, auto
from functools import lru_cache
from typing import NamedTuple

LOCAL_FENCE, GLOBAL_FENCE, IMAGE_FENCE = 1, 2, 4
ALL_FENCES = LOCAL_FENCE | GLOBAL_FENCE | IMAGE_FENCE


class Scope(IntEnum):
    """The widest set of work-items that agree on a value. A combination takes the `min`."""

    ITEM = 0
    SUB_GROUP = 1
    GROUP = 2
    LAUNCH = 3


class Kind(Enum):
    """The families of built-ins that the analyses tell apart."""

    PURE = auto()  # maths, `min`, `select`, image queries; `sincos` and the like write through a pointer
    CONVERT = auto()  # convert_T
    REINTERPRET = auto()  # as_T
    WORK_ITEM = auto()  # ids and sizes
    BARRIER = auto()  # the flags come first
    FENCE = auto()
    COLLECTIVE = auto()  # reductions, scans, votes, broadcasts, shuffles and ballots
    BLOCK_READ = auto()  # intel_sub_group_block_read*
    BLOCK_WRITE = auto()
    ASYNC_COPY = auto()
    WAIT = auto()  # wait_group_events
    ATOMIC = auto()  # the pointer comes first
    VLOAD = auto()  # (offset, pointer)
    VSTORE = auto()  # (data, offset, pointer)
    IMAGE_READ = auto()
    IMAGE_WRITE = auto()
    OTHER = auto()  # printf, prefetch, pipes, enqueue_kernel


class Builtin(NamedTuple):
    """What the analyses know of a built-in function from its name alone."""

    name: str  # as written
    kind: Kind
    # The items that must all reach a call together; None if it may run under divergence.
    converges: Scope | None = None
    # The positions of the arguments that must be equal across those items.
    uniform_arguments: tuple[int, ...] = ()
    # The items that agree on the result whatever the arguments; None if it follows from the arguments.
    result: Scope | None = None
    # For an atomic: add, sub, inc, dec, min, max, and, or, xor, xchg, cmpxchg, load, store or init,
    # whatever the spelling. The 2.0 form, which takes the expected value by pointer, is compare_exchange.
    operation: str = ""
    # The type of the result: its name, or one of the rules in `signatures.py`.
    returns: str = "void"

    @property
    def atomic_operands(self) -> int:
        """How many arguments an atomic has between its pointer and any memory orders."""
        if self.operation in ("inc", "dec", "load") or "flag" in self.name:
            return 0
        return 2 if self.operation in ("cmpxchg", "compare_exchange") else 1


@lru_cache(maxsize=1 << 14)
def find_builtin(name: str) -> Builtin | None:
    """The built-in of this name, if any: of every version and common extension, whatever is being built."""
    if name in _NAMED:
        return _NAMED[name]._replace(name=name)
    for prefixes, pattern, template in _FAMILIES:
        if name.startswith(prefixes) and (match := re.fullmatch(pattern, name)):
            parts = match.groupdict("")
            operation = template.operation.format_map(parts)
            return template._replace(
                name=name, operation=operation, returns=template.returns.format_map(parts)
            )
    return None


def _pure(returns: str) -> Builtin:
    return Builtin("", Kind.PURE, returns=returns)


def _other(returns: str, result: Scope | None = Scope.ITEM) -> Builtin:
    return Builtin("", Kind.OTHER, result=result, returns=returns)


def _id(result: Scope, returns: str) -> Builtin:
    return Builtin("", Kind.WORK_ITEM, result=result, returns=returns)


def _atomic(operation: str, returns: str = "pointee") -> Builtin:
    return Builtin("", Kind.ATOMIC, result=Scope.ITEM, operation=operation, returns=returns)


def _collective(
    converges: Scope | None, result: Scope | None, returns: str = "first", uniform: tuple[int, ...] = ()
) -> Builtin:
    return Builtin("", Kind.COLLECTIVE, converges, uniform, result, returns=returns)


_ITEM, _SUB_GROUP, _GROUP, _LAUNCH = Scope
_ALL_ARGUMENTS = tuple(range(14))

_BY_NAMES = {
    """acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp exp2 exp10
    expm1 fabs floor fract frexp ldexp lgamma lgamma_r log log2 log10 log1p logb modf pown remquo rint rootn
    round rsqrt sin sincos sinh sinpi sqrt tan tanh tanpi tgamma trunc degrees radians sign normalize
    fast_normalize cross clz ctz popcount bit_reverse bitfield_insert __builtin_expect
    __builtin_clz __builtin_clzl __builtin_ctz __builtin_ctzl __builtin_popcount __builtin_popcountl
    __builtin_bswap32 __builtin_bswap64""": _pure("first"),
    """atan2 atan2pi copysign fdim fma fmax fmin fmod hypot mad maxmag minmag nextafter pow powr remainder
    clamp max min mix step smoothstep add_sat sub_sat hadd rhadd mad_hi mad_sat mad24 mul24 mul_hi rotate
    bitselect amd_max3 amd_min3 amd_median3 amd_bfe""": _pure("common"),
    """amd_bitalign amd_bytealign amd_lerp amd_sad amd_sadhi amd_sadw amd_sadd amd_msad amd_bfm
    bitfield_extract_unsigned abs abs_diff""": _pure("unsigned"),
    "amd_qsad amd_mqsad dot_acc_sat arm_dot_acc arm_dot_acc_sat": _pure("last"),
    "amd_unpack0 amd_unpack1 amd_unpack2 amd_unpack3": _pure("floats"),
    "amd_pack amd_sad4": _pure("uint"),
    """isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isfinite isinf isnan
    isnormal isordered isunordered signbit""": _pure("truth"),
    "dot arm_dot length distance fast_length fast_distance": _pure("element"),
    "bitfield_extract_signed": _pure("signed"),
    "select": _pure("selected"),
    "shuffle shuffle2": _pure("shuffled"),
    "upsample": _pure("widened"),
    "ilogb": _pure("ints"),
    "nan": _pure("floats"),
    """any all get_image_width get_image_height get_image_depth get_image_channel_data_type
    get_image_channel_order get_image_num_samples get_image_num_mip_levels __builtin_constant_p
    """: _pure("int"),
    "get_image_array_size": _pure("size_t"),
    "get_image_dim": _pure("extent"),
    "get_fence get_pipe_max_packets": _pure("uint"),
    "to_global to_local to_private": _pure("first"),
    "__builtin_inff __builtin_huge_valf": _pure("float"),
    "__builtin_inf __builtin_huge_val": _pure("double"),
    "__builtin_astype": Builtin("", Kind.REINTERPRET, returns="last"),
    "__builtin_convertvector": Builtin("", Kind.CONVERT, returns="last"),
    "get_global_id get_local_id get_global_linear_id get_local_linear_id": _id(_ITEM, "size_t"),
    "get_group_id get_local_size": _id(_GROUP, "size_t"),
    "get_global_size get_global_offset get_num_groups get_enqueued_local_size": _id(_LAUNCH, "size_t"),
    "get_work_dim get_max_sub_group_size get_enqueued_num_sub_groups": _id(_LAUNCH, "uint"),
    "get_num_sub_groups": _id(_GROUP, "uint"),
    "get_sub_group_id get_sub_group_size": _id(_SUB_GROUP, "uint"),
    "get_sub_group_local_id": _id(_ITEM, "uint"),
    """barrier work_group_barrier intel_work_group_barrier_arrive intel_work_group_barrier_wait
    """: Builtin("", Kind.BARRIER, _GROUP, (0, 1)),
    "sub_group_barrier": Builtin("", Kind.BARRIER, _SUB_GROUP),
    "mem_fence read_mem_fence write_mem_fence": Builtin("", Kind.FENCE, uniform_arguments=(0,)),
    "atomic_work_item_fence": Builtin("", Kind.FENCE),
    "work_group_all work_group_any": _collective(_GROUP, _GROUP, "int"),
    "work_group_broadcast": _collective(_GROUP, _GROUP, uniform=(1, 2, 3)),
    "sub_group_all sub_group_any": _collective(_SUB_GROUP, _SUB_GROUP, "int"),
    "sub_group_broadcast intel_sub_group_broadcast": _collective(_SUB_GROUP, _SUB_GROUP, uniform=(1,)),
    """sub_group_non_uniform_all sub_group_non_uniform_any sub_group_non_uniform_all_equal
    """: _collective(None, _SUB_GROUP, "int"),
    "sub_group_non_uniform_broadcast": _collective(None, _SUB_GROUP, uniform=(1,)),
    "sub_group_broadcast_first __builtin_amdgcn_readfirstlane": _collective(None, _SUB_GROUP),
    "sub_group_elect": _collective(None, _ITEM, "int"),
    "sub_group_ballot": _collective(None, _SUB_GROUP, "uint4"),
    "sub_group_inverse_ballot": _collective(None, _ITEM, "int", uniform=(0,)),
    "sub_group_ballot_bit_extract": _pure("int"),
    "sub_group_ballot_bit_count sub_group_ballot_find_lsb sub_group_ballot_find_msb": _pure("uint"),
    "sub_group_ballot_inclusive_scan sub_group_ballot_exclusive_scan": _collective(None, _ITEM, "uint"),
    "sub_group_rotate sub_group_clustered_rotate": _collective(None, None, uniform=(1,)),
    """async_work_group_copy async_work_group_strided_copy async_work_group_copy_2D2D
    async_work_group_copy_3D3D""": Builtin(
        "", Kind.ASYNC_COPY, _GROUP, _ALL_ARGUMENTS, _GROUP, returns="event_t"
    ),
    "wait_group_events": Builtin("", Kind.WAIT, _GROUP, (0, 1)),
    "async_work_group_copy_fence": Builtin("", Kind.OTHER, _GROUP, (0,)),
    "atomic_init": _atomic("init", "void"),
    """printf read_pipe write_pipe enqueue_kernel enqueue_marker __builtin_amdgcn_mov_dpp
    __builtin_amdgcn_update_dpp __builtin_amdgcn_ds_bpermute __builtin_amdgcn_ds_swizzle""": _other("int"),
    "get_pipe_num_packets": _other("uint"),
    "reserve_read_pipe reserve_write_pipe": _other("reserve_id_t"),
    "create_user_event": _other("clk_event_t"),
    "get_default_queue": _other("queue_t", _LAUNCH),
    "ndrange_1D ndrange_2D ndrange_3D": _other("ndrange_t", None),
    "is_valid_reserve_id is_valid_event": _other("bool", None),
    """get_kernel_work_group_size get_kernel_preferred_work_group_size_multiple
    get_kernel_sub_group_count_for_ndrange get_kernel_max_sub_group_size_for_ndrange""": _other("uint", None),
    """prefetch commit_read_pipe commit_write_pipe retain_event release_event set_user_event_status
    capture_event_profiling_info __builtin_prefetch __builtin_assume __builtin_unreachable __builtin_trap
    """: _other("void", None),
}
_NAMED = {name: template for names, template in _BY_NAMES.items() for name in names.split()}

_WIDTH = "(?P<n>2|3|4|8|16)"
_TYPE = f"(?P<type>(?:u?(?:char|short|int|long)|half|float|double){_WIDTH}?|size_t|ptrdiff_t|u?intptr_t)"
_ROUNDING = "(?:_rt[ezpn])?"
_OPERATION = "(?:add|min|max|mul|(?:logical_)?(?:and|or|xor))"
_SCAN = f"scan_(?:in|ex)clusive_{_OPERATION}"
# What a sub-group block read or write moves, by the suffix of its name.
BLOCK_ELEMENTS = {"": "uint", "_ui": "uint", "_uc": "uchar", "_us": "ushort", "_ul": "ulong"}
_SUB = ("sub_group_", "intel_sub_group_", "qcom_sub_group_")
_SUB_PREFIX = "(?:intel_|qcom_)?sub_group_"

# The prefixes spare compiling a pattern until a name could match it.
_FAMILIES: list[tuple[str | tuple[str, ...], str, Builtin]] = [
    ("convert_", f"convert_{_TYPE}(?:_sat)?{_ROUNDING}", Builtin("", Kind.CONVERT, returns="{type}")),
    ("as_", f"as_{_TYPE}", Builtin("", Kind.REINTERPRET, returns="{type}")),
    (
        ("native_", "half_"),
        "(?:native|half)_(?:cos|sin|tan|divide|recip|powr|r?sqrt|(?:exp|log)(?:2|10)?)",
        _pure("common"),
    ),
    ("dot_", r"dot_(?:acc_sat_)?4x8packed_[su]{2}_(?P<type>u?int)", _pure("{type}")),
    ("vload", f"vload{_WIDTH}", Builtin("", Kind.VLOAD, returns="loaded{n}")),
    ("vload", f"vloada?_half{_WIDTH}?", Builtin("", Kind.VLOAD, returns="float{n}")),
    ("vstore", f"vstore(?:2|3|4|8|16|a?_half{_WIDTH}?{_ROUNDING})", Builtin("", Kind.VSTORE)),
    *(
        ("read_image", f"read_image{suffix}", Builtin("", Kind.IMAGE_READ, returns=f"{element}4"))
        for suffix, element in (("f", "float"), ("h", "half"), ("i", "int"), ("ui", "uint"))
    ),
    ("write_image", "write_image(?:f|h|i|ui)", Builtin("", Kind.IMAGE_WRITE)),
    ("atom", "atom(?:ic)?_(?P<op>add|sub|inc|dec|min|max|and|or|xor|xchg|cmpxchg)", _atomic("{op}")),
    ("atomic_", "atomic_fetch_(?P<op>add|sub|min|max|and|or|xor)(?:_explicit)?", _atomic("{op}")),
    ("atomic_", "atomic_(?:exchange|flag_test_and_set)(?:_explicit)?", _atomic("xchg")),
    ("atomic_", "atomic_load(?:_explicit)?", _atomic("load")),
    ("atomic_", "atomic_(?:store|flag_clear)(?:_explicit)?", _atomic("store", "void")),
    ("atomic_", "atomic_compare_exchange_(?:strong|weak)(?:_explicit)?", _atomic("compare_exchange", "bool")),
    ("work_group_", f"work_group_reduce_{_OPERATION}", _collective(_GROUP, _GROUP)),
    ("work_group_", f"work_group_{_SCAN}", _collective(_GROUP, _ITEM)),
    *(
        (
            prefix,
            f"{prefix}_{verb}_(?:read|write)_pipe",
            Builtin("", Kind.OTHER, scope, _ALL_ARGUMENTS, scope, "", kind),
        )
        for prefix, scope in (("work_group", _GROUP), ("sub_group", _SUB_GROUP))
        for verb, kind in (("reserve", "reserve_id_t"), ("commit", "void"))
    ),
    (_SUB, f"{_SUB_PREFIX}reduce_{_OPERATION}", _collective(_SUB_GROUP, _SUB_GROUP)),
    (_SUB, f"{_SUB_PREFIX}{_SCAN}", _collective(_SUB_GROUP, _ITEM)),
    (_SUB, f"{_SUB_PREFIX}shuffle(?:_xor|_up|_down|_rotate_up|_rotate_down)?", _collective(None, None)),
    (_SUB, f"sub_group_non_uniform_reduce_{_OPERATION}", _collective(None, _SUB_GROUP)),
    (_SUB, f"sub_group_(?:non_uniform_{_SCAN}|clustered_reduce_{_OPERATION})", _collective(None, _ITEM)),
    ("intel_sub_group_", r"intel_sub_group_\w+_matrix_mad_k\d+", _collective(_SUB_GROUP, _ITEM, "last")),
    *(
        (
            "intel_sub_group_block_read",
            f"intel_sub_group_block_read{suffix}{_WIDTH}?",
            Builtin("", Kind.BLOCK_READ, _SUB_GROUP, (0, 1), _ITEM, returns=element + "{n}"),
        )
        for suffix, element in BLOCK_ELEMENTS.items()
    ),
    (
        "intel_sub_group_block_write",
        f"intel_sub_group_block_write(?:_u[icsl])?{_WIDTH}?",
        Builtin("", Kind.BLOCK_WRITE, _SUB_GROUP, (0,)),
    ),
    ("get_sub_group_", "get_sub_group_(?:eq|ge|gt|le|lt)_mask", _other("uint4")),
    ("clock_read_", "clock_read_(?:device|work_group|sub_group)", _other("ulong")),
    ("clock_read_", "clock_read_hilo_(?:device|work_group|sub_group)", _other("uint2")),
]

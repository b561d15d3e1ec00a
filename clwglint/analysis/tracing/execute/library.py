"""The pure built-ins that the tracer computes. Any other gives a made-up value for its arguments."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from clwglint.analysis.tracing.execute.values import INT32, INT64, UINT64, DType, Value, row, stack, with_rows

Function = Callable[..., Value]


def _bits(value: Value) -> int:
    return int(value.dtype.itemsize) * 8


def _unsigned(value: Value) -> Value:
    return value.astype(f"u{value.dtype.itemsize}")


def _sign_bit(value: Value) -> Value:
    return value.astype(f"i{value.dtype.itemsize}") < 0


def _leading_zeros(value: Value) -> Value:
    smeared = _unsigned(value).astype(UINT64)
    for shift in (1, 2, 4, 8, 16, 32):
        smeared = smeared | (smeared >> np.uint64(shift))
    return _bits(value) - np.bitwise_count(smeared).astype(INT32)


def _trailing_zeros(value: Value) -> Value:
    bits = _unsigned(value)
    return np.bitwise_count(~bits & (bits - bits.dtype.type(1)))


def _limits(dtype: DType) -> tuple[int, int]:
    return int(np.iinfo(dtype).min), int(np.iinfo(dtype).max)


def _exact(compute: Function, saturate: bool = False) -> Function:
    """A built-in that computes with unbounded integers, given the width in bits, then wraps or saturates."""

    def evaluate(*values: Value) -> Value:
        dtype = values[0].dtype
        result = np.asarray(
            compute(_bits(values[0]), *(np.asarray(v).astype(object) for v in values)), object
        )
        if saturate:
            lowest, highest = (np.array(limit, object) for limit in _limits(dtype))
            result = np.minimum(np.maximum(result, lowest, dtype=object), highest, dtype=object)
        return np.asarray(result % (1 << 64), object).astype(UINT64)[()]

    return evaluate


def _rotate(value: Value, count: Value) -> Value:
    bits, width = _unsigned(value), _bits(value)
    count = _unsigned(count) % width
    return (bits << count) | (bits >> ((width - count) % width))


def select(otherwise: Value, then: Value, condition: Value) -> Value:
    """`select`: a scalar condition holds if it is not 0, and a vector's component if it is negative."""
    truth: Value = _sign_bit(condition) if condition.ndim == 2 else condition != 0
    chosen: Value = np.where(truth, then, otherwise)
    return chosen[()]


def _test(compute: Function) -> Function:
    """A built-in that compares. True is 1 for a scalar, and -1 in a vector."""

    def evaluate(*values: Value) -> Value:
        truth = compute(*values).astype(INT32)
        return -truth if truth.ndim == 2 else truth

    return evaluate


def _across(reduce: Function) -> Function:
    """A built-in that combines the components of a vector."""

    def evaluate(value: Value) -> Value:
        return row(reduce(value, axis=0, keepdims=True), 0) if value.ndim == 2 else value

    return evaluate


def _shuffle(vector: Value, picks: Value) -> Value:
    picks = with_rows(picks, len(picks)).astype(INT32) % len(vector)
    return np.take_along_axis(vector, picks, axis=0)


def _select_bits(otherwise: Value, then: Value, bits: Value) -> Value:
    unsigned = f"u{otherwise.dtype.itemsize}"
    first, second, picks = (value.astype(otherwise.dtype).view(unsigned) for value in (otherwise, then, bits))
    return (first & ~picks | second & picks).view(otherwise.dtype)


def _multiply_add(a: Value, b: Value, c: Value) -> Value:
    return a * b + c


def _fused_multiply_add(a: Value, b: Value, c: Value) -> Value:
    return a.astype(np.longdouble) * b + c


def _round_half_away(value: Value) -> Value:
    whole = np.trunc(value)
    return whole + np.copysign(abs(value - whole) >= 0.5, value)


def _dot(a: Value, b: Value) -> Value:
    return _across(np.sum)(a * b if a.dtype.kind == "f" else a.astype(INT64) * b.astype(INT64))


def convert(value: Value, dtype: DType, rounding: str, saturates: bool) -> Value:
    """`convert_T`. `rounding` is `rte`, `rtz`, `rtp` or `rtn`; anything else asks for the default."""
    if dtype.kind == "f":
        return _round_to_float(value, dtype, rounding)
    if value.dtype.kind == "f":
        value = _TO_WHOLE_NUMBER.get(rounding, np.trunc)(value.astype("f8"))
    if not saturates:
        return value
    lowest, highest = _limits(dtype)
    # The limits go in after the cast, since the source type may not hold them exactly.
    result = np.where(value >= highest, dtype.type(highest), np.nan_to_num(value).astype(dtype))
    return np.where(value <= lowest, dtype.type(lowest), result)[()]


def _round_to_float(value: Value, dtype: DType, rounding: str) -> Value:
    nearest = value.astype(dtype)
    if rounding not in ("rtz", "rtp", "rtn"):
        return nearest
    exact = value.astype(np.longdouble)
    goal = dtype.type({"rtz": 0, "rtp": np.inf, "rtn": -np.inf}[rounding])
    is_past = {"rtz": abs(nearest) > abs(exact), "rtp": nearest < exact, "rtn": nearest > exact}[rounding]
    return np.where(is_past, np.nextafter(nearest, goal), nearest)[()]


# The arguments of these are first converted to the type of the result.
SAME_TYPE: dict[str, Function] = {
    "min": np.minimum,
    "max": np.maximum,
    "fmin": np.fmin,
    "fmax": np.fmax,
    "clamp": lambda value, low, high: np.minimum(np.maximum(value, low), high),
    "mad24": _multiply_add,
    "mad": _multiply_add,
    "fma": _fused_multiply_add,
    "mul24": np.multiply,
    "clz": _leading_zeros,
    "ctz": _trailing_zeros,
    "popcount": lambda value: np.bitwise_count(_unsigned(value)),
    "rotate": _rotate,
    "hadd": lambda a, b: (a >> 1) + (b >> 1) + (a & b & 1),
    "rhadd": lambda a, b: (a >> 1) + (b >> 1) + ((a | b) & 1),
    "mul_hi": _exact(lambda bits, a, b: a * b >> bits),
    "mad_hi": _exact(lambda bits, a, b, c: (a * b >> bits) + c),
    "add_sat": _exact(lambda bits, a, b: a + b, saturate=True),
    "sub_sat": _exact(lambda bits, a, b: a - b, saturate=True),
    "mad_sat": _exact(lambda bits, a, b, c: a * b + c, saturate=True),
    "fabs": np.abs,
    "floor": np.floor,
    "ceil": np.ceil,
    "trunc": np.trunc,
    "rint": np.rint,
    "round": _round_half_away,
    "sqrt": np.sqrt,
    "rsqrt": lambda value: 1 / np.sqrt(value),
    "recip": np.reciprocal,
    "divide": np.divide,
    "fmod": np.fmod,
    "pow": np.power,
    "powr": np.power,
    "pown": np.power,
    "exp": np.exp,
    "exp2": np.exp2,
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "atan2": np.arctan2,
    "hypot": np.hypot,
    "sign": lambda value: np.nan_to_num(np.sign(value)),
    "mix": lambda a, b, share: a + (b - a) * share,
}
AS_GIVEN: dict[str, Function] = {
    "abs": np.abs,
    "abs_diff": lambda a, b: np.maximum(a, b) - np.minimum(a, b),
    "select": select,
    "shuffle": _shuffle,
    "shuffle2": lambda first, second, picks: _shuffle(stack([first, second]), picks),
    "upsample": lambda high, low: high.astype(UINT64) << _bits(low) | _unsigned(low).astype(UINT64),
    "bitselect": _select_bits,
    "any": lambda value: _across(np.any)(_sign_bit(value)),
    "all": lambda value: _across(np.all)(_sign_bit(value)),
    "dot": _dot,
    "isnan": _test(np.isnan),
    "isinf": _test(np.isinf),
    "isfinite": _test(np.isfinite),
    "isequal": _test(np.equal),
    "isnotequal": _test(np.not_equal),
    "isless": _test(np.less),
    "islessequal": _test(np.less_equal),
    "isgreater": _test(np.greater),
    "isgreaterequal": _test(np.greater_equal),
    "__builtin_expect": lambda value, _: value,
}
SPACE_CASTS = ("to_global", "to_local", "to_private")
_TO_WHOLE_NUMBER: dict[str, Function] = {"rte": np.rint, "rtp": np.ceil, "rtn": np.floor}


def plain_name(name: str) -> str:
    """The name without the prefix that trades precision for speed."""
    return name.removeprefix("native_").removeprefix("half_")


def is_computed(name: str) -> bool:
    """Whether a pure built-in of this name is computed, and not made up."""
    return plain_name(name) in SAME_TYPE or name in AS_GIVEN or name in SPACE_CASTS

"""The tracer computes as OpenCL C does. Each expression is an index, so a finding shows its value."""

import re

import numpy as np
import pytest

from clwglint import lint_string

# `i` is 5, but not a constant, so the front end cannot fold it.
PRELUDE = "int i = get_local_id(0); uint u = i; int4 v = (int4)(i, -i, 2 * i, 7);"
CONVERSIONS = {
    "(uchar)(i + 254)": 3,
    "(char)(i + 125)": -126,
    "(ushort)-i": 65531,
    "(short)(i * 10000)": -15536,
    "(uchar)(i * 50) + (uchar)(i * 50)": 500,
    "~(uchar)i": -6,
    "-(ushort)i": -5,
    "(bool)(i * 256) + 1": 2,
    "u - 6": 4294967295,
    "(int)(u - 7)": -2,
    "(-i < u) + 10": 10,
    "(-i < (long)u) + 10": 11,
    "(-i < (ushort)i) + 10": 11,
    "(get_local_id(0) - 6) >> 60": 15,
    "(u - 6) / 2": 2147483647,
    "i > 0 ? -i : u": 4294967291,
    "(ulong)-i >> 40": 16777215,
    "((long)i << 33) >> 31": 20,
    "u * 2654435761u >> 16": 5909,
    "0xffffffff + i": 4,
    "(4294967295 + i) >> 1": 2147483650,
    "(int)(i * 1.9f)": 9,
    "(int)(i * -1.9f)": -9,
    "(int)(float)(16777212 + i)": 16777216,
    "convert_int_rte(i * 0.5f)": 2,
    "convert_int_rtp(i * 0.5f)": 3,
    "convert_int_rtn(i * -0.5f)": -3,
    "convert_uchar_sat(i * 100)": 255,
    "convert_char_sat(i * -100)": -128,
    "convert_uint_sat(-i) + 1": 1,
    "convert_uchar_sat(i * 100.0f)": 255,
    "convert_uchar(i * 100)": 244,
    "as_uint(-i)": 4294967291,
    "as_int((float)i) >> 20": 1034,
    "as_uchar4(i << 8).y": 5,
    "as_int((uchar4)(i, 1, 0, 0))": 261,
    "sizeof(float3) * i": 80,
}
OPERATORS = {
    "-i / 2": -2,
    "-i % 3": -2,
    "i % -3": 2,
    "-i >> 1": -3,
    "-u >> 28": 15,
    "1 << (i + 32)": 32,
    "1L << (i + 32) >> 30": 128,
    "(uchar)i << 8": 1280,
    "i & -i | 8 ^ i": 13,
    "!i + !!i + (i && 2) + (0 || i)": 3,
    "(i++, i++)": 6,
    "(i <<= 2, i %= 7, --i)": 5,
    "(v.x += 3, v.x)": 8,
}
BUILT_INS = {
    "mad24(i, 100, 7)": 507,
    "mul24(i, -3)": -15,
    "min(-i, 3)": -5,
    "min(-u, 3u)": 3,
    "max(-i, -9)": -5,
    "clamp(i, 7, 9)": 7,
    "clamp(i, -4, 2)": 2,
    "abs(-i)": 5,
    "(abs(-i) - 6) >> 28": 15,
    "abs((char)(i + 123))": 128,
    "abs_diff(i, -7)": 12,
    "abs_diff((char)(i * 20), (char)-100)": 200,
    "clz(i)": 29,
    "clz(i - 5)": 32,
    "clz((uchar)i)": 5,
    "clz((long)i)": 61,
    "popcount(-i)": 31,
    "popcount((char)-i)": 7,
    "rotate(u, 30u)": 1073741825,
    "rotate((uchar)i, (uchar)7)": 130,
    "rotate(i, -1)": -2147483646,
    "hadd(i, INT_MAX)": 1073741826,
    "hadd(-i, 0)": -3,
    "rhadd(i, 2)": 4,
    "mul_hi(u, 0x80000000u)": 2,
    "mul_hi(-i, 0x40000000)": -2,
    "mad_hi(u, 0x80000000u, 9u)": 11,
    "add_sat(i, INT_MAX)": 2147483647,
    "add_sat((uchar)i, (uchar)253)": 255,
    "sub_sat(u, 9u) + 1": 1,
    "mad_sat((short)i, (short)10000, (short)1)": 32767,
    "upsample((uchar)i, (uchar)1)": 1281,
    "bitselect(i, 0xf0, 0x3c)": 49,
    "select(10, 20, i)": 20,
    "select(10, 20, i - 5)": 10,
    "(int)floor(i / -2.0f)": -3,
    "(int)ceil(i / 2.0f)": 3,
    "(int)round(i / 2.0f)": 3,
    "(int)sqrt(i * 10.0f)": 7,
    "(int)log2(i * 10.0f)": 5,
}
VECTORS = {
    "v.wzyx.s1": 10,
    "v.hi.lo + v.odd.x": 5,
    "(v > 6).z": -1,
    "(!(v - 7)).w": -1,
    "(v << 1).y": -10,
    "(v < 0 ? v * 3 : v).y": -15,
    "select((int4)10, (int4)20, v).x": 10,
    "select((int4)10, (int4)20, v).y": 20,
    "any(v) * 2 + all(v)": 2,
    "clamp(v, 0, 8).z": 8,
    "min(v, 6).w": 6,
    "convert_uchar4(v).y": 251,
    "((uchar4)(i * 50) + (uchar4)(i * 50)).x": 244,
    "shuffle(v, (uint4)(6, 0, 0, 0)).x": 10,
    "shuffle2(v, v + 1, (uint4)(7, 0, 0, 0)).x": 8,
    "((int8)(v.lo, v, 1, 2)).s4": 10,
    "vec_step(int3) * i": 20,
}
VALUES = CONVERSIONS | OPERATORS | BUILT_INS | VECTORS


@pytest.mark.parametrize("expression", VALUES)
def test_the_value_of_an_index(expression):
    text = f"""
    kernel void probe(void) {{
        local char cells[1];
        {PRELUDE}
        if (get_local_id(0) == 5)
            cells[(long)({expression})] = 0;
    }}"""
    [finding] = lint_string(text, local_size=8, global_size=8, select="local-out-of-bounds").findings
    assert int(re.search(r"cells\[(-?\d+)\]", finding.message)[1]) == VALUES[expression]
    assert finding.level == "error"


def test_pocl_computes_the_same_values():
    cl = pytest.importorskip("pyopencl")
    try:
        [platform] = [p for p in cl.get_platforms() if p.name == "Portable Computing Language"]
    except (cl.Error, ValueError):
        pytest.skip("PoCL is not installed")
    stores = "".join(f"{{ {PRELUDE} out[{at}] = ({expression}); }}\n" for at, expression in enumerate(VALUES))
    text = f"kernel void probe(global long *out) {{ if (get_local_id(0) == 5) {{ {stores} }} }}"
    context = cl.Context(platform.get_devices()[:1])
    queue, values = cl.CommandQueue(context), np.zeros(len(VALUES), np.int64)
    out = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, values.nbytes)
    cl.Program(context, text).build(["-w"], cache_dir=False).probe(queue, (8,), (8,), out)
    cl.enqueue_copy(queue, values, out)
    assert dict(zip(VALUES, values.tolist(), strict=True)) == VALUES

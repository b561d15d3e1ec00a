"""Seeded kernels with no race and no divergent barrier, written in as many of C's forms as will fit.

Items trade values through `ring`, always between two barriers. All arithmetic is unsigned.
"""

import random
from math import prod

from judges.random_kernels import Kernel

SHAPES = [(6, 1), (8, 1), (12, 1), (16, 1), (4, 3), (3, 5), (4, 4)]
MACROS = """
#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
#define SIZE (get_local_size(0) * get_local_size(1))
#define LID ((uint)(get_local_id(0) + get_local_size(0) * get_local_id(1)))
#define STIR(by) a = a * 31 + (by)
#define TWICE(x) ((x) + (x))
#define TRADE(to, from) do { SYNC; ring[LID] = (from); SYNC; to += ring[(LID + 1) % SIZE]; } while (0)
"""
BUFFERS = "__global uint *g, __global const uint *in, __global const uint *control"


def generate(seed):
    return _Writer(seed).kernel()


class _Writer:
    def __init__(self, seed):
        self.name = f"k{seed}"
        self.random = random.Random(seed)
        self.helpers = []
        self.count = 0
        self.own, self.common = [], []  # what may be assigned, and what all items agree on
        self.leave = "return;"

    def pick(self, *options):
        return self.random.choice(options)

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def uniform(self):
        return self.pick("1u", "2u", "(uint)get_group_id(0)", f"control[{self.pick(0, 1, 2)}]", *self.common)

    def value(self, depth=0):
        if depth > 1 or self.random.random() < 0.45:
            ids = (
                "lid",
                "LID",
                "(uint)get_global_id(0)",
                "(uint)get_global_id(1)",
                "(uint)get_global_size(0)",
            )
            return self.pick(self.uniform(), self.pick(*ids), "in[lid]", *self.own)
        x, y = self.value(depth + 1), self.value(depth + 1)
        return self.pick(
            f"({x} + {y})", f"({x} * 3 ^ {y})", f"TWICE({x})", f"max({x}, {y})", f"({x} & 1 ? {y} : 7)"
        )

    def plain(self):
        target, value, i = self.pick(*self.own), self.value(), self.fresh("j")
        return self.pick(
            f"{target} += {value};",
            f"{target} = {target} * 5 + {value};  // stirred",
            f"STIR({value});",
            f"if ({value} & 2) {target}++; else {target} ^= {self.value()};",
            f"for (uint {i} = 0; {i} < lid % 4; {i}++) "
            f"{{ if ({i} == {self.uniform()}) break; {target} += {i}; }}",
            f"switch ({value} % 3) {{ case 0: {target} += 9; break; case 1: a--; default: {target} *= 3; }}",
            f"if ({value} & 1) goto {i}; {target} += 11; {i}: a++;",
            f"atomic_add(&g[{value} % 8], {self.value()});",
        )

    def declaration(self):
        name, value, uniform = self.fresh("v"), self.value(), self.uniform()
        text, own, common = self.pick(
            (f"uint {name} = {value};", [name], []),
            (f"uint {name}; {name} = {value};", [name], []),
            (f"uint {name}[2] = {{{value}, 1}};", [f"{name}[lid & 1]", f"{name}[0]"], []),
            (f"uint2 {name} = (uint2)({value}, lid);", [f"{name}.x", f"{name}.y"], []),
            (f"uint {name} = {value}, *const {name}p = &{name};", [f"(*{name}p)"], []),
            (f"const uint {name} = {uniform} % 3;", [], [name]),
            (f"uint {name} = {uniform}, {name}b = lid; {name} = ({name} + 1) % 3;", [f"{name}b"], [name]),
        )
        self.own, self.common = self.own + own, self.common + common
        return text

    def trade(self):
        target, value = self.pick(*self.own), self.value()
        return self.pick(
            [f"TRADE({target}, {value});"],
            ["SYNC;", f"ring[lid] = {value};", "SYNC;", f"{target} ^= ring[SIZE - 1 - lid];"],
        )

    def block(self, depth, in_loop=False, last=()):
        saved, lines = (self.own, self.common), []
        for _ in range(self.random.randint(2, 5 - depth)):
            lines += self.statement(depth, in_loop)
        lines += [line() for line in last]
        self.own, self.common = saved
        return [f"    {line}" for line in lines]

    def statement(self, depth, in_loop):
        kind = self.pick("plain", "declare", "trade", "trade", "jump", *("if", "loop", "call") * (depth < 2))
        if kind == "if":
            lines = [f"if ({self.uniform()} & 1) {{", *self.block(depth + 1, in_loop)]
            return lines + self.pick(["}"], ["} else", f"    {self.trade()[0]}"], ["} else a += lid;"])
        if kind == "jump":
            jump = self.pick("break;", "continue;") if in_loop else self.leave
            return [f"if ({self.uniform()} == {self.pick(2, 3, 5)})", f"    {jump}"]
        if kind in ("loop", "call"):
            return getattr(self, kind)(depth)
        return self.trade() if kind == "trade" else [self.plain() if kind == "plain" else self.declaration()]

    def loop(self, depth):
        i, bound = self.fresh("i"), f"{self.uniform()} % 3 + 1"
        opening, closing = self.pick(
            (f"for (uint {i} = 0; {i} < {bound}; {i}++) {{", "}"),
            (f"for (uint {i} = 0, {i}b = lid; {i} < {bound}; {i}++, a += {i}b) {{", "}"),
            (f"uint {i} = {bound}; while ({i}-- > 0) {{", "}"),
            (f"uint {i} = {bound}; do {{", f"}} while (--{i} > 0);"),
        )
        saved, self.common = self.common, [*self.common, i]
        tail = [lambda: f"if ({self.value()} & 1) continue;", self.plain] * self.pick(0, 1)
        body = self.block(depth + 1, in_loop=True, last=tail)
        self.common = saved
        return [opening, *body, closing]

    def call(self, depth):
        name, saved = self.fresh(f"{self.name}_helper"), (self.own, self.common, self.leave)
        self.own, self.common, self.leave = ["a", "(*more)"], ["n"], "return a + 1;"
        tail = [lambda: "if (a % 3 == 0) return lid;"] * self.pick(0, 1)
        body = self.block(depth + 1, last=tail)
        head = f"uint {name}(__local uint *ring, {BUFFERS}, uint n, uint a, uint *more)"
        self.helpers += [head, "{", "    const uint lid = LID;", *body, "    return a;", "}", ""]
        self.own, self.common, self.leave = saved
        call, result = f"{name}(ring, g, in, control, {self.uniform()}, {self.value()}, &a)", self.fresh("r")
        return [self.pick(f"{call};", f"uint {result} = 3 * {call}; a += {result};", f"if ({call} & 1) a++;")]

    def kernel(self):
        shape, self.own, self.common = self.pick(*SHAPES), ["a", "spare"], ["n"]
        early = [lambda: "if (n) { SYNC; for (uint z = 0; z < 2; z++) if ((a + z) % 5 == 0) return; }"]
        body = self.block(0, last=early * self.pick(0, 1))
        lines = [
            f"__kernel void {self.name}({BUFFERS}, __global uint *out, uint n)",
            "{",
            f"    __local uint ring[{prod(shape)}];",
            "    const uint lid = LID;",
            "    uint a = in[lid], spare = 0;",
            self.pick(
                "    out += get_group_id(0) * SIZE + lid;", "    out = &out[get_group_id(0) * SIZE + LID];"
            ),
            *body,
            "    *out = a + spare;",
            "}",
        ]
        return Kernel(
            self.name, "\n".join([MACROS, *self.helpers, *lines, ""]), shape, (2 * shape[0], shape[1])
        )

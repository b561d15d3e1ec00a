"""Seeded small kernels, about half of them free of races.

Every access stays in bounds, local memory starts out written, and no two items store the same value
except in `flag`. So a race or a divergent barrier is all that can be wrong with one.

Some depend on data: on `in`, which holds any int for each item, or on `control`, which holds the flags,
counts and offsets that all items share, each from 0 to CONTROLS - 1.

Nothing reads `flag`. An item that reads back the value which it and others have all just stored is racing
to Oclgrind, whereas clwglint lets that pass, as the result cannot vary.
"""

import random
import re
from dataclasses import dataclass
from math import prod

ARGUMENT = 3  # the value of `n`
CELLS = 256  # in each buffer
CONTROLS = 8
SHAPES = [(4, 1), (8, 1), (8, 1), (12, 1), (16, 1), (64, 1), (4, 4), (8, 2)]
BOTH = "CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE"
BUFFERS = "__global int *g, __global const int *in, __global const int *control"


@dataclass(frozen=True)
class Kernel:
    name: str
    text: str
    local_size: tuple[int, int]
    global_size: tuple[int, int]

    @property
    def reads_data(self):
        """True if an index or a branch depends on what a buffer holds."""
        return bool(re.search(r"\b(in|control)\[", self.text))

    @property
    def args(self):
        """The options that give clwglint the launch."""
        local, total = (",".join(map(str, size)) for size in (self.local_size, self.global_size))
        return ["--local-size", local, "--global-size", total, "--arg", f"n={ARGUMENT}"]


def generate(seed):
    return _Writer(seed).kernel()


class _Writer:
    def __init__(self, seed):
        self.name = f"k{seed}"
        self.random = random.Random(seed)
        self.shape = self.random.choice(SHAPES)
        self.groups = self.random.choice([1, 2, 2, 3])
        self.size = prod(self.shape)
        self.may_diverge = self.chance(0.15)
        self.may_read_data = self.chance(0.3)
        self.may_read_control = self.chance(0.35)
        self.carefulness = self.random.choice([0.5, 0.9, 1.0])  # the odds of a barrier after an access
        self.helpers = []
        self.counters = []

    def chance(self, odds):
        return self.random.random() < odds

    def pick(self, *options):
        return self.random.choice(options)

    def control(self):
        return f"control[{self.pick(*range(CONTROLS), 'group')}]"

    def small(self):
        if self.may_read_control and self.chance(0.2):
            return self.control()
        return self.pick("1", "2", "3", "4", "n", str(self.size // 2), *self.counters, *self.counters)

    def index(self):
        """A cell of one group's share, whose length is the group's size."""
        if self.may_read_data and self.chance(0.3):
            return f"(abs(in[{self.pick('gid', 'gid', 'lid', 'gid / 2')}]) + {self.small()}) % {self.size}"
        if self.chance(0.4):
            return "lid"
        k = self.small()
        affine = [
            f"lid + {k}",
            f"{self.size - 1} - lid",
            f"lid * {self.pick(2, 3, 5)} + {k}",
            f"mad24(lid, 3, {k})",
        ]
        bitwise = [f"lid ^ {k}", f"lid | {k}", f"lid & ~{k}", "lid >> 1", "lid << 1 | 1"]
        others = [f"min(lid + {k}, {self.size - 1})", f"max(lid - {k}, 0)", f"lid < {k} ? lid : {k}", k]
        return f"({self.pick(*affine, *affine, *bitwise, *others)}) % {self.size}"

    def cell(self):
        if self.chance(0.65):
            return f"{self.pick('a', 'a', 'b')}[{self.index()}]"
        if self.may_read_control and self.chance(0.3):
            return f"g[{self.control()} + group * {self.size} + ({self.index()})]"
        if self.chance(0.85):
            return f"g[group * {self.size} + ({self.index()})]"
        return self.pick(f"g[{self.index()}]", f"g[(gid + {self.small()}) % {self.size * self.groups}]")

    def access(self):
        cell = self.cell()
        if self.chance(0.05):
            return self.pick("flag[0] = 7;", f"flag[{self.index()}] = 7;")
        if self.chance(0.1):
            return f"atomic_add(&{cell}, 256);"
        # The low byte names the writer, as Oclgrind lets two stores of one value pass.
        value = self.pick("gid", "(sum << 8) + gid", f"({self.cell()} << 8) + gid")
        guard = f"if ({self.data_test()}) " if self.may_read_data and self.chance(0.3) else ""
        return self.pick(f"sum += {cell};", f"{guard}{cell} = {value};")

    def barrier(self):
        flags = BOTH if self.chance(0.85) else self.pick("CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE")
        return f"barrier({flags});"

    def data_test(self):
        return f"in[gid] {self.pick('& 1', '> 0', '< 0', '== 0', '== 1', '!= 0', '> n', '> in[0]', '== gid')}"

    def flag_test(self):
        flag = self.control()
        return self.pick(flag, f"!{flag}", f"{flag} > 2", f"{flag} == {self.pick(1, 3, 'n')}", "in[1] < 0")

    def uniform_test(self):
        if self.may_read_control and self.chance(0.6):
            return self.flag_test()
        return self.pick(
            f"n > {self.small()}", "group == 0", "group & 1", f"{self.small()} & 1", f"lid < {self.size}"
        )

    def varying_test(self):
        if self.may_read_data and self.chance(0.4):
            return self.data_test()
        k = self.small()
        return self.pick(
            "lid == 0", f"lid == {k}", f"lid < {k}", f"lid >= {k}", "lid & 1", f"gid > {k} && lid % 3"
        )

    def block(self, depth, together):
        """`together` is false where only some items run, so that no barrier belongs there."""
        may_meet = together or self.may_diverge
        lines = []
        for _ in range(self.random.randint(1, 4 - depth)):
            lines += self.statement(depth, together)
            if may_meet and self.chance(self.carefulness if together else 0.3):
                lines.append(self.barrier())
        return [f"    {line}" for line in lines]

    def statement(self, depth, together):
        kind = self.pick("access", "access", "access", "if", "if", "loop", "call") if depth < 3 else "access"
        if kind == "if":
            return self.branch(depth, together)
        if kind == "loop":
            return self.loop(depth, together)
        if kind == "call":
            return self.call(depth, together)
        if self.may_diverge and self.chance(0.15):
            return [f"if ({self.varying_test()}) return;"]
        if self.may_read_control and together and self.chance(0.15):
            return [f"if ({self.flag_test()}) return;"]
        return [self.access()]

    def branch(self, depth, together):
        uniform = self.chance(0.35)
        test = self.uniform_test() if uniform else self.varying_test()
        lines = [f"if ({test}) {{", *self.block(depth + 1, together and uniform)]
        if self.chance(0.3):
            lines += ["} else {", *self.block(depth + 1, together and uniform)]
        return [*lines, "}"]

    def loop(self, depth, together):
        i = f"i{depth}"
        uniform = self.chance(0.8)
        headers = [f"0; {i} < 2; {i}++", f"0; {i} < n; {i}++", f"{self.size // 2}; {i} > 0; {i} >>= 1"]
        if self.may_read_control and self.chance(0.6):
            headers = [f"{start}; {i} < {self.control()}; {i}++" for start in (0, 0, self.control())]
        header = self.pick(*headers) if uniform else f"lid; {i} < {self.size + 2}; {i} += {self.size}"
        self.counters.append(i)
        leave = [f"    if ({i} == 1) {self.pick('break', 'continue')};"] if self.chance(0.15) else []
        body = self.block(depth + 1, together and uniform)
        self.counters.pop()
        return [f"for (int {i} = {header}) {{", *leave, *body, "}"]

    def call(self, depth, together):
        counters, self.counters = self.counters, ["step"]
        body = self.block(depth + 1, together)
        self.counters = counters
        name = f"{self.name}_helper{len(self.helpers)}"
        parameters = (
            f"__local int *a, __local int *b, __local int *flag, {BUFFERS}, int n, int step, int *total"
        )
        self.helpers += [
            "\n".join([f"void {name}({parameters})", "{", *self.ids(), *body, "    *total += sum;", "}"])
        ]
        return [f"{name}(a, b, flag, g, in, control, n, {self.small()}, &sum);"]

    def ids(self):
        return [
            "    const int lid = get_local_id(1) * get_local_size(0) + get_local_id(0);",
            f"    const int group = get_group_id(0) + get_group_id(1), gid = group * {self.size} + lid;",
            "    int sum = 0;",
        ]

    def kernel(self):
        body = self.block(0, together=True)
        lines = [
            f"__kernel void {self.name}({BUFFERS}, __global int *out, int n)",
            "{",
            f"    __local int a[{self.size}], b[{self.size}], flag[{self.size}];",
            *self.ids(),
            "    a[lid] = b[lid] = gid;",
            "    flag[lid] = 0;",
            f"    barrier({BOTH});",
            *body,
            "    out[gid] = sum;",
            "}",
        ]
        width, height = self.shape
        text = "\n".join([*self.helpers, *lines, ""])
        # Oclgrind misses races between groups unless each group's linear global ids are consecutive.
        total = (width * self.groups, 1) if height == 1 else (width, height * self.groups)
        return Kernel(self.name, text, self.shape, total)

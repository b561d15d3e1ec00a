"""Small projects on disk, for the tests of the command line."""

import os
import re
import textwrap

# The barrier is on line 4, and is an error.
FAULTY = """\
__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void k(__global int *out)
{
    if (get_local_id(0) == 0)
        barrier(CLK_LOCAL_MEM_FENCE);
    out[get_global_id(0)] = 1;
}
"""
CLEAN = "__kernel void fill(__global int *out)\n{\n    out[get_global_id(0)] = 1;\n}\n"
# Faulty only if GUARD is defined; the barrier is on line 6.
FAULTY_IF_GUARD = FAULTY.replace("    if (get", "#ifdef GUARD\n    if (get").replace(
    "0)\n  ", "0)\n#endif\n  "
)
# The flags that keep a test to the one rule that these kernels are written for.
ONE_RULE = ("--select", "barrier-divergence,unused-suppression", "--format", "concise")


def write(folder, files):
    for name, text in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else textwrap.dedent(text).encode())
    return folder


def places(result):
    """`path:line rule` for each line of a concise report."""
    found = re.findall(r"^(.+?:\d+):\d+: \w+\[([\w-]+)\]", result.stdout, re.MULTILINE)
    return [f"{place} {rule}".removesuffix(" barrier-divergence") for place, rule in found]


def with_plugin(folder, code, module="extra_rules"):
    """An environment in which `code` is an installed module of rules."""
    info = f"{module}-1.0.dist-info"
    write(
        folder,
        {
            f"{module}.py": "from clwglint.plugin import Rule\n" + textwrap.dedent(code),
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {module}\nVersion: 1.0\n",
            f"{info}/entry_points.txt": f"[clwglint.rules]\n{module} = {module}\n",
        },
    )
    return {**os.environ, "PYTHONPATH": str(folder)}

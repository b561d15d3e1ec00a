"""Expected fixes, written as patches: `+` starts a line that the fix adds, and `-` one that it removes."""

import re
import textwrap

from linting import invoke

BARRIER = "barrier(CLK_LOCAL_MEM_FENCE);"
HEAD = """\
__kernel void k(__global int *in, __global int *out, int n) {
  __local int t[64];
  int l = get_local_id(0), g = get_global_id(0);
"""
RACY = HEAD + "  t[l] = l;\n  out[g] = t[63 - l];\n}\n"
MENDED = RACY.replace("  out[g]", f"  {BARRIER}\n  out[g]")


def sides(patch):
    """The text before and after. `KERNEL` stands for the head of a kernel, and `SYNC;` for a barrier."""
    text = textwrap.dedent(patch).lstrip("\n").replace("KERNEL\n", HEAD).replace("SYNC;", BARRIER)
    return tuple(
        re.sub(rf"(?m)^[{kept}]", " ", re.sub(rf"(?m)^[{dropped}].*\n", "", text))
        for kept, dropped in ("-+", "+-")
    )


def fix(folder, *args, **options):
    return invoke("check", "--fix", "--no-cache", "--jobs=1", *args, cwd=folder, **options)


def assert_fixed(folder, patch, *args, name="k.cl"):
    """That --fix makes just this patch. One with no `+` or `-` must have a fault that is left alone."""
    before, after = sides(patch)
    (folder / name).write_text(before)
    result = fix(folder, *args, name)
    assert (folder / name).read_text() == after, result.output
    assert result.exit_code == int(before == after), result.output

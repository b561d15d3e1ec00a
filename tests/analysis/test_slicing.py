"""Slices that share the parts for their storages hold what they would hold alone."""

import pytest
from linting import ROOT

from clwglint.analysis.kernel import LaunchedKernel
from clwglint.analysis.structure.slicing import Depth, Slice, Slicer
from clwglint.build import BuildOptions
from clwglint.frontend import read_program
from clwglint.launch import Launch
from clwglint.source import Source

HELPERS = """
int twice(int x) { int y = x; if (y > 3) y += x; return y; }
void put(local int *tile, int at) { int slot = twice(at); tile[slot] = at; tile[slot + 1] = 0; }
kernel void k(global int *out, int a, int b, int c)
{
    local int tile[64];
    int first = twice(a), second = twice(b) + first;
    put(tile, first);
    if (c) return;
    put(tile, c);
    out[first] = out[second] = out[first + twice(c)] = tile[second];
}
"""
SOURCES = {"helpers": HELPERS} | {
    path.name: path.read_text() for path in sorted((ROOT / "examples" / "kernels").glob("*.faulty.cl"))
}


def contents(part):
    return part.needed, part.kept, part.storages, part.inputs, part.loads, part.is_opaque


@pytest.mark.parametrize("depth", Depth)
@pytest.mark.parametrize("name", SOURCES)
def test_sharing_changes_no_slice(name, depth):
    program = read_program(Source("k.cl", SOURCES[name]), BuildOptions())
    accesses = LaunchedKernel(program, program.kernels[0], Launch()).accesses
    slicer = Slicer(accesses)
    assert accesses.sites
    for site in accesses.sites:
        alone = Slice(slicer, depth)
        alone.need_site(site)
        alone.close()
        assert contents(slicer.address(site, depth)) == contents(alone)

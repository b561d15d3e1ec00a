"""What a finding says of the builds in which it holds."""

from linting import lint

KERNEL = """kernel void k(global int *a)
{
#if N > 0
    if (get_local_id(0)) barrier(CLK_LOCAL_MEM_FENCE);
#endif
}
"""


def test_a_few_builds_are_named_and_the_rest_are_counted(tmp_path):
    (tmp_path / "k.cl").write_text(KERNEL)
    builds = "".join(f"  - -DN={number}\n" for number in range(40))
    (tmp_path / ".clwglint.yaml").write_text(f"version: 1\nbuilds:\n{builds}")
    (finding,) = lint("k.cl", cwd=tmp_path)
    assert "-DN=1; -DN=2; -DN=3 and 36 more builds" in str(finding["evidence"])

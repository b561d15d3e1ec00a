"""The macros that are defined before a file is read."""

import pytest
from frontend.reading import read


@pytest.mark.parametrize("version", ["1_0", "1_1", "1_2", "2_0", "3_0", "3_1"])
def test_each_version_has_its_macro(version):
    number = int(version.replace("_", "")) * 10
    program = read(f"#if CL_VERSION_{version} == {number}\nkernel void k() {{}}\n#endif\n")
    assert [kernel.name for kernel in program.kernels] == ["k"]

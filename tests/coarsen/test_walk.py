"""The walk of docs/coarsening.md, on PoCL with its group size capped."""

import re
import shlex
import shutil

import pytest
from judges.launches import launch, on_pocl, program
from linting import ROOT, invoke

from clwglint.devices.probe import real_devices
from clwglint.devices.profile import DeviceError

PAGE = (ROOT / "docs" / "coarsening.md").read_text()
ORIGINAL, SHOWN = re.findall(r"(?s)```c\n(.*?)```", PAGE)
ARGUMENTS = ["int[1100]=0..9999", "int[1100]=-1", "int=5"]
INVALID_WORK_GROUP_SIZE = -54


@pytest.fixture
def walk(tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    _, *command = shlex.split(re.search(r"(?s)```sh\n(.*?)```", PAGE)[1])
    result = invoke(*command, cwd=tmp_path)
    assert result.exit_code == 0, result.stderr
    return (tmp_path / "smooth_64.cl").read_text(), result.stderr


def test_the_page_shows_what_is_written(walk):
    text, advice = walk
    assert (ROOT / "examples/limits/smooth.cl").read_text() == ORIGINAL
    assert SHOWN in text
    assert "local size 64, and global size old / 256 * 64" in advice
    assert "(v) grows from 4 to 16 bytes" in advice


def test_the_result_runs_where_the_original_fails(walk):
    pytest.importorskip("pyopencl")
    try:
        next(device for device in real_devices() if "Portable Computing Language" in device.profile.title)
    except (DeviceError, StopIteration):
        pytest.skip("PoCL is not installed")

    def launches(size):
        return [launch("smooth", [4], [size], ARGUMENTS, offset) for offset in (None, [70])]

    original, rewritten = program(ORIGINAL, launches(256), []), program(walk[0], launches(64), [])
    expected, old_launch = on_pocl(original, program(walk[0], launches(256), []), environment={})
    failed, found = on_pocl(original, rewritten, environment={"POCL_MAX_WORK_GROUP_SIZE": "64"})
    assert {each.buffers for each in (*failed, *old_launch)} == {INVALID_WORK_GROUP_SIZE}
    assert [each.buffers for each in found] == [each.buffers for each in expected]
    assert expected[0].buffers != expected[1].buffers

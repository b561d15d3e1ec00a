"""Each example has the faults that its comments describe, and none once they are put right."""

import pytest
from linting import ROOT, lint

FAULTS = {
    "scale.c": {
        "unguarded-global-id": ("bytes = count *", "bytes = round_up(count, 64) *"),
        "read-before-complete": ("clFlush", "clFinish"),
    },
    "reverse.cpp": {"local-arg-size": ("cl::Local(block)", "cl::Local(block * sizeof(float))")},
    "rebase.py": {"barrier-divergence": ("arange(1000", "arange(1024")},
}


def alarms(path):
    return sorted(finding["rule"] for finding in lint(path) if finding["level"] != "note")


@pytest.mark.parametrize("name", FAULTS)
def test_example(name, tmp_path):
    path = ROOT / "examples" / "hosts" / name
    assert alarms(path) == sorted(FAULTS[name])
    text = path.read_text()
    for faulty, corrected in FAULTS[name].values():
        text = text.replace(faulty, corrected)
    (tmp_path / name).write_text(text)
    assert alarms(tmp_path / name) == []

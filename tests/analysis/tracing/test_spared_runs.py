"""Runs that cannot change a verdict are not made."""

import pytest
from analysis.tracing.twins import LAUNCH, alarms

from clwglint.analysis.tracing.explore.runner import Runner


@pytest.fixture
def samples(monkeypatch):
    """Every sample that is run."""
    made, execute = [], Runner.execute

    def recording(runner, sample):
        made.append(sample)
        return execute(runner, sample)

    monkeypatch.setattr(Runner, "execute", recording)
    return made


def test_a_kernel_with_a_given_launch_is_run_only_if_its_indices_leave_a_doubt(samples):
    body = "for (int c = 0; c < 3; c++) out[(group * 64 + lid) * {} + c] = gid;"
    assert not alarms(body.format(3), **LAUNCH)
    assert not samples
    assert alarms(body.format(2), **LAUNCH)
    assert samples


def test_an_unset_read_that_has_another_excuse_is_not_followed_to_the_results(samples):
    assert not alarms("local int s[64]; s[lid] = gid; SYNC out[gid] = s[(lid + n) % 128 / 2] + s[63];")
    assert len({sample.local_size for sample in samples}) > 1
    assert not any(sample.garbage for sample in samples)


def test_a_judge_that_must_start_again_challenges_no_more_in_the_same_buffer(samples):
    assert alarms("if (gid < n) out[gid / 2] = gid; if (gid < m) out[999 + gid / 2] = gid;", **LAUNCH)
    assert [sum(sample.inputs == ((name, 63),) for sample in samples) for name in "nm"] == [2, 1]

"""An edit that leaves a fault as it is must not lose its finding.

Most faulty fixtures and random kernels get one edit, seeded by name. CLWGLINT_ALL_EDITS=1 makes them all.
"""

import os
import random
import re
from collections import Counter

import pytest
from analysis.tracing.harmless_edits import EDITS, KernelSource
from judges.random_kernels import generate
from linting import ROOT, header_args, lint

RULES = (
    "async-copy-wait",
    "barrier-divergence",
    "cross-group-race",
    "fence-mismatch",
    "global-race",
    "local-out-of-bounds",
    "local-race",
    "uninitialized-local",
)
# A finding of one of these would show that an edit broke the kernel.
BROKEN = ("parse-error", "invalid-declaration", "missing-definition")
SEEDS = range(40)
MAKES_ALL_EDITS = bool(os.environ.get("CLWGLINT_ALL_EDITS"))
# The faults of these rest on data, an atomic or a copy, which an edit hides most easily.
GET_EVERY_EDIT = {
    "local-out-of-bounds/append_past_capacity",
    "local-out-of-bounds/copy_in_bytes",
    "local-out-of-bounds/mask_too_wide",
    "local-race/compaction_refill",
    "uninitialized-local/short_copy",
}


def faulty_fixtures():
    paths = (path for rule in RULES for path in sorted(ROOT.glob(f"tests/fixtures/{rule}/*.faulty.cl")))
    return {f"{path.parent.name}/{path.name.split('.')[0]}": path.read_text() for path in paths}


def random_kernels():
    return {
        kernel.name: f"// args: {' '.join(kernel.args)}\n{kernel.text}" for kernel in map(generate, SEEDS)
    }


def chosen_edits(name, text):
    """By the name of the edit, the text after it."""
    source = KernelSource.parse(text)
    edited = [(edit.__name__, result) for edit in EDITS if (result := edit(source))]
    gets_all = name in GET_EVERY_EDIT or MAKES_ALL_EDITS
    return dict(edited if gets_all else random.Random(name).sample(edited, 1))


def reported(text, path):
    """How many alarms each rule raises, and how many signs there are of a broken kernel."""
    path.write_text(text)
    findings = lint("--select", ",".join(RULES + BROKEN), *header_args(text), path)
    alarms = Counter(f["rule"] for f in findings if f["rule"] in RULES and f["level"] != "note")
    return alarms, sum(finding["rule"] in BROKEN for finding in findings)


FIXTURES = faulty_fixtures()
# With no launch, the search must guess the sizes as well as the values that an edit brings in.
UNLAUNCHED = {
    f"{name}/no launch": re.sub(r" --(?:local-size|global-size|arg|local-arg) \S+", "", text)
    for name, text in list(FIXTURES.items())[:: 1 if MAKES_ALL_EDITS else 3]
}
KERNELS = FIXTURES | UNLAUNCHED | random_kernels()


@pytest.mark.parametrize("name", KERNELS)
def test_a_harmless_edit_loses_no_finding(name, tmp_path):
    before, broken_before = reported(KERNELS[name], tmp_path / "original.cl")
    assert before or name not in FIXTURES, "a faulty fixture has a finding to lose"
    losses = []
    for edit, text in chosen_edits(name, KERNELS[name]).items():
        after, broken = reported(text, path := tmp_path / f"{edit}.cl")
        assert broken <= broken_before, f"{path} is not a valid kernel"
        losses += [f"{path} loses {rule}" for rule in before - after]
    assert not losses, "\n".join(losses)

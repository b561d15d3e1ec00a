"""Each edit that the help of a tracing rule names is made, and must cure the fault."""

import pytest
from analysis.tracing.remedies import REMEDIES, remedies_in
from analysis.tracing.worked_remedies import RARE_FAULTS, WORKED
from judges.random_kernels import generate
from linting import ROOT, brief, header_args, lint

FAULTS = RARE_FAULTS | {
    f"{path.parent.name}/{path.name.split('.')[0]}": path.read_text()
    for path in sorted(ROOT.glob("tests/fixtures/*/*.faulty.cl"))
}
SEEDS = range(40)


def faults_in(text, rule, folder, settings=""):
    """The alarms of any rule, and the notes of one."""
    (folder / ".clwglint.yaml").write_text(settings)
    (folder / "kernel.cl").write_text(text)
    findings = lint(*header_args(text), "kernel.cl", cwd=folder)
    return [finding for finding in findings if finding["level"] != "note" or finding["rule"] == rule]


def replaced(text, replacements):
    for old, new in replacements.items():
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    return text


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_is_one_finding_and_each_remedy_cures_it(name, tmp_path):
    text, rule = FAULTS[name], name.split("/")[0]
    findings = faults_in(text, rule, tmp_path)
    assert [finding["rule"] for finding in findings] == [rule] * text.count("// want:")
    if rule == "incomplete-analysis":
        return  # its help names no edit
    unused = {remedy for kernel, remedy in WORKED if kernel == name}
    for finding in findings:
        assert rule != "cross-group-race" or "barrier" not in finding["help"]
        for remedy, match in remedies_in(finding["help"]):
            if worked := WORKED.get((name, remedy.name)):
                mended = replaced(text, worked)
                unused.discard(remedy.name)
            elif remedy.apply:
                mended = remedy.apply(text, match, finding)
                assert mended, f"{remedy.name!r} needs a worked example for this kernel"
            else:
                continue
            left = faults_in(mended, rule, tmp_path, match.groupdict().get("settings", ""))
            assert len(left) < len(findings), "\n".join([remedy.name, mended, *map(brief, left)])
    assert not unused, "the help no longer offers these"


def test_each_remedy_that_takes_judgement_has_a_worked_example():
    assert {remedy.name for remedy in REMEDIES if not remedy.apply} <= {remedy for _, remedy in WORKED}
    assert {kernel for kernel, _ in WORKED} <= FAULTS.keys()


@pytest.mark.parametrize("help_text", ["", "swap the two loops", "use an atomic, or swap the two loops"])
def test_help_that_no_remedy_understands_is_refused(help_text):
    with pytest.raises(AssertionError, match="no remedy understands"):
        remedies_in(help_text)


def collision(finding):
    """The rule and lines of a race. An added barrier or flag leaves the lines as they are."""
    places = [finding["location"], *finding["related"]]
    return finding["rule"], {
        place["line"] for place in places[: 3 if finding["rule"] == "fence-mismatch" else 2]
    }


def test_an_added_barrier_or_flag_cures_the_races_of_random_kernels(tmp_path):
    cures = [cure for seed in SEEDS for cure in barrier_cures(generate(seed), tmp_path)]
    assert cures, "no kernel had such a race"
    assert ["\n".join([advice, mended, *map(brief, left)]) for advice, mended, left in cures if left] == []


def barrier_cures(kernel, tmp_path):
    """For each help that adds a barrier or a flag: that help, the mended text, and what is still wrong."""
    text = f"// args: {' '.join(kernel.args)}\n{kernel.text}"
    findings = faults_in(text, None, tmp_path)
    if any(finding["rule"] == "barrier-divergence" for finding in findings):
        return  # what follows a divergent barrier is undefined
    for finding in findings:
        for remedy, match in remedies_in(finding["help"]):
            if remedy.name in ("add barriers", "add a flag"):
                mended = remedy.apply(text, match, finding)
                left = faults_in(mended, None, tmp_path)
                failures = [
                    each
                    for each in left
                    if each["rule"] == "barrier-divergence"
                    or (collision(each), each["help"]) == (collision(finding), finding["help"])
                ]
                yield finding["help"], mended, failures

"""The kernels of cases/. Line 2 has the global size, the arguments, and any kernel that must stay."""

import re
from pathlib import Path

import pytest
from judges.launches import launch, needs_oclgrind, on_oclgrind, program
from linting import header_args, invoke

from clwglint.settings.values import parse_size

CASES = Path(__file__).with_name("cases")
GOOD = sorted(CASES.glob("*.good.cl"))
REFUSED = {
    "divergent_return": "11: cannot coarsen: work-items part at line 7",
    "lock_step_tail": "6: cannot coarsen: work-items race on sums[",
    "spin_wait": "16: cannot coarsen: this loop waits for another work-item",
    "sub_group_sum": "8: cannot coarsen: `sub_group_reduce_add` depends on",
}


@pytest.fixture(scope="module")
def rewritten():
    results = {path: invoke("coarsen", path, *header_args(path.read_text())) for path in GOOD}
    assert {path.name: each.stderr for path, each in results.items() if each.exit_code} == {}
    return {path: each.stdout for path, each in results.items()}


@pytest.mark.parametrize("path", GOOD, ids=lambda path: path.stem)
def test_comments_and_macros_are_kept(path, rewritten):
    kept = re.findall(r"//.*|/\*.*?(?:\*/|$)|#define .*|#pragma .*", path.read_text(), re.MULTILINE)
    assert [each for each in kept if each not in rewritten[path]] == []


@needs_oclgrind
def test_results_are_the_same_on_oclgrind(rewritten):
    # Oclgrind has no collectives; for those, the command's own check stands in.
    paths, programs = [path for path in GOOD if "work_group_scan" not in rewritten[path]], []
    for path in paths:
        text = path.read_text()
        given = dict(re.findall(r"(--[\w-]+) (\S+)", text.splitlines()[0]))
        total, *words = text.splitlines()[1].removeprefix("// run:").split()
        old, new = parse_size(given["--local-size"]), parse_size(given["--to"])
        groups = [items // side for items, side in zip(parse_size(total), old, strict=True)]
        arguments = [word for word in words if not word.startswith("also=")]
        others = [launch(word[5:], groups, old, arguments) for word in words if word not in arguments]
        for form, size in ((text, old), (rewritten[path], new)):
            programs.append(program(form, [launch(given["--kernel"], groups, size, arguments), *others]))
    results = on_oclgrind(*programs)
    for path, before, after in zip(paths, results[::2], results[1::2], strict=True):
        assert all(isinstance(each.buffers, list) and not each.complaints for each in before), path.name
        assert after == before, path.name


@pytest.mark.parametrize("name", REFUSED)
def test_faulty_kernels_are_refused(name, tmp_path):
    path = CASES / f"{name}.bad.cl"
    result = invoke("coarsen", path, *header_args(path.read_text()), "--output", tmp_path / "out.cl")
    assert result.exit_code == 1
    assert f"{path.name}:{REFUSED[name]}" in result.stderr
    assert not list(tmp_path.iterdir())

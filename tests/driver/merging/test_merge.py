"""How the results of files become one report."""

from clwglint.driver.merging.merge import merge_results
from clwglint.driver.results import FileResult
from clwglint.findings import Finding, Location
from clwglint.launch import Launch
from clwglint.settings.resolved import overlay


def finding(level, line=1, kernel="k"):
    at = Location(path="a.cl", line=line, column=1, end_line=line, end_column=2)
    return Finding(rule="r", level=level, message=level, location=at, kernel=kernel)


def test_one_place_is_reported_at_its_highest_level():
    results = [FileResult(f"{level}.cl", findings=[finding(level)]) for level in ("note", "error", "warning")]
    assert merge_results(results).findings == (finding("error"),)


def test_guesses_give_way_to_a_real_launch():
    kernels = [("a.cl", "k"), ("a.cl", "other")]
    alone = FileResult("a.cl", findings=[finding("warning"), finding("note", 5, "other")], kernels=kernels)
    host = FileResult(
        "main.c", findings=[finding("note", 2)], kernels=kernels[:1], launched=kernels[:1], rules=["r"]
    )
    report = merge_results([alone, host])
    assert report.findings == (finding("note", 2), finding("note", 5, "other"))
    assert report.kernels == 2
    [note] = report.dismissed
    assert (note.verdict, note.level, note.location.line, report.excused) == ("excused", "note", 1, 1)
    assert "main.c launches kernel k" in dict(note.evidence)["reason"]
    assert not merge_results([alone, host._replace(findings=[finding("error")])]).dismissed
    assert finding("warning") in merge_results([alone, host._replace(rules=["other"])]).findings


def test_what_the_user_states_completes_or_replaces_a_launch_from_a_host():
    shown = Launch(local_size=(8, 8), global_size=(64, 64), arguments={"n": 1, "m": 2}, origin="main.c:9")
    stated = Launch(local_size=(16,), arguments={"n": 3}, origin="the command line")
    assert overlay(shown, Launch()) == shown
    assert overlay(shown, stated) == (
        Launch(
            local_size=(16, 1), global_size=(64, 64), arguments={"n": 3, "m": 2}, origin="the command line"
        )
    )

"""Fixtures that every test may use."""

import itertools

import pytest

_numbers = itertools.count()


@pytest.fixture(scope="session", autouse=True)
def _shared_cache_folder(tmp_path_factory):
    """For fixtures that outlive one test."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CLWGLINT_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    """Each test has a cache of its own, and never the user's."""
    folder = tmp_path_factory.getbasetemp() / f"cache-{next(_numbers)}"
    monkeypatch.setenv("CLWGLINT_CACHE_DIR", str(folder))
    return folder


@pytest.fixture(scope="session", autouse=True)
def _no_width_of_the_user():
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("COLUMNS", raising=False)
        yield


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail every test that would be skipped")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)


def _fail_if_skipped(report, config):
    if report.skipped and not hasattr(report, "wasxfail") and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"--no-skips was given. {report.longrepr[2]}"
    return report

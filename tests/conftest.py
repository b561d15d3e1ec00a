"""Fixtures that every test may use."""

import itertools

import pytest

_numbers = itertools.count()


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    """Each test has a cache of its own, and never the user's."""
    folder = tmp_path_factory.getbasetemp() / f"cache-{next(_numbers)}"
    monkeypatch.setenv("CLWGLINT_CACHE_DIR", str(folder))
    return folder

"""Fixtures for every test."""

import os

import pytest

pytest.register_assert_rewrite("manual", "sketches", "toolchain")  # so that a failure in a helper shows its values


@pytest.fixture(scope="session", autouse=True)
def observer_cache(tmp_path_factory):
    """One cache for the whole run, shared by its workers and apart from the user's own."""
    base = tmp_path_factory.getbasetemp()
    folder = (base.parent if "PYTEST_XDIST_WORKER" in os.environ else base) / "cache"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("KINOBS_CACHE", str(folder))
        yield folder


def pytest_addoption(parser):
    parser.addoption("--refresh-snapshots", action="store_true", help="write tests/snapshots anew")

"""Fixtures for all tests. Device tests write only to loop devices that they attached themselves."""

import os
from functools import partial

import pytest
from hypothesis import settings

from tests.held import Held
from tests.rig import Rig, require_devices

settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=100)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--share", default="1/1", help="Run only this share of the tests, such as 2/4.")


def pytest_collection_modifyitems(config, items):
    mine, of = map(int, config.getoption("share").split("/"))
    items[:] = items[mine - 1 :: of]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.failed and (rig := getattr(item, "funcargs", {}).get("user")):
        report.sections.append(("The run's last words", rig.last_words()))
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"In CI nothing may be skipped. {report.longrepr[2]}"
    return report


@pytest.fixture
def user(tmp_path, monkeypatch):
    """The command, with a home of its own. Needs no root."""
    monkeypatch.setenv("FSWORKBENCH_HOME", str(tmp_path / "home"))
    rig = Rig(tmp_path)
    yield rig
    rig.close()


@pytest.fixture
def rig(user):
    """The same, for tests that need root and loop devices."""
    require_devices()
    return user


@pytest.fixture
def hold(rig):
    return partial(Held, rig.scratch)

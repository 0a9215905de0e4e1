"""These tests run only in the guest that `tests/lab/boot` starts, and find its disks by their serials."""

from pathlib import Path

import pytest

from tests.guest.lab import Lab

IN_GUEST = "fsworkbench_guest" in Path("/proc/cmdline").read_text().split()
collect_ignore_glob = [] if IN_GUEST else ["test_*.py"]


def pytest_runtest_logreport(report):
    """At once, since a guest that hangs later would take the reason with it."""
    if IN_GUEST and report.failed:
        print("", report.longreprtext, *(text for _, text in report.sections), sep="\n", flush=True)


@pytest.fixture
def lab(rig):
    assert IN_GUEST
    lab = Lab(rig)
    yield lab
    try:
        rig.close()
    finally:
        lab.start_afresh()

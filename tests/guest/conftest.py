"""These tests run only in the guest that `tests/lab/boot` starts, and find its disks by their serials."""

import subprocess
from pathlib import Path

import pytest

from tests.guest.lab import Lab

IN_GUEST = "fsworkbench_guest" in Path("/proc/cmdline").read_text().split()
collect_ignore_glob = [] if IN_GUEST else ["test_*.py"]


@pytest.fixture
def lab(rig):
    assert IN_GUEST
    lab = Lab(rig)
    yield lab
    rig.close()
    subprocess.run(["udevadm", "settle"])
    lab.blank_the_disks()

import os
import re

import pytest

from fsworkbench.fragmentation.btrfs_trees import stored_bytes
from tests.rig import BRIEF, MIB, sh, write_synced


@pytest.fixture
def filesystem():
    return "btrfs"


def test_each_codec_saves_what_the_disk_counters_confirm(rig, filesystem):
    light, heavy = {"btrfs": ("lzo", "zlib:9"), "zfs": ("lz4", "gzip:9")}[filesystem]
    size = (8 if filesystem == "zfs" else 32) * MIB  # The guest is slow.
    step = {"task": "compress", "codec": [light, heavy, "zstd:3"], "size": size}
    run = rig.run(rig.plan(step, layout={"filesystem": ["ext4", filesystem]}), *rig.virtual())
    metrics = {result["params"]["codec"]: result["metrics"] for result in run["results"]}
    assert list(metrics) == ["none", light, heavy, "zstd:3"]
    assert {step["reason"] for step in run["steps"] if step["layout"] == "ext4"} == {"ext4 has no compression"}
    assert metrics["none"]["stored_bytes"] == pytest.approx(size, rel=0.004)
    assert 0.1 < metrics[light]["space_saving"] < metrics["zstd:3"]["space_saving"] < 0.8
    for one in metrics.values():
        assert one["device_read_bytes"] == pytest.approx(one["stored_bytes"], rel=0.25)
        assert one["device_write_bytes"] == pytest.approx(one["stored_bytes"], rel=0.25)
    assert metrics[heavy]["cpu_kernel_threads_s"] > metrics[heavy]["cpu_s"] / 2


def test_the_layouts_own_codec_is_put_back_and_does_not_leak_into_the_reference(hold):
    run = hold({"filesystem": "btrfs", "compression": "zstd:5", "mount_options": "noatime"})
    before = sh("findmnt", "--noheadings", "--output=OPTIONS", run.path)
    reference, forced = run.do({"task": "compress", "codec": "lzo", "force": True, "size": "4M"})
    assert (reference.metrics["space_saving"], forced.params["codec_in_force"]) == (0, "lzo")
    assert sh("findmnt", "--noheadings", "--output=OPTIONS", run.path) == before


def test_a_write_benchmark_does_not_go_round_the_layouts_compression(rig):
    plan = rig.plan(
        BRIEF | {"workload": "seq-write", "data": "text"}, layout={"filesystem": "btrfs", "compression": "zstd"}
    )
    (result,) = rig.run(plan, *rig.virtual())["results"]
    assert result["params"]["cache"] == "cold"
    assert result["metrics"]["device_write_bytes"] < 5 * MIB
    assert "cached" not in result["warnings"]


def test_stored_bytes_equal_compsize(rig):
    point, _ = rig.filesystem("btrfs", "-o", "compress=zstd")
    write_synced(point / "file", os.urandom(MIB).hex().encode() + os.urandom(MIB))
    with (point / "file").open("rb") as file:
        ours = stored_bytes(file.fileno())
    assert ours == int(re.search(r"TOTAL\s+\d+%\s+(\d+)", sh("compsize", "--bytes", point / "file"))[1]) < 3 * MIB

"""Each way in which a disk can be in use. The refusal is tried with every flag, and the bytes must not change."""

import os
import stat
from pathlib import Path

import pytest

from tests.rig import BRIEF, ENDLESS, MIB, digest, sh


def mounted(rig):
    return rig.filesystem("ext4", "-o", "ro", size=32 * MIB)[1], "mounted at"


def partition_mounted(rig):
    device = rig.partitioned()
    sh("mkfs.ext4", f"{device}p2")
    rig.mount(f"{device}p2", "-o", "ro")
    return device, "p2: mounted at"


def second_member_of_btrfs(rig):
    first, second = rig.loop(), rig.loop()
    sh("mkfs.btrfs", first, second)
    rig.mount(first, "-o", f"ro,device={second}")
    return second, "mounted"


def mounted_where_we_cannot_see(rig):
    """A real namespace would hold the mounts of the tests beside this one, so that case is in the guest."""
    point, device = rig.filesystem("ext4", "-o", "ro", size=32 * MIB)
    rig.spawn("sleep", 600, cwd=point)
    sh("umount", "--lazy", point)
    return device, "claimed by the kernel"


def mounted_from_a_node_that_is_gone(rig):
    """As with /dev/root. Btrfs shows a made-up number too, so the mount table holds nothing of the disk."""
    sh("mkfs.btrfs", device := rig.loop(128 * MIB))
    os.mknod(node := f"/dev/{rig.folder.name}", stat.S_IFBLK, os.stat(device).st_rdev)
    try:
        sh("btrfs", "device", "scan", "--forget", device)
        rig.mount(node, "-o", "ro")
    finally:
        os.unlink(node)
    return device, "mounted"


def swap(rig):
    sh("mkswap", device := rig.loop(32 * MIB))
    sh("swapon", "--priority", "0", device)
    rig.later.callback(sh, "swapoff", device)
    return device, "active swap"


def backs_a_loop_device(rig):
    device = rig.loop(32 * MIB)
    return device, f"backs {Path(rig.loop(backing=device)).name}"


def shares_its_file(rig):
    device = rig.loop(32 * MIB)
    rig.loop(backing=sh("losetup", "--noheadings", "--output=BACK-FILE", device))
    return device, "shares its backing file"


def held_open(rig):
    with open(device := rig.loop(32 * MIB), "rb") as file:
        return device, f"held open by sleep (process {rig.spawn('sleep', 600, stdin=file).pid})"


@pytest.mark.parametrize(
    "case",
    [
        mounted,
        partition_mounted,
        second_member_of_btrfs,
        mounted_where_we_cannot_see,
        mounted_from_a_node_that_is_gone,
        swap,
        backs_a_loop_device,
        shares_its_file,
        held_open,
    ],
)
def test_a_disk_in_use_is_refused_whatever_the_flags(rig, case):
    device, reason = case(rig)
    before, disk = digest(device), rig.disk(device)
    assert disk["state"] == "in-use"
    assert reason in "; ".join(disk["reasons"])
    refusal = rig.call("run", rig.plan(BRIEF), *rig.erasing(device), "--overwrite", code=3)
    assert reason in refusal.stderr
    assert digest(device) == before
    assert not rig.home.exists()


def test_a_partition_is_free_while_its_neighbour_is_mounted(rig):
    device, _ = partition_mounted(rig)
    neighbour = digest(f"{device}p2")
    assert rig.run(rig.plan(BRIEF), *rig.erasing(f"{device}p1"))["status"] == "finished"
    assert digest(f"{device}p2") == neighbour
    assert sh("blkid", "--probe", "--output=value", "--match-tag=PTTYPE", device) == "gpt"


def test_one_run_a_disk_even_on_another_partition(rig):
    device = rig.partitioned()
    target = rig.erasing(f"{device}p2")
    first = rig.start(rig.plan(ENDLESS), *rig.erasing(f"{device}p1"))
    assert f"held by run {first.name}" in rig.call("run", rig.plan(BRIEF), *target, code=3).stderr


def test_a_disk_that_cannot_be_probed_is_unknown_and_not_blank(rig):
    device, path = rig.loop(32 * MIB), rig.path_without("wipefs")
    (path / "wipefs").write_text("#!/bin/sh\necho 'Input/output error' >&2; exit 1\n")
    (path / "wipefs").chmod(0o755)
    (disk,) = (disk for disk in rig.json("disks", PATH=str(path)) if disk["path"] == device)
    assert disk["state"] == "unknown"
    refusal = rig.call("run", rig.plan(BRIEF), *rig.erasing(device), "--overwrite", code=3, PATH=str(path))
    assert "Input/output error" in refusal.stderr
    assert Path(device).read_bytes() == bytes(32 * MIB)


def test_a_disk_is_no_part_of_one_whose_name_its_own_begins_with(rig):
    short = rig.loop(32 * MIB)
    sh("mkfs.ext4", long := rig.loop(32 * MIB, number=int(short.removeprefix("/dev/loop")) * 10))
    rig.mount(long, "-o", "ro")
    before = digest(long)
    assert long.startswith(short)
    assert rig.run(rig.plan(BRIEF), *rig.erasing(short))["status"] == "finished"
    assert digest(long) == before


def test_a_member_of_a_ceph_cluster_is_named_as_one_and_kept(rig):
    with open(device := rig.loop(32 * MIB), "r+b") as disk:
        disk.write(b"bluestore block device\n")
    before = digest(device)
    assert "member of Ceph cluster" in rig.call("run", rig.plan(BRIEF), *rig.erasing(device), code=3).stderr
    assert digest(device) == before

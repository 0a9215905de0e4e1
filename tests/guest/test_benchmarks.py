"""What benchmarks have to notice on hard disks and on arrays."""

from pathlib import Path

from tests.guest.lab import attribute
from tests.rig import BRIEF, sh

QUICK = BRIEF | {"engine": "builtin", "block": "64K", "size": "2M"}


def test_the_slow_one_of_three_disks_is_named_and_the_start_of_a_hard_disk_is_called_that(rig, lab):
    *sound, third = lab.disks(3)
    slow = lab.mapped("slow", f"0 {attribute(third, 'size')} delay {third} 0 200")
    plan = rig.plan(QUICK | {"workload": "raw-read", "trace": True})
    (result,) = rig.run(plan, *rig.erasing(*sound, slow))["results"]
    assert {"slow-member", "short-stroked"} <= set(result["warnings"])
    assert f"Requests to {Path(slow).name} took" in rig.call("show", "last").stdout
    assert {name.split()[1] for name in result["series"] if "offset" in name} == set(result["disks"])


def test_a_resync_below_a_directory_is_background_io(rig, lab):
    array = lab.array(*lab.disks(2))
    sh("mkfs.ext4", "-q", "-E", "lazy_itable_init=0,lazy_journal_init=0", array)
    point, md = rig.mount(array), Path("/sys/block", Path(array).resolve().name, "md")
    for name, value in (("sync_speed_min", "3000"), ("sync_speed_max", "3000"), ("sync_action", "repair")):
        (md / name).write_text(value)
    (result,) = rig.run(rig.plan(QUICK | {"duration": "2s"}), "--dir", point)["results"]
    assert (md / "sync_action").read_text().strip() == "repair"
    assert "background-io" in result["warnings"]

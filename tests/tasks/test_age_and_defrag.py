import os
import re

import pytest

from tests.rig import MIB, digest, in_pieces, sh, write_synced


def aged_files(path):
    return [os.path.join(folder, name) for folder, _, names in os.walk(f"{path}/aged") for name in names]


@pytest.fixture(params=["ext4", "xfs", "btrfs"])
def filesystem(request):
    return request.param


def test_aging_holds_the_fill_that_df_sees_and_leaves_real_data(hold, filesystem):
    run, mode = hold({"filesystem": filesystem}, "400M"), "write" if filesystem == "zfs" else "allocate"
    (result,), path = run.do({"task": "age", "fill": "90%", "churn": 2}), run.path
    used, available, size = map(int, sh("df", "-B1", "--output=used,avail,size", path).split()[3:])
    files, metrics = aged_files(path), result.metrics
    assert used / (used + available) == pytest.approx(0.9, abs=0.011)
    assert metrics["fill"] == pytest.approx(0.9, abs=0.01)
    assert 1.5 * size < metrics["created_bytes"] < 2.2 * size
    assert (result.state, result.params["mode"], metrics["files"]) == ("aged", mode, len(files))
    for file in sorted(files, key=os.path.getsize)[-20:]:
        with open(file, "rb") as opened:
            assert opened.read()[-64:] != bytes(64)


def test_aging_can_be_taken_further_and_turned_down(rig):
    steps = [{"task": "age", "fill": fill, "churn": 1} for fill in ("40%", "97%", "60%")]
    results = rig.run(rig.plan(*steps), *rig.virtual("128M"))["results"]
    assert [one["metrics"]["fill"] for one in results] == pytest.approx([0.4, 0.97, 0.6], abs=0.01)


def test_under_compression_aging_writes(rig):
    plan = rig.plan({"task": "age", "fill": "30%", "churn": 0.5}, layout={"filesystem": "btrfs", "compression": "lzo"})
    assert rig.run(plan, *rig.virtual())["results"][0]["params"]["mode"] == "write"


def test_one_seed_gives_the_same_files_and_another_gives_others(user):
    def aged(seed):
        plan = user.plan({"task": "age", "size": "32M", "churn": 2}, seed=seed)
        metrics = user.run(plan, "--dir", user.scratch)["results"][0]["metrics"]
        return [metrics[key] for key in ("ops", "created_bytes", "files", "file_bytes")]

    assert aged(5) == aged(5) != aged(6)


def test_in_a_directory_only_our_own_files_are_touched_and_nothing_is_synced(rig):
    point, _ = rig.filesystem("ext4", mkfs=("-b", "4096"))
    in_pieces(theirs := point / "theirs", 20)
    before = digest(theirs), sh("filefrag", "-v", theirs)
    steps = {"task": "age", "size": "64M", "fill": "50%", "churn": 2}, {"task": "defrag"}, {"task": "compress"}
    done = rig.call("run", rig.plan(*steps), "--dir", point)
    run = rig.json("show", "last")
    assert "breaks up the real free space" in done.stderr
    assert run["results"][0]["metrics"]["file_bytes"] == pytest.approx(32 * MIB, rel=0.05)
    assert [step["status"] for step in run["steps"]] == ["done", "done", "skipped", "skipped"]
    assert (digest(theirs), sh("filefrag", "-v", theirs)) == before
    assert sorted(os.listdir(point)) == ["lost+found", "theirs"]
    assert not re.search(r"^\$ (sync|mount)", next(rig.home.glob("runs/*/commands.log")).read_text(), re.MULTILINE)


def tear(path):
    """Written backwards, a piece at a time, with other data in between."""
    with open(path, "wb", buffering=0) as file:
        for piece in reversed(range(40)):
            os.pwrite(file.fileno(), os.urandom(16384), piece * 16384)
            os.fsync(file.fileno())
            write_synced(f"{path}.{piece}", os.urandom(16384))


@pytest.mark.parametrize(("name", "tool"), [("ext4", "e4defrag"), ("xfs", "xfs_fsr"), ("btrfs", "btrfs filesystem")])
def test_defrag_joins_a_torn_file_with_the_filesystems_own_tool(hold, name, tool):
    run = hold({"filesystem": name}, "1G")
    torn = run.path / "torn"
    tear(torn) if name == "btrfs" else in_pieces(torn, 40)
    content = digest(torn)
    (result,) = run.do({"task": "defrag"})
    assert result.metrics["fragments_before"] >= 40
    assert (result.state, result.metrics["max_fragments"], result.metrics["passes"]) == ("defragmented", 1, 1)
    assert "1 extent found" in sh("filefrag", torn)
    assert digest(torn) == content
    assert f"$ {tool}" in run.folder.commands.read_text()


@pytest.mark.parametrize("name", ["ext4", "xfs", "btrfs"])
def test_defrag_with_no_room_for_a_second_copy_is_no_failure(hold, name):
    run = hold({"filesystem": name}, "400M")
    torn = run.path / "torn"
    tear(torn) if name == "btrfs" else in_pieces(torn, 40, MIB)
    space = os.statvfs(run.path)
    sh("fallocate", "--length", space.f_bavail * space.f_frsize - 2 * MIB, run.path / "ballast")
    content = digest(torn)
    (result,) = run.do({"task": "defrag"})
    assert result.metrics["passes"] >= 1
    assert digest(torn) == content

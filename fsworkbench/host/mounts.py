"""What is mounted where, and on which devices."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from fsworkbench.host import sysfs


@dataclass(frozen=True)
class Mount:
    id: int
    number: int
    point: Path
    filesystem: str
    source: str
    options: str

    def device_numbers(self) -> set[int]:
        """Btrfs shows a made-up number, and the source may be a `/dev/root` that does not exist: ask both."""
        source = sysfs.device_number(self.source) if self.source.startswith("/") else None
        numbers = {number for number in (self.number, source) if number and os.major(number)}
        for members in sysfs.btrfs_members():
            if numbers & (together := {sysfs.number_of(member) for member in members if member.exists()}):
                return together
        return numbers


def unescape(field: str) -> str:
    """The kernel writes a space in a path as `\\040`."""
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), field)


def read_mounts() -> list[Mount]:
    mounts = []
    for line in os.fsdecode(Path("/proc/self/mountinfo").read_bytes()).split("\n")[:-1]:
        mine, shared = (part.split(" ") for part in line.split(" - ", 1))
        options = ",".join(dict.fromkeys(f"{mine[5]},{shared[2]}".split(",")))
        point = Path(unescape(mine[4]))
        mounts.append(Mount(int(mine[0]), sysfs.parse_number(mine[2]), point, shared[0], unescape(shared[1]), options))
    return mounts


def mount_id(fd: int) -> int:
    """Tells a bind mount from the folder around it, which the device number does not."""
    match = re.search(r"mnt_id:\s*(\d+)", Path(f"/proc/self/fdinfo/{fd}").read_text())
    assert match
    return int(match[1])


def mount_of(path: Path) -> Mount:
    """The mount that holds a path."""
    fd = os.open(path, os.O_PATH)
    try:
        wanted, number = mount_id(fd), os.fstat(fd).st_dev
    finally:
        os.close(fd)
    # In a chroot, the mount that holds the root is not listed.
    return next((mount for mount in read_mounts() if mount.id == wanted), Mount(wanted, number, Path("/"), "", "", ""))


def mount_at(point: Path) -> Mount | None:
    """The topmost mount at exactly this place."""
    return next((mount for mount in reversed(read_mounts()) if mount.point == point), None)

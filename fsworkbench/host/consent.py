"""The rule for erasing a disk. It is applied before a run, and again just before each destructive action."""

from fsworkbench.errors import Refusal
from fsworkbench.host.disks import Disk
from fsworkbench.plan.target import Pick


def require_free(disk: Disk) -> None:
    if disk.state == "in-use":
        raise Refusal(f"{disk.name} is {disk.verdict}. Free it, or pick another disk.")
    if not disk.erasable:
        raise Refusal(f"The state of {disk.name} is {disk.verdict}. A disk that cannot be examined is never erased.")


def require_consent(disk: Disk, pick: Pick) -> None:
    require_free(disk)
    if pick.id is None:
        raise Refusal(f"This would erase {disk.name} ({disk.verdict}). To agree, add: --erase {disk.id}")
    if pick.id != disk.id:
        raise Refusal(
            f"{disk.name} is not the disk {pick.id}: it was replaced, or the id is wrong. "
            "Look at `fsworkbench disks`, and pick again."
        )
    if disk.state == "has-data" and not pick.overwrite:
        raise Refusal(f"{disk.name} {disk.verdict}. To destroy that, add --overwrite. Otherwise pick another disk.")

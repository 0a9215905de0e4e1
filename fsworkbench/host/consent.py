"""The rule for erasing a disk. It is applied before a run, and again just before each destructive action."""

import re

from fsworkbench.errors import Refusal
from fsworkbench.host.disk import Disk
from fsworkbench.plan.target import Pick


def require_free(disk: Disk) -> None:
    if disk.state == "in-use":
        cure = "Free it, or pick another disk."
        if run := re.search(r"held by run (\d\S+)", disk.verdict):
            cure = f"Wait for that run, or end it with `fsworkbench stop {run[1]}`."
        elif re.search(r"fsworkbench[-_]\w", disk.verdict):
            cure = "If a run was killed, `fsworkbench cleanup` frees it."
        raise Refusal(f"{disk.name} is {disk.verdict}. {cure}")
    if not disk.erasable:
        raise Refusal(f"The state of {disk.name} is {disk.verdict}. A disk that cannot be examined is never erased.")


def require_same(disk: Disk, pick: Pick) -> None:
    if pick.id is None or pick.id.startswith("/"):
        raise Refusal(f"This would erase {disk.name} ({disk.verdict}). To agree, give its id: --erase {disk.id}")
    if pick.id != disk.id:
        raise Refusal(
            f"{disk.name} is not the disk {pick.id}: it was replaced, or the id is wrong. "
            "Look at `fsworkbench disks`, and pick again."
        )


def require_consent(disk: Disk, pick: Pick) -> None:
    require_free(disk)
    require_same(disk, pick)
    if disk.state == "has-data" and not pick.overwrite:
        raise Refusal(f"{disk.name} {disk.verdict}. To destroy that, add --overwrite. Otherwise pick another disk.")

"""Tries a plan's own mkfs options on files in memory, so that a wrong one shows before a disk has been erased."""

import os
import uuid
from collections.abc import Sequence

from fsworkbench.errors import InputError
from fsworkbench.host import commands
from fsworkbench.layouts.actions import mkfs_command
from fsworkbench.plan.layout import Layout
from fsworkbench.plan.units import GIB

_LARGEST_BYTES = 4 * GIB  # mkfs writes more for a larger disk, and here that is memory.


def rehearse(label: str, layout: Layout, disk_bytes: Sequence[int]) -> None:
    if not layout.mkfs_options:
        return
    fds = [os.memfd_create("rehearsal") for _ in disk_bytes]
    try:
        for fd, size in zip(fds, disk_bytes, strict=True):
            os.ftruncate(fd, min(size, _LARGEST_BYTES))
        files = tuple(f"/proc/{os.getpid()}/fd/{fd}" for fd in fds)
        commands.run(*mkfs_command(layout, files, str(uuid.uuid4())), timeout_s=60)
    except commands.CommandError as error:
        said = [line.strip() for line in error.output.splitlines() if line.strip()]
        said = said[: next((at for at, line in enumerate(said) if line.lower().startswith("usage")), None)] or said[:1]
        # Options that suit the real size may not suit the stand-in's, and only complaints of syntax are sure there.
        if max(disk_bytes) <= _LARGEST_BYTES or any(
            word in error.output.lower() for word in ("usage", "invalid", "unknown")
        ):
            raise InputError(
                f"layout {label}: {error.argv[0]} refuses the mkfs_options: {' '.join(said[-3:])}"
            ) from None
    finally:
        for fd in fds:
            os.close(fd)

"""Root's runner trusts no folder that another user can write to, or could swap for another."""

import os
import stat
from pathlib import Path

from fsworkbench.errors import Refusal


def require_trusted(folder: Path, cure: str) -> None:
    """Check the way to a folder in which we will make a private one. Others may write to it only if it is sticky."""
    if os.geteuid() != 0:
        return
    for step in (folder, *folder.parents):
        try:
            found = step.lstat()
        except FileNotFoundError:
            continue
        shared = found.st_mode & stat.S_IWOTH or (found.st_mode & stat.S_IWGRP and found.st_gid != 0)
        if found.st_uid != 0 or (shared and not found.st_mode & stat.S_ISVTX):
            cause = "belongs to another user" if found.st_uid else "can be written by other users"
            raise Refusal(f"{step} {cause}, who could redirect what root writes there. {cure}")

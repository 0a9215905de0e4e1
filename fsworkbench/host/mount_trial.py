"""Asks the kernel whether a filesystem knows a mount option, with no device and no mount."""

import ctypes
import errno
import os
import re

from fsworkbench.host.syscalls import number_here

_FSOPEN, _FSCONFIG = number_here(430), number_here(431)
_SET_FLAG, _SET_STRING = 0, 1
# mount(8) turns these into flags, so no filesystem sees them.
COMMON_OPTIONS = re.compile(
    r"(no)?(atime|diratime|relatime|strictatime|lazytime|dev|exec|suid|mand|iversion|symfollow|auto|users?|owner|group)"
    r"|defaults|rw|a?sync|dirsync|silent|loud|_netdev|comment=.*"
)


def is_rejected(filesystem: str, option: str) -> bool:
    """False also where it cannot be asked: without root, or where the filesystem reads its options only at mount."""
    libc = ctypes.CDLL(None, use_errno=True)
    if COMMON_OPTIONS.fullmatch(option) or (fd := libc.syscall(_FSOPEN, filesystem.encode(), 1)) < 0:
        return False
    try:
        key, equals, value = option.encode().partition(b"=")
        failed = libc.syscall(_FSCONFIG, fd, _SET_STRING if equals else _SET_FLAG, key, value if equals else None, 0)
        return bool(failed) and ctypes.get_errno() == errno.EINVAL
    finally:
        os.close(fd)

"""System calls that libc or Python may have no function for."""

import ctypes
import os
import platform
import sys


def number_here(common: int) -> int:
    """From 424 on, a call has one number on all architectures, to which Alpha and MIPS add a base of their own."""
    if (machine := platform.machine()).startswith("mips"):
        return common + (5000 if sys.maxsize > 2**32 else 4000)
    return common + (110 if machine == "alpha" else 0)


def memory_file(name: str) -> int:
    """A descriptor, closed on exec. conda-forge's Python is built for an old libc, and has no function for this."""
    close_on_exec = 1
    if (fd := ctypes.CDLL(None, use_errno=True).memfd_create(name.encode(), close_on_exec)) < 0:
        raise OSError(number := ctypes.get_errno(), os.strerror(number))
    return int(fd)

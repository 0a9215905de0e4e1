"""The numbers of system calls that libc may have no function for."""

import platform
import sys


def number_here(common: int) -> int:
    """From 424 on, a call has one number on all architectures, to which Alpha and MIPS add a base of their own."""
    if (machine := platform.machine()).startswith("mips"):
        return common + (5000 if sys.maxsize > 2**32 else 4000)
    return common + (110 if machine == "alpha" else 0)

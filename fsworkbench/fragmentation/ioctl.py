"""ioctl numbers, which the kernel lays out differently on a few CPU architectures."""

import platform

_THREE_DIRECTION_BITS = platform.machine().startswith(("ppc", "mips", "sparc", "alpha"))


def read_write(group: int, number: int, size: int) -> int:
    """The kernel's `_IOWR`."""
    direction = 6 << 29 if _THREE_DIRECTION_BITS else 3 << 30
    return direction | size << 16 | group << 8 | number


def read_only(group: int, number: int, size: int) -> int:
    """The kernel's `_IOR`."""
    return (2 << 29 if _THREE_DIRECTION_BITS else 2 << 30) | size << 16 | group << 8 | number

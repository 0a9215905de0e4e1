"""Where files and free space lie, read through the kernel's own interfaces."""

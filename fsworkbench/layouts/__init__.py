"""Filesystems, and the actions that build them and take them away."""

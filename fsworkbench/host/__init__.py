"""This machine: its disks, tools and counters, and the one way to run a command."""

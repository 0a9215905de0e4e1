"""A terminal workbench for Linux storage."""
